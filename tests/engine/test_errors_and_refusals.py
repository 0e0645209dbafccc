import pytest

from emulator.base.errors import ApiError, ScenarioError
from emulator.scenario.arguments import KINDS
from tests.harness.events import (
    END,
    IDLE,
    RUN,
    SENT,
    START,
    TERMINATED,
    THREAD_IDLE,
    allow,
    interrupt,
    message,
    texts,
    types,
)
from tests.harness.rig import scenario_from

RESCHEDULED = ["session.thread_status_rescheduled", "session.status_rescheduled"]


def solo(*steps):
    return f"agents: {{a: {{script: [{', '.join(steps)}]}}}}"


def team(lead="say: Done", child="think"):
    return f"""
        agents:
          lead:
            script:
              - delegate: {{agent: blocked, task: x, wait: false}}
              - delegate: {{child: x}}
              - {lead}
          blocked: {{config: ASKS, script: [tool: bash]}}
          child: {{script: [{child}]}}
    """


def test_a_retry_reschedules_and_the_turn_goes_on(rig):
    session = rig(solo("error: model_overloaded_error", "say: Recovered"))
    assert session.types()[3:] == [
        START,
        END,
        "session.error",
        *RESCHEDULED,
        *RUN,
        START,
        "agent.message",
        END,
        *IDLE,
    ]
    assert session.events(type=END)[0]["is_error"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_error_fits_the_sdk_and_ends_as_it_does_on_the_service(rig, kind):
    session = rig(solo(f"error: {kind}", "say: Went on"))
    assert session.events(type="session.error")[0]["error"]["type"] == kind
    fatal = kind in (
        "billing_error",
        "tool_use_limit_reached_error",
        "compaction_limit_reached_error",
    )
    assert session.stop_reason["type"] == ("retries_exhausted" if fatal else "end_turn")
    assert (RESCHEDULED[0] in session.types()) == kind.startswith(("model_", "unknown"))


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("{type: billing_error, retry: retrying}", "only ever exhausted"),
        ("{vault_id: v}", 'has no "vault_id"'),
    ],
)
def test_an_error_that_the_service_never_sends_does_not_load(spec, expected):
    with pytest.raises(ScenarioError, match=expected):
        scenario_from(solo(f"error: {spec}"))


def test_a_rescheduling_session_cannot_be_archived_but_can_be_interrupted(rig):
    session = rig(solo("error: {retry_after: 1m}", "say: Never"))
    assert session.session.status == session.thread().status == "rescheduling"
    with pytest.raises(ApiError, match='its status is "rescheduling"'):
        session.world.sessions.archive(session.record)
    assert types(session.send(interrupt())) == ["user.interrupt", *IDLE]
    assert session.advance(60) == []


def test_after_exhaustion_unread_messages_wait_for_the_next_one(rig):
    session = rig("""
        agents:
          a:
            turns:
              - script: [hold: h, error: {retry: exhausted}]
              - {repeat: true, script: [say: <<message>>]}
    """)
    session.send(message("Unread"))
    assert types(session.release("h")) == [END, "session.error", *IDLE]
    assert texts(session.send(message("Next"))) == ["Unread", "Next"]


def test_a_terminal_error_terminates_and_archives_the_session_with_no_usage(rig):
    session = rig(solo("error: {retry: terminal}"))
    assert session.types()[3:] == [START, END, "session.error", "session.status_terminated"]
    assert session.record.view()["archived_at"]
    with pytest.raises(ApiError, match="archived session"):
        session.send(message())


def test_a_terminal_error_on_the_primary_ends_a_blocked_child(rig):
    session = rig(team(lead="error: {retry: terminal}"))
    assert {thread.status for thread in session.session.threads.values()} == {"terminated"}
    assert session.types()[-1] == "session.status_terminated"


@pytest.mark.parametrize(
    ("retry", "ending"), [("exhausted", [THREAD_IDLE, TERMINATED]), ("terminal", [TERMINATED])]
)
def test_a_childs_error_stays_on_its_stream_and_ends_only_that_child(rig, retry, ending):
    session = rig(team(child=f"error: {{retry: {retry}}}"))
    assert session.types("child")[3:] == [END, "session.error", *ending]
    assert "session.error" not in session.types()
    assert session.archive("child") == []
    session.send(allow(*session.open_ids()))
    assert session.said() == ["Done"]


def test_a_childs_retry_is_shown_on_both_streams(rig):
    session = rig(team(child="error: {retry_after: 1s}"))
    assert session.events("child")[-1] in session.events(type=RESCHEDULED[0])
    with pytest.raises(ApiError, match="rescheduling"):
        session.archive("child")
    assert texts(session.advance(1)) == ["Done"]


@pytest.mark.parametrize(
    ("step", "details"),
    [
        ("refuse", None),
        ("refuse: {category: bio}", {"type": "refusal", "category": "bio", "explanation": None}),
    ],
)
def test_a_refusal_ends_the_turn_with_its_details(rig, step, details):
    *_, thread_idle, _, session_idle = rig(solo(step)).events()
    for idle in (thread_idle, session_idle):
        assert (idle["stop_reason"], idle["stop_details"]) == ({"type": "refusal"}, details)


def test_a_child_that_refuses_sends_no_report_and_a_blocked_one_outranks_it(rig):
    session = rig(team(child="refuse"))
    assert SENT not in session.types("child")
    assert session.stop_reason["type"] == "requires_action"


def test_compaction_lies_between_requests_and_shrinks_the_context(rig):
    session = rig(solo("tool: bash", "compact", "say: Done"))
    assert session.types()[7:11] == [START, END, "agent.thread_context_compacted", START]
    assert session.events(type=END)[-1]["model_usage"]["cache_read_input_tokens"] == 0
