"""How a session is written out, and read back: with its resources, threads and files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from emulator.base.clock import format_optional_time, format_time
from emulator.base.wire import Json
from emulator.engine import inputs, routing, status, stopping
from emulator.engine.features.outcomes import Outcomes
from emulator.engine.features.workflows import Workflows
from emulator.engine.state import Session, SessionStatus
from emulator.resources.collection import Collection
from emulator.resources.session_resources import Resource
from emulator.world.saving import threads
from emulator.world.saving.kinds import Kind, Written
from emulator.world.saving.objects import (
    Gone,
    Saved,
    optional_time,
    own_fields,
    picked,
    record_fields,
)
from emulator.world.saving.resources import FILES
from emulator.world.scenarios import choosing
from emulator.world.sessions.records import SessionRecord
from emulator.world.world import World

UNDER_WAY = "session_under_way"
"""Marks the sessions that have a turn to end, so that a start need not read the others."""

_FILE, _OUTPUT = "sandbox_file", "sandbox_output"


class _Resources(Kind[Resource]):
    type = "session_resource"

    def collection(self, holder: SessionRecord) -> Collection[Resource]:
        return holder.sandbox.resources

    def extra(self, world: World, record: Resource) -> Json:
        """The API shows no time for a memory store, and a client may delete a file's copy."""
        return {
            "created_at": format_time(record.created_at),
            "file": record.file and record.file.view(),
        }

    def content(self, record: Resource) -> bytes | None:
        return record.file.content if record.file else None

    def read(self, world: World, saved: Saved) -> Resource:
        shown, file = saved.object, saved.extra["file"]
        return Resource(
            **record_fields({"id": saved.id, "created_at": saved.extra["created_at"]} | shown),
            **picked(shown, "type", "mount_path"),
            fields=own_fields(shown, "mount_path"),
            file=file and FILES.read(world, saved._replace(object=file)),
        )


class _Sessions(Kind[SessionRecord]):
    type, parts = "session", (_Resources(),)
    growth_types = (threads.THREAD, threads.EVENTS, _FILE, _OUTPUT, UNDER_WAY)

    def collection(self, holder: World) -> Collection[SessionRecord]:
        return holder.sessions

    def extra(self, world: World, record: SessionRecord) -> Json:
        session = record.session
        return {
            "announced": session.lifecycle.announced,
            "event_count": session.traffic.event_count,
            "id_counts": session.ids.counts,
            "is_self_hosted": session.self_hosted,
            "nth": record.nth,
            "queued": [threads.written_queued(event) for event in session.traffic.queue],
            "scenario": record.earlier_scenario or record.scenario.name,
            "terminated_at": format_optional_time(session.lifecycle.terminated_at),
            "usage": threads.written_usage(session.usage, world.clock.now),
        }

    def growth(self, record: SessionRecord, written: Written) -> Iterator[Saved | Gone]:
        session, outputs = record.session, record.sandbox.outputs
        for thread in session.threads.values():
            yield from threads.growth(thread, written)
        for path, text in session.files.own.items():
            if written.get((_FILE, path)) is not text:
                written[_FILE, path] = text
                yield Saved(_FILE, record.id, path, {}, {}, text.encode())
        for path, file_id in outputs.file_ids.items():
            if written.get((_OUTPUT, path)) != file_id:
                written[_OUTPUT, path] = file_id
                content = outputs.texts[path].encode()
                yield Saved(_OUTPUT, record.id, path, {}, {"file_id": file_id}, content)
        open_work = _open_work(session)
        if open_work != written.get(UNDER_WAY):
            written[UNDER_WAY] = open_work
            key = UNDER_WAY, record.id, record.id
            yield Gone(*key) if open_work is None else Saved(*key, {}, open_work)

    def read(self, world: World, saved: Saved) -> SessionRecord:
        shown, extra, birth = saved.object, saved.extra, record_fields(saved.object)
        record = world.sessions.build(
            birth,
            shown["agent"],
            choosing.not_chosen_yet(),
            **picked(shown, "environment_id", "title", "metadata", "budget"),
            self_hosted=extra["is_self_hosted"],
            async_tools=shown["async_tools"]["type"] == "enabled",
        )
        record.deployment_id, record.sandbox.vault_ids = (
            shown.get("deployment_id"),
            shown["vault_ids"],
        )
        record.nth, record.earlier_scenario = extra["nth"], extra["scenario"]
        session, has_idled = record.session, shown["usage"]["cache_creation"] is not None
        session.lifecycle = SessionStatus(
            announced=extra["announced"],
            settled=shown["status"],
            previous=shown["status"],
            updated_at=birth["updated_at"],
            terminated_at=optional_time(extra["terminated_at"]),
            usage_at_idle=shown["usage"] if has_idled else None,
        )
        queue = [threads.read_queued(each) for each in extra["queued"]]
        session.traffic = replace(session.traffic, event_count=extra["event_count"], queue=queue)
        threads.read_usage(session.usage, extra["usage"])
        return record

    def read_whole(self, world: World, saved: Saved, parts: Sequence[Saved]) -> SessionRecord:
        record = super().read_whole(world, saved, parts)
        session = record.session
        session.ids.counts = saved.extra["id_counts"]
        open_work = next((each.extra for each in parts if each.type == UNDER_WAY), {})
        start_id = open_work.get("outcome_evaluation_start_id", "")
        session.feature(Outcomes).restore(saved.object["outcome_evaluations"], start_id)
        session.feature(Workflows).lost_runs = open_work.get("workflow_runs", [])
        progress = {each.id: each.extra["player"] for each in parts if each.type == threads.THREAD}
        world.sessions.recast(record, world.sessions.chooser.for_restored(record), progress)
        return record

    def read_growth(self, world: World, record: SessionRecord, growth: Sequence[Saved]) -> None:
        threads.read_all(record.session, growth)
        outputs = record.sandbox.outputs
        for each in growth:
            if each.type == _FILE:
                record.session.files.own[each.id] = (each.content or b"").decode()
            elif each.type == _OUTPUT:
                outputs.texts[each.id] = (each.content or b"").decode()
                outputs.file_ids[each.id] = each.extra["file_id"]
        for resource in record.sandbox.resources:
            record.sandbox.mount(resource)

    def resume(self, world: World, record: SessionRecord) -> None:
        """End what was under way. No interrupt reaches a workflow run, so that is stopped too."""
        session = record.session
        if _open_work(session) is None:
            return
        inputs.apply_held_back(session)
        if session.running or session.open_calls:
            event = routing.accept(session.primary, {"type": "user.interrupt"})
            stopping.interrupt(session, event, None, by_client=False)
        session.feature(Workflows).stop_lost_runs()
        status.settle(session)


def _open_work(session: Session) -> Json | None:
    """What the features have begun. None if nothing at all is under way."""
    runs = session.feature(Workflows).unfinished()
    if session.status == "terminated" or not (session.running or session.open_calls or runs):
        return None
    outcome = session.feature(Outcomes).active
    start_id = outcome.evaluation_start_id if outcome else ""
    return {"outcome_evaluation_start_id": start_id, "workflow_runs": runs}


SESSIONS = _Sessions()
