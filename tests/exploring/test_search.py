"""The search by itself, with a function in place of a test and its world."""

import itertools

import pytest

from emulator.exploring.advice import advice_on
from emulator.exploring.causes import cause_of
from emulator.exploring.options import Options
from emulator.exploring.outcomes import Ending, Outcome
from emulator.exploring.plans import CUTS, FATAL, KINDS, KINDS_AT, MODEL_FAILURES, QUIRKS, Choice
from emulator.exploring.runs import FiredChoice, PointMet, Trace
from emulator.exploring.search import Search
from emulator.judging.judge import Judgement
from emulator.world.diagnosis.findings import Finding

CALL = "event/primary/agent.tool_use/bash/1"
POINTS = [
    ("request/sessions.create/1", "", "sessions.create"),
    ("connect/primary/1", "primary", "connect"),
    *((f"event/primary/agent.message/{n}", "primary", "agent.message") for n in range(1, 20)),
    (CALL, "primary", "agent.tool_use"),
    *((f"model/{thread}/{n}", thread, "work") for thread in ("primary", "child") for n in (1, 2)),
]


def trace_of(run):
    choices = run.plan.choices
    for_whole_run = [c for c in choices if c.kind in (*QUIRKS, "shuffle", "serial")]
    trace = Trace(fired=[FiredChoice(c, c, str(c)) for c in for_whole_run])
    for name, thread, topic in POINTS:
        kinds = KINDS_AT[name.partition("/")[0]]
        trace.points[name] = PointMet(name, kinds, thread, topic, name == CALL)
        for cause in [c for c in choices if c.kind in kinds and c.covers(name)][:1]:
            fired = Choice(cause.kind, name)
            trace.fired.append(FiredChoice(fired, cause, f"the story of {fired}"))
    trace.fired = [each for each in trace.fired if not each.choice.is_among(run.left_out)]
    return trace


def explore(fails=lambda fired, run: False, **options):
    """`fails` gets the choices that fired, as text. It returns a bool, an assertion or "hang"."""
    search, done = Search(Options(**options)), []
    while not search.result:
        done.append(run := search.run)
        trace = trace_of(run)
        failure = fails({str(each.choice) for each in trace.fired}, run)
        if failure == "hang":
            trace.hung, trace.was_hasty = True, "streaming" in run.endless_waits
            trace.endless_waits = set() if trace.was_hasty else {"streaming"}
        judgement = Judgement([Finding("stuck", "")] if trace.hung else [], [])
        assertion = failure if isinstance(failure, str) else ""
        ending = Ending("failed" if failure else "passed", assertion=assertion)
        search.record(Outcome(trace, ending, judgement, worlds=["a world"]))
    return search.result, done


def plans(result):
    return [str(each.plan) for each in result.findings]


def kinds(runs):
    return {kind for run in runs for kind in run.plan.kinds}


def three_bugs(fired, _):
    if any(each.partition("@")[0] in CUTS for each in fired):
        return True
    return "hang" if "retried@model/child/1" in fired else "page_size" in fired and "assert whole"


def test_a_test_that_fails_plainly_is_not_explored():
    result, runs = explore(lambda *_: True)
    assert (result.passed, result.findings, len(runs)) == (False, [], 1)
    assert "was not explored" in result.text


def test_a_test_that_fails_because_it_is_repeated_blames_no_choice():
    counter = itertools.count()
    result, _ = explore(lambda *_: next(counter) > 0)
    assert (result.passed, result.findings) == (False, [])
    assert "one run leaves something behind" in result.text


def test_a_pass_takes_its_runs_repeats_none_and_says_what_it_covered():
    result, runs = explore(runs=60, skip=["stall"])
    assert len({run.plan for run in runs}) == len(runs) == 60
    assert not kinds(runs) & {"stall", "early_end_turn", *FATAL}
    assert result.text.startswith("60 runs passed, and tried 26 of the 26 points seen.")
    assert "requests: 429 1/1, 500 1/1" in result.text
    assert "skipped: stall\nWithout may_raise, no fatal choice was made" in result.text


def test_the_scopes_are_orders_and_quirks_then_cuts_and_then_all_the_rest():
    shallow = kinds(explore(runs=20, deep=False)[1])
    assert shallow == {*QUIRKS, "shuffle"} - {"early_end_turn", "quiet_stream_ends"}
    assert kinds(explore(runs=20, deep=False, cuts=True)[1]) - shallow == {"eof", "reset", "error"}
    assert kinds(explore(runs=30)[1]) > {"500", "slow", "stall"}


def test_the_same_test_gets_the_same_plans():
    assert explore(fatal=True)[1] == explore(fatal=True)[1]


def test_it_stops_early_when_nothing_is_left_to_try():
    result, runs = explore(skip={*KINDS} - {"500"})
    assert result.passed
    assert len(runs) < 5


def test_each_thread_fails_in_each_way_before_single_points_are_tried():
    _, runs = explore(runs=45, fatal=True)
    made = {
        (c.kind, c.place.split("/")[1]) for r in runs for c in r.plan.choices if c.kind in FATAL
    }
    assert made >= {(kind, thread) for kind in MODEL_FAILURES for thread in ("primary", "child")}


def test_a_failure_shrinks_to_the_choices_that_it_needs_and_tells_their_story():
    needed = {"stale_idle", "slow@model/child/2"}
    result, runs = explore(lambda fired, _: needed <= fired)
    assert plans(result) == ["stale_idle,slow@model/child/2"]
    assert "- the story of slow@model/child/2 (observed)\n  Then the test failed." in result.text
    assert runs[result.shown.number - 1].plan == result.findings[0].plan


def test_each_bug_is_one_finding_and_silent_ones_come_before_hangs_and_giving_up():
    result, _ = explore(three_bugs)
    assert [bug.symptom.code for bug in result.findings] == [
        "failed_assertion",
        "hang",
        "gave_up",
    ]
    assert "The same bug shows after: error, reset, stall" in result.text


def test_an_id_does_not_depend_on_which_choice_has_shown_the_bug():
    ids = [[each.id for each in explore(three_bugs, skip=s)[0].findings] for s in ([], ["eof"])]
    assert ids[0] == ids[1]


def test_known_findings_do_not_fail_and_one_that_has_gone_is_named():
    first, *known = (each.id for each in explore(three_bugs)[0].findings)
    assert [each.id for each in explore(three_bugs, known=known)[0].findings] == [first]
    result, _ = explore(three_bugs, known=[first, *known, "000000"])
    assert result.passed
    assert "The known finding 000000 no longer occurs" in result.text


def test_accepting_a_loud_failure_at_a_cut_does_not_accept_a_silent_one():
    def is_silent_at_eof(fired, run):
        return "assert result" if any("eof" in each for each in fired) else three_bugs(fired, run)

    known = [each.id for each in explore(three_bugs)[0].findings]
    (new,) = explore(is_silent_at_eof, known=known)[0].findings
    assert (new.symptom.code, new.plan.kinds) == ("failed_assertion", {"eof"})


def test_max_findings_stops_early_and_then_calls_no_known_finding_gone():
    result, runs = explore(three_bugs, max_findings=1, known=["000000"])
    assert (len(result.findings), len(runs) < 20) == (1, True)
    assert "no longer occurs" not in result.text


def test_whatever_a_finding_prints_can_be_replayed_and_skipped():
    for plan in plans(explore(three_bugs)[0]):
        assert plans(explore(three_bugs, replay=plan)[0]) == [plan]
        assert plan not in plans(explore(three_bugs, skip=[plan], runs=30)[0])


def test_a_plan_that_failed_before_comes_right_after_the_plain_run():
    plan = "error@event/primary/agent.message/17"
    result, runs = explore(lambda fired, _: plan in fired, first=["gone", plan], max_findings=1)
    assert [str(runs[1].plan)] == plans(result) == [plan]
    _, runs = explore(runs=2, first=[plan], skip=["error"])
    assert str(runs[1].plan) != plan


def test_only_the_first_hang_costs_the_whole_wait():
    whole_waits = []

    def hangs(fired, run):
        is_hang = "retried@model/child/1" in fired or "status_lag" in fired
        whole_waits.append(is_hang and not run.endless_waits)
        return is_hang and "hang"

    assert plans(explore(hangs)[0]) == ["status_lag", "retried@model/child/1"]
    assert sum(whole_waits) == 1


def test_a_client_that_recovers_after_the_short_wait_is_no_hang():
    def hangs(fired, run):
        backs_off = "retried@model/child/1" in fired and run.endless_waits and run.short_wait == 1
        return ("status_lag" in fired or backs_off) and "hang"

    assert plans(explore(hangs)[0]) == ["status_lag"]


def test_a_failure_that_a_replay_lacks_is_sought_with_one_request_at_a_time():
    def races(fired, run):
        is_lucky = "page_size" in fired and not run.is_careful and "serial" not in fired
        return is_lucky or {"serial", f"reset@{CALL}"} <= fired

    assert plans(explore(races)[0]) == [f"reset@{CALL},serial"]


def test_a_failure_that_never_repeats_still_fails_and_says_so():
    result, _ = explore(lambda fired, run: "page_size" in fired and not run.is_careful)
    assert (result.passed, len(result.findings)) == (False, 1)
    assert "Not every replay fails" in result.text


def test_a_replay_names_the_points_that_it_never_met_and_is_no_pass_if_it_met_none():
    result, runs = explore(replay=f"eof@{CALL},eof@connect/nobody/1")
    assert (result.passed, len(runs)) == (True, 1)
    assert result.text.endswith("never met the point of: eof@connect/nobody/1")
    assert not explore(replay="eof@connect/nobody/1")[0].passed


@pytest.mark.parametrize("reaction", ["none", "repeated", "waited"])
@pytest.mark.parametrize("code", ["hang", "left_running"])
def test_every_kind_of_choice_has_a_sentence_on_the_fix(reaction, code):
    fired = (FiredChoice(c, c, "", reaction, "a subject") for c in map(Choice, KINDS))
    assert all(advice_on(cause_of(each, code), code).fix.endswith(".") for each in fired)


@pytest.mark.parametrize(
    ("skipped", "meant"),
    [("lostreply", "lost_reply"), ("requests/x", "request"), ("request/agent.list", "agents.list")],
)
def test_what_cannot_be_skipped_gets_the_nearest_that_can(skipped, meant):
    with pytest.raises(ValueError, match=f'did you mean "{meant}"'):
        Options(skip=[skipped])
