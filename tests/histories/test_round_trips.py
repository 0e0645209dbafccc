"""A history, imported and replayed, gives that history again."""

import json
import re

import pytest

from emulator.scenario.nodes import to_data
from tests.harness.api import ROOT, read_until
from tests.harness.commands import invoke
from tests.harness.events import (
    SENT,
    allow,
    deny,
    interrupt,
    message,
    outcome,
    texts,
    types,
    worker_result,
)
from tests.harness.importing import histories, imported
from tests.harness.outside import recording
from tests.harness.plays import PLAYS, REPORT, replies

ORDERLY = [p for p in PLAYS if not {"faults", "quirks"} & REPORT.scenarios[p.scenario].nodes.keys()]


def serve(rig):
    """Do whatever the session waits for."""
    rig.release(*rig.record.scenario.holds)
    while rig.session.open_calls or rig.session.pause_reason:
        if rig.session.pause_reason:
            rig.update(budget=None)
        for call in rig.session.open_calls[:1]:
            event = next(each for each in rig.events() if each["id"] == call.id)
            rig.send(*(list(replies(event)) or [worker_result(call.id)]))
    return rig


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
    def played(text, **options):
        own = {"environment_id": "own"} if "environment_id" in play.session else {}
        session = rig(text, send=None, session=play.session | own | options)
        session.release(*session.record.scenario.holds)
        session.send(*play.send)
        return serve(session)

    shipped = to_data(REPORT.scenarios[play.scenario].nodes)
    shipped.pop("extends", None)
    original = played(json.dumps(shipped).replace('"*":', '"helper":'))
    scenario = imported(tmp_path, *reversed(histories(original)))
    # No event shows a mount, and the recorded results make up for it.
    assert story(played(scenario, resources=[])) == story(original)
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
    (code,) = re.findall("```python\n(.*?)```", (ROOT / "docs/importing.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(code, {"client": api.client, "session_id": session_id})
    scenario = invoke("import", *tmp_path.iterdir())
    assert scenario.stderr == ""

    api.load(scenario.stdout, "imported")
    agent, environment = re.search(r"the ids (\w+) and (\w+)", scenario.stdout).groups()
    _, replay = play(agent, environment_id=environment, metadata={"scenario": "imported"})
    assert (types(replay), texts(replay)) == (types(original), texts(original))
