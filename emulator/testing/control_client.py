"""Calls to the control API.

The calls use `http.client`, which ignores proxy settings and is left alone by the libraries that
mock httpx in users' tests.
"""

import http.client
import json
import re
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

from emulator.base import forks
from emulator.base.errors import OWN_WORDS
from emulator.schema.control import VERDICT_FAILED

_SLACK_SECONDS, _LONGEST_WAIT = 30, 86_400
_ADDRESS = re.compile(r"([\w.-]+|\[.+\])(:[0-9]{0,5})?")


class EmulatorError(Exception):
    """The emulator refused what a test asked of it. The message says why."""


class WaitTimeoutError(EmulatorError, TimeoutError):
    """A wait ran out of time. The message says what each thread is waiting for."""


class Answer(NamedTuple):
    status: int
    content_type: str | None
    content: bytes


class Connections:
    """Kept-alive connections to one server. Safe to use from several threads or forks."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self._parts = urlsplit(self.url)
        if self._parts.scheme != "http" or not _ADDRESS.fullmatch(self._parts.netloc):
            raise EmulatorError(f"expected a URL such as http://127.0.0.1:4100, not {url!r}")
        self._idle: list[http.client.HTTPConnection] = []
        forks.watch(self)

    def call(self, key: str, method: str, path: str, arguments: dict[str, Any]) -> Any:
        """Arguments that are None are left out. A GET or DELETE carries them in its query."""
        arguments = {name: value for name, value in arguments.items() if value is not None}
        target, body = f"{self._parts.path}/_emulator/{path}", None
        if method in ("GET", "DELETE"):
            target += f"?{urlencode(arguments)}"
        else:
            body = json.dumps(arguments, default=str).encode()
        waited = arguments.get("timeout")
        if not (isinstance(waited, int | float) and 0 <= waited <= _LONGEST_WAIT):
            waited = 0  # The server says what is wrong with it.
        answer = self._exchange(method, target, body, key, waited + _SLACK_SECONDS)
        is_json = answer.content_type == "application/json"
        if answer.status == 200:
            return json.loads(answer.content) if is_json else answer.content.decode()
        if answer.status == VERDICT_FAILED and not is_json:
            raise EmulatorError(answer.content.decode().rstrip())
        try:
            message = json.loads(answer.content)["error"]["message"].removeprefix(OWN_WORDS)
        except (ValueError, LookupError, TypeError):
            message = f"{self.url} is not an emulator: it answered {answer.status}"
        raise (WaitTimeoutError if answer.status == 408 else EmulatorError)(message)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _after_fork(self) -> None:
        self.close()  # Or the child would read replies that are meant for another process.

    def _exchange(
        self, method: str, target: str, body: bytes | None, key: str, timeout: float
    ) -> Answer:
        try:
            connection, reused = self._idle.pop(), True
        except IndexError:
            connection = http.client.HTTPConnection(self._parts.netloc, timeout=timeout)
            reused = False
        try:
            if connection.sock:
                connection.sock.settimeout(timeout)
            connection.request(method, target, body, {"x-api-key": key})
            response = connection.getresponse()
            content = response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            if reused and isinstance(error, ConnectionError):  # The server closed it while idle.
                return self._exchange(method, target, body, key, timeout)
            raise EmulatorError(f"no emulator answers at {self.url}: {error}") from None
        self._idle.append(connection)
        return Answer(response.status, response.getheader("content-type"), content)
