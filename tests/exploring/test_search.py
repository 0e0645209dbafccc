"""The search by itself, with a function in place of a test and its world."""

import itertools

import pytest

from emulator.exploring.plans import FATAL, KINDS_AT, Choice
from emulator.exploring.runs import FiredChoice, Outcome, PointMet, Trace
from emulator.exploring.search import Search

CALL = "event/primary/agent.tool_use/bash/1"
POINTS = [
    ("request/sessions.create/1", "", "sessions.create"),
    ("connect/primary/1", "primary", "connect"),
    *((f"event/primary/agent.message/{n}", "primary", "agent.message") for n in range(1, 20)),
    (CALL, "primary", "agent.tool_use"),
    *((f"model/{thread}/{n}", thread, "work") for thread in ("primary", "child") for n in (1, 2)),
]


def trace_of(plan):
    trace = Trace(fired=[FiredChoice(c, c, str(c)) for c in plan.choices if "/" not in str(c)])
    trace.fired = [each for each in trace.fired if each.choice.place not in KINDS_AT]
    for name, thread, topic in POINTS:
        kinds = KINDS_AT[name.partition("/")[0]]
        trace.points[name] = PointMet(name, kinds, thread, topic, name == CALL)
        for cause in [c for c in plan.choices if c.kind in kinds and c.covers(name)][:1]:
            fired = Choice(cause.kind, name)
            trace.fired.append(FiredChoice(fired, cause, f"the story of {fired}"))
    return trace


def explore(fails=lambda fired, run: False, runs=100, **options):
    """`fails` gets the choices that fired, as text. It returns a bool, "hang" or "back-off"."""
    search, done = Search(runs, **options), []
    while not search.result:
        done.append(search.run)
        trace = trace_of(search.run.plan)
        failure = fails({str(each.choice) for each in trace.fired}, search.run)
        trace.hung, trace.longest_silence = failure == "hang", 1.2 * (failure == "back-off")
        failure = failure and failure != "back-off"
        search.record(Outcome(trace, "the test failed" if failure else None))
    return search.result, done


def test_a_test_that_fails_plainly_is_not_explored():
    result, runs = explore(lambda *_: True)
    assert (result.passed, result.plan, len(runs)) == (False, None, 1)
    assert "was not explored" in result.text


def test_a_test_that_fails_because_it_is_repeated_blames_no_choice():
    counter = itertools.count()
    result, _ = explore(lambda *_: next(counter) > 0)
    assert (result.passed, result.plan) == (False, None)
    assert "one run leaves something behind" in result.text


def test_a_pass_takes_its_runs_repeats_none_and_says_what_it_covered():
    result, runs = explore(runs=60, skip=["stall"])
    assert len({run.plan for run in runs}) == len(runs) == 60
    assert not {kind for run in runs for kind in run.plan.kinds} & {"stall", *FATAL}
    assert result.text.startswith("60 runs passed, and tried 26 of the 26 points seen.")
    assert "requests: 429 1/1, 500 1/1" in result.text
    assert "skipped: stall\nWithout may_raise, no fatal choice was made" in result.text


def test_the_same_test_gets_the_same_plans():
    assert explore(fatal=True)[1] == explore(fatal=True)[1]


def test_it_stops_early_when_nothing_is_left_to_try():
    kinds = {kind for kinds in KINDS_AT.values() for kind in kinds} - {"500"}
    _, first_runs = explore(runs=2)
    quirks = first_runs[1].plan.kinds - {"at_once"}
    result, runs = explore(skip=[*kinds, *quirks, "shuffle"])
    assert result.passed
    assert len(runs) < 5


def test_each_thread_fails_in_each_way_before_single_points_are_tried():
    _, runs = explore(runs=45, fatal=True)
    made = {
        (c.kind, c.place.split("/")[1]) for r in runs for c in r.plan.choices if c.kind in FATAL
    }
    kinds = set(FATAL) - {"child_ends"}
    assert made >= {(kind, thread) for kind in kinds for thread in ("primary", "child")}


def test_a_failure_shrinks_to_the_choices_that_it_needs_and_tells_their_story():
    needed = {"stale_idle", "slow@model/child/2"}
    result, runs = explore(lambda fired, _: needed <= fired)
    assert result.plan == "stale_idle,slow@model/child/2"
    assert "  - the story of slow@model/child/2\nThen the test failed." in result.text
    assert str(runs[result.run - 1].plan) == result.plan


def test_a_plan_that_failed_before_comes_right_after_the_plain_run():
    plan = "error@event/primary/agent.message/17"
    result, runs = explore(lambda fired, _: plan in fired, first=["gone", plan])
    assert (str(runs[1].plan), result.plan) == (plan, plan)
    _, runs = explore(runs=2, first=[plan], skip=["error"])
    assert str(runs[1].plan) != plan


def test_a_hang_is_shrunk_with_short_waits_and_confirmed_once_with_the_full_one():
    result, runs = explore(lambda fired, _: "retried@model/child/1" in fired and "hang")
    assert result.plan == "retried@model/child/1"
    assert [run.short_wait for run in runs] == [
        None,
        *[1] * 6,
        3,
        *[1] * (len(runs) - 10),
        None,
        None,
    ]
    assert [str(run.plan) for run in runs[-2:]] == [result.plan, ""]


def test_a_client_that_recovers_after_the_short_wait_is_no_hang():
    def recovers_slowly(fired, run):
        return any("stall" in each for each in fired) and run.short_wait and "hang"

    result, runs = explore(recovers_slowly)
    assert (result.passed, len(runs)) == (True, 100)


def test_a_client_that_backs_off_costs_one_more_run_and_is_then_given_longer():
    def backs_off(fired, run):
        return "page_size" in fired and ("hang" if run.short_wait == 1 else "back-off")

    result, runs = explore(backs_off, runs=5)
    assert result.passed
    assert [run.short_wait for run in runs] == [None, 1, 3, 3, None]
    assert len({run.plan for run in runs}) == 4


def test_a_failure_that_a_replay_lacks_is_sought_with_one_request_at_a_time():
    def races(fired, run):
        is_lucky = "page_size" in fired and not run.is_careful and "serial" not in fired
        return is_lucky or {"serial", f"reset@{CALL}"} <= fired

    result, _ = explore(races)
    assert result.plan == f"reset@{CALL},serial"


def test_a_failure_that_never_repeats_still_fails_and_says_so():
    result, _ = explore(lambda fired, run: "page_size" in fired and not run.is_careful)
    assert not result.passed
    assert "Run 2 failed, but not every replay does" in result.text


def test_a_replay_names_the_points_that_it_never_met():
    result, runs = explore(replay=f"eof@{CALL},eof@connect/nobody/1")
    assert (result.passed, len(runs)) == (True, 1)
    assert result.text.endswith("never met the point of: eof@connect/nobody/1")


@pytest.mark.parametrize(
    ("skipped", "meant"),
    [("lostreply", "lost_reply"), ("requests/x", "request"), ("request/agent.list", "agents.list")],
)
def test_what_cannot_be_skipped_gets_the_nearest_that_can(skipped, meant):
    with pytest.raises(ValueError, match=f'did you mean "{meant}"'):
        Search(1, skip=[skipped])
