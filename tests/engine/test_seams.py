"""The three seams: players, choices, and state with one owner."""

import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest

import emulator.engine
from emulator.base.errors import ApiError, Where
from emulator.engine import pauses, transitions, turns
from emulator.engine.calls import CallTools
from emulator.engine.choices import Choices, Quirk, QuirkShows
from emulator.engine.pauses import Latency
from emulator.engine.players import Action, End, Moves, NotYet, Player, ToolUse
from emulator.engine.scheduler import NextThread
from emulator.engine.spans import ModelAnswers
from emulator.engine.speech import Say
from emulator.engine.state import (
    Agenda,
    Call,
    ModelRequest,
    SessionStatus,
    Thread,
    ThreadStatus,
    Traffic,
    Turn,
)
from emulator.engine.stopping import Fail, Refuse
from emulator.engine.transitions import TRANSITIONS, Change, State
from emulator.scenario.steps import STEPS
from emulator.schema.common import PageQuery
from tests.harness.events import interrupt, message, result, types
from tests.harness.policies import Once
from tests.harness.teams import TEAM

HERE = Where("test", 1)
ENGINE = Path(emulator.engine.__file__).parent


class Puppet(Player, Moves):
    """It does what the test has lined up, and otherwise does not know yet."""

    where = HERE

    def __init__(self):
        self.actions, self.seen = [], []

    def begin(self, seen):
        self.seen.append(seen.message)
        return self

    def next(self):
        return self.actions.pop(0) if self.actions else NotYet("the test")

    def see(self, use, result):
        self.seen.append(result.text)


def test_any_player_can_take_the_place_of_a_script_and_take_its_time(rig):
    session = rig("agents: {solo: {script: []}}", send=None)
    puppet = session.thread().player = Puppet()
    session.send(message("Hello"))
    assert session.thread().pause.waits_for == "the test"

    puppet.actions = [CallTools([ToolUse("bash", HERE)]), Say("Done"), End()]
    pauses.resume(session.thread())
    session.run()
    assert puppet.seen == ["Hello", "ok"]
    assert session.said() == ["Done"]
    assert session.stop_reason == {"type": "end_turn"}


def test_every_action_has_a_rule_that_performs_it():
    actions = set(Action.__subclasses__()) - {End, NotYet}
    assert actions == set(turns.perform.registry) - {object}


@pytest.mark.parametrize("key", STEPS)
def test_every_step_has_an_action_and_is_documented(key):
    assert not STEPS[key].__abstractmethods__
    assert STEPS[key].__doc__
    assert f" `{key}" in (ENGINE.parents[1] / "docs/reference/scenarios.md").read_text("utf-8")


BUSY = """
agents:
  lead:
    script:
      - advise: Go on
      - delegate: {caller: x}
      - say: A message that is long enough for several deltas
      - workflow:
          name: audit
          phases: [{name: A, delegate: {quick: x}}, {name: B, delegate: {blocked: x}}]
          wait: false
      - hold: h
  caller: {config: CUSTOM, script: [tool: [lookup, lookup, lookup, lookup, lookup, lookup]]}
  quick: {script: []}
  blocked: {config: CUSTOM, script: [hold: h, tool: lookup]}
"""
ABOVE_A_SESSION = {Quirk.PAGE_SIZE, Quirk.OUTPUTS_LAG, Quirk.DOUBLE_WEBHOOK, Quirk.SWAPPED_WEBHOOKS}


def seen_by_a_client(rig, quirks):
    """What a stream, a list and a read show of a session in which every quirk has its chance."""
    session = rig(BUSY, send=None, quirks=quirks)
    record, cursor = session.record, session.watch(previews=["agent.message"])
    seen = []

    def look():
        events = [event.data for event in cursor.read(999)]
        seen.append(
            [(e["type"], len(e.get("stop_reason", {}).get("event_ids", ()))) for e in events]
        )
        seen.append(types(record.page_of_events(session.thread(), PageQuery(limit="100"))["data"]))
        seen.append((record.read()["status"], cursor.is_over))

    session.send(message())
    session.send(*map(result, session.open_ids()))
    session.send(interrupt())
    look()
    session.advance(3600)
    session.release("h")
    look()
    with suppress(ApiError):
        session.world.sessions.archive(record)
    look()
    return seen


@pytest.mark.parametrize("quirk", [each for each in Quirk if each not in ABOVE_A_SESSION])
def test_every_quirk_changes_what_a_client_sees(rig, quirk):
    assert seen_by_a_client(rig, [quirk.key]) != seen_by_a_client(rig, [])


class Recorder:
    """Notes each point that it is asked, and leaves the answer to the engine."""

    points = (NextThread, Latency, ModelAnswers, QuirkShows)

    def __init__(self):
        self.asked = []

    def answer(self, point):
        self.asked.append((type(point), getattr(getattr(point, "thread", None), "name", None)))


def test_every_run_meets_the_same_points_and_is_orderly_where_no_policy_answers(rig):
    runs = []
    for recorder in (Recorder(), Recorder()):
        session = rig(TEAM, send=None)
        session.session.choices = Choices(recorder)
        session.send(message())
        runs.append((recorder.asked, session.types()))
    assert runs[0] == runs[1]
    assert {kind for kind, _ in runs[0][0]} == set(Recorder.points)
    assert runs[0][1] == rig(TEAM).types()


def test_the_first_policy_that_answers_a_point_decides_it(rig):
    session = rig("agents: {a: {script: [say: Hello]}}", send=None)
    policies = [Once(ModelAnswers, "a", each) for each in (Refuse(), Fail("billing_error"))]
    session.session.choices = Choices(Recorder(), *policies)
    session.send(message())
    assert session.stop_reason == {"type": "refusal"}


@pytest.mark.parametrize("state", State)
def test_a_change_of_status_that_is_not_in_the_table_is_refused(state):
    for change in set(Change) - set(TRANSITIONS[state]):
        with pytest.raises(transitions.TransitionError, match=f"{state.value} cannot"):
            transitions.after(state, change)


def test_as_a_session_runs_each_part_of_its_state_is_changed_by_one_module(rig, monkeypatch):
    writers = defaultdict(set)

    def assign(self, field, value):
        if (caller := sys._getframe(1)).f_code.co_name != "__init__":
            writers[type(self).__name__, field].add(caller.f_globals["__name__"])
        object.__setattr__(self, field, value)

    for part in (Thread, ThreadStatus, SessionStatus, Traffic, Agenda, Turn, Call, ModelRequest):
        monkeypatch.setattr(part, "__setattr__", assign)
    seen_by_a_client(rig, "all")
    assert writers["ThreadStatus", "state"] == {"emulator.engine.status"}
    assert {field: names for field, names in writers.items() if len(names) > 1} == {}
