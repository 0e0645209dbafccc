"""A history, imported and replayed, gives that history again."""

import json
import re

import pytest

from tests.harness.api import ROOT, read_until
from tests.harness.commands import invoke
from tests.harness.events import SENT, allow, deny, interrupt, message, outcome, texts, types
from tests.harness.importing import histories, imported, play_shipped, serve
from tests.harness.outside import recording
from tests.harness.plays import PLAYS, REPORT

ORDERLY = [p for p in PLAYS if not {"faults", "quirks"} & REPORT.scenarios[p.scenario].nodes.keys()]


def story(rig):
    """Each thread's order of events, and what it said."""
    return [(types(each), texts(each), texts(each, SENT)) for each in histories(rig)]


@pytest.mark.parametrize(
    ("name", "added_since"),
    [
        ("bash-turn-2026-11.jsonl", None),
        ("http/bash-turn-2026-11.sse", None),
        ("custom-tool-2026-07.jsonl", "session.usage"),
        ("mcp-confirm-allow-2026-07.jsonl", "session.usage"),
    ],
)
def test_a_recording_replays_in_the_recorded_order(rig, name, added_since):
    recorded = map(json.loads, re.findall("{.*}", recording(name).read_text()))
    scenario = invoke("import", recording(name))
    replayed = serve(rig(scenario.stdout)).types()
    assert [kind for kind in replayed if kind != added_since] == types(recorded)
    assert scenario.stderr == ""


@pytest.mark.parametrize("play", ORDERLY, ids=lambda play: play.scenario)
def test_the_export_of_a_shipped_scenario_replays_alike_on_every_thread(rig, tmp_path, play):
    original = play_shipped(rig, play)
    scenario = imported(tmp_path, *reversed(histories(original)))
    # No event shows a mount, and the recorded results make up for it.
    assert story(play_shipped(rig, play, scenario, resources=[])) == story(original)
    assert ("self_hosted" in scenario) == original.session.self_hosted


def answer_with(reply):
    return lambda rig: rig.send(*map(reply, rig.open_ids()))


MANY = [{"agent": f"a{n}", "task": "x", "inline": True} for n in range(21)]
CASES = {
    "a word on each report": (
        """
        lead:
          script:
            - delegate: [{agent: a, task: x, wait: false}, {agent: b, task: y, wait: false}]
            - say: Asked.
            - await: a
            - say: One is in.
            - await: b
            - say: Both are in.
        a: {script: [say: A]}
        b: {config: ASKS, script: [tool: bash, report: B]}
        """,
        answer_with(allow),
    ),
    "threads of one agent that differ": (
        """
        lead:
          script:
            - delegate: [{agent: w, task: x, as: first}, {agent: w, task: y}, {agent: w, task: y}]
            - follow_up: {first: z}
            - say: Done.
        w: {script: [report: Did <<message>>]}
        """,
        lambda rig: None,
    ),
    "more agents than a roster holds": (
        f"""
        lead: {{script: [delegate: {MANY}]}}
        "*": {{script: [tool: bash]}}
        """,
        lambda rig: None,
    ),
    "a child that goes on after its report": (
        """
        lead: {script: [delegate: {a: x}, say: Done.]}
        a: {script: [tell: Found it., tool: bash, say: Sent.]}
        """,
        lambda rig: None,
    ),
    "a silent child": (
        "lead: {script: [delegate: {a: x}, say: Oh.]}\n a: {script: [think, report: '']}",
        lambda rig: None,
    ),
    "requests that follow one another": (
        "a: {script: [think, next_request, next_request, say: Done.]}",
        lambda rig: None,
    ),
    "a call, a task and a follow-up in one reply": (
        """
        lead:
          script:
            - delegate: {a: x}
            - together: [tool: bash, delegate: {b: y}, follow_up: {a: z}]
            - say: Done.
        a: {script: [together: [tool: bash, tell: A]]}
        b: {script: []}
        """,
        lambda rig: None,
    ),
    "a report that is read after a tool's result": (
        """
        lead:
          config: ASKS
          script: [delegate: {agent: a, task: x, wait: false}, tool: bash, say: Done.]
        a: {script: []}
        """,
        answer_with(allow),
    ),
    "an outcome's closing message": (
        "a: {grades: [{result: satisfied, script: [say: Closing.]}], script: [say: Draft.]}",
        lambda rig: rig.send(outcome()),
    ),
    "a denial": (
        "a: {config: ASKS, script: [tool: [bash, read], say: Oh.]}",
        answer_with(deny),
    ),
    "an interrupt, and another message": (
        "a: {turns: [script: [think, hold: h], script: [say: Again.]]}",
        lambda rig: (rig.send(interrupt()), rig.send(message())),
    ),
    "an interrupted child": (
        """
        lead: {script: [delegate: {a: x, b: y}, say: Done.]}
        a: {script: [tool: bash, hold: h]}
        b: {script: [report: B]}
        """,
        lambda rig: rig.send(interrupt(rig.thread("a").id)),
    ),
    "a message during the wait": (
        """
        lead: {turns: [script: [delegate: {a: x}, say: Done.], script: [say: Not yet.]]}
        a: {config: ASKS, script: [tool: bash]}
        """,
        lambda rig: rig.send(*map(allow, rig.open_ids()), message()),
    ),
    "a disabled tool and a failing child": (
        """
        lead:
          config:
            tools: [{type: agent_toolset_20260401, configs: [{name: bash, enabled: false}]}]
          script: [tool: bash, delegate: {a: x, b: y}, say: Done.]
        a: {script: [error: billing_error]}
        b: {script: [error: mcp_connection_failed_error, refuse]}
        """,
        lambda rig: None,
    ),
    "failed and redacted advice": (
        "a: {script: [advise: {text: x, fails: true}, advise: Secret., say: Done.]}",
        lambda rig: None,
    ),
    "a grader's heartbeats": (
        "a: {grades: [{result: needs_revision, heartbeats: 3}], script: [say: Draft.]}",
        lambda rig: rig.send(outcome()),
    ),
    "a grader that is interrupted before any heartbeat": (
        "a: {grades: [{result: failed, hold: g, heartbeats: 0}], script: [say: Draft.]}",
        lambda rig: (rig.send(outcome()), rig.send(interrupt())),
    ),
    "an outcome that is interrupted before its grading": (
        "a: {turns: [script: [think], script: [think, hold: h], script: [say: Draft.]]}",
        lambda rig: (rig.send(outcome()), rig.send(interrupt()), rig.send(outcome())),
    ),
    "an outcome at its limit": (
        "a: {grades: [needs_revision], script: [say: Draft.]}",
        lambda rig: rig.send(outcome(max_iterations=1)),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_session_replays_alike_with(rig, tmp_path, case):
    agents, client = CASES[case]
    original = rig("agents:\n " + agents)
    client(original)
    replay = rig(imported(tmp_path, *histories(original)))
    client(replay)
    assert [types(each) for each in histories(replay)] == [types(e) for e in histories(original)]
    assert replay.said() == original.said()


def test_the_documented_export_replays_with_the_ids_that_it_states(api, tmp_path, monkeypatch):
    def play(agent, **fields):
        session = api.session(agent, **fields)
        with api.sessions.events.stream(session.id) as stream:
            api.send(session, message())
            return session.id, read_until(stream)

    api.load_shipped("team")
    api.control("settings", json={"timing": "instant"})
    session_id, original = play("agent_lead")
    page = (ROOT / "docs/guides/importing.md").read_text("utf-8")
    (code,) = re.findall("```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(code, {"client": api.client, "session_id": session_id})
    scenario = invoke("import", *tmp_path.iterdir())
    assert scenario.stderr == ""

    api.load(scenario.stdout, "imported")
    agent, environment = re.search(r"the ids (\w+) and (\w+)", scenario.stdout).groups()
    _, replay = play(agent, environment_id=environment, metadata={"scenario": "imported"})
    assert (types(replay), texts(replay)) == (types(original), texts(original))
