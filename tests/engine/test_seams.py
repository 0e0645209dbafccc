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
from emulator.engine.features.patience import Grace
from emulator.engine.pauses import Latency
from emulator.engine.players import Action, End, Moves, NotYet, Player, ToolUse
from emulator.engine.scheduler import NextThread
from emulator.engine.speech import Say
from emulator.engine.transitions import TRANSITIONS, Change, State
from emulator.scenario.settings import Quirks
from emulator.scenario.steps import STEPS
from tests.harness.events import message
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


@pytest.mark.parametrize("quirk", Quirk)
def test_every_quirk_can_be_set_and_has_a_rule_that_asks_for_it(quirk):
    assert quirk.key in Quirks.keys()  # noqa: SIM118 (it is no dict)
    sources = (path.read_text("utf-8") for path in ENGINE.parent.rglob("*.py"))
    assert any(f"quirk(Quirk.{quirk.name})" in source for source in sources)


class Recorder:
    points = (NextThread, Latency, Grace, QuirkShows)

    def __init__(self):
        self.names = []

    def answer(self, point):
        self.names.append(point.name)


def test_choices_have_the_same_names_in_every_run_and_default_to_order(rig):
    runs = []
    for recorder in (Recorder(), Recorder()):
        session = rig(TEAM, send=None)
        session.session.choices = Choices(recorder)
        session.send(message())
        runs.append((recorder.names, session.types()))
    assert runs[0] == runs[1]
    assert {"next_thread", "latency.start.busy", "quirk.unknown_events"} <= set(runs[0][0])
    assert runs[0][1] == rig(TEAM).types()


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
