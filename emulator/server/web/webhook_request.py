"""One attempt to deliver a webhook, through h11 on a plain connection.

Such a connection knows no proxies and no redirects, and is left alone by the libraries that mock
httpx in users' tests.
"""

import asyncio
from contextlib import suppress
from typing import TypeVar
from urllib.parse import urlsplit

import h11

from emulator.base.clock import wall_seconds
from emulator.world.services.webhooks import Delivery

E = TypeVar("E", bound=h11.Event)

TIMEOUT_SECONDS = 10
_BODY_SECONDS = 1


async def attempt(delivery: Delivery) -> tuple[int | None, str | None]:
    """The receiver's status, or why there is none."""
    if delivery.endpoint.disabled:
        return None, "not sent: the endpoint is disabled"
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            return await _post(delivery), None
    except TimeoutError:
        return None, f"no answer within {TIMEOUT_SECONDS} s"
    except (OSError, UnicodeError, h11.ProtocolError) as error:
        return None, f"{type(error).__name__}: {error}"


async def _post(delivery: Delivery) -> int:
    receiver, body, event_id = delivery.endpoint.receiver, delivery.body, delivery.event["id"]
    url = urlsplit(receiver.url)
    # Receivers compare this with their own clock, so the world's would not do.
    timestamp = int(wall_seconds())
    headers = {
        "host": url.netloc,
        "connection": "close",
        "content-length": str(len(body)),
        "content-type": "application/json",
        "user-agent": "managed-agents-emulator",
        "webhook-id": event_id,
        "webhook-signature": receiver.sign(event_id, timestamp, body),
        "webhook-timestamp": str(timestamp),
    }
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    request = h11.Request(method="POST", target=target, headers=list(headers.items()))
    tls, port = (True, 443) if url.scheme == "https" else (None, 80)
    reader, writer = await asyncio.open_connection(url.hostname, url.port or port, ssl=tls)
    try:
        http = h11.Connection(h11.CLIENT)
        writer.write(http.send(request) + http.send(h11.Data(body)) + http.send(h11.EndOfMessage()))
        response = await _read_until(h11.Response, http, reader)
        # Only the status counts, but servers log an error when a client hangs up on their body.
        with suppress(OSError, h11.ProtocolError):
            async with asyncio.timeout(_BODY_SECONDS):
                await _read_until(h11.EndOfMessage, http, reader)
        return response.status_code
    finally:
        writer.transport.abort()


async def _read_until(kind: type[E], http: h11.Connection, reader: asyncio.StreamReader) -> E:
    while not isinstance(event := http.next_event(), kind):
        if event is h11.NEED_DATA:
            http.receive_data(await reader.read(65536))
    return event
