"""The page's own files."""

import base64
import hashlib
import json
import re
from pathlib import Path

from starlette.responses import Response

from emulator.base.errors import ApiError
from emulator.base.text import quoted

_FOLDER = Path(__file__).parent / "page"
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# With trusted types, the browser itself refuses to read a string as markup.
_POLICY = (
    "default-src 'none'; {sources}; base-uri 'none'; form-action 'none'; "
    "require-trusted-types-for 'script'"
)
_SERVED = (
    "script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-ancestors 'none'"
)
_HEADERS = {
    "cache-control": "no-cache",
    "content-security-policy": _POLICY.format(sources=_SERVED),
    "x-content-type-options": "nosniff",
}
_LINKED_FILE = re.compile(r' *<(?:link|script) .*"/_emulator/inspector/([\w.]+)".*\n')


def page() -> Response:
    return _response(_FOLDER / "index.html", "text/html")


def asset(name: str) -> Response:
    """The name is looked for in the folder's listing, and never joined to a path."""
    for path in _FOLDER.iterdir():
        if path.name == name and path.suffix in _MEDIA_TYPES:
            return _response(path, _MEDIA_TYPES[path.suffix])
    raise ApiError(status=404, hint=f"the inspector has no file {quoted(name)}")


def standalone_page(head: str) -> str:
    """The page with all its files inside, and this markup at the end of its head.

    A browser imports no module from disk, so an import map gives each one a `data:` URL. The
    page's policy forbids every connection.
    """
    html = _text("index.html")
    style = "".join(_text(name) for name in _LINKED_FILE.findall(html) if name.endswith(".css"))
    modules = {path.name: _data_url(path.name) for path in sorted(_FOLDER.glob("*.js"))}
    import_map, entry = json.dumps({"imports": modules}), 'import "main.js";'
    scripts = f"data: {_digest(import_map)} {_digest(entry)}"
    sources = f"script-src {scripts}; style-src {_digest(style)}; img-src data:"
    inside = (
        f'<meta http-equiv="content-security-policy" content="{_POLICY.format(sources=sources)}">',
        f'<link rel="icon" href="{_data_url("icon.svg")}">',
        f"<style>{style}</style>",
        f'<script type="importmap">{import_map}</script>',
        f'<script type="module">{entry}</script>',
        head,
        "</head>",
    )
    return _LINKED_FILE.sub("", html).replace("</head>", "\n".join(inside))


def _text(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


def _data_url(name: str) -> str:
    text = _text(name).replace(' from "./', ' from "')  # Nothing is relative to a `data:` URL.
    media_type = _MEDIA_TYPES[Path(name).suffix]
    return f"data:{media_type};base64,{base64.b64encode(text.encode()).decode()}"


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _response(path: Path, media_type: str) -> Response:
    return Response(path.read_bytes(), headers=_HEADERS, media_type=media_type)
