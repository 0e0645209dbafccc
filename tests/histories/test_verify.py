"""`verify` reproduces what the service did, and fails on what it could not have done."""

import json
import os
import re
import shutil
from importlib.metadata import version

import pytest

from emulator.engine.views import queued_events
from emulator.histories.verifying import verify
from tests.docs.examples import the
from tests.harness.commands import invoke
from tests.harness.events import (
    CREATED,
    END,
    RECEIVED,
    SENT,
    START,
    THREAD_IDLE,
    allow,
    budget,
    interrupt,
    message,
    outcome,
    worker_result,
)
from tests.harness.importing import histories, json_lines, play_shipped
from tests.harness.outside import recording
from tests.harness.plays import PLAYS
from tests.harness.rig import Rig

BATCHES = ["sessions", "more-sessions"]
SECRET = "hunter2"
TEAM = f"""
    agents:
      lead_{SECRET}:
        script: [say: {SECRET}, delegate: {{a_{SECRET}: {SECRET}}}, say: Done.]
      a_{SECRET}: {{script: [tool: {{name: bash, input: {{{SECRET}: 1}}}}, report: {SECRET}]}}
"""


def save(folder, *contents):
    folder.mkdir(exist_ok=True)
    for number, events in enumerate(contents):
        (folder / f"{number}.jsonl").write_text(json_lines(events))
    return folder


def run(folder, *contents):
    return invoke("verify", save(folder, *contents))


def is_structural(event):
    kind = event["type"]
    return "status" in kind or kind.startswith("span.") or kind in (CREATED, SENT)


@pytest.fixture
def team():
    return histories(Rig(TEAM))


@pytest.mark.parametrize("batch", BATCHES)
def test_every_recorded_session_is_reproduced(batch):
    sessions = list(recording(batch).iterdir())
    printed = invoke("verify", recording(batch))
    assert printed.exit_code == 0, printed.output
    assert printed.stdout.count("Reproduced.") == len(sessions) > 0


@pytest.mark.parametrize("batch", BATCHES)
def test_no_recorded_session_is_reproduced_with_a_structural_event_deleted(tmp_path, batch):
    """Every seventh such event. `EXAMPLES` makes it all of them."""
    tried = 0
    for session in shutil.copytree(recording(batch), tmp_path / "all").iterdir():
        for file in session.rglob("*.jsonl"):
            events = [json.loads(line) for line in file.read_text().splitlines()]
            middle = [n for n in range(1, len(events) - 1) if is_structural(events[n])]
            for place in middle if os.environ.get("EXAMPLES") else middle[tried % 7 :: 7]:
                file.write_text(json_lines(events[:place] + events[place + 1 :]))
                assert verify([session]).difference, f"{file}:{place + 1}"
                tried += 1
            file.write_text(json_lines(events))
    assert tried > 5


@pytest.mark.parametrize("seed", [0, 7])
@pytest.mark.parametrize("play", PLAYS, ids=lambda play: play.scenario)
def test_the_export_of_a_shipped_scenario_is_reproduced(rig, tmp_path, play, seed):
    printed = run(tmp_path, *histories(play_shipped(rig, play, seed=seed)))
    assert printed.exit_code == 0, printed.output


def answer(rig):
    rig.send(*map(allow, rig.open_ids()))


ASKING = "agents: {lead: {script: [delegate: {a: x}]}, a: {config: ASKS, script: [tool: bash]}}"
HELD = "agents: {lead: {script: [delegate: {a: x, b: y}]}, a: {script: [hold: h]}, b: {script: []}}"
RUN = """
    agents:
      lead:
        turns:
          - script:
              - workflow:
                  name: w
                  phases: [{name: p, delegate: {a: x}}, {name: q, delegate: {a: y}}]
          - script: [say: Going on.]
      a: {script: [hold: h, tool: bash]}
"""
CLIENTS = {
    "interrupts a child and archives it": (
        HELD,
        {},
        lambda r: (r.send(interrupt(r.thread("a").id)), r.archive("a")),
    ),
    "interrupts everything and starts again": (HELD, {}, lambda r: r.send(interrupt(), message())),
    "renames the session": (ASKING, {}, lambda r: (r.update(title="New"), answer(r))),
    "meets a stale idle": (ASKING, {"quirks": ["stale_idle"]}, answer),
    "meets an idle before its call": (ASKING, {"quirks": ["idle_before_call"]}, answer),
    **{
        f"meets {quirk}": (RUN, {"quirks": [quirk]}, lambda r: r.release("h"))
        for quirk in ("unarchived_threads", "skipped_phase")
    },
    **{
        f"meets {quirk}": (
            RUN,
            {"quirks": [quirk]},
            lambda r: (r.send(interrupt()), r.release("h"), r.send(message()), r.release("h")),
        )
        for quirk in ("paused_runs", "silently_paused_runs")
    },
    "raises the budget": (
        "agents: {a: {script: [usage: {output_tokens: 90000}, tool: bash, say: Done.]}}",
        {"session": {"budget": budget(5)}},
        lambda r: r.update(budget=budget(900)),
    ),
    "interrupts a call that no worker took": (
        "agents: {lead: {script: [delegate: {a: x}]}, a: {script: [tool: bash]}}",
        {"session": {"environment_id": "own"}},
        lambda r: r.send(interrupt()),
    ),
    "serves the grader": (
        "agents: {a: {script: [], grades: [{result: failed, grader: [tool: read, tool: bash]}]}}",
        {"session": {"environment_id": "own"}},
        lambda r: (r.send(outcome()), *(r.send(worker_result(*r.open_ids())) for _ in range(2))),
    ),
}


@pytest.mark.parametrize("with_children", [True, False])
@pytest.mark.parametrize("case", CLIENTS)
def test_a_session_is_reproduced_whose_client(rig, tmp_path, case, with_children):
    scenario, options, client = CLIENTS[case]
    session = rig(scenario, **options)
    client(session)
    printed = run(tmp_path, *histories(session)[: None if with_children else 1])
    assert printed.exit_code == 0, printed.output
    assert all(quirk in printed.stdout for quirk in options.get("quirks", ()))


def test_with_the_sessions_object_its_models_decide_where_the_budget_is_reached(rig, tmp_path):
    scenario, options, _ = CLIENTS["raises the budget"]
    session = rig(scenario.replace("90000", "4000"), **options)
    assert session.stop_reason == {"type": "budget_reached"}
    for model, status in (("claude-opus-5-5", 0), ("claude-haiku-4-5", 1)):
        described = session.record.view() | {"agent": {"name": "a", "model": {"id": model}}}
        assert run(tmp_path, *histories(session), [described]).exit_code == status


def test_a_missing_event_is_shown_with_its_neighbours_and_none_of_the_users_text(team, tmp_path):
    primary, child = team
    printed = run(tmp_path, primary, child[:4] + child[5:])
    assert printed.exit_code == 1
    release = version("managed-agents-emulator")
    assert printed.stdout == re.sub(r"\d+\.\d+\.\d+", release, the("difference"), count=1)
    assert SECRET not in printed.output


@pytest.mark.parametrize("kind", [START, END, CREATED, SENT, RECEIVED, THREAD_IDLE])
@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda before, event, after: [*before, *after], "In the history"),
        (lambda before, event, after: [*before, event, event, *after], "is doubled"),
        (lambda before, event, after: [*before, after[0], event, *after[1:]], "out of place"),
        (
            lambda before, event, after: [*before, event, event | {"id": "x"}, *after],
            "In the history",
        ),
    ],
    ids=["missing", "doubled", "out of place", "doubled under a new id"],
)
def test_a_damaged_history_is_not_reproduced(team, tmp_path, kind, change, problem):
    primary, child = team
    at = [event["type"] for event in primary].index(kind)
    printed = run(tmp_path, change(primary[:at], primary[at], primary[at + 1 :]), child)
    assert (printed.exit_code, problem in printed.stdout) == (1, True), printed.output
    assert SECRET not in printed.output


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [
        (lambda event: event | {"cost": 1}, 1, "the emulator's span.model_request_end lacks cost"),
        (lambda event: event | {"is_error": None}, 1, "lacks is_error, which the emulator sends"),
        (lambda event: event | {f"Key {SECRET}": 1}, 1, "lacks (withheld)"),
        (lambda event: event | {"session_thread_id": None}, 0, "Reproduced"),
        (
            lambda event: event | {"model_usage": event["model_usage"] | {"speed": None}},
            0,
            "Reproduced",
        ),
    ],
)
def test_keys_are_compared_but_for_nulls_and_later_additions(team, tmp_path, change, status, said):
    primary, child = team
    printed = run(tmp_path, [change(e) if e["type"] == END else e for e in primary], child)
    assert (printed.exit_code, said in printed.stdout) == (status, True), printed.output


def test_a_list_may_be_newest_first_or_in_overlapping_files(team, tmp_path):
    primary, child = team
    assert run(tmp_path, primary[:9], primary[5:], child[::-1]).exit_code == 0


def test_an_export_of_a_session_that_still_runs_is_compared_as_far_as_it_goes(team, tmp_path):
    """The child's list is read after the session's, and so reaches further."""
    primary, child = team
    created = [event["type"] for event in primary].index(CREATED)
    for end in range(1, len(primary) - 1):
        shutil.rmtree(tmp_path)
        printed = run(tmp_path, primary[:end], *[child] * (end > created))
        assert (printed.exit_code, "still running" in printed.stdout) == (0, True), printed.output


def test_a_running_session_may_not_lack_an_event_nor_an_idle_one_its_end(team, tmp_path):
    primary, child = team
    assert run(tmp_path, primary[:3] + primary[4:-3], child).exit_code == 1
    assert run(tmp_path, primary[:-1], child).exit_code == 1
    described = {"type": "session", "status": "idle"}
    assert run(tmp_path, primary[:-3], child, [described]).exit_code == 1


def test_a_runs_thread_that_idles_with_its_call_open_is_a_difference(rig, tmp_path):
    """A subagent would have been interrupted, but no interrupt reaches this thread."""
    step = "workflow: {name: w, phases: [{name: p, delegate: {a: x}}]}"
    session = rig(ASKING.replace("delegate: {a: x}", step))
    idle = [e for e in session.events(type=THREAD_IDLE) if e["agent_name"] == "a"][-1]
    ended = {"id": "x", "stop_reason": {"type": "end_turn"}, "processed_at": "2030-01-01T00:00:00Z"}
    assert run(tmp_path, [*session.events(), idle | ended]).exit_code == 1


def test_a_grader_may_wait_for_the_client_through_its_heartbeats(rig, tmp_path):
    scenario, options, _ = CLIENTS["serves the grader"]
    session = rig(scenario, send=None, **options)
    session.send(outcome())
    for _ in range(2):
        session.advance(40)
        printed = run(tmp_path, *histories(session))
        assert printed.exit_code == 0, printed.output
        session.send(worker_result(*session.open_ids()))
    assert run(tmp_path, *histories(session)).exit_code == 0


def test_a_graders_tokens_may_use_up_the_budget(rig, tmp_path):
    scenario = "agents: {a: {script: [], grades: [{result: needs_revision, explanation: %s}]}}"
    session = rig(scenario % ("x" * 20_000), send=None, session={"budget": budget(5)})
    session.send(outcome())
    assert session.stop_reason == {"type": "budget_reached"}
    assert run(tmp_path, *histories(session), [session.record.view()]).exit_code == 0


def test_an_unread_report_is_reproduced_without_its_childs_history(rig, tmp_path):
    scenario = "agents: {lead: {script: [delegate: {a: x}]}, a: {script: [hold: h, %s]}}"
    session = rig(scenario % "usage: {output_tokens: 90000}", session={"budget": budget(5)})
    session.release("h")
    (unread,) = queued_events(session.session, with_reports=True)
    assert run(tmp_path, [*session.events(), unread.data]).exit_code == 0


@pytest.mark.parametrize(
    "content", [[], [{"type": "text", "text": "x" * 2**21}]], ids=["empty", "too long to import"]
)
def test_what_an_agent_said_does_not_matter(team, tmp_path, content):
    primary, child = team
    changed = [e | {"content": content} if e["type"] == "agent.message" else e for e in primary]
    assert run(tmp_path, changed, child).exit_code == 0


def test_a_budget_that_the_emulator_refuses_is_a_difference(rig, tmp_path):
    agent = {"name": "a", "model": "claude-opus-5-5"}
    described = {"type": "session", "agent": agent, "budget": {"type": SECRET}}
    printed = run(tmp_path, *histories(rig("agents: {a: {script: []}}")), [described])
    assert (printed.exit_code, SECRET in printed.output) == (1, False)
    assert "refuses the session's budget with a 400" in printed.stdout


@pytest.mark.parametrize(
    "step", ["advise: x", "workflow: {name: w, phases: [{name: p, delegate: {a: x}}]}"]
)
def test_a_thread_that_gets_no_task_may_not_lack_its_creation_either(rig, tmp_path, step):
    primary, child = histories(rig(f"agents: {{lead: {{script: [{step}]}}, a: {{script: []}}}}"))
    printed = run(tmp_path, [event for event in primary if event["type"] != CREATED], child)
    assert (printed.exit_code, f"no {CREATED}" in printed.stdout) == (1, True), printed.output


def test_each_folder_of_a_folder_is_a_session_and_the_worst_status_counts(team, tmp_path):
    primary, child = team
    save(tmp_path / "good", primary, child)
    save(tmp_path / "bad", primary[:3] + primary[4:], child)
    printed = invoke("verify", tmp_path)
    assert printed.exit_code == 1
    assert "bad: Not reproduced" in printed.stdout
    assert "good: Reproduced" in printed.stdout


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("# Notes\n", "a.json:1: not JSON"),
        ('\n{"name": "x"}', "a.json:2: expected an event"),
        ("[]", "a.json:1: holds no events"),
        (None, "holds no .json"),
    ],
)
def test_what_is_no_history_has_its_line_and_a_status_of_its_own(tmp_path, content, problem):
    if content:
        (tmp_path / "a.json").write_text(content)
    printed = invoke("verify", tmp_path)
    assert (printed.exit_code, printed.stdout) == (2, "")
    assert problem in printed.stderr
