"""The control routes with which a test runner in any language explores one test."""

import secrets
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from emulator.base.errors import ApiError
from emulator.base.text import printable, quoted
from emulator.base.wire import Json
from emulator.exploring.explored_world import ExploredWorld
from emulator.exploring.options import Options
from emulator.exploring.outcomes import Ending, Outcome
from emulator.exploring.results import Result
from emulator.exploring.search import Search
from emulator.schema.explorations import ExplorationCreate, RunEnd
from emulator.server.control.judging import read_fail_on
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds

# A runner that dies leaves its exploration behind, so the oldest make way.
_KEPT = 200
_EXPLORATION = "/_emulator/explorations/{exploration_id}"

routes = Router()


@dataclass
class _Exploration:
    search: Search
    report_title: str | None
    under_way: tuple[ExploredWorld, Driver] | None = None

    def view(self) -> Json:
        hang = self.under_way[0].silences.hang if self.under_way else None
        return {"hang": hang, "plan": str(self.search.run.plan), "run": self.search.number}

    def result_view(self, result: Result) -> Json:
        options, html, name = self.search.options, None, None
        if self.report_title and not result.passed:
            from emulator.server.inspector import explored_report, reports

            html = explored_report.render(self.report_title, result, options.replay_option)
            name = reports.file_name(self.report_title)
        return result.view(options) | {"report": html, "report_name": name}

    async def stop_run(self) -> ExploredWorld:
        if self.under_way is None:
            raise ApiError(status=409, hint="no run is under way; begin one first")
        run, driver = self.under_way
        run.stop()
        await driver.play_pending_turns()
        return run


_by_server: WeakKeyDictionary[Worlds, dict[str, _Exploration]] = WeakKeyDictionary()


@routes.add("explorations.create", "POST /_emulator/explorations")
def create(worlds: Worlds, body: ExplorationCreate) -> Json:
    try:
        search = Search(Options(**body.model_dump(exclude={"report"})))
    except ValueError as error:
        raise ApiError(hint=printable(str(error))) from None
    known, exploration_id = _by_server.setdefault(worlds, {}), secrets.token_hex(8)
    if len(known) >= _KEPT:
        del known[next(iter(known))]
    known[exploration_id] = _Exploration(search, body.report)
    return {"id": exploration_id}


@routes.add("explorations.begin", f"POST {_EXPLORATION}/begin")
def begin(worlds: Worlds, driver: Driver, exploration_id: str) -> Json:
    """Before the run's end, this starts the run afresh, as a test that resets its world needs."""
    exploration, world = _find(worlds, exploration_id), driver.world
    if world.sessions.played() or world.sessions.first_policies:
        raise ApiError(status=409, hint="each run needs a fresh world: use a new key, or free it")
    if exploration.under_way:
        exploration.under_way[0].stop()
    else:  # A runner with one key resets its world between two runs.
        world.findings.forget_resets()
    run = ExploredWorld(world, exploration.search.run, is_whole_test=True)
    exploration.under_way = run, driver
    return exploration.view()


@routes.add("explorations.retrieve", f"GET {_EXPLORATION}")
def retrieve(worlds: Worlds, exploration_id: str) -> Json:
    return _find(worlds, exploration_id).view()


@routes.add("explorations.stop", f"POST {_EXPLORATION}/stop")
async def stop(worlds: Worlds, exploration_id: str) -> Json:
    """Between a test and its cleanup, which is then spared the plan but still judged for errors."""
    return {"is_fatal": (await _find(worlds, exploration_id).stop_run()).trace.was_fatal}


@routes.add("explorations.end", f"POST {_EXPLORATION}/end")
async def end(worlds: Worlds, exploration_id: str, body: RunEnd) -> Json:
    exploration, fail_on = _find(worlds, exploration_id), read_fail_on(body.fail_on)
    run = await exploration.stop_run()
    search, number, exploration.under_way = exploration.search, exploration.search.number, None
    ending = Ending(body.outcome, body.error, body.assertion, body.last_request)
    failure = search.record(Outcome.of([run], ending, fail_on))
    if search.result:
        _by_server[worlds].pop(exploration_id, None)
    result = search.result and exploration.result_view(search.result)
    return {"failure": failure, "result": result, "run": number}


@routes.add("explorations.delete", f"DELETE {_EXPLORATION}")
def delete(worlds: Worlds, exploration_id: str) -> Json:
    """For a runner that is interrupted. The result has the findings so far."""
    exploration = _find(worlds, exploration_id)
    del _by_server[worlds][exploration_id]
    if exploration.under_way:
        exploration.under_way[0].stop()
    return {"result": exploration.result_view(exploration.search.result_so_far())}


def _find(worlds: Worlds, exploration_id: str) -> _Exploration:
    if found := _by_server.get(worlds, {}).get(exploration_id):
        return found
    hint = f"no exploration {quoted(exploration_id)}; one is forgotten once it has its result"
    raise ApiError(status=404, hint=hint)
