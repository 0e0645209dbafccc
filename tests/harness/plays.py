"""How to play each shipped scenario, and what it answers."""

from dataclasses import dataclass, field

from emulator.world.scenarios.files import read_scenarios
from tests.harness.api import SCENARIOS
from tests.harness.events import allow, budget, interrupt, message, outcome, result, system

REPORT = read_scenarios([SCENARIOS])
REVIEWED = "Review: Looks fine. Tests: 12 passed."
WEATHER = {"type": "file", "file_id": "file_weather", "mount_path": "weather.csv"}


@dataclass
class Play:
    scenario: str
    answer: str | None
    agent: str | None = None
    send: list = field(default_factory=lambda: [message("weather in Oslo")])
    session: dict = field(default_factory=dict)


PLAYS = [
    Play("single_agent", "It is sunny in Oslo.", send=[message("weather in Oslo"), system()]),
    Play("team", REVIEWED, "agent_lead"),
    Play("trap_message_direction", REVIEWED, "agent_lead"),
    Play("trap_child_approval", REVIEWED, "agent_lead"),
    Play("trap_broad_interrupt", REVIEWED, "agent_lead"),
    Play("follow_ups", "login.py is safe to merge.", "agent_editor"),
    Play("data_flow", "Job 7 exported 42 rows.", "agent_exporter"),
    Play("shared_files", "No typos in: weather in Oslo", "agent_author"),
    Play("coordinator_copies", "\n".join(["Found a source."] * 3), "agent_researcher"),
    Play("thread_limit", "All reports are in.", "agent_dispatcher"),
    Play(
        "files_and_outputs",
        "Wrote report.md from: city,celsius\nOslo,14\n",
        "agent_analyst",
        session={"resources": [WEATHER]},
    ),
    Play("previews", "This answer arrives a few words at a time."),
    Play("previews", None, send=[message(), interrupt()]),
    Play("retried_error", "It worked the second time."),
    *[Play("endings", None, send=[message(word)]) for word in ("refuse", "give up", "overflow")],
    Play("budget", "The work is done.", "agent_spender", session={"budget": budget(100)}),
    Play("inline_agents", "All clear.", "agent_planner"),
    Play("advisor", "We will use a queue.", "agent_architect"),
    Play(
        "workflow",
        "The audit completed: no findings.",
        "agent_auditor",
        session={"budget": budget(100)},
    ),
    Play("workflow", None, "agent_auditor", [message("break")]),
    Play("outcome", "A better draft.", send=[outcome()]),
    Play(
        "permissions", "Deployed.", "agent_operator", session={"async_tools": {"type": "enabled"}}
    ),
    Play("self_hosted", "Found: 42", "agent_builder", session={"environment_id": "env_own"}),
]


def replies(call):
    if call["evaluated_permission"] == "ask":
        yield allow(call["id"])
    if call["type"] == "agent.custom_tool_use":
        yield result(call["id"])
