"""Reading a body, and writing a reply in the service's shape."""

import logging
from collections.abc import AsyncIterator
from urllib.parse import quote

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Scope

from emulator.base.errors import ApiError
from emulator.base.wire import encode

MAX_BODY_BYTES = 32 * 1024 * 1024
BODY_SIZE = "emulator.body_size"
"""The key in a request's scope for the number of bytes that have been read."""
JOURNAL_ENTRY = "emulator.journal_entry"
"""The key in an API request's scope for its entry in the journal."""
HANG_UP = "emulator.hang_up"
"""The key in a scope's state for the function that closes its connection."""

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
    scope["state"][HANG_UP]()


def reply(content: object, status: int = 200) -> Response:
    if isinstance(content, Response):
        return content
    return Response(encode(content), status, media_type="application/json")


def attachment(content: bytes, filename: str, mime_type: str) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(filename, safe='')}"
    return Response(
        content, headers={"content-disposition": disposition, "content-type": mime_type}
    )


def refusal(error: Exception, request_id: str) -> Response:
    if not isinstance(error, ApiError):
        logger.error("a request failed inside the emulator", exc_info=error)
        error = ApiError(status=500, hint=f"this is a bug in the emulator: {error!r}")
    envelope = {"type": "error", "error": error.view(), "request_id": request_id}
    response = reply(envelope, error.status)
    if error.forbids_retry:
        response.headers["x-should-retry"] = "false"
    return response
