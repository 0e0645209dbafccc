"""The control routes with which a function or a person plays an agent."""

import asyncio
from contextlib import suppress

from emulator.base.errors import Where
from emulator.base.wire import Json
from emulator.scenario.verbatim import read_steps
from emulator.schema.control import SessionSelector, Wait
from emulator.schema.playing import AgentTakeover, Debugging, Placed, TurnEnd, TurnSteps
from emulator.server.control import selection
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.world.outside.menu import menu
from emulator.world.outside.turns import OutsideTurn
from emulator.world.world import World

routes = Router(waits_for_functions=False)


@routes.add("agents.take_over", "POST /_emulator/agents")
def take_over(world: World, body: AgentTakeover) -> Json:
    keys = body.model_dump(exclude={"name", "at", "by_hand"}, exclude_none=True)
    agent = world.outside.add(body.name, keys, _place(body), by_hand=body.by_hand)
    return {"name": agent.name}


@routes.add("agents.list", "GET /_emulator/agents")
def list_agents(world: World) -> Json:
    agents = world.outside.agents.values()
    return {"data": [{"by_hand": each.by_hand, "name": each.name} for each in agents]}


@routes.add("agents.hand_back", "DELETE /_emulator/agents/{name}")
def hand_back(world: World, name: str) -> Json:
    world.outside.remove(world.outside.named(name))
    return {}


@routes.add("agents.take_turn", "POST /_emulator/agents/{name}/take")
async def take_turn(driver: Driver, name: str, body: Wait) -> Json:
    outside = driver.world.outside
    agent = outside.named(name)

    # The poll of a program that has died must not take a turn from the one that replaces it.
    def is_replaced() -> bool:
        return outside.agents.get(agent.name) is not agent

    await driver.until(lambda: is_replaced() or outside.turns.untaken(agent), body.timeout)
    outside.named(name)
    if driver.closed or (turn := outside.turns.untaken(agent)) is None:
        return {"turn": None}
    turn.is_taken = True
    return {"turn": turn.view() | {"agent": turn.thread.agent}}


@routes.add("turns.list", "GET /_emulator/turns")
def list_turns(world: World, query: SessionSelector) -> Json:
    selection.check(world, query.session)
    sessions = set(selection.sessions(world, query.session))
    turns = (turn for turn in world.outside.turns.open() if turn.thread.session in sessions)
    return {"data": [turn.view() | menu(turn) for turn in turns]}


@routes.add("turns.steps", "POST /_emulator/turns/{turn_id}/steps")
async def take_steps(driver: Driver, turn_id: str, body: TurnSteps) -> Json:
    turn = driver.world.outside.turns.get(turn_id)
    turn.add_steps(read_steps(body.steps, _place(body).file))
    return await _outcome(driver, turn, body.timeout)


@routes.add("turns.wait", "POST /_emulator/turns/{turn_id}/wait")
async def wait_for_turn(driver: Driver, turn_id: str, body: Wait) -> Json:
    return await _outcome(driver, driver.world.outside.turns.get(turn_id), body.timeout)


@routes.add("turns.end", "POST /_emulator/turns/{turn_id}/end")
async def end_turn(driver: Driver, turn_id: str, body: TurnEnd) -> Json:
    turn = driver.world.outside.turns.get(turn_id)
    turn.end(body.error, _place(body) if body.at else turn.where)
    return await _outcome(driver, turn, 0)


@routes.add("debugging", "POST /_emulator/debugging")
def note_debugging(world: World, body: Debugging) -> Json:
    world.watchdog.stand_down(body.seconds)
    return {}


def _place(body: Placed) -> Where:
    return Where(body.at or "<outside>", 0)


async def _outcome(driver: Driver, turn: OutsideTurn, timeout: float) -> Json:
    await driver.run_to_rest()
    if turn.state == "busy":
        await _until_not_busy(driver, turn, timeout)
    return turn.view() | ({"state": "stopped"} if driver.closed else {})


async def _until_not_busy(driver: Driver, turn: OutsideTurn, timeout: float) -> None:
    """Hundreds of turns may wait at once, and `Driver.until` would wake all for each request."""
    changed = asyncio.Event()
    with turn.watched(changed.set), suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            while turn.state == "busy" and not driver.closed:
                await changed.wait()
                changed.clear()
                await driver.run_to_rest()
