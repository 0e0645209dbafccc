import pytest

from emulator.judging import checks
from tests.harness.events import allow, interrupt, message
from tests.harness.teams import TEAM

SOLO = "agents: {a: {script: []}}"
ASKING = "agents: {a: {config: ASKS, script: [tool: [bash, bash]]}}"


def codes(session):
    return [warning.code for warning in checks.warnings(session.world)]


def test_an_orderly_client_gets_no_warning(rig):
    session = rig(ASKING, send=None, timing="patient")
    session.watch()
    session.send(message())
    session.send(
        *(allow(call, session_thread_id=session.thread().id) for call in session.open_ids())
    )
    assert codes(session) == []


def test_send_before_stream(rig):
    session = rig(SOLO, timing="patient")
    session.watch()
    assert codes(session) == ["send_before_stream"]
    session.patience.note_listed(session.thread())
    assert codes(session) == []


def test_late_stream_is_kept_after_the_stream_closes(rig):
    session = rig(SOLO)
    session.patience.close_stream(session.thread(), session.watch())
    assert codes(session) == ["late_stream"]


def test_a_stream_is_not_late_once_the_client_has_listed(api):
    api.load("timing: instant\nagents: {'*': {script: []}}")
    session = api.session(initial_events=[message()])
    with api.sessions.events.stream(session.id):
        assert api.warnings() == ["late_stream"]
        api.history(session)
        assert api.warnings() == []


def test_unanswered_call_and_left_running_hold_only_while_they_are_true(rig):
    session = rig(TEAM)
    assert codes(session) == ["left_running", "unanswered_call", "unanswered_call"]
    session.send(interrupt())
    assert codes(session) == ["broad_interrupt"]


def test_an_interrupt_that_stops_only_the_primary_is_not_broad(rig):
    session = rig(ASKING)
    session.send(interrupt())
    assert codes(session) == []


@pytest.mark.parametrize(
    ("answers", "code"),
    [
        (lambda a, b: [allow(a), allow(a), allow(b)], "duplicate_answer"),
        (lambda a, b: [allow(a, session_thread_id="sthr_x"), allow(b)], "wrong_thread_id"),
    ],
)
def test_a_careless_answer(rig, answers, code):
    session = rig(ASKING)
    session.send(*answers(*session.open_ids()))
    assert codes(session) == [code]


def test_an_unused_turn_is_a_warning_unless_it_is_optional(rig):
    turns = "  - script: []\n  - script: []\n  - {script: [], optional: true}"
    session = rig(f"agents:\n a:\n  turns:\n{turns}")
    expected = 'unused_turn: test.yaml:5: no message took this turn of "a"'
    assert list(map(str, checks.warnings(session.world))) == [expected]


@pytest.mark.parametrize(("retries", "expected"), [("0", []), ("1", ["duplicate_message"])])
def test_only_a_retry_of_an_applied_send_is_a_duplicate_message(api, retries, expected):
    api.load("timing: instant\nagents: {'*': {script: []}}")
    path = f"/v1/sessions/{api.session().id}/events"
    for count in ("0", retries):
        api.http.post(
            path, json={"events": [message()]}, headers={"x-stainless-retry-count": count}
        )
    assert api.warnings() == expected
