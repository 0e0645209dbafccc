"""Whether an imported scenario, played as a test would play it, does what its session did.

`verify` makes the threads move in the recorded order. Here nothing does, so a scenario can lose
what only the session's timing brought about. Deeds are compared, and not their interleaving.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from emulator.base.errors import ApiError
from emulator.base.text import canonical, quoted
from emulator.histories.client import SENDS, UPDATED, RecordedClient
from emulator.histories.document import Imported
from emulator.histories.events import CALLS, RECEIVED, SENT, Event, parse_event
from emulator.histories.exports import Export
from emulator.scenario.settings import parse_settings
from emulator.world.world import Setup, World

_STEPS = 10_000

Histories = list[tuple[str, list[Event]]]
"""The name of each thread's agent, and the thread's events. The primary is first."""


def rehearse(export: Export, imported: Imported) -> list[str]:
    """What differs, in sentences that quote the session."""
    recorded = [(history.agent, history.recorded) for history in imported.histories]
    ours, theirs = Counter(_deeds(recorded)), Counter(_deeds(_play(export, imported)))
    lost = [f"the replay lacks this: {deed}" for deed in ours - theirs]
    added = [f"the replay adds this: {deed}" for deed in theirs - ours]
    return lost if imported.is_running else lost + added


def _play(export: Export, imported: Imported) -> Histories:
    instant = parse_settings({"timing": "instant"}, "rehearsal")
    world = World("rehearsal", Setup((imported.scenario,), instant))
    is_async = export.session.get("async_tools") == {"type": "enabled"}
    client = RecordedClient(world, export, imported, async_tools=is_async)
    for batch in _batches(imported):
        _match_ids(client, imported)
        with suppress(ApiError):  # What the refused request would have caused is then missed.
            if batch[0].type == UPDATED:
                client.update(batch[0])
            else:
                client.send(batch)
        while world.run(_STEPS):
            pass
    where = imported.primary.recorded[0].where
    return [
        (
            canonical(thread.agent["name"]),
            [parse_event(event.data, where) for event in thread.log.history],
        )
        for thread in client.threads
    ]


def _batches(imported: Imported) -> Iterator[list[Event]]:
    """The client's events. Those that stand together in the history are sent together."""
    events = {event.id: event for history in imported.histories for event in history.recorded}
    in_time = sorted(events.values(), key=lambda event: str(event.data.get("processed_at")))
    for is_sent, stretch in groupby(in_time, key=lambda event: event.type in SENDS):
        if is_sent:
            yield list(stretch)
        else:
            yield from ([event] for event in stretch if event.type == UPDATED)


def _match_ids(client: RecordedClient, imported: Imported) -> None:
    """Threads and their calls are matched in the order in which they came about."""
    for history, thread in zip(imported.histories, client.threads, strict=False):
        client.ids[history.id] = thread.id
        ours = (event.id for event in history.recorded if event.type in CALLS)
        theirs = (event.data["id"] for event in thread.log.history if event.type in CALLS)
        client.ids.update(zip(ours, theirs, strict=False))


def _deeds(histories: Histories) -> Iterator[str]:
    children = {event.id for _, events in histories[1:] for event in events}
    for number, (agent, events) in enumerate(histories):
        own = (event for event in events if number or event.id not in children)
        yield from (f"{quoted(agent)} {deed}" for deed in map(_deed, own) if deed)


def _deed(event: Event) -> str:
    text = "a notice" if event.notice else quoted(event.text)
    if event.type in CALLS:
        return f"calls {quoted(event.name)}"
    return {
        "agent.message": f"says {text}",
        SENT: f"sends {text}",
        RECEIVED: f"reads {text}",
        "session.error": f"meets the error {event.error.type}",
        "span.outcome_evaluation_end": f"is graded {event.result}",
        "workflow_run.status_ended": "sees a workflow run end",
    }.get(event.type, "")
