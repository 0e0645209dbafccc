"""The fixture, beside what else users have in their test suites."""

import asyncio
import signal

import freezegun
import pytest
import respx
import uvicorn
from sse_starlette.sse import AppStatus

from tests.harness.api import read_until
from tests.harness.events import message, texts

pytestmark = pytest.mark.scenario(
    {
        "environments": ["env"],
        "agents": {"a": {"id": "a", "script": [{"sleep": "1ms"}, {"hold": "h"}, {"say": "Hi"}]}},
    }
)


def converse(emulator, meanwhile=lambda: None):
    sessions = emulator.client.beta.sessions
    session = sessions.create(agent="a", environment_id="env", initial_events=[message()])
    with sessions.events.stream(session.id) as stream:
        emulator.wait_held("h")
        meanwhile()
        emulator.release("h")
        return read_until(stream)


def test_beside_respx(emulator):
    with respx.mock:
        assert texts(converse(emulator)) == ["Hi"]


def test_beside_pytest_httpx(emulator, httpx_mock):
    assert texts(converse(emulator)) == ["Hi"]


def test_under_freezegun_time_goes_on(emulator):
    with freezegun.freeze_time("2001-01-01"):
        events = converse(emulator)
    assert texts(events) == ["Hi"]
    assert not events[0]["processed_at"].startswith("2001")


def test_streams_outlive_the_users_own_uvicorn(emulator):
    async def start_and_stop():
        config = uvicorn.Config(lambda: None, port=0, lifespan="off", log_config=None, ws="none")
        server = uvicorn.Server(config)
        server.handle_exit(signal.SIGTERM, None)
        server._captured_signals.clear()  # It would raise the signal again on its way out.
        await server.serve()

    try:
        assert texts(converse(emulator, lambda: asyncio.run(start_and_stop()))) == ["Hi"]
        assert AppStatus.should_exit
        emulator.close_hold("h")
        assert texts(converse(emulator)) == ["Hi"]
    finally:
        AppStatus.should_exit = False


@pytest.mark.asyncio
async def test_in_an_async_test_a_wait_leaves_the_loop_running(emulator):
    async def client():
        sessions = emulator.async_client.beta.sessions
        session = await sessions.create(agent="a", environment_id="env", initial_events=[message()])
        async with await sessions.events.stream(session.id) as stream:
            return await anext(event async for event in stream if event.type == "agent.message")

    task = asyncio.create_task(client())
    await emulator.async_wait_held("h")
    emulator.release("h")
    assert (await emulator.async_wait_for("agent.message"))["id"] == (await task).id
