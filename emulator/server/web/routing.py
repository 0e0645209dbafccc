"""Declarative routes.

A handler names what it needs as parameters: the path's own, `body` and `query` (each parsed into
the model that it is annotated with), and `world`, `driver`, `worlds`, `key` or `request`.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import compile_path

from emulator.base.errors import ApiError
from emulator.schema.common import PageQuery, Params
from emulator.schema.parsing import parse_body, parse_query
from emulator.server.web.driver import Driver
from emulator.server.web.replies import reply

Handler = TypeVar("Handler", bound=Callable[..., object])

_COMPRESSIONS = ("br", "compress", "deflate", "gzip", "x-gzip", "zstd")


@dataclass(frozen=True)
class Route:
    name: str
    method: str
    path: str
    pattern: re.Pattern[str]
    handler: Callable[..., object]
    parameters: dict[str, Any]
    multipart: bool = False
    """The handler reads the body itself, as it arrives."""
    waits_for_functions: bool = True

    async def call(self, request: Request, body: bytes, driver: Driver, **more: object) -> Response:
        if body or self.multipart:
            _refuse_compression(request)
        query = self._query(request)
        if isinstance(query, PageQuery):
            query = driver.world.as_served(query, request.path_params.get("session_id"))
        available = {
            "query": query,
            "body": self._body(body),
            "request": request,
            "driver": driver,
            "world": driver.world,
            **request.path_params,
            **more,
        }
        # What replaces the world does not queue, or later writes would queue for the old one.
        if self.method != "GET" and "worlds" not in self.parameters:
            await driver.admit_write()
        await driver.run_or_refuse()
        if self.waits_for_functions:
            await driver.wait_for_functions()
        result = self.handler(**{name: available[name] for name in self.parameters})
        # The reply is written first, since it shows the state before the agents react.
        response = reply(await result if inspect.iscoroutine(result) else result)
        await driver.run_or_refuse()
        return response

    # What a handler does not take is still parsed if it was sent, so that it is refused.

    def _query(self, request: Request) -> Params | None:
        if "query" not in self.parameters and not request.scope["query_string"]:
            return None
        model: type[Params] = self.parameters.get("query", Params)
        pairs = request.query_params.multi_items()
        return parse_query(model, pairs, refuses_empty=self.path.startswith("/v1/"))

    def _body(self, body: bytes) -> Params | bytes | None:
        if "body" not in self.parameters and not body:
            return None
        model = self.parameters.get("body", Params)
        return body if model is bytes else parse_body(model, body)


def _refuse_compression(request: Request) -> None:
    if (name := request.headers.get("content-encoding", "").lower()) in _COMPRESSIONS:
        hint = f"the body is compressed with {name}; send it uncompressed"
        raise ApiError("Failed to parse request body", hint=hint)


class Router:
    def __init__(self, *, waits_for_functions: bool = True) -> None:
        self.routes: list[Route] = []
        self._waits = waits_for_functions

    def add(
        self, name: str, method_and_path: str, *, multipart: bool = False
    ) -> Callable[[Handler], Handler]:
        method, path = method_and_path.split()

        def register(handler: Handler) -> Handler:
            parameters = {
                p.name: p.annotation for p in inspect.signature(handler).parameters.values()
            }
            pattern = compile_path(path)[0]
            self.routes.append(
                Route(name, method, path, pattern, handler, parameters, multipart, self._waits)
            )
            return handler

        return register

    def match(self, request: Request) -> Route | None:
        """The request's route. The path's parameters are put on the request."""
        # The raw path keeps an id that holds an encoded slash in one piece.
        path, method = request.scope["raw_path"].decode("latin-1"), request.method
        for route in self.routes:
            if route.method == method and (found := route.pattern.match(path)):
                request.scope["path_params"] = {k: unquote(v) for k, v in found.groupdict().items()}
                return route
        if any(route.pattern.match(path) for route in self.routes):
            raise ApiError("Method Not Allowed", status=405)
        return None
