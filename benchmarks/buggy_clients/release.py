"""The correct client: it has a team of agents release a version.

Each decision has a small method of its own, so that a variant can get just that one wrong.
"""

import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import cast

from anthropic import Anthropic, APIError, BadRequestError, Stream
from anthropic.types.beta.sessions import BetaManagedAgentsEventParams as Input
from anthropic.types.beta.sessions import BetaManagedAgentsStreamSessionEvents as Frame

from benchmarks.buggy_clients.log import Call, Event, Log, text_of
from benchmarks.buggy_clients.retries import is_transient, polls, retried, soon

AGENT = "agent_release"
ENVIRONMENT = "env_release"
TEAM = ("writer", "builder", "migrator")
BUDGET_CENTS = "500"
READ_TIMEOUT = 30
LONGEST_RELEASE = 1800
STOP = "Stop the workflow runs."

WORKING = ("running", "rescheduling")
NOTICE = re.compile(r"\[child \S+ (failed: |completed but produced no text output)")
# Every one of these is also in the history, which an unknown frame need not be.
USED = (
    "agent.custom_tool_use",
    "agent.message",
    "agent.thread_message_received",
    "agent.tool_use",
    "session.error",
    "session.status_idle",
    "session.thread_created",
    "session.thread_status_idle",
    "session.thread_status_running",
    "session.thread_status_terminated",
    "workflow_run.created",
    "workflow_run.status_ended",
)


class ReleaseError(Exception):
    """The session failed. Nothing of it is still running."""


@dataclass(frozen=True)
class Result:
    session_id: str
    summary: str
    reports: dict[str, str]


def user_message(text: str) -> Input:
    return {"type": "user.message", "content": [{"type": "text", "text": text}]}


def refusal_of(call: Call) -> Input:
    if call.type == "agent.custom_tool_use":
        return {"type": "user.custom_tool_result", "custom_tool_use_id": call.id, "is_error": True}
    return {"type": "user.tool_confirmation", "tool_use_id": call.id, "result": "deny"}


class Release:
    """One release. `publish` uploads a file, and `approve` asks a person about a command."""

    def __init__(
        self, client: Anthropic, publish: Callable[[str], str], approve: Callable[[str], bool]
    ) -> None:
        # The SDK's own retries would repeat a write whose reply was lost.
        self.client = client.with_options(max_retries=0, timeout=READ_TIMEOUT)
        self.sessions = self.client.beta.sessions
        self.publish = publish
        self.approve = approve
        self.token = uuid.uuid4().hex
        self.began = datetime.now(UTC)
        self.deadline = time.monotonic() + LONGEST_RELEASE
        self.id = ""
        self.log = Log()
        self.answered: set[str] = set()
        self.connections = 0

    def run(self, request: str) -> Result:
        self.id = self.create()
        try:
            self.follow(request)
            result = Result(self.id, self.summary(), self.reports())
            for thread_id in self.log.children():
                self.archive_child(thread_id)
            self.archive_session()
        except Exception:
            self.abort()
            raise
        return result

    # Starting

    def create(self) -> str:
        return retried(self.new_session, applied=self.find_session)

    def new_session(self) -> str:
        return self.sessions.create(
            agent=AGENT,
            environment_id=ENVIRONMENT,
            metadata={"release": self.token},
            budget={"type": "limit", "max_list_cost": {"amount": BUDGET_CENTS, "currency": "USD"}},
        ).id

    def find_session(self) -> str | None:
        since = self.began - timedelta(hours=1)
        recent = retried(lambda: list(self.sessions.list(agent_id=AGENT, created_at_gt=since)))
        return next((s.id for s in recent if s.metadata.get("release") == self.token), None)

    def start(self, request: str) -> None:
        self.send_once(user_message(request), lambda event: event.type == "user.message")

    # Requests

    def send(self, event: Input) -> object:
        return self.sessions.events.send(self.id, events=[event])

    def send_once(self, event: Input, is_echo: Callable[[Event], bool]) -> None:
        retried(lambda: self.send(event), lambda: soon(lambda: any(map(is_echo, self.history()))))

    def status(self) -> str:
        return retried(lambda: self.sessions.retrieve(self.id)).status

    def child_status(self, thread_id: str) -> str:
        return retried(lambda: self.sessions.threads.retrieve(thread_id, session_id=self.id)).status

    def history(self) -> list[Event]:
        return retried(lambda: list(self.sessions.events.list(self.id)))

    def subscribe(self) -> Stream[Frame]:
        return retried(lambda: self.sessions.events.stream(self.id))

    # Following the session

    def follow(self, request: str) -> None:
        while not self.finished():
            self.check_deadline()
            with self.subscribe() as stream:
                self.connections += 1
                if self.connections == 1:
                    self.start(request)
                    self.consume(self.read(stream))
                else:
                    self.resume(self.read(stream))

    def read(self, stream: Stream[Frame]) -> Iterator[Event]:
        """The events that matter, until the stream ends, breaks or has been silent too long."""
        try:
            yield from (cast(Event, frame) for frame in stream if self.matters(frame))
        except APIError as error:
            if not self.is_cut(error):
                raise
        self.on_cut()

    def matters(self, event: Frame | Event) -> bool:
        return event.type in USED and getattr(event, "processed_at", None) is not None

    def is_cut(self, error: APIError) -> bool:
        return is_transient(error)

    def on_cut(self) -> None:
        time.sleep(min(0.002 * self.connections, 1))

    def consume(self, events: Iterable[Event]) -> None:
        for event in events:
            self.take([event])
            if self.finished():
                return

    def resume(self, events: Iterator[Event]) -> None:
        """Streams never replay, so what the cut hid has to come from the history."""
        self.catch_up()
        if not self.finished() and (first := next(events, None)):
            self.close_gap(first)
            if not self.finished():
                self.consume(events)

    def catch_up(self) -> None:
        """Reads the history until the work is over, or the stream is sure to bring more."""

        def has_stopped() -> bool:
            status = self.status()
            self.take(self.history())
            if status == "terminated":
                raise ReleaseError("the session has terminated")
            return self.finished() or status not in WORKING

        for _ in polls():
            if not soon(has_stopped) or self.finished():
                return

    def close_gap(self, first: Event) -> None:
        """The history can lag, so it has told all only when it reaches the new stream."""
        for _ in polls():
            history = self.history()
            self.take(history)
            if any(event.id == first.id for event in history):
                return

    def take(self, events: Iterable[Event]) -> None:
        self.check_deadline()
        for event in events:
            if self.matters(event) and event.id not in self.log.by_id:
                self.log.by_id[event.id] = event
                self.on_event(event)
        self.answer_calls()

    def check_deadline(self) -> None:
        if time.monotonic() > self.deadline:
            raise TimeoutError(f"the release took more than {LONGEST_RELEASE} s")

    def finished(self) -> bool:
        """No idle of the session proves this: one can come while a child still runs."""
        return self.log.coordinator_is_done() and all(map(self.child_is_done, self.log.children()))

    def child_is_done(self, thread_id: str) -> bool:
        return thread_id in self.log.reports() and thread_id in self.log.resting()

    # Failures

    def on_event(self, event: Event) -> None:
        if failure := self.error(event) or self.bad_stop(event) or self.child_failure(event):
            raise ReleaseError(failure)

    def error(self, event: Event) -> str | None:
        if event.type == "session.error" and event.error.retry_status.type != "retrying":
            return f"{event.error.type}: {event.error.message}"
        return None

    def bad_stop(self, event: Event) -> str | None:
        if event.type == "session.status_idle" or event.type == "session.thread_status_idle":
            # With async tools, a refusal beside an open call shows only in the details.
            reason = (event.stop_details or event.stop_reason).type
            return None if reason in ("end_turn", "requires_action") else reason
        return None

    def child_failure(self, event: Event) -> str | None:
        if event.type == "agent.thread_message_received" and NOTICE.match(text_of(event)):
            return text_of(event)
        if event.type == "session.thread_status_terminated":
            thread_id = event.session_thread_id
            is_of_run = thread_id in self.log.threads_of_runs()
            if not (is_of_run and self.log.has_idled_for("end_turn", thread_id)):
                return f"{event.agent_name} has terminated"
        if event.type == "workflow_run.status_ended" and event.result.type != "completed":
            return f"a workflow run ended with {event.result.type}"
        return None

    # Calls

    def answer_calls(self) -> None:
        for call in self.open_calls():
            self.answered.add(call.id)
            self.answer(call)

    def open_calls(self) -> list[Call]:
        return [call for call in self.log.calls() if call.id not in self.answered]

    def answer(self, call: Call) -> None:
        self.deliver(call, self.decide(call))

    def decide(self, call: Call) -> Input:
        """Has the side effect."""
        if call.type == "agent.custom_tool_use":
            url = self.publish(str(call.input["file"]))
            return {
                "type": "user.custom_tool_result",
                "custom_tool_use_id": call.id,
                "content": [{"type": "text", "text": url}],
            }
        allowed = self.approve(str(call.input["command"]))
        return {
            "type": "user.tool_confirmation",
            "tool_use_id": call.id,
            "result": "allow" if allowed else "deny",
        }

    def deliver(self, call: Call, answer: Input) -> None:
        def is_echo(event: Event) -> bool:
            if event.type == "user.custom_tool_result":
                return event.custom_tool_use_id == call.id
            return event.type == "user.tool_confirmation" and event.tool_use_id == call.id

        def is_delivered() -> bool:
            try:
                self.send_once(answer, is_echo)
            except BadRequestError:
                # The answer may be early, or a repeat, or its thread or session may have failed.
                history = self.history()
                for event in filter(self.matters, history):
                    self.on_event(event)
                return any(map(is_echo, history))
            return True

        if not soon(is_delivered):
            raise ReleaseError(f"the service refuses the answer to {call.name}")

    # Ending

    def summary(self) -> str:
        messages = [e for e in self.log.since_last_report() if e.type == "agent.message"]
        if not messages:
            raise ReleaseError("the coordinator gave no summary")
        return text_of(messages[-1])

    def reports(self) -> dict[str, str]:
        names = self.log.children()
        reports = {names[thread]: text_of(event) for thread, event in self.log.reports().items()}
        if missing := [name for name in TEAM if name not in reports]:
            raise ReleaseError(f"no report from {', '.join(missing)}")
        return reports

    def try_archive_child(self, thread_id: str) -> None:
        retried(lambda: self.sessions.threads.archive(thread_id, session_id=self.id))

    def archive_child(self, thread_id: str) -> None:
        """A refusal means that its status lags behind its idle, or that it is archived already."""
        for _ in polls():
            with suppress(BadRequestError):
                self.try_archive_child(thread_id)
                break
            if self.child_status(thread_id) == "terminated":
                break

    def try_archive_session(self) -> None:
        retried(lambda: self.sessions.archive(self.id))

    def archive_session(self, before_each_try: Callable[[], None] = lambda: None) -> None:
        for _ in polls():
            try:
                before_each_try()
                self.try_archive_session()
                break
            except BadRequestError as refusal:
                if "workflow_run_open" in refusal.response.text:  # It is paused at the budget.
                    break
            if self.status() == "terminated":
                break

    def interrupt(self) -> None:
        retried(lambda: self.send({"type": "user.interrupt"}))

    def abort(self) -> None:
        """A report that is on its way can wake the coordinator, so one interrupt may not do."""
        if self.status() != "terminated":
            self.stop_runs()
            self.archive_session(before_each_try=self.interrupt)

    def stop_runs(self) -> None:
        """An interrupt ends no run, and an open one can bar the archive, so the agent is asked.

        At the budget no message is accepted, but the runs pause by themselves.
        """

        def is_echo(event: Event) -> bool:
            return event.type == "user.message" and text_of(event) == STOP

        has_asked = False
        for _ in polls():
            if not self.log.open_runs() or self.log.has_idled_for("budget_reached"):
                break
            with suppress(BadRequestError):  # An open call bars the message.
                for call in self.open_calls():
                    self.answered.add(call.id)
                    self.send_once(refusal_of(call), lambda event: False)
                if not has_asked:
                    self.send_once(user_message(STOP), is_echo)
                    has_asked = True
            self.log.by_id |= {event.id: event for event in filter(self.matters, self.history())}
