import pytest

from emulator.base.errors import ApiError
from tests.harness.events import IDLE, TERMINATED, allow, interrupt, result, types
from tests.harness.teams import TEAM


def test_an_idle_thread_is_archived_and_terminates_on_both_streams(rig):
    session = rig(TEAM)
    assert types(session.archive("done")) == [TERMINATED]
    assert session.types("done")[-1] == TERMINATED
    assert session.thread("done").status == "terminated"
    assert session.archive("done") == []


def test_a_running_thread_must_be_interrupted_first(rig):
    session = rig(TEAM)
    with pytest.raises(ApiError, match='cannot be archived while its status is "running"'):
        session.archive("busy")
    session.send(interrupt(session.thread("busy").id))
    assert types(session.archive("busy")) == [TERMINATED]


def test_requires_action_counts_as_idle_and_the_calls_get_no_result(rig):
    session = rig(TEAM)
    session.release("busy")
    assert types(session.archive("blocked")) == [TERMINATED, *IDLE[1:]]
    assert "agent.tool_result" not in session.types("blocked")
    assert session.stop_reason == {"type": "end_turn"}


def test_after_the_archive_a_result_is_refused_and_a_confirmation_does_nothing(rig):
    session = rig(TEAM)
    ask, custom = session.open_ids()
    session.archive("blocked")
    assert session.send(allow(ask)) == []
    with pytest.raises(ApiError, match="is terminated"):
        session.send(result(custom))


def test_an_answer_that_was_still_queued_goes_with_its_thread(rig):
    session = rig(TEAM)
    session.send(result(session.open_ids()[1]))
    session.archive("blocked")
    assert session.session.traffic.queue == []


def test_the_primary_thread_cannot_be_archived(rig):
    with pytest.raises(ApiError, match="The primary thread cannot be archived"):
        rig(TEAM).archive(None)


def test_a_child_that_awaits_its_start_counts_as_running(rig):
    session = rig(TEAM, timing={"mode": "patient", "child_grace": 1})
    session.watch()
    assert session.events("done") == []
    with pytest.raises(ApiError, match="running"):
        session.archive("done")
