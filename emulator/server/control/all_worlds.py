"""The control routes that concern the whole server, whichever key calls them."""

import asyncio

from emulator.base.errors import ApiError, Problem, ScenarioError
from emulator.base.wire import Json
from emulator.schema.bundles import Push
from emulator.server.control.bundles import read_bundle
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds
from emulator.world.scenarios.files import build_checked

routes = Router()


@routes.add("worlds.list", "GET /_emulator/worlds")
def list_worlds(worlds: Worlds) -> Json:
    return {"data": worlds.listed()}


@routes.add("scenarios.push", "POST /_emulator/push")
async def push(worlds: Worlds, body: Push) -> Json:
    """All of them or none, as if the server had been started with them."""
    if any(bundle.settings for bundle in body.bundles):
        raise ApiError(hint='a pushed bundle takes no "settings"; put them in its scenario')
    known = {scenario.name: scenario for scenario in worlds.setup.scenarios}
    scenarios = []
    problems: list[Problem] = []
    for bundle in body.bundles:
        try:
            scenario = build_checked(await read_bundle(bundle), known, worlds.setup.overrides)
            scenarios.append(scenario)
            known[scenario.name] = scenario
        except ScenarioError as error:
            problems += error.problems
        await asyncio.sleep(0)  # Checking many takes seconds, which other worlds would wait for.
    if problems:
        raise ScenarioError(problems)
    for scenario in scenarios:
        worlds.load(scenario)
    await worlds.run_to_rest()
    warnings = sorted({warning for scenario in scenarios for warning in scenario.warnings})
    return {"names": [each.name for each in scenarios], "warnings": list(map(str, warnings))}
