"""Files: uploads, their copies in sessions, and what sessions write."""

import mimetypes
import posixpath
import re
from collections.abc import Container
from dataclasses import dataclass
from functools import cache

from emulator.base.clock import SECOND, format_optional_time, format_time
from emulator.base.errors import ApiError
from emulator.base.ids import is_well_formed
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.resources.collection import Collection, Record
from emulator.schema.files import FileListQuery, Upload

MAX_FILE_BYTES = 500 * 2**20
_LISTED_AFTER_EXPIRY = 30 * 86400 * SECOND
_FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f\x7f-\x9f]')
_UNKNOWN_TYPE = "application/octet-stream"


@dataclass(eq=False, kw_only=True)
class File(Record):
    filename: str
    mime_type: str
    content: bytes
    downloadable: bool = False
    expires_at: int | None = None
    session_id: str | None = None

    def view(self) -> Json:
        scope = {"scope": {"id": self.session_id, "type": "session"}} if self.session_id else {}
        return {
            "created_at": format_time(self.created_at),
            "downloadable": self.downloadable,
            "expires_at": format_optional_time(self.expires_at),
            "filename": self.filename,
            "id": self.id,
            "mime_type": self.mime_type,
            "size_bytes": len(self.content),
            "type": "file",
            **scope,
        }


class Files(Collection[File]):
    noun, prefix = "file", "file"
    null_at_end = True
    bad_cursor = "page: invalid cursor"

    def create(self, upload: Upload, expires_in_seconds: int | None) -> File:
        file = self.build(upload, None)
        if expires_in_seconds:
            file.expires_at = file.created_at + expires_in_seconds * SECOND
        return self.add(file)

    def build(self, upload: Upload, file_id: str | None) -> File:
        """A new upload, checked but not yet stored."""
        name = re.split(r"[/\\]", upload.filename)[-1]
        mime_type = upload.mime_type if upload.mime_type not in ("", _UNKNOWN_TYPE) else _type(name)
        if not name:
            known = mime_type != _UNKNOWN_TYPE and _types().guess_extension(mime_type)
            name = f"unnamed{known or ''}"
        if len(name) > 255:
            raise ApiError("filename: must be 1 to 255 characters long")
        if forbidden := _FORBIDDEN.search(name):
            raise ApiError(f"filename: contains the forbidden character {forbidden[0]!r}")
        fields: Json = {"filename": name, "mime_type": mime_type, "content": upload.content}
        return File(**self.birth(file_id, like=fields), **fields)

    def copy(self, file_id: str, session_id: str) -> File:
        """What a session mounts in the upload's place. It is not yet stored."""
        file = self._unexpired(file_id)
        kept: Json = {key: getattr(file, key) for key in ("filename", "mime_type", "content")}
        return File(**self.birth(), **kept, session_id=session_id)

    def add_output(self, name: str, content: bytes, session_id: str) -> File:
        fields: Json = {"filename": name, "mime_type": _type(name), "content": content}
        return self.add(File(**self.birth(), **fields, downloadable=True, session_id=session_id))

    def content(self, file_id: str) -> bytes:
        return self._unexpired(file_id).content

    def download(self, file_id: str) -> File:
        file = self._unexpired(file_id)
        if not file.downloadable:
            raise ApiError(
                f"File `{file.id}` is not downloadable.",
                code="file_not_downloadable",
                hint="only what an agent writes under /mnt/session/outputs/ can be downloaded",
            )
        return file

    def find(self, record_id: str) -> File | None:
        file = super().find(record_id)
        return file if file and self._is_kept(file) else None

    def not_found(self, record_id: str) -> ApiError:
        return ApiError(f"File `{record_id}` not found.", status=404)

    def filtered_page(
        self, query: FileListQuery, *, legacy: bool, hidden: Container[str] = ()
    ) -> Json:
        if query.scope_id is not None and not is_well_formed("sesn", query.scope_id):
            raise ApiError(f"scope_id: {quoted(query.scope_id)} is not a valid session ID")
        if not 1 <= query.limit <= 1000:
            bound = (
                "less than or equal to 1000" if query.limit > 0 else "greater than or equal to 1"
            )
            raise ApiError(f"limit: Input should be {bound}")
        for key in ("page",) if legacy else ("after_id", "before_id"):
            if query.sent(key):
                raise ApiError(f"{key}: unknown field")
        if ids := set(query.ids):
            if query.sent("page") or query.sent("limit"):
                raise ApiError("ids: cannot be combined with page or limit")
            if len(ids) > 100:
                raise ApiError("ids: must contain no more than 100 items")
            query = query.model_copy(update={"limit": len(ids)})
            for file_id in query.ids:  # An inherited file is in no list until it is looked up.
                self.find(file_id)

        def keep(file: File) -> bool:
            in_scope = file.session_id == query.scope_id or (bool(ids) and not query.scope_id)
            is_listed = self._is_kept(file) and file.id not in hidden
            return in_scope and (not ids or file.id in ids) and is_listed

        if legacy:
            return self._legacy_page(query, list(filter(keep, self))[::-1])
        return self.page(query, keep=keep)

    def _legacy_page(self, query: FileListQuery, files: list[File]) -> Json:
        if query.after_id and query.before_id:
            raise ApiError("after_id: cannot be combined with before_id")
        if anchor_id := query.after_id or query.before_id:
            if (anchor := self.find(anchor_id)) is None:
                raise ApiError(f"invalid cursor: no file {quoted(anchor_id)}")
            side = -1 if query.after_id else 1
            files = [file for file in files if (file.created_at - anchor.created_at) * side > 0]
        shown = files[-query.limit :] if query.before_id else files[: query.limit]
        return {
            "data": [file.view() for file in shown],
            "first_id": shown[0].id if shown else None,
            "has_more": len(files) > len(shown),
            "last_id": shown[-1].id if shown else None,
        }

    def _is_kept(self, file: File) -> bool:
        return file.expires_at is None or self.clock.now < file.expires_at + _LISTED_AFTER_EXPIRY

    def _unexpired(self, file_id: str) -> File:
        file = self.get(file_id)
        if file.expires_at is not None and file.expires_at <= self.clock.now:
            raise ApiError(f"File `{file.id}` has expired.", status=404, code="file_expired")
        return file


@cache
def _types() -> mimetypes.MimeTypes:
    """Python's own table. The module's functions add the machine's, which varies."""
    types = mimetypes.MimeTypes()
    types.add_type("text/markdown", ".md")
    return types


def _type(name: str) -> str:
    return _types().types_map[True].get(posixpath.splitext(name)[1].lower(), _UNKNOWN_TYPE)
