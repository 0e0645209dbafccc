"""The inspector's routes. Only its page calls them, and they change with it.

Each imports what it needs, so that a server whose page is never opened starts sooner.
"""

from typing import Annotated

from pydantic import Field
from starlette.responses import Response

from emulator.base.wire import Json
from emulator.schema.common import Params, QueryInt, Text
from emulator.server.inspector import assets
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds
from emulator.world.world import World

routes = Router(waits_for_functions=False)


class FeedQuery(Params):
    world: Text | None = None
    session: Text | None = None
    after: QueryInt = 0
    requests_after: QueryInt = 0
    version: Text | None = None
    timeout: Annotated[QueryInt, Field(ge=0, le=60)] = 0


class PathQuery(Params):
    path: Text


class Choice(Params):
    """A scenario, with one of its entries or else an agent that the client has created."""

    scenario: Text
    entry: Text = "*"
    agent_id: Text | None = None


@routes.add("inspector.page", "GET /")
def page() -> Response:
    return assets.page()


@routes.add("inspector.feed", "GET /_emulator/inspector/feed")
async def feed(driver: Driver, worlds: Worlds, query: FeedQuery) -> Json:
    """Waits until there are rows after `after`, or the state is no longer that of `version`."""
    from emulator.server.inspector.feed import look, world_to_show

    def current() -> Json:
        return look(worlds, query.world, query.session, query.after, query.requests_after)

    def news() -> Json | None:
        now = current()
        return now if now["rows"] or now["version"] != query.version else None

    # The query names the world, since a key would bring back one that has been freed.
    watched = worlds.live.get(query.world or world_to_show(worlds), driver)
    return await watched.until(news, query.timeout) or current()


@routes.add("inspector.last_post", "GET /_emulator/inspector/last-post")
def last_post(world: World, query: PathQuery) -> Json:
    """The newest POST to the path, which tells the page whether a fault has struck its request."""
    from emulator.server.inspector.rows import request_view

    posts = (each for each in reversed(world.journal.entries) if each.method == "POST")
    return next((request_view(each) for each in posts if each.path == query.path), {})


@routes.add("inspector.prepare", "POST /_emulator/inspector/prepare")
def prepare(world: World, body: Choice) -> Json:
    from emulator.server.inspector.starting import session_params

    return session_params(world, body.scenario, body.entry, body.agent_id)


@routes.add("inspector.scenario", "GET /_emulator/inspector/sessions/{session_id}/scenario")
async def scenario(world: World, session_id: str) -> Json:
    from emulator.server.inspector.saving import as_scenario

    return await as_scenario(world, session_id)


@routes.add("inspector.asset", "GET /_emulator/inspector/{name}")
def asset(name: str) -> Response:
    return assets.asset(name)
