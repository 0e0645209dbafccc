"""A small application: it has a team of agents review a change, and answers their calls."""

import itertools
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread

import anthropic
from follow import back_off, follow, is_transient

AGENT_ID, ENVIRONMENT_ID = "agent_lead", "env_team"
CALLS = ("agent.tool_use", "agent.mcp_tool_use", "agent.custom_tool_use")
OWNERS = {"login.py": "the accounts team"}
ENDINGS = ("session.status_terminated", "session.deleted")


class ReviewFailedError(Exception):
    """There will be no verdict. Nothing has been left running."""


def text_of(event):
    return "".join(block.text for block in event.content if block.type == "text")


def ends_turn(event):
    return event.type == "session.status_idle" and event.stop_reason.type == "end_turn"


def check(event):
    """Raise if the event means that the coordinator, or anyone whom it asked, has failed."""
    if event.type in ENDINGS:
        raise ReviewFailedError(f"the session is gone: {event.type}")
    if event.type in ("session.status_idle", "session.thread_status_idle"):
        if event.stop_reason.type not in ("end_turn", "requires_action"):
            raise ReviewFailedError(f"a turn ended with {event.stop_reason.type}")
    # The notice of a failure arrives like a report, and may be the only sign of it.
    elif event.type == "agent.thread_message_received":
        notice = f"[child {event.from_session_thread_id} failed"
        if text_of(event).startswith(notice):
            raise ReviewFailedError(text_of(event))


class Review:
    """It runs in the background from the moment that it is made."""

    def __init__(self, change, client=None, quiet_seconds=30.0):
        self.client = client or anthropic.Anthropic()
        self.sessions = self.client.beta.sessions
        self.change, self.quiet_seconds = change, quiet_seconds
        self.id = self.sessions.create(agent=AGENT_ID, environment_id=ENVIRONMENT_ID).id
        self.asked = False
        self._outcome = Future()
        Thread(target=self._work, daemon=True).start()

    def verdict(self):
        return self._outcome.result()

    def stop(self, name):
        """Stop one subagent. Without the thread's id, this would stop them all."""
        self.send({"type": "user.interrupt", "session_thread_id": self.thread_id(name)})

    def has_reported(self, name):
        """On a child's own log, its report is `_sent`. What it has `_received` is its task."""
        return "agent.thread_message_sent" in self.child_event_types(name)

    def _work(self):
        try:
            self._outcome.set_result(self.run())
        except Exception as error:
            # Whoever still works costs money. A session that has terminated refuses this.
            with suppress(anthropic.APIError):
                self.send({"type": "user.interrupt"})
            self._outcome.set_exception(error)

    def run(self):
        busy, verdict = set(), None
        for event in self.events():
            check(event)
            if event.type in CALLS:
                self.answer(event)
            elif event.type == "agent.message":
                verdict = text_of(event)
            elif event.type == "agent.thread_message_sent":
                busy.add(event.to_session_thread_id)
            elif event.type == "session.thread_status_running":
                busy.add(event.session_thread_id)
            elif event.type == "session.thread_status_terminated":
                busy.discard(event.session_thread_id)
            elif event.type == "session.thread_status_idle":
                # A child is not done when it reports, but when it idles.
                if event.stop_reason.type != "requires_action":
                    busy.discard(event.session_thread_id)
            elif ends_turn(event) and not busy:  # It can come early, while a child still works.
                return verdict
        raise RuntimeError("the events ended before the review did")

    def events(self):
        return follow(
            lambda: self.sessions.events.stream(self.id, timeout=self.quiet_seconds),
            lambda: self.sessions.events.list(self.id),
            on_open=self.ask,
        )

    def ask(self):
        if not self.asked:
            content = [{"type": "text", "text": self.change}]
            self.send_once({"type": "user.message", "content": content}, "type")
            self.asked = True

    def answer(self, call):
        """A call is answered as it arrives: the session does not idle while another thread runs."""
        # If the session or the thread has ended meanwhile, its events will say why.
        with suppress(anthropic.BadRequestError):
            if call.evaluated_permission == "ask":
                self.confirm(call)
            elif call.type == "agent.custom_tool_use" and call.evaluated_permission == "allow":
                self.run_tool(call)

    def confirm(self, call):
        result = "allow" if call.input.get("command", "").startswith("git ") else "deny"
        reply = {"type": "user.tool_confirmation", "tool_use_id": call.id, "result": result}
        self.send_once(reply, "tool_use_id")

    def run_tool(self, call):
        reply = {"type": "user.custom_tool_result", "custom_tool_use_id": call.id}
        content = [{"type": "text", "text": OWNERS.get(call.input["path"], "nobody")}]
        try:
            self.send_once({**reply, "content": content}, "custom_tool_use_id")
        except anthropic.BadRequestError:  # The agent would otherwise wait for ever.
            self.send_once({**reply, "is_error": True}, "custom_tool_use_id")

    def send(self, event):
        self.sessions.events.send(self.id, events=[event])

    def send_once(self, event, key):
        """The SDK would retry a send whose reply was lost. The history says whether it arrived."""
        events = self.client.with_options(max_retries=0).beta.sessions.events
        for failures in itertools.count():
            try:
                events.send(self.id, events=[event])
                return
            except anthropic.APIError as error:
                if not is_transient(error) or failures == 10:
                    raise
            back_off(failures)
            history = self.sessions.events.list(self.id, types=[event["type"]])
            if any(getattr(each, key) == event[key] for each in history):
                return

    def thread_id(self, name):
        return next(t.id for t in self.sessions.threads.list(self.id) if t.agent.name == name)

    def child_event_types(self, name):
        events = self.sessions.threads.events.list(self.thread_id(name), session_id=self.id)
        return [event.type for event in events]
