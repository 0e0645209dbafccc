"""The state file of `serve --state`: an SQLite database that holds one world's objects.

Every later release must read what this one writes. A new key in an object's `extra` needs no new
format if readers can do without it. Any other change raises `FORMAT`, and converts older files.

The file has a rollback journal and not a write-ahead log, so that it is complete by itself after
every commit: it can be copied, replaced or mounted alone. Commits are not flushed to the disk.
They survive the end of the process, but not always that of the operating system, so each row has a
checksum.
"""

import hashlib
import json
import os
import sqlite3
import stat
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from emulator.base.text import printable
from emulator.world.saving.objects import Gone, Saved, to_text

FORMAT = 1

_MAGIC, _APPLICATION_ID = b"SQLite format 3\0", b"AgEm"
_HEADER_BYTES, _FORMAT_AT, _APPLICATION_ID_AT = 100, slice(60, 64), slice(68, 72)
_OWNER_ONLY = 0o600
# A session mounts a copy of an upload, so equal contents are stored once.
_SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)};
    PRAGMA user_version = {FORMAT};
    CREATE TABLE objects (
        position INTEGER PRIMARY KEY,
        type TEXT NOT NULL,
        owner TEXT NOT NULL,
        id TEXT NOT NULL,
        sha256 TEXT NOT NULL,
        object TEXT NOT NULL,
        extra TEXT NOT NULL,
        checksum INTEGER NOT NULL,
        UNIQUE (owner, type, id)
    );
    CREATE TABLE contents (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL);
    CREATE INDEX objects_by_content ON objects (sha256) WHERE sha256 != '';
    COMMIT;
"""
_COLUMNS = "type, owner, id, sha256, object, extra"
_UPSERT = f"""
    INSERT INTO objects ({_COLUMNS}, checksum) VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (owner, type, id) DO UPDATE SET
        sha256 = excluded.sha256, object = excluded.object, extra = excluded.extra,
        checksum = excluded.checksum
"""
_DROP_UNUSED_CONTENT = """
    CREATE TEMP TRIGGER after_{0} AFTER {0} ON objects WHEN old.sha256 != '' BEGIN
        DELETE FROM contents WHERE sha256 = old.sha256
        AND NOT EXISTS (SELECT 1 FROM objects WHERE sha256 = old.sha256 AND sha256 != '');
    END
"""
_NO_SIGN_OF_DAMAGE = ("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_READONLY")
_DAMAGED = "it is damaged ({}); move it away to start afresh"


class StateFileError(Exception):
    """The state file cannot be used, or cannot be written."""


class StateFile:
    """A `Shelf`. The file is locked from its opening until `close`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._content = lru_cache(maxsize=16)(self._read_content)  # So copies share their bytes.
        with self._explained("use"):
            _check_header(path)
            self._db = sqlite3.connect(
                path.absolute(), timeout=0, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self._db.close()
                raise
        _make_private(path)

    def read(self, owner: str, type: str | None = None, id: str | None = None) -> list[Saved]:
        where, values = _matching(owner, type, id)
        with self._explained("read"):
            query = f"SELECT {_COLUMNS} FROM objects WHERE {where} ORDER BY position"
            rows = self._db.execute(query, values).fetchall()
            return [
                Saved(
                    kind, owner, name, json.loads(shown), json.loads(extra), self._content(sha256)
                )
                for kind, owner, name, sha256, shown, extra in rows
            ]

    def ids(self, type: str) -> list[str]:
        with self._explained("read"):
            return [
                row[0] for row in self._db.execute("SELECT id FROM objects WHERE type = ?", [type])
            ]

    def creation_times(self, type: str) -> dict[str, str]:
        query = """
            SELECT id, json_extract(object, '$.created_at') FROM objects
            WHERE owner = '' AND type = ? ORDER BY position
        """
        with self._explained("read"):
            return dict(self._db.execute(query, [type]))

    def write(self, changes: Sequence[Saved | Gone]) -> None:
        with self._explained("write"), self._db:
            self._db.execute("BEGIN")
            for each in changes:
                if isinstance(each, Gone):
                    where, values = _matching(each.owner, each.type, each.id)
                    self._db.execute(f"DELETE FROM objects WHERE {where}", values)
                else:
                    sha256 = "" if each.content is None else self._store(each.content)
                    row = (*each[:3], sha256, to_text(each.object), to_text(each.extra))
                    self._db.execute(_UPSERT, (*row, _checksum(row)))

    def empty(self) -> None:
        with self._explained("write"), self._db:
            self._db.executescript("BEGIN; DELETE FROM contents; DELETE FROM objects;")

    def close(self) -> None:
        self._db.close()

    def refusal(self, verb: str, reason: object) -> StateFileError:
        return StateFileError(printable(f"cannot {verb} the state file {self.path}: {reason}"))

    def _prepare(self) -> None:
        db = self._db
        db.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY;"
            "PRAGMA journal_size_limit = 0; PRAGMA secure_delete = FAST;"
        )
        if db.execute("PRAGMA user_version").fetchone() == (0,):
            db.executescript(f"PRAGMA auto_vacuum = FULL; {_SCHEMA}")
        db.executescript("BEGIN EXCLUSIVE; COMMIT")
        if damage := self._find_damage():
            raise _UnusableError(_DAMAGED.format(damage))
        for change in ("DELETE", "UPDATE"):
            db.execute(_DROP_UNUSED_CONTENT.format(change))

    def _find_damage(self) -> str | None:
        db = self._db
        if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            return "SQLite's integrity check fails"
        for *row, checksum in db.execute(f"SELECT {_COLUMNS}, checksum FROM objects"):
            if _checksum(row) != checksum:
                return "an object does not match its checksum"
        for sha256, content in db.execute("SELECT sha256, content FROM contents"):
            if hashlib.sha256(content).hexdigest() != sha256:
                return "a file does not match its checksum"
        return None

    def _read_content(self, sha256: str) -> bytes | None:
        if not sha256:
            return None
        found = self._db.execute("SELECT content FROM contents WHERE sha256 = ?", [sha256])
        return bytes(found.fetchone()[0])

    def _store(self, content: bytes) -> str:
        sha256 = _sha256(content)
        if not self._db.execute("SELECT 1 FROM contents WHERE sha256 = ?", [sha256]).fetchone():
            self._db.execute("INSERT INTO contents VALUES (?, ?)", [sha256, content])
        return sha256

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except _UnusableError as error:
            raise self.refusal(verb, error) from None
        except OSError as error:
            raise self.refusal(verb, error.strerror) from None
        except (sqlite3.Error, UnicodeError, TypeError) as error:
            raise self.refusal(verb, _reason(error, is_opening=verb == "use")) from None


class _UnusableError(Exception):
    """Says why."""


def _check_header(path: Path) -> None:
    """Look before SQLite does, which may write to any database that it opens."""
    if path.exists() and not stat.S_ISREG(path.stat().st_mode):
        raise _UnusableError("it is not a regular file")
    if not path.parent.exists():
        path.parent.mkdir(parents=True)
    if not os.access(path.resolve().parent, os.W_OK):
        raise _UnusableError("its folder must be writable, for SQLite's journal")
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, _OWNER_ONLY), "rb") as file:
        header = file.read(_HEADER_BYTES)
    if not header:
        _make_private(path)  # Before the first write, whose journal takes the file's mode.
        return
    if not header.startswith(_MAGIC) or header[_APPLICATION_ID_AT] != _APPLICATION_ID:
        raise _UnusableError("it is not a state file of this emulator, or its start is damaged")
    if (found := int.from_bytes(header[_FORMAT_AT])) > FORMAT:
        raise _UnusableError(
            f"it is from a newer release: its format is {found}, and this release reads {FORMAT}"
        )
    if not found:
        raise _UnusableError(_DAMAGED.format("it names no format"))


def _make_private(path: Path) -> None:
    with suppress(PermissionError):  # The file is another user's, who has shared it on purpose.
        path.chmod(_OWNER_ONLY)


def _reason(error: Exception, *, is_opening: bool) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith("SQLITE_BUSY"):
        return "it is in use by another server, or by another program"
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR_WRITE")):
        return f"the disk is full, or takes no more ({error})"
    is_damage = is_opening and not name.startswith(_NO_SIGN_OF_DAMAGE)
    return _DAMAGED.format(str(error)[:80]) if is_damage else str(error)


def _matching(owner: str, type: str | None, id: str | None) -> tuple[str, list[str]]:
    given = {k: v for k, v in {"owner": owner, "type": type, "id": id}.items() if v is not None}
    return " AND ".join(f"{column} = ?" for column in given), list(given.values())


def _checksum(row: Sequence[str]) -> int:
    return zlib.crc32("\n".join(row).encode())


@lru_cache(maxsize=4)
def _sha256(content: bytes) -> str:
    """Cached, since every session that mounts an upload saves it again."""
    return hashlib.sha256(content).hexdigest()
