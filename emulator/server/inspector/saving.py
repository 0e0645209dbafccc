"""A session as a scenario. It goes through the importer, as a real session's history would."""

import asyncio

from emulator.base.wire import Json
from emulator.histories.document import import_export
from emulator.histories.exports import Export
from emulator.histories.rehearsal import rehearse
from emulator.world.world import World


async def as_scenario(world: World, session_id: str) -> Json:
    record = next((each for each in world.sessions.played() if each.id == session_id), None)
    if record is None:
        raise world.sessions.not_found(session_id)
    threads = (each for each in record.session.threads.values() if each.kind.is_public)
    histories = [[event.data for event in thread.log.history] for thread in threads]
    saved = await asyncio.to_thread(_rehearsed, histories, record.view())
    return saved | {"filename": f"session_{session_id[-6:]}.yaml"}


def _rehearsed(histories: list[list[Json]], session: Json) -> Json:
    export = Export.in_memory(histories, session)
    imported = import_export(export)
    notes = [note.message for note in imported.notes]
    return {"differences": [*notes, *rehearse(export, imported)], "text": imported.text}
