"""A server that does no work: the floor under any emulator that is written in Python.

Its arguments are the replies, as JSON, by the last word of each path; then libraries to import.
"""

import asyncio
import gc
import importlib
import json
import sys
from typing import Any, ClassVar

import uvloop
from httptools import HttpRequestParser, parse_url

_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: %b\r\ntransfer-encoding: chunked\r\n\r\n"
_REPLIES = {word.encode(): reply.encode() for word, reply in json.loads(sys.argv[1]).items()}


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


class _Replaying(asyncio.Protocol):
    stream: ClassVar[asyncio.Transport]

    def connection_made(self, transport: Any) -> None:
        self._transport, self._parser = transport, HttpRequestParser(self)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    # The parser calls these.

    def on_url(self, url: bytes) -> None:
        self._word = parse_url(url).path.rpartition(b"/")[2]

    def on_message_complete(self) -> None:
        if self._word == b"stream":
            _Replaying.stream = self._transport
            self._transport.write(_HEAD % b"text/event-stream")
            return
        body = _chunk(_REPLIES[self._word]) + _chunk(b"")
        self._transport.write(_HEAD % b"application/json" + body)
        if self._word == b"events":
            self.stream.write(_chunk(_REPLIES[b"stream"]))


async def _serve() -> None:
    server = await asyncio.get_running_loop().create_server(_Replaying, "127.0.0.1", 0)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    gc.disable()
    for library in sys.argv[2:]:
        importlib.import_module(library)
    uvloop.run(_serve())
