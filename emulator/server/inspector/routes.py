"""The inspector: a static page, and the one route that feeds it."""

import hashlib
from pathlib import Path

from starlette.responses import Response

from emulator.base.wire import Json, encode
from emulator.schema.control import InspectorQuery
from emulator.server.inspector import overview
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds

routes = Router()

_MEDIA_TYPES = {
    "css": "text/css",
    "html": "text/html",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}
_ASSETS = (
    "client.js",
    "dom.js",
    "history.js",
    "icon.svg",
    "lanes.js",
    "main.js",
    "panels.js",
    "style.css",
    "timeline.css",
    "timeline.js",
)
_FILES = {"/": "index.html"} | {f"/_emulator/inspector/{name}": name for name in _ASSETS}
_HEADERS = {
    "cache-control": "no-cache",
    # With trusted types, the browser itself refuses to read a string as markup.
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
}


def _serve(path: str, name: str) -> None:
    @routes.add("inspector.page", f"GET {path}")
    def static() -> Response:
        content = (Path(__file__).parent / "page" / name).read_bytes()
        return Response(content, headers=_HEADERS, media_type=_MEDIA_TYPES[name.split(".")[-1]])


for _path, _name in _FILES.items():
    _serve(_path, _name)


@routes.add("inspector.feed", "GET /_emulator/inspector/feed")
async def feed(driver: Driver, worlds: Worlds, query: InspectorQuery) -> Json:
    """Waits until there are rows after `after`, or the state is no longer that of `version`."""
    # The query names the world, since a key would bring back one that has been freed.
    name = query.world or worlds.default_name

    def news() -> Json | None:
        now = _look(worlds, name, query)
        return now if now["rows"] or now["version"] != query.version else None

    return await worlds.live.get(name, driver).until(news, query.timeout) or _look(
        worlds, name, query
    )


def _look(worlds: Worlds, name: str, query: InspectorQuery) -> Json:
    state: Json = {"worlds": list(worlds.live), "name": name, "world": None, "session": None}
    rows = []
    if name in worlds.live:
        world = worlds.live[name].world
        state["world"] = overview.world_state(world)
        chosen = [each for each in world.sessions.played() if query.session in (None, each.id)]
        if chosen:
            state["session"] = overview.session_state(world, chosen[-1])
            rows = overview.rows(chosen[-1].session, query.after)
    return {**state, "rows": rows, "version": hashlib.sha256(encode(state)).hexdigest()[:16]}
