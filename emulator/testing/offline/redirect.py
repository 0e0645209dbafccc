"""Which requests go to a test's world, and what they look like when they get there."""

import os
import re
import threading
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit
from weakref import WeakSet

from emulator.base.ids import is_worker_key
from emulator.testing.offline.environment import STAND_IN_KEY, Environment
from emulator.testing.user_code import SourceLine, innermost_line

_API_HEADERS = ("anthropic-version", "anthropic-beta")
_API_HOST = re.compile(r"api(-\w+)?\.anthropic\.com\.?")
# Bedrock and Vertex AI take the version in the body, and so have neither header.
_PLATFORM_PATH = re.compile(
    r"/model/[^/]+/(invoke|invoke-with-response-stream|count-tokens)$"
    r"|/projects/[^/]+/locations/[^/]+/publishers/anthropic/.*"
)
# Gateways have headers of their own for their keys.
_CREDENTIAL_HEADER = re.compile(r"auth|cookie|credential|secret|token|(?<!idempotency-)key", re.I)
# A memory's path or a file's name is never part of a URL's path, so the last `/v1/` is the API's.
_API_PATH = re.compile(r".*(/v1/.*)")
_LOOPBACK = re.compile(r"(.+\.)?localhost|127(\.\d+){3}|::1|0\.0\.0\.0")
_EMULATOR_KEY = re.compile(r"emu-.*|emulator")


class Origin(NamedTuple):
    host: str
    """Every name of this machine is `localhost`."""
    port: int

    @classmethod
    def of(cls, url: SplitResult) -> "Origin":
        host = url.hostname or ""
        port = url.port or (443 if url.scheme == "https" else 80)
        return cls("localhost" if _LOOPBACK.fullmatch(host) else host, port)


_emulators: list[Origin] = []
_redirects: list["Redirect"] = []


@contextmanager
def leaving_alone(emulator_url: str) -> Iterator[None]:
    """Requests to this emulator are not redirected meanwhile."""
    _emulators.append(origin := Origin.of(urlsplit(emulator_url)))
    try:
        yield
    finally:
        _emulators.remove(origin)


def in_force() -> "Redirect | None":
    """For the calling code. Of several, as when pytest runs inside pytest, the latest wins."""
    return next((each for each in reversed(_redirects) if each.covers_caller()), None)


class Redirect:
    """Sends API requests to the default world of one server, which is the current test's.

    While the redirect is on, it covers the whole process. The threads and tasks that begin then
    stay covered, since they may outlive their test. A task, and whatever it hands to a thread,
    is known by its context; any other work, by its thread.
    """

    def __init__(self, url: str, run_prefix: str) -> None:
        """The keys of this run's worlds start with `run_prefix`."""
        self.url, self.environment = url, Environment(url)
        self.is_between_tests = False
        """A thread that began at import may still be working for the test that has just ended."""
        self.threads: WeakSet[threading.Thread] = WeakSet()
        self.last_request_at: SourceLine | None = None
        self._is_on, self._passthrough = False, list[str]()
        self._was_on = ContextVar[bool]("redirect_was_on")
        self._server, self._run_prefix = urlsplit(url), run_prefix
        self._origin = Origin.of(self._server)
        self._outer_origin = _outer_origin()
        _redirects.append(self)

    def close(self) -> None:
        """A thread that outlives the run then gets a connection error, and not the real API."""
        self.is_between_tests = False
        self.environment.close()
        if not any(thread.is_alive() for thread in self.threads):
            _redirects.remove(self)

    @contextmanager
    def switched(self, *, on: bool, passthrough: Sequence[str] = ()) -> Iterator[None]:
        """`passthrough` has URLs that are left alone, each with all that lies below it."""
        before = self._is_on, self._passthrough
        self._switch(on, list(passthrough))
        try:
            yield
        finally:
            self._switch(*before)

    def _switch(self, on: bool, passthrough: list[str]) -> None:
        self._is_on, self._passthrough = on, passthrough
        self._was_on.set(on)

    def covers_caller(self) -> bool:
        if self._is_on:
            return True
        return self._was_on.get(self.is_between_tests or threading.current_thread() in self.threads)

    def is_to_server(self, url: str) -> bool:
        return Origin.of(urlsplit(url)) == self._origin

    def note_request(self, url: str, headers: Mapping[str, str]) -> None:
        """Must run on the stack of the code that makes the request."""
        if _is_for_the_api(urlsplit(url), headers):
            self.last_request_at = innermost_line()

    def takes(self, url: str, headers: Mapping[str, str]) -> bool:
        """`headers` must ignore case, or have its names in lower case."""
        parts, key = urlsplit(url), _key_in(headers)
        if not _is_for_the_api(parts, headers):
            return False
        origin = Origin.of(parts)
        # A client that was built at import has the variables of a `run` or `audit` around pytest.
        is_inherited = key == "emulator" and origin == self._outer_origin
        if _EMULATOR_KEY.fullmatch(key) and not is_inherited:
            if origin.host == "localhost":
                return False  # On its way to a world, perhaps through a gateway under test.
            if parts.scheme == "http" and key.startswith("emu-") and self._run_prefix not in key:
                return False  # For an emulator on another host, as in a container.
        if origin == self._origin:
            # An SDK may be about to sign in. A request by hand may be a test of a refusal.
            return "x-stainless-lang" in headers and not is_worker_key(key)
        is_exempt = any(_lies_below(parts, urlsplit(each)) for each in self._passthrough)
        return not is_exempt and origin not in _emulators

    def takes_client(self, base_url: str, api_key: str = "") -> bool:
        """Whether a client with these settings is aimed elsewhere, and would be redirected."""
        return self.takes(base_url, {"anthropic-version": "", "x-api-key": api_key})

    def rewrite(self, url: str, headers: MutableMapping[str, str]) -> str:
        """Put a stand-in key in place of every credential, and return the URL on the server."""
        key = _key_in(headers)
        for name in [name for name in headers if _CREDENTIAL_HEADER.search(name)]:
            del headers[name]
        headers["x-api-key"] = key if is_worker_key(key) else STAND_IN_KEY
        headers["host"] = self._server.netloc
        parts = urlsplit(url)
        # The service has no prefix, so one in a request to it is the client's mistake.
        may_have_prefix = not (self.is_to_server(url) or _API_HOST.fullmatch(parts.hostname or ""))
        found = _PLATFORM_PATH.search(parts.path)
        path = found[0] if found else _API_PATH.sub(r"\1", parts.path)
        path = path if may_have_prefix else parts.path
        return self._server._replace(path=path, query=parts.query).geturl()


def _outer_origin() -> Origin | None:
    """Of the server of the `run` or `audit` that has started this process."""
    url = os.environ.get("AGENTS_EMULATOR_URL")
    try:
        return Origin.of(urlsplit(url)) if url else None
    except ValueError:  # Set by hand, for some other use.
        return None


def _is_for_the_api(url: SplitResult, headers: Mapping[str, str]) -> bool:
    if any(name in headers for name in _API_HEADERS) or _API_HOST.fullmatch(url.hostname or ""):
        return True
    return "x-stainless-lang" in headers and _PLATFORM_PATH.search(url.path) is not None


def _key_in(headers: Mapping[str, str]) -> str:
    key = headers.get("x-api-key") or headers.get("authorization", "")
    return str(key).removeprefix("Bearer ")


def _lies_below(url: SplitResult, top: SplitResult) -> bool:
    is_in_folder = f"{url.path}/".startswith(f"{top.path.rstrip('/')}/")
    return is_in_folder and Origin.of(url) == Origin.of(top)
