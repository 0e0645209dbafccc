"""Keeps web pages on the developer's machine away from the server."""

import ipaddress
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from emulator.base.errors import ApiError
from emulator.base.text import quoted


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def _names_loopback(host_header: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False


class Guard:
    def __init__(self, origins: Sequence[str]) -> None:
        self._origins = [origin.rstrip("/").lower() for origin in origins]
        self.loopback_only = True

    def check(self, headers: Headers) -> None:
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        # A page can reach loopback through a name of its own, by DNS rebinding.
        if self.loopback_only and not _names_loopback(host):
            hint = f"a server on loopback does not answer to the host {quoted(host)}; see --host"
            raise ApiError(status=403, hint=hint)
        if origin not in (None, f"http://{host}", *self._origins) and "*" not in self._origins:
            hint = f"the origin {quoted(origin or '')} is not allowed; see --cors"
            raise ApiError(status=403, hint=hint)

    def with_cors(self, app: ASGIApp) -> ASGIApp:
        if not self._origins:
            return app
        cors = CORSMiddleware(
            app, self._origins, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"]
        )

        async def route(scope: Scope, receive: Receive, send: Send) -> None:
            # The middleware would answer a foreign preflight itself, and not with our 403.
            allowed = cors.is_allowed_origin(Headers(scope=scope).get("origin", ""))
            await (cors if allowed else app)(scope, receive, send)

        return route
