"""The load generator: prepared bytes over plain sockets, far cheaper than any server."""

import json
import selectors
import socket
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, Self

from httptools import HttpResponseParser

from benchmarks.servers import Server

_TIMEOUT_SECONDS = 30


def request(method: str, path: str, body: object = None, key: str = "bench") -> bytes:
    content = "" if body is None else json.dumps(body)
    return (
        f"{method} {path} HTTP/1.1\r\n"
        "host: 127.0.0.1\r\n"
        f"x-api-key: {key}\r\n"
        "anthropic-version: 2023-06-01\r\n"
        "anthropic-beta: managed-agents-2026-04-01\r\n"
        "content-type: application/json\r\n"
        f"content-length: {len(content)}\r\n\r\n{content}"
    ).encode()


class Connection:
    """Kept alive, with one request at a time. Any status but 200 is an error."""

    def __init__(self, server: Server) -> None:
        self.socket = socket.create_connection(("127.0.0.1", server.port), _TIMEOUT_SECONDS)
        self._parser = HttpResponseParser(self)
        self._body = bytearray()
        self._complete = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def call(self, message: bytes) -> bytes:
        self.send(message)
        while not self.receive():
            pass
        return bytes(self._body)

    def json(self, message: bytes) -> Any:
        return json.loads(self.call(message))

    def open_stream(self, message: bytes) -> None:
        self.send(message)
        while not self._body:
            self.receive()

    def read_through(self, marker: bytes) -> bytes:
        """What the stream has brought, once the frame with the marker is whole."""
        searched = 0
        while self._body.find(marker, searched) < 0:
            searched = max(0, len(self._body) - len(marker))
            self.receive()
        while not self._body.endswith(b"\n\n"):
            self.receive()
        frames, self._body = bytes(self._body), bytearray()
        return frames

    def send(self, message: bytes) -> None:
        self._body, self._complete = bytearray(), False
        self.socket.sendall(message)

    def receive(self) -> bool:
        """Wait for more of the response. True if that completes it."""
        if not (data := self.socket.recv(1 << 16)):
            raise ConnectionError("the server closed the connection")
        self._parser.feed_data(data)
        if self._complete and (status := self._parser.get_status_code()) != 200:
            raise RuntimeError(f"the server answered {status}: {self._body.decode()}")
        return self._complete

    # The parser calls these.

    def on_body(self, chunk: bytes) -> None:
        self._body += chunk

    def on_message_complete(self) -> None:
        self._complete = True


def flood(server: Server, messages: Iterable[bytes], connections: int = 8) -> None:
    """Make the requests over several connections, each as soon as one is free."""
    waiting = iter(messages)
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        for _, first in zip(range(connections), waiting, strict=False):
            connection = stack.enter_context(Connection(server))
            selector.register(connection.socket, selectors.EVENT_READ, connection)
            connection.send(first)
        while selector.get_map():
            if not (ready := selector.select(_TIMEOUT_SECONDS)):
                raise TimeoutError("the server has stopped answering")
            for key, _ in ready:
                if not key.data.receive():
                    continue
                if message := next(waiting, None):
                    key.data.send(message)
                else:
                    selector.unregister(key.fileobj)
