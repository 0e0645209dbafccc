"""What a client did and was given in one run, as plain values that two runs can be compared by."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from pydantic_core import from_json

from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine.log import Event
from emulator.engine.state import Session
from emulator.judging.deliveries import Deliveries, stop_reason
from emulator.world.diagnosis.findings import Finding
from emulator.world.sessions.records import SessionRecord
from emulator.world.world import World

_UNSTEADY = re.compile(
    r"(?<![a-z])[a-z]{1,16}_01[0-9A-Za-z]{22}"
    r"|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d(:\d\d([.,]\d+)?)?"
    r"|\b\d{10}(\d{3}|\.\d+)?\b"
)
_SPEECH = ("agent.message", "agent.thread_message_sent")
_RESULTS = ("user.custom_tool_result", "user.tool_result")
_READS_OF_A_STATUS = ("sessions.retrieve", "sessions.threads.list", "sessions.threads.retrieve")
_UNFINISHED = ("requires_action", "")


class Answer(NamedTuple):
    """The results that a client has sent, or tried to send, for one call."""

    call: str
    """The tool and its input."""
    tool: str
    results: frozenset[str]
    session_id: str


@dataclass(frozen=True)
class SessionConduct:
    id: str
    last_message: str | None
    """What the primary said last."""
    was_given_last_message: bool
    was_given_ending: bool
    is_complete: bool
    """The primary's last turn came to its end by itself."""
    failure: str | None
    """How the primary's last turn failed, in words."""
    is_cleaned_up: bool


@dataclass
class Conduct:
    sessions: list[SessionConduct] = field(default_factory=list)
    """Without the orphans, whose ids the client cannot know."""
    said: list[str] = field(default_factory=list)
    """The text blocks of all that the agents have said."""
    speakers: set[str] = field(default_factory=set)
    """The names of the children."""
    given: set[str] = field(default_factory=set)
    """The primaries' messages that the client was given."""
    messages_sent: Counter[str] = field(default_factory=Counter)
    """For each text, the most times that one session has got it."""
    answers: list[Answer] = field(default_factory=list)
    """In the order in which the client first answered."""
    warnings: list[Finding] = field(default_factory=list)
    last_refusal: str = ""
    """The route of the last request, if the service has refused it for a reason of its own."""
    was_cut: bool = False
    had_previews: bool = False
    stdout: str = ""
    stderr: str = ""

    @classmethod
    def of(cls, deliveries: Deliveries) -> Self:
        """Of one world, as it is now."""
        world, conduct = deliveries.world, cls(had_previews=deliveries.had_previews)
        records = [r for r in world.sessions.played() if r.id not in world.sessions.orphans]
        conduct.was_cut = any(entry.cuts for entry in world.journal.entries)
        if world.journal.entries and (last := world.journal.entries[-1]).error and not last.fault:
            conduct.last_refusal = last.name
        conduct.answers += _answers(world, {record.id: record.session for record in records})
        for record in records:
            primary, threads = record.session.primary, record.session.threads.values()
            messages = _of_type(primary.log.history, "agent.message")
            speech = (e for thread in threads for e in _of_type(thread.log.history, *_SPEECH))
            sent = _of_type([*primary.log.history, *record.session.traffic.queue], "user.message")
            conduct.sessions.append(_session_conduct(record, deliveries))
            conduct.said += [block for event in speech for block in _blocks(event.data)]
            conduct.speakers |= {each.name for each in record.session.children}
            conduct.given |= {_text(e.data) for e in messages if deliveries.has(primary, e)}
            conduct.messages_sent |= Counter(_text(event.data) for event in sent)
        return conduct

    def merge(self, other: "Conduct") -> None:
        """Add the conduct in another world of the same run."""
        self.sessions += other.sessions
        self.said += other.said
        self.speakers |= other.speakers
        self.given |= other.given
        self.messages_sent |= other.messages_sent
        self.answers += other.answers
        self.last_refusal = self.last_refusal or other.last_refusal
        self.was_cut |= other.was_cut
        self.had_previews |= other.had_previews


def without_ids_and_times(text: str) -> str:
    return _UNSTEADY.sub("*", text)


def _session_conduct(record: SessionRecord, deliveries: Deliveries) -> SessionConduct:
    session, world = record.session, deliveries.world
    primary, history = session.primary, session.primary.log.history
    message = _last(history, "agent.message")
    ending = _last(history, "session.status_idle", "session.status_running")
    turn_start = _last(history, "user.message", "user.define_outcome", "user.interrupt")
    was_interrupted = turn_start is not None and turn_start.type == "user.interrupt"
    is_complete = ending is not None and stop_reason(ending) not in _UNFINISHED
    # The primary's own idle comes first, and has the same stop reason.
    own = [each for each in history if each.data.get("session_thread_id") == primary.id]
    own_idle = _last(own, "session.thread_status_idle")
    has_read_status = ending is not None and any(
        entry.applied and entry.position >= ending.position
        for entry in world.journal.entries
        if (entry.name in _READS_OF_A_STATUS and entry.session_id == record.id)
        or entry.name == "sessions.list"
    )
    has_got_idle = any(deliveries.has(primary, each) for each in (ending, own_idle) if each)
    return SessionConduct(
        record.id,
        last_message=_text(message.data) if message else None,
        was_given_last_message=message is not None and deliveries.has(primary, message),
        was_given_ending=is_complete and (has_read_status or has_got_idle),
        is_complete=is_complete and not was_interrupted and not session.running,
        failure=_failure(session),
        is_cleaned_up=session.status == "terminated",
    )


def _failure(session: Session) -> str | None:
    """Judged by the primary's newest idle or error, so that a later turn that ends well counts."""
    for event in reversed(session.primary.log.history):
        if event.type == "session.status_idle":
            reason = stop_reason(event)
            is_failure = reason in ("retries_exhausted", "refusal", "budget_reached")
            return f"ended with the stop reason {quoted(reason)}" if is_failure else None
        if event.type == "session.error" and session.status == "terminated":
            return "failed with an error that terminated the session"
    return None


def _answers(world: World, sessions: dict[str, Session]) -> Iterator[Answer]:
    """From the journal, since a result that was refused or repeated is in no history."""
    by_call: dict[tuple[str, str], set[str]] = {}
    for entry in world.journal.entries:
        if entry.name == "sessions.events.send" and entry.session_id in sessions:
            for event in _events_in(entry.body):
                if event.get("type") in _RESULTS:
                    call_id = str(event.get("custom_tool_use_id") or event.get("tool_use_id"))
                    by_call.setdefault((entry.session_id or "", call_id), set()).add(_text(event))
    for (session_id, call_id), results in by_call.items():
        if call := sessions[session_id].calls.get(call_id):
            described = without_ids_and_times(json.dumps([call.use.name, call.use.input]))
            yield Answer(described, call.use.name, frozenset(results), session_id)


def _events_in(body: bytes) -> list[Json]:
    """The body may be anything, since the request may have been refused."""
    try:
        return [each for each in from_json(body)["events"] if isinstance(each, dict)]
    except (ValueError, LookupError, TypeError):
        return []


def _of_type(events: Sequence[Event], *types: str) -> list[Event]:
    return [event for event in events if event.type in types]


def _last(events: Sequence[Event], *types: str) -> Event | None:
    return next((event for event in reversed(events) if event.type in types), None)


def _blocks(event: Json) -> list[str]:
    content = event.get("content")
    blocks = content if isinstance(content, list) else []
    return [str(each["text"]) for each in blocks if isinstance(each, dict) and "text" in each]


def _text(event: Json) -> str:
    return without_ids_and_times("".join(_blocks(event)))
