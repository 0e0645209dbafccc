"""Replies that are a file."""

from urllib.parse import quote

from starlette.responses import Response


def attachment(content: bytes, filename: str, mime_type: str) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(filename, safe='')}"
    return Response(
        content, headers={"content-disposition": disposition, "content-type": mime_type}
    )
