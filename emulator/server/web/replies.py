"""Reading a body, and writing a reply in the service's shape."""

import logging
from collections.abc import AsyncIterator

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Scope

from emulator.base.errors import ApiError
from emulator.base.wire import encode

MAX_BODY_BYTES = 32 * 1024 * 1024
BODY_SIZE = "emulator.body_size"
"""The key in a request's scope for the number of bytes that have been read."""

logger = logging.getLogger("emulator")


async def read_body(request: Request, limit: int = MAX_BODY_BYTES) -> bytes:
    if request.method == "GET":
        return b""
    return b"".join([chunk async for chunk in body_chunks(request, limit)])


async def body_chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    size = 0
    try:
        async for chunk in request.stream():
            size += len(chunk)
            if size > limit:
                raise ApiError(
                    f"Request exceeds the maximum size of {limit // 2**20} MB", status=413
                )
            request.scope[BODY_SIZE] = size
            yield chunk
    except ClientDisconnect:
        raise ApiError("The request's body ended early") from None


def hang_up(scope: Scope) -> None:
    """Close the connection mid-response, once what was written has left. ASGI itself cannot."""
    scope["state"]["protocol"].transport.close()


def reply(content: object, status: int = 200) -> Response:
    if isinstance(content, Response):
        return content
    return Response(encode(content), status, media_type="application/json")


def add_headers(response: Response, headers: dict[str, str]) -> None:
    """For those that it cannot have yet: `response.headers` would search it for each."""
    for name, value in headers.items():
        response.raw_headers.append((name.encode(), value.encode("latin-1")))


def refusal(error: Exception, request_id: str) -> Response:
    if not isinstance(error, ApiError):
        logger.error("a request failed inside the emulator", exc_info=error)
        error = ApiError(status=500, hint=f"this is a bug in the emulator: {error!r}")
    envelope = {"type": "error", "error": error.view(), "request_id": request_id}
    response = reply(envelope, error.status)
    # SDKs retry 408, 409 and 5xx by themselves, and would only be refused again.
    add_headers(response, {"x-should-retry": "false"})
    return response
