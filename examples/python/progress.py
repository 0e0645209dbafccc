"""How far a session has got, from its events alone."""

ENDINGS = ("session.status_terminated", "session.deleted")
IDLES = ("session.status_idle", "session.thread_status_idle")


def text_of(event):
    return "".join(block.text for block in event.content if block.type == "text")


def stop_reason(event):
    """While a call is open, a refusal shows only in the details."""
    return (event.stop_details or event.stop_reason).type if event.type in IDLES else None


def stops_thread(event):
    """A child is not done when it reports, but when it idles."""
    if event.type == "session.thread_status_idle":
        return stop_reason(event) != "requires_action"
    return event.type == "session.thread_status_terminated"


class Progress:
    def __init__(self):
        self.busy, self.open_runs = set(), set()
        self.verdict = self.failure = None
        self.is_over = False
        self.takes_messages = True
        self.has_unread_message = False

    @property
    def needs_more_than_an_interrupt(self):
        """An interrupt ends no workflow run, and a message that is queued starts another turn."""
        return self.takes_messages and bool(self.open_runs or self.has_unread_message)

    def note(self, event):
        self.failure = self.failure or self.failure_in(event)
        if event.type == "agent.message":
            self.verdict = text_of(event)
        elif event.type == "workflow_run.created":
            self.open_runs.add(event.workflow_run_id)
        elif event.type == "workflow_run.status_ended":
            self.open_runs.discard(event.workflow_run_id)
        elif event.type == "agent.thread_message_sent":
            self.busy.add(event.to_session_thread_id)
        elif event.type == "session.thread_status_running":
            self.busy.add(event.session_thread_id)
        elif stops_thread(event):
            self.busy.discard(event.session_thread_id)
        elif self.ends_turn(event):
            self.is_over = True
        if event.type in ENDINGS or stop_reason(event) == "budget_reached":
            self.takes_messages = False
        is_at_rest = event.type == "session.status_idle" and stop_reason(event) != "requires_action"
        if is_at_rest or event.type == "user.message":
            self.has_unread_message = False

    def ends_turn(self, event):
        is_idle = event.type == "session.status_idle" and stop_reason(event) == "end_turn"
        return is_idle and not self.busy

    def failure_in(self, event):
        """Why the coordinator, or anyone whom it asked, has failed, if the event means that."""
        if event.type in ENDINGS:
            return f"the session is gone: {event.type}"
        if stop_reason(event) not in (None, "end_turn", "requires_action"):
            return f"a turn ended with {stop_reason(event)}"
        # The notice of a failure arrives like a report, and may be the only sign of it.
        if event.type == "agent.thread_message_received":
            is_notice = text_of(event).startswith(f"[child {event.from_session_thread_id} failed")
            return text_of(event) if is_notice else None
        # A workflow run's thread gets no notice, and the run completes all the same.
        if event.type == "session.thread_status_terminated":
            return f"{event.agent_name} failed" if event.session_thread_id in self.busy else None
        if event.type == "workflow_run.status_ended" and event.result.type != "completed":
            return f"a workflow run ended with {event.result.type}"
        if self.open_runs and self.ends_turn(event):
            return "an interrupt has paused a workflow run"
        return None
