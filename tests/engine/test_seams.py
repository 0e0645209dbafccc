"""The three seams: players, choices, and state with one owner."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

import emulator.engine
from emulator.base.errors import Where
from emulator.engine import pauses, transitions, turns
from emulator.engine.calls import CallTools
from emulator.engine.choices import Choices, Quirk, QuirkShows
from emulator.engine.pauses import Latency
from emulator.engine.players import Action, End, Moves, NotYet, Player, ToolUse
from emulator.engine.scheduler import NextThread
from emulator.engine.spans import ModelAnswers
from emulator.engine.speech import Say
from emulator.engine.stopping import Fail, Refuse
from emulator.engine.transitions import TRANSITIONS, Change, State
from emulator.scenario.steps import STEPS
from emulator.schema.common import PageQuery
from tests.harness.events import message, result, types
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
    assert f" `{key}" in (ENGINE.parents[1] / "docs" / "scenarios.md").read_text("utf-8")


BUSY = """
agents:
  lead: {script: [delegate: {caller: x}, say: A message that is long enough for several deltas]}
  caller: {config: CUSTOM, script: [tool: [lookup, lookup, lookup, lookup, lookup, lookup]]}
"""


def seen_by_a_client(rig, quirks):
    """What a stream, a list and a read show of a session in which every quirk has its chance."""
    session = rig(BUSY, send=None, quirks=quirks)
    record, cursor = session.record, session.watch(previews=["agent.message"])
    session.send(message())
    session.send(*map(result, session.open_ids()))
    return (
        [
            (e.type, len(e.data.get("stop_reason", {}).get("event_ids", ())))
            for e in cursor.read(999)
        ],
        types(record.page_of_events(session.thread(), PageQuery(limit="100"))["data"]),
        record.read()["status"],
    )


@pytest.mark.parametrize("quirk", [each for each in Quirk if each is not Quirk.PAGE_SIZE])
def test_every_quirk_changes_what_a_client_sees(rig, quirk):
    """`page_size` acts above a session, and `test_quirks.py` tries it over HTTP."""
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


def test_each_field_of_the_engine_is_assigned_by_one_module():
    writers = defaultdict(set)
    for path in ENGINE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            is_assigned = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if is_assigned and ast.unparse(node.value) != "self":
                writers[node.attr].add(path.stem)
    assert writers["state"] == {"status"}
    assert {field: names for field, names in writers.items() if len(names) > 1} == {}
