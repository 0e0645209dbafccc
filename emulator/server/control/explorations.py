"""The control routes with which a test runner in any language explores one test."""

import secrets
from dataclasses import dataclass, field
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
    under_way: dict[ExploredWorld, Driver] = field(default_factory=dict)
    """The worlds of the run. There are several if the test has reset its world."""

    def view(self) -> Json:
        hang = next(filter(None, (each.silences.hang for each in self.under_way)), None)
        return {"hang": hang, "plan": str(self.search.run.plan), "run": self.search.number}

    def result_view(self, result: Result) -> Json:
        options, html, name = self.search.options, None, None
        if self.report_title and not result.passed:
            from emulator.server.inspector import explored_report, reports

            html = explored_report.render(self.report_title, result, options.replay_option)
            name = reports.file_name(self.report_title)
        return result.view(options) | {"report": html, "report_name": name}

    def lift_plan(self) -> None:
        for each in self.under_way:
            each.stop()

    async def stop_run(self) -> list[ExploredWorld]:
        if not (runs := dict(self.under_way)):
            raise ApiError(status=409, hint="no run is under way; begin one first")
        self.lift_plan()
        for driver in runs.values():
            await driver.play_pending_turns()
        return list(runs)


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
    """Before the run's end, this adds a world to the run, as a test that resets its own needs."""
    exploration, world = _find(worlds, exploration_id), driver.world
    if world.sessions.played() or world.sessions.first_policies:
        raise ApiError(status=409, hint="each run needs a fresh world: use a new key, or free it")
    exploration.lift_plan()
    if not exploration.under_way:  # A runner with one key resets its world between two runs.
        world.findings.forget_resets()
    # In a narrower scope, a test that is silent may simply have other work to do.
    run = ExploredWorld(
        world, exploration.search.run, is_whole_test=exploration.search.options.deep
    )
    exploration.under_way[run] = driver
    return exploration.view()


@routes.add("explorations.retrieve", f"GET {_EXPLORATION}")
def retrieve(worlds: Worlds, exploration_id: str) -> Json:
    return _find(worlds, exploration_id).view()


@routes.add("explorations.stop", f"POST {_EXPLORATION}/stop")
async def stop(worlds: Worlds, exploration_id: str) -> Json:
    """Between a test and its cleanup, which is then spared the plan but still judged for errors."""
    runs = await _find(worlds, exploration_id).stop_run()
    return {"is_fatal": any(each.trace.was_fatal for each in runs)}


@routes.add("explorations.end", f"POST {_EXPLORATION}/end")
async def end(worlds: Worlds, exploration_id: str, body: RunEnd) -> Json:
    exploration, fail_on = _find(worlds, exploration_id), read_fail_on(body.fail_on)
    runs = await exploration.stop_run()
    search, number, exploration.under_way = exploration.search, exploration.search.number, {}
    ending = Ending(body.outcome, body.error, body.assertion, body.last_request)
    failure = search.record(Outcome.of(runs, ending, fail_on))
    if search.result:
        _by_server[worlds].pop(exploration_id, None)
    result = search.result and exploration.result_view(search.result)
    return {"failure": failure, "result": result, "run": number}


@routes.add("explorations.delete", f"DELETE {_EXPLORATION}")
def delete(worlds: Worlds, exploration_id: str) -> Json:
    """For a runner that is interrupted. The result has the findings so far."""
    exploration = _find(worlds, exploration_id)
    del _by_server[worlds][exploration_id]
    exploration.lift_plan()
    return {"result": exploration.result_view(exploration.search.result_so_far())}


def _find(worlds: Worlds, exploration_id: str) -> _Exploration:
    if found := _by_server.get(worlds, {}).get(exploration_id):
        return found
    hint = f"no exploration {quoted(exploration_id)}; one is forgotten once it has its result"
    raise ApiError(status=404, hint=hint)
