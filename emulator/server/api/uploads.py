"""Multipart bodies, read into memory as they arrive. Starlette's reader would spool to disk."""

import logging
from dataclasses import dataclass, field
from typing import TypeVar

from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request

from emulator.base.errors import ApiError
from emulator.schema.common import Params
from emulator.schema.files import Upload
from emulator.schema.parsing import parse
from emulator.server.web.replies import body_chunks

P = TypeVar("P", bound=Params)

_MAX_PARTS = 10_000

# The parser logs each error that it raises, which would reach the terminal as well as the client.
logging.getLogger("python_multipart").addHandler(logging.NullHandler())


@dataclass
class _Part:
    headers: list[tuple[bytearray, bytearray]] = field(default_factory=list)
    chunks: list[bytes] = field(default_factory=list)

    def header(self, name: bytes) -> bytes:
        return next((bytes(value) for key, value in self.headers if key.lower() == name), b"")


async def read_form(
    request: Request, model: type[P], files_key: str, limit: int
) -> tuple[P, list[Upload]]:
    """The parts named `files_key`, and the others as the model."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" or not options.get(b"boundary"):
        raise ApiError("content-type: must be multipart/form-data, with a boundary")
    fields, uploads = {}, []
    for part in await _read_parts(request, options[b"boundary"], limit):
        disposition = parse_options_header(part.header(b"content-disposition"))[1]
        name, content = _text(disposition.get(b"name", b"")), b"".join(part.chunks)
        if name.removesuffix("[]") == files_key:
            mime_type = _text(parse_options_header(part.header(b"content-type"))[0])
            uploads.append(Upload(_text(disposition.get(b"filename", b"")), mime_type, content))
        else:
            fields[name] = _text(content)
    return parse(model, fields), uploads


async def _read_parts(request: Request, boundary: bytes, limit: int) -> list[_Part]:
    parts: list[_Part] = []
    ended: list[bool] = []

    def begin_part() -> None:
        if len(parts) == _MAX_PARTS:
            raise ApiError(hint=f"a body has at most {_MAX_PARTS} parts here")
        parts.append(_Part())

    try:
        parser = MultipartParser(
            boundary,
            {
                "on_part_begin": begin_part,
                "on_header_begin": lambda: parts[-1].headers.append((bytearray(), bytearray())),
                "on_header_field": lambda data, i, j: parts[-1].headers[-1][0].extend(data[i:j]),
                "on_header_value": lambda data, i, j: parts[-1].headers[-1][1].extend(data[i:j]),
                "on_part_data": lambda data, i, j: parts[-1].chunks.append(data[i:j]),
                "on_end": lambda: ended.append(True),
            },
        )
        async for chunk in body_chunks(request, limit):
            parser.write(chunk)
    except ValueError as error:
        raise ApiError(f"Failed to parse request body: invalid multipart: {error}") from None
    if not ended:
        raise ApiError("Failed to parse request body: invalid multipart: no closing boundary")
    return parts


def _text(value: bytes) -> str:
    return value.decode(errors="replace")
