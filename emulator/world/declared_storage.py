"""The files, vaults and memory stores that a scenario declares. Imported only if it has any."""

from collections.abc import Iterator
from typing import Any

from emulator.base.errors import Problem
from emulator.resources.collection import Collection, Record
from emulator.scenario.model import Document
from emulator.schema.files import Upload
from emulator.schema.memory_stores import MemoryStoreCreate
from emulator.schema.parsing import parse
from emulator.schema.vaults import VaultCreate
from emulator.world.blame import blamed_on
from emulator.world.storage import Storage


def build(
    document: Document, storage: Storage, problems: list[Problem]
) -> Iterator[tuple[Collection[Any], Record]]:
    for file in document.files:
        with blamed_on(None, file.where, problems):
            upload = Upload(file.filename or file.id, "", file.content.encode())
            yield storage.files, storage.files.build(upload, file.id)
    for vault in document.vaults:
        with blamed_on(None, vault.where, problems):
            params = parse(VaultCreate, {"display_name": vault.display_name or vault.id})
            yield storage.vaults, storage.vaults.build(params, vault.id)
    for store in document.memory_stores:
        with blamed_on(None, store.where, problems):
            body = {"name": store.name or store.id, "description": store.description}
            record = storage.memory_stores.build(parse(MemoryStoreCreate, body), store.id)
            for path, content in store.memories.items():
                record.memories.create(path, content, actor=None)
            yield storage.memory_stores, record
