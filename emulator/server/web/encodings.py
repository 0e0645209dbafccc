"""Names the cause when a body is not the plain UTF-8 that a parser expects."""

import codecs

from starlette.datastructures import Headers

from emulator.base.errors import ApiError

_COMPRESSIONS = ("br", "compress", "deflate", "gzip", "x-gzip", "zstd")
_STARTS = {
    b"\x1f\x8b": "is compressed with gzip",
    codecs.BOM_UTF8: "starts with a byte order mark (BOM)",
    codecs.BOM_UTF16_LE: "is in UTF-16",
    codecs.BOM_UTF16_BE: "is in UTF-16",
    b"{\0": "is in UTF-16",
    b"\0{": "is in UTF-16",
}


def refuse_compression(headers: Headers) -> None:
    if (name := headers.get("content-encoding", "").lower()) in _COMPRESSIONS:
        hint = f"the body is compressed with {name}; send it uncompressed"
        raise ApiError("Failed to parse request body", hint=hint)


def explained(error: ApiError, body: bytes) -> ApiError:
    """The refusal of a JSON body, with a hint if its encoding is to blame."""
    cause = next((cause for start, cause in _STARTS.items() if body.startswith(start)), None)
    try:
        body.decode()
    except UnicodeDecodeError as bad:
        cause = cause or f"is not UTF-8 at byte {bad.start}"
    if cause is None:
        return error
    return ApiError(str(error), hint=f"the body {cause}; send plain UTF-8")
