"""What each kind of choice does to a client, under a plan that is replayed over HTTP."""

import anthropic
import pytest

from tests.exploring.replaying import TEAM, Replay
from tests.harness.api import HEADERS, read_until, refused
from tests.harness.events import (
    CREATED,
    RECEIVED,
    budget,
    interrupt,
    message,
    of_type,
    texts,
    types,
)

SEND = "request/sessions.events.send/primary/user.message/1"


@pytest.mark.parametrize(("kind", "status", "sent"), [("429", 429, 0), ("lost_reply", 500, 1)])
def test_a_request_fails_before_or_after_it_applies_and_asks_for_no_wait(api, kind, status, sent):
    session = Replay(api, f"{kind}@{SEND}").session()
    with pytest.raises(anthropic.APIStatusError) as caught:
        api.send(session, message())
    assert (caught.value.status_code, len(api.look("sent")["data"])) == (status, sent)
    assert caught.value.response.headers["retry-after-ms"] == "1"


def test_a_dropped_request_has_applied_and_the_story_says_that_it_came_again(api):
    replay = Replay(api, f"dropped@{SEND}")
    session = replay.session()
    with pytest.raises(anthropic.APIConnectionError):
        api.send(session, message())
    api.send(session, message())
    assert len(api.look("sent")["data"]) == 2
    assert "reply to the user.message, and the client sent it again" in replay.story()


def test_a_loop_around_several_requests_gets_through_when_every_request_fails(api):
    replay = Replay(api, "500@request", timing="instant")
    assert refused(replay.session, initial_events=[message()])[0] == 500
    session, failures = replay.session(initial_events=[message()]), 0
    for _ in range(10):
        try:
            api.sessions.retrieve(session.id), api.history(session, limit=3)
        except anthropic.InternalServerError:
            failures += 1
    assert failures == 3  # The retrieve, the first page and one later page.


def test_a_request_that_the_test_has_a_fault_for_is_left_to_that_fault(api):
    replay = Replay(api, "500@request", faults=[{"request": "sessions.create", "status": 529}])
    assert refused(replay.session)[0] == 529
    assert "never met the point of: 500@request" in replay.story()


def test_a_session_whose_reply_was_lost_is_not_the_one_that_a_test_means(api, handle):
    replay = Replay(api, "lost_reply@request/sessions.create/1")
    refused(replay.session)
    assert replay.session().id == handle.thread().session_id
    assert len(handle.diagnosis()["sessions"]) == 2


@pytest.mark.parametrize("kind", ["lost_reply", "dropped"])
def test_no_session_is_left_at_work_whose_id_the_client_cannot_know(api, handle, kind):
    Replay(api, f"{kind}@request").session(initial_events=[message()])
    assert len(handle.sent()) == len(handle.diagnosis()["sessions"]) == 1


def test_a_late_request_is_served_once_the_slow_threads_have_finished(api):
    replay = Replay(api, "slow@model/first,late@request/sessions.threads.list", timing="instant")
    session = replay.session(initial_events=[message()])
    assert {thread.status for thread in api.threads(session).values()} == {"idle"}


def test_a_slow_child_reports_last(api):
    reports = of_type(Replay(api, "slow@model/first/1").played(), RECEIVED)
    assert [each["from_agent_name"] for each in reports] == ["second", "first"]


def test_polls_that_find_nothing_new_release_what_is_slow(api):
    session = Replay(api, "slow@model/first/1", timing="instant").session(
        initial_events=[message()]
    )
    statuses = [api.sessions.retrieve(session.id).status for _ in range(3)]
    assert statuses[-1] == "idle"


def test_a_child_that_starts_at_once_is_missed_by_a_stream_that_opens_later(api):
    replay = Replay(api, "at_once@start/first/1")
    first, second = (each["session_thread_id"] for each in of_type(replay.played(), CREATED))
    session_id = api.look("threads")["data"][0]["session_id"]
    streams = [
        api.sessions.threads.events.stream(t, session_id=session_id) for t in (first, second)
    ]
    api.sessions.archive(session_id)
    assert [bool(list(stream)) for stream in streams] == [False, True]


@pytest.mark.parametrize(
    ("kind", "error"),
    [("eof", None), ("reset", anthropic.APIConnectionError), ("error", anthropic.APIStatusError)],
)
def test_a_stream_is_cut_right_after_the_event_that_is_named(api, kind, error):
    replay = Replay(api, f"{kind}@event/primary/{CREATED}/second/1")
    session = replay.session()
    with replay.stream(session) as stream:
        api.send(session, message())
        assert read_until(stream, CREATED)[-1]["agent_name"] == "first"
        assert read_until(stream, CREATED)[-1]["agent_name"] == "second"
        with pytest.raises(error or StopIteration):
            next(stream)
    assert f'right after the {CREATED} for "second"' in replay.story()


def test_a_stream_that_lags_still_has_every_event(api):
    replay = Replay(api, f"lag@connect,lag@event/primary/{CREATED}")
    assert types(replay.played()) == types(api.look("events")["data"])
    assert replay.story().count("fell behind") == 3


@pytest.mark.parametrize(("seconds", "is_late"), [("2", False), ("600", True)])
def test_a_write_is_not_served_late_if_its_client_would_have_given_up(api, seconds, is_late):
    replay = Replay(api, "late@request/sessions.create")
    body, headers = {"agent": "lead", "environment_id": "env"}, {"x-stainless-timeout": seconds}
    api.http.post("/v1/sessions", json=body, headers=HEADERS | headers).raise_for_status()
    assert ("was served late" in replay.story()) == is_late


def test_an_orphan_does_not_use_up_the_scenario_for_the_first_session(api):
    first = TEAM.replace("Done", "First") + "match: {nth: 1}"
    replay = Replay(api, "lost_reply@request/sessions.create/1")
    api.load(first, name="first")
    refused(replay.session)
    assert texts(replay.played()) == ["First"]


def test_an_improvised_answer_can_come_in_several_blocks(api):
    replay = Replay(api, "several_blocks@turn", "{improvise: true, environments: [env]}")
    session = api.session()
    with replay.stream(session) as stream:
        api.send(session, message())
        (said,) = of_type(read_until(stream), "agent.message")
    assert len(said["content"]) > 1


WORKFLOW = """
environments: [env]
agents:
  lead: {id: lead, script: [workflow: {name: sweep, phases: [{name: a, delegate: {worker: x}}]}]}
  worker: {script: [report: Fine]}
"""


def test_a_workflow_run_can_fail(api):
    events = Replay(api, "run_fails@workflow/sweep", WORKFLOW).played()
    (ended,) = of_type(events, "workflow_run.status_ended")
    assert ended["result"]["type"] == "error"


def test_a_thread_of_a_workflow_run_can_fail_and_is_then_replaced(api):
    events = Replay(api, "terminal@model/worker/1", WORKFLOW).played()
    assert [each["agent_name"] for each in of_type(events, CREATED)] == ["worker", "worker"]


def test_a_retried_model_request_changes_nothing_that_is_said(api):
    events = Replay(api, "retried@model/primary/1").played()
    (error,) = of_type(events, "session.error")
    assert (error["error"]["retry_status"]["type"], texts(events)) == ("retrying", ["Done"])


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("exhausted", "retries_exhausted"),
        ("billing", "retries_exhausted"),
        ("refused", "refusal"),
        ("out_of_budget", "budget_reached"),
    ],
)
def test_a_fatal_choice_ends_the_turn_with_its_reason(api, kind, reason):
    events = Replay(api, f"{kind}@model/primary/1").played(budget=budget(100))
    assert (events[-1]["stop_reason"]["type"], texts(events)) == (reason, [])


def test_a_terminal_error_ends_the_session(api):
    events = Replay(api, "terminal@model/primary/1").played("session.status_terminated")
    assert events[-2]["error"]["retry_status"]["type"] == "terminal"


def test_a_model_request_can_be_slow_and_then_fail(api):
    events = Replay(api, "exhausted@model/first/1,slow@model/first/1").played()
    report, notice = texts(events, RECEIVED)
    assert (report, "failed" in notice) == ("Fine", True)


def test_a_child_can_fail_after_its_report(api):
    events = Replay(api, "exhausted@model/first/after_report/1").played()
    from_first = [e for e in of_type(events, RECEIVED) if e["from_agent_name"] == "first"]
    report, notice = texts(from_first, RECEIVED)
    assert (report, "failed" in notice) == ("Fine", True)


HELD = TEAM.replace("report: Fine", "hold: h")


def test_a_child_ends_just_before_the_request_that_names_it(api):
    replay = Replay(api, "child_ends@request/sessions.events.send", HELD, timing="instant")
    session = replay.session(initial_events=[message()])
    child = api.threads(session)["first"]
    assert child.status == "running"
    assert "is terminated" in refused(api.send, session, interrupt(child.id))[1]


@pytest.mark.parametrize(
    ("plan", "stops", "outcome", "failure"),
    [
        ("exhausted@model/first/1", True, "raised", None),
        ("exhausted@model/first/1", False, "raised", 'left "second" still running'),
        ("exhausted@model/first/1", True, "failed", "the test failed"),
        ("stale_idle", True, "raised", "nothing fatal had happened"),
        ("stale_idle", True, "passed", "broad_interrupt"),
    ],
)
def test_a_client_may_give_up_only_after_a_fatal_choice_and_with_nothing_running(
    api, plan, stops, outcome, failure
):
    replay = Replay(api, plan, HELD, timing="instant")
    session = replay.session(initial_events=[message()])
    if stops:
        api.send(session, interrupt())
    found = replay.end(outcome, fail_on=["broad_interrupt"])["failure"]
    assert found is None if failure is None else failure in found


def test_under_serial_every_request_is_still_served(api):
    replay = Replay(api, "serial")
    assert texts(replay.played()) == ["Done"]
    assert "one at a time" in replay.story()


def test_the_routes_refuse_what_is_out_of_order(api):
    def refusal(path, **body):
        return refused(api.http.post, f"/_emulator/{path}", json=body)

    assert 'did you mean "stall"' in refusal("explorations", skip=["stal"])[1]
    assert "expected a plan such as" in refusal("explorations", replay="4:page_size")[1]
    assert refusal("explorations/nothing/begin")[0] == 404
    path = "explorations/" + api.control("explorations", json={})["id"]
    assert "begin one first" in refusal(f"{path}/end", outcome="passed")[1]
    api.control(f"{path}/begin")
    assert "needs a fresh world" in refusal(f"{path}/begin")[1]
    assert "no warning" in refusal(f"{path}/end", outcome="passed", fail_on=["x"])[1]
    result = api.control(f"{path}/end", json={"outcome": "passed"})["result"]
    assert (result["passed"], "made no request" in result["text"]) == (False, True)
    assert refusal(f"{path}/begin")[0] == 404
