"""A client that drives the demo's scenario over HTTP, and narrates what each stream shows."""

import json
from contextlib import ExitStack
from pathlib import Path

import click
import httpx

from emulator.base.wire import Json, text_blocks
from emulator.server.api.headers import MANAGED_AGENTS, VERSIONS
from emulator.server.app import App
from emulator.server.serving import Server
from emulator.world.diagnosis.timeline import summary
from emulator.world.scenarios.files import read_scenarios
from emulator.world.world import Setup

_HEADERS = {
    "x-api-key": "demo",
    "anthropic-version": VERSIONS[-1],
    "anthropic-beta": MANAGED_AGENTS,
}
_COLOURS = {"client": "yellow", "primary": "cyan", "reviewer": "green", "tester": "magenta"}
_IDLE = "session.thread_status_idle"


def play() -> None:
    scenarios = read_scenarios([Path(__file__).with_name("demo.yaml")]).scenarios
    with ExitStack() as stack:
        server = stack.enter_context(Server(App(Setup(tuple(scenarios.values())))))
        http = httpx.Client(base_url=server.url, headers=_HEADERS, trust_env=False, timeout=30)
        click.echo(f"An emulator runs at {server.url}. The first column names the stream.")
        _tell_story(_Client(stack.enter_context(http), stack))


def _tell_story(client: "_Client") -> None:
    _heading("1. The coordinator delegates. Each task is _sent on the primary stream...")
    client.send({"type": "user.message", "content": text_blocks("the login fix")})
    client.show("primary", until=_IDLE)

    _heading("   ...and _received on the child's own.")
    client.open_child("tester")
    client.show("tester", until="span.model_request_start")
    client.open_child("reviewer")
    client.show("reviewer", until=_IDLE)

    _heading("2. The reviewer's call needs approval, so the primary stream shows it too.")
    call = next(e for e in client.show("primary", until=_IDLE) if e["type"] == "agent.tool_use")

    _heading("3. An interrupt with a thread id stops the tester, and nobody else.")
    client.send({"type": "user.interrupt", "session_thread_id": client.threads["tester"]})
    client.show("tester", until=_IDLE)
    client.show("primary", until="session.status_idle")

    _heading("4. The approval names the call's sevt_ id. The report wakes the coordinator.")
    client.send({"type": "user.tool_confirmation", "tool_use_id": call["id"], "result": "allow"})
    client.show("reviewer", until=_IDLE)
    client.show("primary", until="session.status_idle")

    _heading("5. An idle thread can be archived.")
    client.archive("tester")
    client.show("primary", until="session.thread_status_terminated")


class _Client:
    def __init__(self, http: httpx.Client, stack: ExitStack) -> None:
        self._http, self._stack = http, stack
        session = self._post("/v1/sessions", {"agent": "agent_lead", "environment_id": "env_demo"})
        self._path = f"/v1/sessions/{session['id']}"
        self._streams = {"primary": self._open("events/stream").iter_lines()}
        self.threads: dict[str, str] = {}

    def open_child(self, name: str) -> None:
        self._streams[name] = self._open(f"threads/{self.threads[name]}/stream").iter_lines()

    def send(self, event: Json) -> None:
        self._print("client", f"sends {event['type']}", self._summary(event))
        self._post(f"{self._path}/events", {"events": [event]})

    def archive(self, name: str) -> None:
        thread = self._post(f"{self._path}/threads/{self.threads[name]}/archive", {})
        self._print("client", f"archives {name}", f"its status is now {thread['status']}")

    def show(self, stream: str, until: str) -> list[Json]:
        events: list[Json] = []
        while not events or events[-1]["type"] != until:
            if (line := next(self._streams[stream])).startswith("data: "):
                events.append(event := json.loads(line.removeprefix("data: ")))
                if event["type"] == "session.thread_created":
                    self.threads[event["agent_name"]] = event["session_thread_id"]
                self._print(stream, event["type"], self._summary(event))
        return events

    def _summary(self, event: Json) -> str:
        return summary(event, {thread_id: name for name, thread_id in self.threads.items()})

    def _open(self, path: str) -> httpx.Response:
        response = self._stack.enter_context(self._http.stream("GET", f"{self._path}/{path}"))
        return response.raise_for_status()

    def _post(self, path: str, body: Json) -> Json:
        return dict(self._http.post(path, json=body).raise_for_status().json())

    @staticmethod
    def _print(source: str, what: str, detail: str) -> None:
        line = click.style(f"{what:<33} {detail}".rstrip(), dim=what.startswith("span."))
        click.echo(f"   {click.style(f'{source:<8}', fg=_COLOURS[source])} | {line}")


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)
