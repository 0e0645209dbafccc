import asyncio
import gc
import warnings

import pytest

from emulator import Emulator
from tests.harness.events import message

HELLO = {"environments": ["env"], "agents": {"a": {"id": "a", "script": [{"say": "Hi"}]}}}


async def converse(client):
    sessions = client.beta.sessions
    session = await sessions.create(agent="a", environment_id="env", initial_events=[message()])
    async for event in await sessions.events.stream(session.id):
        if event.type == "agent.message":
            break
    return (await sessions.retrieve(session.id)).id


def after_its_loops():
    with Emulator(HELLO) as emulator:
        assert asyncio.run(converse(emulator.async_client))
        assert asyncio.run(converse(emulator.async_client))
    return emulator.async_client


def inside_its_loop():
    async def test():
        with Emulator(HELLO) as emulator:
            await converse(emulator.async_client)
        return emulator.async_client

    return asyncio.run(test())


@pytest.mark.parametrize("close", [after_its_loops, inside_its_loop])
def test_the_async_client_is_closed_and_leaves_no_warning_for_a_later_test(close):
    gc.collect()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert close().is_closed()
        gc.collect()
    assert [str(each.message) for each in caught] == []
