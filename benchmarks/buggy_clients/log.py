"""What a client knows of its session: the events that it has seen, and what follows from them."""

from anthropic.types.beta.sessions import BetaManagedAgentsAgentCustomToolUseEvent as CustomCall
from anthropic.types.beta.sessions import BetaManagedAgentsAgentMessageEvent as Message
from anthropic.types.beta.sessions import BetaManagedAgentsAgentThreadMessageReceivedEvent as Report
from anthropic.types.beta.sessions import BetaManagedAgentsAgentToolUseEvent as BuiltInCall
from anthropic.types.beta.sessions import BetaManagedAgentsSessionEvent
from anthropic.types.beta.sessions import BetaManagedAgentsUserMessageEvent as UserMessage

Event = BetaManagedAgentsSessionEvent
Call = CustomCall | BuiltInCall


def text_of(event: Message | Report | UserMessage) -> str:
    return "".join(block.text for block in event.content if block.type == "text")


class Log:
    def __init__(self) -> None:
        self.by_id: dict[str, Event] = {}

    def events(self) -> list[Event]:
        """In the service's order, which after a cut is not the order of arrival."""
        return sorted(self.by_id.values(), key=lambda event: event.processed_at or 0)

    def children(self) -> dict[str, str]:
        """The subagents' names by thread id, in creation order."""
        created = (e for e in self.events() if e.type == "session.thread_created")
        return {e.session_thread_id: e.agent_name for e in created if not e.workflow_run_id}

    def threads_of_runs(self) -> set[str]:
        created = (e for e in self.events() if e.type == "session.thread_created")
        return {event.session_thread_id for event in created if event.workflow_run_id}

    def open_runs(self) -> set[str]:
        events = self.events()
        ended = {e.workflow_run_id for e in events if e.type == "workflow_run.status_ended"}
        return {e.workflow_run_id for e in events if e.type == "workflow_run.created"} - ended

    def has_idled_for(self, reason: str, thread_id: str | None = None) -> bool:
        idles = (e for e in self.events() if e.type == "session.thread_status_idle")
        return any(
            idle.stop_reason.type == reason and thread_id in (None, idle.session_thread_id)
            for idle in idles
        )

    def reports(self) -> dict[str, Report]:
        """Each child's last message, by thread id."""
        received = (e for e in self.events() if e.type == "agent.thread_message_received")
        return {event.from_session_thread_id: event for event in received}

    def calls(self) -> list[Call]:
        """The calls that need the client."""
        return [
            event
            for event in self.events()
            if (event.type == "agent.custom_tool_use" and event.evaluated_permission != "deny")
            or (event.type == "agent.tool_use" and event.evaluated_permission == "ask")
        ]

    def since_last_report(self) -> list[Event]:
        """The end of a workflow run counts as a report, since the coordinator reads it."""
        events: list[Event] = []
        for event in self.events():
            is_report = event.type in ("agent.thread_message_received", "workflow_run.status_ended")
            events = [] if is_report else [*events, event]
        return events

    def resting(self) -> set[str]:
        """The threads whose newest status says that their work is over."""
        resting: set[str] = set()
        for event in self.events():
            if event.type == "session.thread_status_running":
                resting.discard(event.session_thread_id)
            elif event.type == "session.thread_status_terminated" or (
                event.type == "session.thread_status_idle"
                and event.stop_reason.type != "requires_action"
            ):
                resting.add(event.session_thread_id)
        return resting

    def coordinator_is_done(self) -> bool:
        """Whether it has ended a turn since it read the last report."""
        primary = self.resting() - self.children().keys() - self.threads_of_runs()
        return not self.open_runs() and any(
            event.type == "session.thread_status_idle" and event.session_thread_id in primary
            for event in self.since_last_report()
        )
