"""What a client knows of its session: the events that it has seen, and what follows from them."""

from anthropic.types.beta.sessions import BetaManagedAgentsAgentCustomToolUseEvent as CustomCall
from anthropic.types.beta.sessions import BetaManagedAgentsAgentMessageEvent as Message
from anthropic.types.beta.sessions import BetaManagedAgentsAgentThreadMessageReceivedEvent as Report
from anthropic.types.beta.sessions import BetaManagedAgentsAgentToolUseEvent as BuiltInCall
from anthropic.types.beta.sessions import BetaManagedAgentsSessionEvent

Event = BetaManagedAgentsSessionEvent
Call = CustomCall | BuiltInCall


def text_of(event: Message | Report) -> str:
    return "".join(block.text for block in event.content if block.type == "text")


class Log:
    def __init__(self) -> None:
        self.by_id: dict[str, Event] = {}

    def events(self) -> list[Event]:
        """In the service's order, which after a cut is not the order of arrival."""
        return sorted(self.by_id.values(), key=lambda event: event.processed_at or 0)

    def children(self) -> dict[str, str]:
        """Their agents' names by thread id, in creation order."""
        created = (e for e in self.events() if e.type == "session.thread_created")
        return {event.session_thread_id: event.agent_name for event in created}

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
        events: list[Event] = []
        for event in self.events():
            events = [] if event.type == "agent.thread_message_received" else [*events, event]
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
        primary = self.resting() - self.children().keys()
        return any(
            event.type == "session.thread_status_idle" and event.session_thread_id in primary
            for event in self.since_last_report()
        )
