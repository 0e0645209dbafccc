"""How a child's work comes back to its coordinator: reports, silence and failure."""

import pytest

from emulator.base.errors import ApiError
from emulator.schema.common import PageQuery
from tests.harness.events import (
    END,
    IDLE,
    RECEIVED,
    RUNNING,
    SENT,
    START,
    TERMINATED,
    THREAD_IDLE,
    budget,
    interrupt,
    text,
    texts,
    types,
)

BILLING = (
    "Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing to "
    "upgrade or purchase credits."
)


def team(child, lead="delegate: {child: Work}, say: <<reports.child>>"):
    return f"agents: {{lead: {{script: [{lead}]}}, child: {{script: [{child}]}}}}"


@pytest.mark.parametrize("child", ["report: Done.", "tell: Done.", "", "say: Done."])
def test_a_child_makes_one_more_request_after_its_report(rig, child):
    session = rig(team(child))
    assert session.types("child")[-5:] == [END, SENT, START, END, THREAD_IDLE]
    assert session.types()[-9:-5] == [RUNNING, RECEIVED, START, THREAD_IDLE]
    assert texts(session.events(), RECEIVED) == session.said() == ["Done."]


def test_a_child_that_has_told_goes_on_and_its_last_message_is_not_forwarded(rig):
    session = rig(team("tell: Done, say: Sent it, hold: h"))
    assert (session.said(), session.thread("child").status) == (["Done"], "running")
    with pytest.raises(ApiError) as refusal:
        session.archive("child")
    assert str(refusal.value).startswith(
        f'Thread {session.thread("child").id} cannot be archived while its status is "running". '
        "Send user.interrupt with session_thread_id set to bring it to idle first."
    )
    assert types(session.release("h")) == IDLE
    assert session.types("child")[-5:] == [SENT, START, "agent.message", END, THREAD_IDLE]
    assert texts(session.events(), RECEIVED) == ["Done"]


def test_interrupting_a_child_does_not_take_back_what_it_has_told(rig):
    lead = (
        "delegate: {agent: child, task: x, wait: false}, hold: busy, await, say: <<reports.child>>"
    )
    session = rig(team("tell: Done, hold: h", lead))
    session.send(interrupt(session.thread("child").id))
    assert texts(session.release("busy")) == ["Done"]


def test_a_later_message_wakes_the_coordinator_again(rig):
    session = rig(team("tell: Half, hold: h, report: All"))
    assert texts(session.release("h"), RECEIVED) == ["All"]
    assert session.said() == ["Half"]


def test_the_coordinator_takes_one_report_for_each_request_in_the_order_sent(rig):
    session = rig("""
        agents:
          lead: {script: [delegate: {agent: w, task: x, copies: 4, wait: false}, hold: busy]}
          w: {script: []}
    """)
    events = session.release("busy")
    assert types(events) == [END, *[RECEIVED, START, END] * 4, *IDLE]
    senders = [event["from_session_thread_id"] for event in events if event["type"] == RECEIVED]
    assert senders == [thread.id for thread in session.threads("w")]


@pytest.mark.parametrize(
    "child", ["report: ''", "tool: {name: bash, result: '', as: x}, report: <<x>>"]
)
def test_a_silent_child_gets_a_notice_and_idles_before_the_coordinator_wakes(rig, child):
    session = rig(team(f"hold: h, {child}"))
    events = session.release("h")
    notice = f"[child {session.thread('child').id} completed but produced no text output]"
    assert session.types("child")[-3:] == [END, SENT, THREAD_IDLE]
    assert types(events)[:3] == [THREAD_IDLE, RUNNING, RECEIVED]
    assert texts(session.events("child"), SENT) == texts(events, RECEIVED) == [notice]
    assert session.said() == [notice]


@pytest.mark.parametrize(
    ("retry", "ending"), [("exhausted", [THREAD_IDLE, TERMINATED]), ("terminal", [TERMINATED])]
)
def test_the_notice_of_a_failed_child_wakes_its_coordinator(rig, retry, ending):
    session = rig(team(f"hold: h, error: {{retry: {retry}, message: Broken}}"))
    assert types(session.release("h"))[: len(ending) + 2] == [*ending, RUNNING, RECEIVED]
    assert SENT not in session.types("child")
    assert session.said() == [f"[child {session.thread('child').id} failed: Broken]"]
    assert session.warnings == []


@pytest.mark.parametrize("child", ["refuse", "hold: h"])
def test_a_child_that_refuses_or_is_interrupted_wakes_nobody(rig, child):
    session = rig(team(child))
    session.send(interrupt(session.thread("child").id))
    assert (session.events(type=RECEIVED), session.warnings) == ([], ["dropped_turn"])


def test_a_childs_billing_error_ends_its_history_with_a_session_idle(rig):
    session = rig(team("hold: h, error: billing_error"), session={"budget": budget(100)})
    assert types(session.release("h"))[:3] == [RUNNING, RECEIVED, START]
    end, error, idle = session.events("child")[-3:]
    assert types([end, error, idle]) == [END, "session.error", "session.status_idle"]
    assert (end["is_error"], end["model_usage"]["output_tokens"]) == (True, 0)
    assert idle["stop_reason"] == {"type": "retries_exhausted"}
    assert session.thread("child").status == "idle"
    assert session.said() == [f"[child {session.thread('child').id} failed: {BILLING}]"]
    assert session.types().count("session.status_idle") == 1


def test_the_primarys_billing_error_has_no_thread_idle_and_no_usage(rig):
    session = rig("agents: {a: {script: [tool: bash, error: billing_error]}}")
    assert session.types()[-4:] == [START, END, "session.error", "session.status_idle"]
    assert session.stop_reason == {"type": "retries_exhausted"}
    assert (session.session.status, session.thread().status) == ("idle", "idle")
    assert session.record.view()["usage"]["output_tokens"] > 0


SPENT = "usage: {output_tokens: 100000}"


def at_the_budget(rig):
    lead = f"delegate: {{agent: child, task: x, wait: false}}, hold: a, {SPENT}, tool: bash, await"
    return rig(team("hold: b, report: Late", lead), session={"budget": budget(10)})


def test_no_usage_follows_the_primarys_budget_idle_while_a_child_runs(rig):
    last = at_the_budget(rig).release("a")[-1]
    assert (last["type"], last["stop_reason"]) == (THREAD_IDLE, {"type": "budget_reached"})


def test_a_report_does_not_wake_a_coordinator_at_the_budget_and_is_listed_last(rig):
    session = at_the_budget(rig)
    session.release("a")
    events = session.release("b")
    assert types(events) == IDLE
    assert events[0]["stop_reason"] == events[2]["stop_reason"] == {"type": "budget_reached"}

    def listed(**which):
        return session.record.page_of_events(session.thread(), PageQuery(limit="99"), **which)[
            "data"
        ]

    *history, unread = listed(of_session=True)
    assert listed() == history == session.events()
    assert (unread["type"], text(unread)) == (RECEIVED, "Late")
    assert unread["processed_at"] < history[-1]["processed_at"]

    session.update(budget=None)
    assert [event["id"] for event in listed(of_session=True) if event["type"] == RECEIVED] == [
        unread["id"]
    ]
