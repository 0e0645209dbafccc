"""The control routes with which a test runner in any language explores one test."""

import secrets
from dataclasses import asdict, dataclass
from weakref import WeakKeyDictionary

from emulator.base.errors import ApiError
from emulator.base.text import printable, quoted
from emulator.base.wire import Json
from emulator.exploring.explored_world import ExploredWorld
from emulator.exploring.outcomes import judge
from emulator.exploring.search import Search
from emulator.schema.explorations import ExplorationCreate, RunEnd
from emulator.server.control.judging import read_fail_on
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds
from emulator.world.world import World

# A runner that dies leaves its exploration behind, so the oldest make way.
_KEPT = 200

routes = Router()


@dataclass
class _Exploration:
    search: Search
    under_way: ExploredWorld | None = None

    def view(self) -> Json:
        return {"plan": str(self.search.run.plan), "run": self.search.number}


_by_server: WeakKeyDictionary[Worlds, dict[str, _Exploration]] = WeakKeyDictionary()


@routes.add("explorations.create", "POST /_emulator/explorations")
def create(worlds: Worlds, body: ExplorationCreate) -> Json:
    try:
        search = Search(**body.model_dump())
    except ValueError as error:
        raise ApiError(hint=printable(str(error))) from None
    known, exploration_id = _by_server.setdefault(worlds, {}), secrets.token_hex(8)
    if len(known) >= _KEPT:
        del known[next(iter(known))]
    known[exploration_id] = _Exploration(search)
    return {"id": exploration_id}


@routes.add("explorations.begin", "POST /_emulator/explorations/{exploration_id}/begin")
def begin(worlds: Worlds, world: World, exploration_id: str) -> Json:
    """Before the run's end, this starts it afresh, as a test that resets its world needs."""
    exploration = _find(worlds, exploration_id)
    if world.sessions.played() or world.sessions.first_policies:
        raise ApiError(status=409, hint="each run needs a fresh world: use a new key, or reset it")
    if exploration.under_way:
        exploration.under_way.end()
    exploration.under_way = ExploredWorld(world, exploration.search.run, is_whole_test=True)
    return exploration.view()


@routes.add("explorations.retrieve", "GET /_emulator/explorations/{exploration_id}")
def retrieve(worlds: Worlds, exploration_id: str) -> Json:
    exploration = _find(worlds, exploration_id)
    return exploration.view() | {"hang": exploration.under_way and exploration.under_way.hang}


@routes.add("explorations.end", "POST /_emulator/explorations/{exploration_id}/end")
def end(worlds: Worlds, exploration_id: str, body: RunEnd) -> Json:
    exploration = _find(worlds, exploration_id)
    if exploration.under_way is None:
        raise ApiError(status=409, hint="no run is under way; begin one first")
    fail_on = read_fail_on(body.fail_on)
    search, number = exploration.search, exploration.search.number
    outcome = judge([exploration.under_way], body.outcome, fail_on)
    exploration.under_way = None
    search.record(outcome)
    if search.result:
        del _by_server[worlds][exploration_id]
    return {
        "failure": outcome.failure,
        "result": search.result and asdict(search.result),
        "run": number,
    }


def _find(worlds: Worlds, exploration_id: str) -> _Exploration:
    if found := _by_server.get(worlds, {}).get(exploration_id):
        return found
    hint = f"no exploration {quoted(exploration_id)}; one is forgotten once it has its result"
    raise ApiError(status=404, hint=hint)
