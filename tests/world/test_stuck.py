import asyncio
import contextlib

import anthropic
import pytest

from emulator.base.errors import ApiError
from emulator.server.web.driver import Driver
from emulator.world.world import Setup, World
from tests.harness.api import refused
from tests.harness.events import allow, message


def waiting(rig, script, **options):
    return rig(f"agents: {{a: {{config: ASKS, script: {script}}}}}", stuck_after=10, **options)


def stream(session):
    cursor = session.watch()
    session.world.watchdog.note_stream(session.record, cursor)
    return cursor


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("[tool: bash]", 'waiting for a user.tool_confirmation for "bash"'),
        ("[hold: gate]", 'waiting for the release of the hold "gate"'),
        ("[]", "was opened after its turn had ended"),
    ],
)
def test_a_stream_that_waits_in_vain_gets_the_diagnosis(rig, script, cause):
    session = waiting(rig, script, fails=True)
    cursor = stream(session)
    session.pass_time(9.9)
    assert cursor.error is None
    session.pass_time(0.1)
    assert cause in cursor.error


@pytest.mark.parametrize("script", ["[say: Resting]", "[sleep: 1h]"])
def test_a_session_that_rests_or_has_something_scheduled_is_not_stuck(rig, script):
    session = waiting(rig, script, send=None)
    cursor = stream(session)
    session.send(message())
    session.pass_time(60)
    assert cursor.error is None


def test_advancing_the_clock_or_debugging_does_not_make_a_session_stuck(rig, monkeypatch):
    session = waiting(rig, "[hold: gate]")
    cursor = stream(session)
    session.advance(86400)
    monkeypatch.setattr(session.world.setup.observer, "is_debugging", lambda: True)
    session.pass_time(60)
    assert cursor.error is None


def test_a_poller_is_refused_until_something_happens(rig):
    session = waiting(rig, "[tool: bash]", fails=True)
    watchdog = session.world.watchdog
    for _ in range(2):
        watchdog.note_read(session.record)
        session.pass_time(10)
    with pytest.raises(ApiError, match="emulator: stuck"):
        watchdog.note_read(session.record)
    session.send(allow(*session.open_ids()))
    watchdog.note_read(session.record)


def test_the_sdk_raises_on_the_error_frame_and_reads_are_a_400(api):
    api.load("timing: {stuck_after: 20ms}\nagents: {'*': {script: [hold: gate]}}")
    session = api.session(initial_events=[message()])
    with (
        api.sessions.events.stream(session.id) as events,
        pytest.raises(anthropic.APIStatusError, match="gate") as failure,
    ):
        list(events)
    said = failure.value.body["error"]["message"]
    assert said.startswith("emulator: stuck: ")
    assert refused(api.sessions.retrieve, session.id) == (400, said)
    assert [error["code"] for error in api.look("diagnosis")["errors"]] == ["stuck"]


def test_a_client_that_waits_on_after_a_scenario_error_is_stuck(rig):
    session = waiting(rig, "[tool: nothing]", send=None, fails=True)
    cursor = stream(session)
    session.send(message())
    session.pass_time(10)
    assert 'a scenario error ended a turn: test.yaml:1: "a" has no tool "nothing"' in cursor.error


@pytest.mark.parametrize(
    ("fault", "attempt"),
    [
        ({"request": "sessions.events.send"}, lambda api, session: api.send(session, message())),
        ({"stream": "primary"}, lambda api, session: list(api.sessions.events.stream(session.id))),
        ({"request": "*", "status": 503}, lambda api, session: api.sessions.retrieve(session.id)),
    ],
)
def test_an_outage_that_is_never_released_ends_in_a_diagnosis(api, fault, attempt):
    api.control("settings", json={"stuck_after": "20ms"})
    session = api.session()
    api.control("faults", json={**fault, "until": "back"})

    def keep_trying():
        for _ in range(5000):
            with contextlib.suppress(anthropic.InternalServerError):
                attempt(api, session)

    with pytest.raises(anthropic.APIStatusError, match='lasts until the hold "back" is released'):
        keep_trying()


@pytest.mark.asyncio
@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [
        (lambda driver: driver.world.watchdog.give_up_on_reply(1, None), "a session is stuck"),
        (Driver.close, "the world was reset or freed"),
    ],
)
async def test_a_wait_that_is_cut_short_says_why(meanwhile, reason):
    driver, began = Driver(World("test", Setup())), asyncio.Event()
    waited = asyncio.create_task(driver.wait(began.set, timeout=60))
    await began.wait()
    meanwhile(driver)
    await driver.run_to_rest()
    assert await waited == reason
