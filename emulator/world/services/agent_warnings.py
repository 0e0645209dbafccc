"""Warnings about agents that the emulator accepts, although the service may not."""

from collections.abc import Iterator

from emulator.base import models
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine.log import Event
from emulator.engine.state import Runtime, Thread
from emulator.resources import hosts, late_refusals
from emulator.resources.account import Account
from emulator.resources.agents import Agent
from emulator.resources.collection import Record
from emulator.resources.dreams import Dream
from emulator.schema import multiagent
from emulator.world.diagnosis.findings import Findings
from emulator.world.outside.agents import OutsideAgents
from emulator.world.sessions.records import SessionRecord


def unknown_model(model_id: str) -> Iterator[tuple[str, str]]:
    """The code and the text of the warning, if the model deserves one."""
    if models.is_supported(model_id) and not models.is_known(model_id):
        problem = f"the model {quoted(model_id)} is unknown to the emulator"
        yield "unknown_model", f"{problem}; unless it is newer, the service refuses it"


class AgentWarnings:
    """Warns about each agent that is saved, and about each agent that a session runs."""

    def __init__(
        self, account: Account, runtime: Runtime, findings: Findings, outside: OutsideAgents
    ) -> None:
        self._findings, self._outside = findings, outside
        account.listeners.append(self._on_change)
        runtime.listeners.append(self._on_event)

    def _on_change(self, change: str, record: Record) -> None:
        if isinstance(record, Agent) and change != "agent.archived":
            self._warn(_doubts(record.versions[-1]))
        elif isinstance(record, SessionRecord) and change == "session.created":
            for agent in multiagent.team(record.session.agent):
                self._warn(_doubts(agent))
                if agent["id"] in self._outside.declared:  # A function's config is never loaded.
                    self._warn(_refusals(agent))
        elif isinstance(record, Dream):
            self._warn(unknown_model(record.params.model.id))

    def _on_event(self, thread: Thread, event: Event) -> None:
        if event.type == "session.updated":
            self._warn(_doubts(thread.session.agent))

    def _warn(self, warnings: Iterator[tuple[str, str]]) -> None:
        for code, text in warnings:
            self._findings.warn(code, text)


def _doubts(agent: Json) -> Iterator[tuple[str, str]]:
    yield from unknown_model(agent["model"]["id"])
    if advisor := multiagent.advisor_model(agent.get("multiagent")):
        yield from unknown_model(advisor)
    for server in agent["mcp_servers"]:
        if hosts.is_loopback(host := hosts.host_of(server["url"]) or ""):
            yield (
                "local_mcp_server",
                f"the MCP server {quoted(server['name'])} is on {host}; the service cannot reach "
                "it there, and refuses a host that resolves to loopback",
            )


def _refusals(agent: Json) -> Iterator[tuple[str, str]]:
    for refusal in late_refusals.of({"multiagent": None} | agent):
        problem = f"the API would refuse the config of {quoted(agent['name'])}"
        yield "invalid_agent", f"{problem}: {refusal}".replace("\nemulator:", ";")
