"""The files of one skill version. They stay in memory, so their paths are only ever keys."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.schema.files import Upload

MAX_BUNDLE_BYTES = 30 * 2**20
MAX_BUNDLE_FILES = 5000
_MAX_FRONTMATTER = 16 * 1024
_FRONTMATTER = re.compile(
    r"(?:[ \t\r]*\n)*---[ \t]*\r?\n(.*?)^---[ \t]*\r?$", re.DOTALL | re.MULTILINE
)
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Bundle:
    name: str
    description: str
    files: dict[str, bytes]
    """By their path below the top folder."""

    def zipped(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for path, content in self.files.items():
                # A ZipInfo has a fixed date, so the same files give the same bytes.
                archive.writestr(zipfile.ZipInfo(f"{self.name}/{path}"), content)
        return buffer.getvalue()


def read_bundle(uploads: list[Upload]) -> Bundle:
    if not uploads:
        raise ApiError("files: Field required")
    if len(uploads) == 1 and uploads[0].content.startswith(b"PK"):
        folder, files = _below_top_folder(_unzipped(uploads[0].content))
    else:
        folder, files = _below_top_folder((each.filename, each.content) for each in uploads)
    fields = _frontmatter(files["SKILL.md"])
    name, description = fields.get("name") or folder, fields.get("description")
    if not isinstance(name, str) or not re.fullmatch(r"[a-z0-9-]{1,64}", name):
        raise ApiError("SKILL.md: name must be up to 64 lowercase letters, digits and hyphens")
    if reserved := re.search("anthropic|claude", name):
        raise ApiError(f"SKILL.md: name cannot contain the reserved word {quoted(reserved[0])}")
    if not isinstance(description, str) or not 1 <= len(description) <= 1024:
        raise ApiError("SKILL.md: description must be 1 to 1024 characters long")
    if re.search(r"</?[A-Za-z][^<>]*>", description):
        raise ApiError("SKILL.md: description cannot contain XML tags")
    return Bundle(name, description, files)


def _unzipped(content: bytes) -> Iterator[tuple[str, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for entry in archive.infolist():
                if entry.filename.endswith("/") or entry.filename.startswith("__MACOSX/"):
                    continue
                # Python bounds the output of these two only, and an entry's stated size may lie.
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise ApiError(hint="a zip's files must be stored or deflated")
                with archive.open(entry) as file:
                    yield entry.filename, file.read(min(entry.file_size, MAX_BUNDLE_BYTES) + 1)
    except _BAD_ZIP as error:
        raise ApiError("files: not a valid zip archive", hint=str(error)) from None


def _below_top_folder(entries: Iterable[tuple[str, bytes]]) -> tuple[str, dict[str, bytes]]:
    files: dict[str, bytes] = {}
    size = 0
    for path, content in entries:
        size += len(content)
        if size >= MAX_BUNDLE_BYTES:
            raise ApiError(f"files: a skill must be under {MAX_BUNDLE_BYTES // 2**20} MB unpacked")
        if len(files) == MAX_BUNDLE_FILES:
            raise ApiError(hint=f"a skill holds at most {MAX_BUNDLE_FILES} files here")
        odd = len(path) > 1024 or not path.isprintable() or "\\" in path
        if odd or {"", ".", ".."} & set(path.split("/")):
            raise ApiError(f"files: {quoted(path)} is not a plain relative path")
        if path in files:
            raise ApiError(f"files: {quoted(path)} is given twice")
        files[path] = content
    folder = next(iter(files), "").partition("/")[0]
    if f"{folder}/SKILL.md" not in files or not all(p.startswith(f"{folder}/") for p in files):
        raise ApiError(
            "SKILL.md file must be exactly in the top-level folder",
            hint='every path must start with the same folder, as in "my-skill/SKILL.md"',
        )
    return folder, {path.partition("/")[2]: content for path, content in files.items()}


def _frontmatter(content: bytes) -> dict[str, object]:
    found = _FRONTMATTER.match(content[:_MAX_FRONTMATTER].decode("utf-8-sig", "replace"))
    try:
        fields = found and YAML(typ="base", pure=True).load(found[1])
    except (YAMLError, RecursionError, AssertionError, OverflowError, TypeError, ValueError):
        raise ApiError("SKILL.md: the frontmatter is not valid YAML") from None
    if not isinstance(fields, dict):
        raise ApiError(
            "SKILL.md: must start with YAML frontmatter",
            hint=f"name and description go between two lines of ---, in the first "
            f"{_MAX_FRONTMATTER // 1024} kB",
        )
    return fields
