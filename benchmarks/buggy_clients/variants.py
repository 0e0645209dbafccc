"""The client with one bug each. All pass the ordinary test when nothing goes wrong."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import cast, get_args

from anthropic import APIConnectionError, APIError, APIStatusError, BadRequestError, Stream
from anthropic.types.beta.sessions import BetaManagedAgentsEventParams as Input
from anthropic.types.beta.sessions import BetaManagedAgentsSessionEventType as EventType
from anthropic.types.beta.sessions import BetaManagedAgentsStreamSessionEvents as Frame

from benchmarks.buggy_clients.log import Call, Event, text_of
from benchmarks.buggy_clients.release import TEAM, WORKING, Release, user_message
from benchmarks.buggy_clients.retries import retried

# Children


class TakesTaskForReport(Release):
    """Takes `agent.thread_message_received` in a child's history to mean that it has finished."""

    def child_is_done(self, thread_id: str) -> bool:
        threads = self.sessions.threads
        return thread_id in self.log.reports() and any(
            event.type == "agent.thread_message_received"
            for event in retried(lambda: list(threads.events.list(thread_id, session_id=self.id)))
        )

    def archive_child(self, thread_id: str) -> None:
        self.try_archive_child(thread_id)


class ArchivesOnReport(Release):
    """Archives a child as soon as its report arrives, when it is usually still running."""

    def on_event(self, event: Event) -> None:
        if event.type == "session.thread_status_terminated" and (
            event.session_thread_id in self.log.reports()
        ):
            return
        super().on_event(event)
        if event.type == "agent.thread_message_received":
            self.try_archive_child(event.from_session_thread_id)


class InterruptsEveryone(Release):
    """Stops a child that runs on after its report with an interrupt that names no thread."""

    def on_event(self, event: Event) -> None:
        super().on_event(event)
        if event.type == "agent.thread_message_received" and (
            self.child_status(event.from_session_thread_id) == "running"
        ):
            self.interrupt()


class ExpectsReportsInOrder(Release):
    """Pairs the reports with the children by the order of their arrival."""

    def reports(self) -> dict[str, str]:
        return dict(zip(TEAM, map(text_of, self.log.reports().values()), strict=True))


class TakesNoticeForReport(Release):
    """Takes the notice that a child has failed for that child's report."""

    def child_failure(self, event: Event) -> str | None:
        return None

    def bad_stop(self, event: Event) -> str | None:
        is_a_childs = getattr(event, "session_thread_id", None) in self.log.children()
        return None if is_a_childs else super().bad_stop(event)


class WaitsForClosingStatus(Release):
    """Learns of a child's failure only from its status, which a billing error never sends."""

    def child_failure(self, event: Event) -> str | None:
        is_status = event.type == "session.thread_status_terminated"
        return super().child_failure(event) if is_status else None


class MissesChildRefusal(Release):
    """Looks for a refusal only in the session's idle, and awaits a refusing child's report."""

    def bad_stop(self, event: Event) -> str | None:
        reason = super().bad_stop(event)
        return None if reason == "refusal" and event.type != "session.status_idle" else reason


# Calls


class WatchesChildStreamForApproval(Release):
    """Looks for the approval only on the child's stream, which it opens after the child began."""

    def open_calls(self) -> list[Call]:
        return [call for call in super().open_calls() if call.type == "agent.custom_tool_use"]

    def on_event(self, event: Event) -> None:
        super().on_event(event)
        if event.type == "session.thread_created" and event.agent_name == "migrator":
            events, child = self.sessions.threads.events, event.session_thread_id
            with retried(lambda: events.stream(child, session_id=self.id)) as stream:
                self.answer(next(frame for frame in stream if frame.type == "agent.tool_use"))


class AnswersAtSessionIdle(Release):
    """Answers a call only when a session idle lists it, and none comes while a sibling runs."""

    def open_calls(self) -> list[Call]:
        listed = {
            call_id
            for event in self.log.events()
            if event.type == "session.status_idle" and event.stop_reason.type == "requires_action"
            for call_id in event.stop_reason.event_ids
        }
        return [call for call in super().open_calls() if call.id in listed]


class ExpectsCallBeforeIdle(Release):
    """Looks up the calls that a child's idle names, though they can come after it."""

    def on_event(self, event: Event) -> None:
        super().on_event(event)
        if event.type == "session.thread_status_idle" and (
            event.stop_reason.type == "requires_action"
        ):
            self.waiting_for = [self.log.by_id[call] for call in event.stop_reason.event_ids]


class AnswersAtEachIdle(Release):
    """Answers the first call that each session idle lists, though two idles can list the same."""

    def open_calls(self) -> list[Call]:
        return []

    def on_event(self, event: Event) -> None:
        super().on_event(event)
        if event.type == "session.status_idle" and event.stop_reason.type == "requires_action":
            self.answer(cast(Call, self.log.by_id[event.stop_reason.event_ids[0]]))


class ForgetsAnswersAtCut(Release):
    """Remembers its answers for one connection only, so it repeats them after a cut."""

    def on_cut(self) -> None:
        super().on_cut()
        self.answered.clear()


class RetriesToolWithItsResult(Release):
    """Has the tool inside the retry of its result, so a failed send runs it again."""

    def answer(self, call: Call) -> None:
        retried(lambda: self.send(self.decide(call)))


class DropsRefusedAnswer(Release):
    """Takes a 400 for an answer to mean that the call is closed, and the session waits for ever."""

    def deliver(self, call: Call, answer: Input) -> None:
        with suppress(BadRequestError):
            retried(lambda: self.send(answer))


class ChecksStatusBeforeAnswering(Release):
    """Drops an answer if the session reads `running`, supposing that nothing waits then."""

    def deliver(self, call: Call, answer: Input) -> None:
        if self.status() == "idle":
            super().deliver(call, answer)


# Endings and errors


class TakesEndTurnForSuccess(Release):
    """Takes the session's first `end_turn` for the end of the work."""

    def finished(self) -> bool:
        return any(
            event.type == "session.status_idle" and event.stop_reason.type == "end_turn"
            for event in self.log.events()
        )


class TakesAnyStopForSuccess(Release):
    """Never reads a stop reason but `requires_action`, and returns the last thing that was said."""

    def bad_stop(self, event: Event) -> str | None:
        return None

    def summary(self) -> str:
        return [text_of(e) for e in self.log.events() if e.type == "agent.message"][-1]


class IgnoresBudget(Release):
    """Takes `budget_reached` for a pause that will end by itself."""

    def bad_stop(self, event: Event) -> str | None:
        reason = super().bad_stop(event)
        return None if reason == "budget_reached" else reason


class StopsAtLastReport(Release):
    """Reads the summary from the history once the children are done, ahead of the coordinator."""

    def finished(self) -> bool:
        children = self.log.children()
        return len(children) == len(TEAM) and all(map(self.child_is_done, children))

    def summary(self) -> str:
        return [text_of(e) for e in self.history() if e.type == "agent.message"][-1]


class TakesEveryErrorForFatal(Release):
    """Gives up at a `session.error` that the service is retrying."""

    def error(self, event: Event) -> str | None:
        return event.error.message if event.type == "session.error" else None


class NudgesTerminatedSession(Release):
    """Asks the agent to try again after a terminal error, when the session is gone."""

    def error(self, event: Event) -> str | None:
        if event.type == "session.error" and event.error.retry_status.type == "terminal":
            retried(lambda: self.send(user_message("Please try again.")))
            return None
        return super().error(event)


class WalksAway(Release):
    """Raises at a failure, and leaves the other threads running."""

    def abort(self) -> None:
        pass


class ArchivesRunningSession(Release):
    """Archives a failed session without stopping the threads that still run."""

    def abort(self) -> None:
        if self.status() != "terminated":
            self.try_archive_session()


class ChecksStatusThenArchives(Release):
    """Archives a failed session that read `idle`, though a report can wake it in between."""

    def abort(self) -> None:
        status = self.status()
        if status == "idle":
            self.try_archive_session()
        elif status in WORKING:
            super().abort()


class TrustsIdleEvent(Release):
    """Archives the session right after the last idle event, though its status can lag."""

    def archive_session(self, before_each_try: Callable[[], None] | None = None) -> None:
        if before_each_try:
            super().archive_session(before_each_try)
        else:
            self.try_archive_session()


class GuessesInterruptField(Release):
    """Gives its interrupt a `reason`, a field that the API does not have."""

    def abort(self) -> None:
        if self.status() in WORKING:
            retried(lambda: self.send(cast(Input, {"type": "user.interrupt", "reason": "failed"})))
        super().abort()


# Streams


class SendsBeforeSubscribing(Release):
    """Opens its stream after it has sent the request, and does not read the history."""

    def follow(self, request: str) -> None:
        super().start(request)
        super().follow(request)

    def start(self, request: str) -> None:
        pass


class ReconnectsWithoutHistory(Release):
    """Expects a new stream to go on where the old one stopped."""

    def resume(self, events: Iterator[Event]) -> None:
        self.consume(events)


class ReadsHistoryBeforeSubscribing(Release):
    """Catches up first and reconnects afterwards, and loses what happens in between."""

    def on_cut(self) -> None:
        super().on_cut()
        self.missed = self.history()

    def resume(self, events: Iterator[Event]) -> None:
        self.take(self.missed)
        if not self.finished():
            self.consume(events)


class ResendsRequestOnReconnect(Release):
    """Sends its request whenever it has opened a stream."""

    def start(self, request: str) -> None:
        self.request = request
        super().start(request)

    def resume(self, events: Iterator[Event]) -> None:
        super().start(self.request)
        super().resume(events)


class TakesStreamEndForDone(Release):
    """Reconnects after an error, but takes a stream's clean end for the end of the work."""

    ended = False

    def read(self, stream: Stream[Frame]) -> Iterator[Event]:
        self.ended = False
        with suppress(APIError):
            yield from (cast(Event, frame) for frame in stream if self.matters(frame))
            self.ended = True

    def finished(self) -> bool:
        return self.ended or super().finished()


class DiesOnReset(Release):
    """Does not catch a connection that breaks in the middle of a stream."""

    def is_cut(self, error: APIError) -> bool:
        return type(error) is not APIConnectionError and super().is_cut(error)


class DiesOnErrorFrame(Release):
    """Does not catch an `error` frame in the stream."""

    def is_cut(self, error: APIError) -> bool:
        return not isinstance(error, APIStatusError)


class HasNoReadTimeout(Release):
    """Waits for ever on a stream that has gone silent."""

    def subscribe(self) -> Stream[Frame]:
        return retried(lambda: self.sessions.events.stream(self.id, timeout=None))


class ReconnectsOnce(Release):
    """Survives one cut, but not a second."""

    def on_cut(self) -> None:
        if self.connections > 1:
            raise ConnectionError("lost the stream again")


class RejectsUnknownEvents(Release):
    """Raises at a kind of event that its SDK does not know."""

    def matters(self, event: Frame | Event) -> bool:
        if event.type not in get_args(EventType):
            raise ValueError(f"unexpected event {event.type}")
        return super().matters(event)


# The history


class ReadsSummaryOnce(Release):
    """Takes the summary from one read of the history, which can lack the last message."""

    def summary(self) -> str:
        return [text_of(e) for e in self.history() if e.type == "agent.message"][-1]


class ReadsFirstPageOnly(Release):
    """Takes the first page of the history for all of it."""

    def history(self) -> list[Event]:
        return retried(lambda: self.sessions.events.list(self.id).data)


class ListsFirstPageOfThreads(Release):
    """Archives only the children on the first page of the list of threads."""

    def archive_child(self, thread_id: str) -> None:
        page = retried(lambda: self.sessions.threads.list(self.id))
        if any(thread.id == thread_id for thread in page.data):
            super().archive_child(thread_id)


class GuessesCursorParameter(Release):
    """Asks for the events `after_id`, a parameter that this list does not have."""

    def history(self) -> list[Event]:
        seen = self.log.events()
        after = {"after_id": seen[-1].id} if seen else {}
        return retried(lambda: list(self.sessions.events.list(self.id, extra_query=after)))


# Requests that fail


class LetsSdkRetryRequest(Release):
    """Lets the SDK retry its message, so the release is asked for twice if a reply is lost."""

    def start(self, request: str) -> None:
        events = self.client.with_options(max_retries=2).beta.sessions.events
        events.send(self.id, events=[user_message(request)])


class RetriesCreateBlindly(Release):
    """Retries the session's creation without looking, and leaks a session if a reply is lost."""

    def create(self) -> str:
        return retried(self.new_session)


class GivesUpOnCreate(Release):
    """Does not retry the session's creation."""

    def create(self) -> str:
        return self.new_session()


class GivesUpOnSubscribe(Release):
    """Does not retry the opening of a stream."""

    def subscribe(self) -> Stream[Frame]:
        return self.sessions.events.stream(self.id)


class GivesUpOnAnswer(Release):
    """Does not retry an answer after a 429 or 5xx."""

    def send_once(self, event: Input, is_echo: Callable[[Event], bool]) -> None:
        if event["type"] == "user.message":
            super().send_once(event, is_echo)
        else:
            self.send(event)


class GivesUpOnHistory(Release):
    """Does not retry a read of the history."""

    def history(self) -> list[Event]:
        return list(self.sessions.events.list(self.id))


class SwallowsArchiveError(Release):
    """Takes archiving for best effort, so one 429 or 5xx leaves a child unarchived."""

    def try_archive_child(self, thread_id: str) -> None:
        try:
            self.sessions.threads.archive(thread_id, session_id=self.id)
        except BadRequestError:
            raise
        except APIError:
            pass


VARIANTS: dict[str, type[Release]] = {bug.__name__: bug for bug in Release.__subclasses__()}
