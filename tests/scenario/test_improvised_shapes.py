"""The shapes that an improvised turn can take, and its text under realistic timing."""

import re

import pytest

from emulator.engine.choices import Choices
from emulator.engine.manner import TurnShapes
from emulator.scenario.settings import parse_settings
from tests.harness.events import CUSTOM_TOOL, TOOLSET, allow, message, of_type, result

AUTO = {"permission_policy": {"type": "auto"}}
JUDGED_TOOLSET = TOOLSET | {"default_config": AUTO}


class Shaped:
    points = (TurnShapes,)

    def __init__(self, shapes):
        self.shapes, self.asked = shapes, []

    def answer(self, point):
        self.asked.append((point.thread.name, point.applicable, point.orderly))
        return self.shapes


def team(*tools, members=()):
    roster = {"multiagent": {"type": "coordinator", "agents": list(members)}} if members else {}
    lead = {"config": {"tools": tools, **roster}, "script": ["improvise"]}
    return {"agents": {"a": lead} | {name: {"script": ["improvise"]} for name in members}}


def play(rig, scenario, shapes=None):
    """A custom tool returns how often it has run."""
    session = rig(scenario, send=None)
    session.session.choices = Choices(policy := Shaped(shapes))
    session.asked, session.cursor = policy.asked, session.watch(previews=["agent.message"])
    session.send(message())
    while waiting := session.session.open_calls:
        runs = str(len(session.events(type="user.custom_tool_result")))
        session.send(
            *(allow(c.id) if c.lacks_confirmation else result(c.id, runs) for c in waiting)
        )
    return session


def blocks(session):
    (said,) = session.events(type="agent.message")
    return [block["text"] for block in said["content"]]


def deltas(cursor):
    events = of_type([event.data for event in cursor.read(10_000)], "event_delta")
    return [(each["delta"]["index"], each["delta"]["content"]["text"]) for each in events]


def test_a_turn_asks_once_about_the_shapes_that_apply_to_it(rig):
    assert play(rig, team(TOOLSET, members=["b"])).asked == [("a", ("several_blocks",), set())]
    assert play(rig, team(JUDGED_TOOLSET)).asked == [
        ("a", ("many_rounds", "auto_approval", "several_blocks"), {"auto_approval"})
    ]


@pytest.mark.parametrize("tool", [CUSTOM_TOOL, JUDGED_TOOLSET])
def test_a_dozen_rounds_of_tools_end_in_the_same_message(rig, tool):
    scenario = team(tool, members=["b"])
    session = play(rig, scenario, {"many_rounds", "auto_approval"})
    assert sum(each.endswith("tool_use") for each in session.types()) == 12
    assert blocks(session) == blocks(play(rig, scenario))


@pytest.mark.parametrize(("tool", "usually"), [(JUDGED_TOOLSET, 1), (CUSTOM_TOOL | AUTO, 0)])
def test_a_call_under_auto_asks_for_approval_or_does_not(rig, tool, usually):
    sessions = [play(rig, team(tool), each) for each in (None, {"auto_approval"}, frozenset())]
    assert [len(each.events(type="user.tool_confirmation")) for each in sessions] == [usually, 1, 0]
    assert len({blocks(each)[0] for each in sessions}) == 1


@pytest.mark.parametrize("members", ["", "bc", "bcde"])
def test_several_blocks_hold_the_plain_text_and_each_has_its_own_deltas(rig, members):
    session = play(rig, team(members=members), {"several_blocks"})
    parts, previewed = blocks(session), deltas(session.cursor)
    assert len(parts) > 1
    assert ["".join(parts)] == blocks(play(rig, team(members=members)))
    for index, part in enumerate(parts):
        assert part == "".join(text for block, text in previewed if block == index)


def test_a_child_says_something_after_its_report(rig):
    kinds = [each for each in rig(team(members="b")).types("b") if each.startswith("agent.")]
    assert kinds[-2:] == ["agent.thread_message_sent", "agent.message"]


def test_a_realistic_answer_is_markdown_that_arrives_word_by_word(rig):
    session = rig(team(), timing="realistic")
    cursor = session.watch(previews=["agent.message"])
    session.advance(60)
    (text,) = session.said()
    assert text.startswith("You said: Go\n\n")
    assert all(mark in text for mark in ("\n- ", "\n```python\n", "\n| --- |"))
    assert [piece for _, piece in deltas(cursor)] == re.findall(r"\s*\S+", text)


@pytest.mark.parametrize(("speed", "seconds"), [({}, 10), ({"words_per_second": 50}, 2)])
def test_the_speed_of_writing_can_be_set(rig, speed, seconds):
    scenario = "agents: {a: {script: [say: <<message>>]}}"
    session = rig(scenario, send="word " * 99 + "end", timing={"mode": "realistic", **speed})
    session.advance(seconds + 1)  # The turn takes 1.09 s to come to its first word.
    assert session.said() == []
    session.advance(0.2)
    assert len(session.said()) == 1


def test_the_speed_of_writing_can_be_an_option_beside_the_timing():
    timing = parse_settings({"timing": "realistic", "words_per_second": 50}, "option").timing
    assert (timing.mode, timing.words_per_second) == ("realistic", 50)


def test_a_language_without_spaces_still_arrives_in_pieces(rig):
    session = rig("agents: {a: {script: [say: <<message>>]}}", send="字" * 30, timing="realistic")
    cursor = session.watch(previews=["agent.message"])
    session.advance(5)
    assert [len(piece) for _, piece in deltas(cursor)] == [12, 12, 6]
