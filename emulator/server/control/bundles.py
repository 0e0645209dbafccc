"""How a client's scenario files reach the server, which never opens a path that a request names."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from emulator.base.errors import ApiError, ScenarioError, Where
from emulator.base.wire import Json
from emulator.scenario.bundles import bundle_of, chain_of_data, chains_of
from emulator.scenario.folders import list_files
from emulator.scenario.loading import ConfigFile, Source
from emulator.scenario.projects.paths import unreadable
from emulator.scenario.projects.reading import read_project
from emulator.scenario.snapshots import SentFiles
from emulator.schema.bundles import Bundle, ClientFiles, ConfigParams, Preparation, SourceParams
from emulator.server.web.routing import Router

_PARSED_IN_PLACE_BYTES = 16 * 1024

T = TypeVar("T")

routes = Router()


@routes.add("scenarios.prepare_bundles", "POST /_emulator/bundles/prepare")
async def prepare_bundles(body: Preparation) -> Json:
    """Search and read a client's files on its behalf, so that it needs no YAML parser."""
    if bool(body.paths) == (body.scenario is not None):
        raise ApiError(hint='give either "paths" or "scenario"')
    return await asyncio.to_thread(_prepare, body)


def _prepare(body: Preparation) -> Json:
    files, chains = _sent_files(body), []
    try:
        if body.scenario is None:
            # No file is asked for until every folder is known, since a lock makes most needless.
            list_files(paths := list(map(Path, body.paths)), body.exclude, files)
            chains = [] if files.needed else chains_of(paths, body.exclude, files)
        else:
            source = Source.from_data(body.scenario, "<object>", "scenario")
            chains = [chain_of_data(source, files=files)]
    except ScenarioError:
        if not files.needed:
            raise
    if files.needed:
        return {"needs": sorted(path.as_posix() for path in files.needed), "bundles": []}
    return {"needs": [], "bundles": [bundle_of(chain) for chain in chains]}


async def read_bundle(bundle: Bundle) -> list[Source]:
    """The scenario, followed by those that it extends."""
    return [await _read_sent(each) for each in bundle.sources]


async def read_source(content: bytes, file: str, name: str) -> Source:
    return await _parse(partial(Source.from_bytes, file=file, name=name), content)


def _sent_files(sent: ClientFiles) -> SentFiles:
    return SentFiles({Path(path): each.found for path, each in sent.files.items()}, Path(sent.cwd))


async def _read_sent(sent: SourceParams) -> Source:
    if sent.project:
        files = _sent_files(sent.project)
        return Source.from_project(await asyncio.to_thread(read_project, Path(sent.file), files))
    if isinstance(sent.content, str):
        source = await read_source(sent.content.encode(), sent.file, sent.name)
    else:
        source = Source.from_data(sent.content, sent.file, sent.name)
    configs = {name: await _read_config(each) for name, each in sent.configs.items()}
    return source.with_configs(configs)


async def _read_config(sent: ConfigParams) -> ConfigFile:
    if sent.project is None:
        content = (sent.content or "").encode()
        return await _parse(partial(ConfigFile.from_bytes, file=sent.file), content)
    try:
        return await asyncio.to_thread(ConfigFile.at, Path(sent.file), _sent_files(sent.project))
    except OSError as error:
        raise ScenarioError.at(Where(sent.file, 0), unreadable(error)) from None


async def _parse(parser: Callable[[bytes], T], content: bytes) -> T:
    """A large file takes seconds to parse, which other worlds should not have to wait for."""
    if len(content) < _PARSED_IN_PLACE_BYTES:
        return parser(content)
    return await asyncio.to_thread(parser, content)
