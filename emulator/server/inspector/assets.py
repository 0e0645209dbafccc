"""The page's own files."""

from pathlib import Path

from starlette.responses import Response

from emulator.base.errors import ApiError
from emulator.base.text import quoted

_FOLDER = Path(__file__).parent / "page"
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "cache-control": "no-cache",
    # With trusted types, the browser itself refuses to read a string as markup.
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
}


def page() -> Response:
    return _response(_FOLDER / "index.html", "text/html")


def asset(name: str) -> Response:
    """The name is looked for in the folder's listing, and never joined to a path."""
    for path in _FOLDER.iterdir():
        if path.name == name and path.suffix in _MEDIA_TYPES:
            return _response(path, _MEDIA_TYPES[path.suffix])
    raise ApiError(status=404, hint=f"the inspector has no file {quoted(name)}")


def _response(path: Path, media_type: str) -> Response:
    return Response(path.read_bytes(), headers=_HEADERS, media_type=media_type)
