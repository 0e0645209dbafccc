"""What ends a silence in an explored run: a timeout, the end of a long turn, or a hang."""

import anthropic
import pytest

from tests.exploring.replaying import Replay
from tests.harness.api import refused
from tests.harness.events import message, texts


def test_the_emulator_stands_in_for_the_read_timeout_of_a_stalled_stream(api):
    replay = Replay(api, "stall@connect/primary/1")
    with replay.stream(replay.session(), timeout=30) as stream:  # noqa: SIM117
        with pytest.raises(anthropic.APIConnectionError) as caught:
            next(stream)
    assert not isinstance(caught.value, anthropic.APITimeoutError)
    assert "in place of the client's read timeout of 30 s" in replay.story()


def test_a_client_gets_three_read_timeouts_before_its_wait_is_a_hang(api):
    replay = Replay(api, "slow@model/first/1", stuck_after=2)
    replay.played()
    for _ in range(3):
        with replay.stream(api.sessions.list().data[0], timeout=30) as stream:  # noqa: SIM117
            with pytest.raises(anthropic.APIConnectionError):
                next(stream)
    assert replay.end()["failure"] is None


def test_a_client_that_pauses_between_two_turns_keeps_its_stream(api):
    replay = Replay(api, "slow@model/first/1")
    session = replay.session()
    with replay.stream(session, timeout=0.6) as stream:
        api.send(session, message())
        with pytest.raises(anthropic.APITimeoutError):  # Its own, and no reset of ours.
            list(stream)


def test_a_stall_ends_as_a_timeout_of_minutes_would_and_is_no_hang(api):
    replay = Replay(api, "stall@connect/primary/1", stuck_after=0.2)
    with replay.stream(replay.session(), timeout=600) as stream:  # noqa: SIM117
        with pytest.raises(anthropic.APIConnectionError):
            next(stream)
    ending = replay.end()
    assert ending["failure"] is None
    assert [each["code"] for each in ending["result"]["warnings"]] == ["slow_recovery"]


def test_a_stalled_stream_with_no_timeout_at_all_is_a_hang(api):
    replay = Replay(api, "stall@connect/primary/1", stuck_after=0.2)
    with replay.stream(replay.session(), timeout=None) as stream:
        assert "a client needs a read timeout" in refused(next, stream)[1]
    assert replay.end()["failure"].startswith("the client hung")


def test_a_wait_is_no_hang_while_someone_is_debugging(api):
    replay = Replay(api, "stale_idle", stuck_after=0.05)
    api.control("debugging", json={"seconds": 60})
    with replay.stream(replay.session(), timeout=0.3) as stream:  # noqa: SIM117
        with pytest.raises(anthropic.APITimeoutError):
            next(stream)
    assert api.look(replay.path)["hang"] is None


def test_a_long_turn_lasts_for_stuck_after_and_then_goes_on(api):
    replay = Replay(api, "long_turn@model/primary/1", stuck_after=0.2)
    assert texts(replay.played()) == ["Done"]
    assert 'the model request of "lead" took long, 0.2 s' in replay.story()


def test_a_client_that_gives_up_in_a_long_turn_must_stop_it(api):
    replay = Replay(api, "long_turn@model/primary/1")
    replay.played("span.model_request_start")
    assert 'left "lead" still running' in replay.end("raised")["failure"]


def test_waiting_on_a_session_that_has_finished_is_a_hang_that_the_server_keeps_to_itself(api):
    replay = Replay(api, "stale_idle", stuck_after=0.3)
    session = replay.session(initial_events=[message()])
    with replay.stream(session) as stream:
        assert "has nothing more to do" in refused(list, stream)[1]
    assert "stuck" in refused(api.sessions.retrieve, session.id)[1]
    assert "has nothing more to do" in api.look(replay.path)["hang"]
    assert session.id not in api.http.get("/_emulator/verdict").text
