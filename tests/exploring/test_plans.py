import shlex

import pytest

from emulator.exploring.plans import Choice, Plan, kinds_in_scope
from emulator.exploring.policies.points import word
from emulator.exploring.shrinking import shrink


def test_a_plan_reads_back_as_it_was_written():
    text = "stale_idle,shuffle@7,serial,500@request,eof@event/reviewer+2/agent.message/1"
    assert str(Plan.parse(text)) == text


@pytest.mark.parametrize("name", ["Code Reviewer", "a,b@c/d", "$(x); 'y'", "審査", "\x1b[0m"])
def test_no_name_makes_a_plan_need_quoting(name):
    plan = Plan.of([Choice("slow", f"model/{word(name)}/1")])
    assert shlex.quote(str(plan)) == str(plan)
    assert Plan.parse(str(plan)) == plan


def test_a_place_covers_whole_parts_of_a_name():
    names = ["model/a/1", "model/a/end/1", "model/a+2/1", "model/ab/1"]
    assert [name for name in names if Choice("slow", "model/a").covers(name)] == names[:2]
    assert not Choice("slow", "model/a/1").covers("model/a/12")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("stal@connect/primary/1", 'unknown kind "stal"; did you mean "stall"'),
        ("eof@evnt/primary", 'eof cannot happen at "evnt"; did you mean "event"'),
        ("slow", "expected one of: model, start"),
        ("slow@model//1", "is not the name of a point"),
        ("page_size@request", 'leave out "@request"'),
        ("shuffle", "expected a seed"),
        ("500@request/sessions.craete/1", 'did you mean "sessions.create"'),
        ("deep:stale_idle", "expected a plan such as"),
    ],
)
def test_a_bad_plan_is_refused_with_the_cause(text, problem):
    with pytest.raises(ValueError, match=problem):
        Plan.parse(text)


@pytest.mark.parametrize("needed", [{0}, {63}, {5, 40}, {1, 2, 33}])
def test_shrinking_keeps_just_what_is_needed_and_fails_few_runs_on_the_way(needed):
    def fails(parts):
        yield needed <= set(parts)
        return needed <= set(parts)

    def shrunk():
        kept.extend((yield from shrink(range(64), fails)))

    kept = []
    assert sum(shrunk()) <= 6 * len(needed)
    assert set(kept) == needed


@pytest.mark.parametrize("deep", [False, True])
def test_an_assumed_quirk_can_be_named_in_a_plan_but_is_in_no_scope(deep):
    in_scope = kinds_in_scope(cuts=True, deep=deep, fatal=True)
    assert Plan.parse("early_end_turn").kinds.isdisjoint(in_scope)
