"""A bundle: one scenario with all the files that it needs, for a server that cannot see them."""

import errno
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from emulator.base.errors import ScenarioError, Where
from emulator.base.wire import Json
from emulator.scenario.finding import Found, add_source, find_scenarios
from emulator.scenario.folders import DISK, Files
from emulator.scenario.loading import Source
from emulator.scenario.nodes import to_data


def chains_of(
    paths: Iterable[Path], exclude: Iterable[str] = (), files: Files = DISK
) -> list[list[Source]]:
    """One for each scenario at these paths, in the order in which to load them."""
    paths = list(paths)
    found = find_scenarios(paths, exclude, files)
    if problems := [problem for each in found for problem in each.problems]:
        raise ScenarioError(problems)
    if not found:
        where = Where(", ".join(map(str, paths)), 0)
        raise ScenarioError.at(where, "found no .yaml, .yml or .json file")
    return [each.chain for each in found]


def chain_of_data(source: Source, folder: Path = Path(), files: Files = DISK) -> list[Source]:
    """For a scenario that is no file. The config files that it names are looked for in `folder`."""
    add_source(found := Found(folder), source, folder, files)
    return found.whole_chain()


def bundle_of(chain: list[Source]) -> Json:
    """A chain is a scenario, followed by those that it extends."""
    return {"sources": [_sent(source) for source in chain]}


def _sent(source: Source) -> Json:
    sent = {
        "file": source.file,
        "name": source.name,
        "content": source.text or to_data(source.nodes),
    }
    configs = {name: {"file": c.file, "content": c.text} for name, c in source.configs.items()}
    return sent | {"configs": configs} if configs else sent


class SentFiles:
    """What a client has found at some paths: content, a folder's entries, or an errno's name."""

    def __init__(self, found: Mapping[Path, bytes | list[str] | str]) -> None:
        self._found = found
        self.needed: set[Path] = set()
        """The paths that were asked for and have not been sent. Reading them fails for now."""

    def content(self, path: Path) -> bytes:
        if isinstance(found := self._at(path), list):
            raise _error(errno.EISDIR)
        return found

    def entries(self, path: Path) -> list[str]:
        if isinstance(found := self._at(path), bytes):
            raise _error(errno.ENOTDIR)
        return found

    def _at(self, path: Path) -> bytes | list[str]:
        if path not in self._found:
            self.needed.add(path)
        if isinstance(found := self._found.get(path, "EAGAIN"), str):
            codes = {name: code for code, name in errno.errorcode.items()}
            raise _error(codes.get(found, errno.EIO))
        return found


def _error(code: int) -> OSError:
    return OSError(code, os.strerror(code))
