"""A session as a scenario. It goes through the importer, as a real session's history would."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from emulator.base.errors import Problem
from emulator.base.wire import Json, encode
from emulator.histories.document import import_files
from emulator.world.world import World


async def as_scenario(world: World, session_id: str) -> Json:
    record = next((each for each in world.sessions.played() if each.id == session_id), None)
    if record is None:
        raise world.sessions.not_found(session_id)
    histories = {
        thread.id: [event.data for event in thread.log.history]
        for thread in record.session.threads.values()
    }
    text, notes = await asyncio.to_thread(_import, histories)
    notes_text = [note.message for note in notes]
    return {"filename": f"session_{session_id[-6:]}.yaml", "notes": notes_text, "text": text}


def _import(histories: dict[str, list[Json]]) -> tuple[str, list[Problem]]:
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{thread_id}.json") for thread_id in histories]
        for path, events in zip(paths, histories.values(), strict=True):
            path.write_bytes(encode(events))
        return import_files(paths)
