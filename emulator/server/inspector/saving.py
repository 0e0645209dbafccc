"""A session as a scenario. It goes through the importer, as a real session's history would."""

import asyncio

from emulator.base.wire import Json
from emulator.histories.document import import_events
from emulator.world.world import World


async def as_scenario(world: World, session_id: str) -> Json:
    record = next((each for each in world.sessions.played() if each.id == session_id), None)
    if record is None:
        raise world.sessions.not_found(session_id)
    threads = (each for each in record.session.threads.values() if each.kind.is_public)
    histories = [[event.data for event in thread.log.history] for thread in threads]
    text, notes = await asyncio.to_thread(import_events, histories, record.view())
    return {"differences": len(notes), "filename": f"session_{session_id[-6:]}.yaml", "text": text}
