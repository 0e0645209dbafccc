"""A small application: it has a team of agents review a change, and answers their calls."""

from concurrent.futures import Future
from threading import Thread

import anthropic
from follow import follow

AGENT_ID, ENVIRONMENT_ID = "agent_lead", "env_team"
CALLS = ("agent.tool_use", "agent.mcp_tool_use", "agent.custom_tool_use")
OWNERS = {"login.py": "the accounts team"}


def text_of(event):
    return "".join(block.text for block in event.content if block.type == "text")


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
            self._outcome.set_exception(error)

    def run(self):
        busy, verdict = set(), None
        for event in self.events():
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
                if event.stop_reason.type != "requires_action":
                    busy.discard(event.session_thread_id)
            elif event.type == "session.status_idle" and not busy:
                if event.stop_reason.type == "end_turn":
                    return verdict
                if event.stop_reason.type != "requires_action":
                    raise RuntimeError(f"the review ended with {event.stop_reason.type}")
        raise RuntimeError("the events ended before the review did")

    def events(self):
        return follow(
            lambda: self.sessions.events.stream(self.id, timeout=self.quiet_seconds),
            lambda: self.sessions.events.list(self.id),
            on_open=self.ask,
        )

    def ask(self):
        """The SDK would retry a send whose reply was lost, and the team would get it twice."""
        while not self.asked:
            content = [{"type": "text", "text": self.change}]
            events = self.client.with_options(max_retries=0).beta.sessions.events
            try:
                events.send(self.id, events=[{"type": "user.message", "content": content}])
                self.asked = True
            except (anthropic.APIConnectionError, anthropic.InternalServerError):
                self.asked = any(self.sessions.events.list(self.id, types=["user.message"]))

    def answer(self, call):
        """A call is answered as it arrives: the session does not idle while another thread runs."""
        if call.evaluated_permission == "ask":
            safe = call.input.get("command", "").startswith("git ")
            decision = {"result": "allow" if safe else "deny"}
            self.send({"type": "user.tool_confirmation", "tool_use_id": call.id, **decision})
        elif call.type == "agent.custom_tool_use" and call.evaluated_permission == "allow":
            reply = {"type": "user.custom_tool_result", "custom_tool_use_id": call.id}
            owner = OWNERS.get(call.input["path"], "nobody")
            try:
                self.send({**reply, "content": [{"type": "text", "text": owner}]})
            except anthropic.BadRequestError:
                self.send({**reply, "is_error": True})  # The agent would otherwise wait for ever.

    def send(self, event):
        self.sessions.events.send(self.id, events=[event])

    def thread_id(self, name):
        return next(t.id for t in self.sessions.threads.list(self.id) if t.agent.name == name)

    def child_event_types(self, name):
        events = self.sessions.threads.events.list(self.thread_id(name), session_id=self.id)
        return [event.type for event in events]
