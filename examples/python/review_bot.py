"""A small application: it has a team of agents review a change, and answers their calls."""

import itertools
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread

import anthropic
from follow import back_off, follow, is_transient
from progress import Progress

AGENT_ID, ENVIRONMENT_ID = "agent_lead", "env_team"
CALLS = ("agent.tool_use", "agent.mcp_tool_use", "agent.custom_tool_use")
OWNERS = {"login.py": "the accounts team"}
STOP = "Stop the workflow runs."


class ReviewFailedError(Exception):
    """There will be no verdict. Nothing has been left running."""


class Review:
    """It runs in the background from the moment that it is made."""

    def __init__(self, change, client=None, quiet_seconds=30.0, async_tools=False):
        self.client = client or anthropic.Anthropic()
        self.sessions = self.client.beta.sessions
        self.change, self.quiet_seconds = change, quiet_seconds
        self.id = self.sessions.create(
            agent=AGENT_ID,
            environment_id=ENVIRONMENT_ID,
            async_tools={"type": "enabled" if async_tools else "disabled"},
        ).id
        self.asked = self.asked_to_stop = False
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
        progress = Progress()
        for event in self.events():
            progress.note(event)
            if progress.failure and not progress.needs_more_than_an_interrupt:
                raise ReviewFailedError(progress.failure)
            if event.type in CALLS:
                self.answer(event)
            if progress.failure:
                self.ask_to_stop(progress)
            elif progress.is_over:
                return progress.verdict
        raise RuntimeError("the events ended before the review did")

    def events(self):
        return follow(
            lambda: self.sessions.events.stream(self.id, timeout=self.quiet_seconds),
            lambda: self.sessions.events.list(self.id),
            on_open=self.ask,
        )

    def ask(self):
        if not self.asked:
            self.say(self.change)
            self.asked = True

    def ask_to_stop(self, progress):
        """Only the agent can stop a workflow run."""
        if not self.asked_to_stop:
            with suppress(anthropic.BadRequestError):  # A call is open, and is answered first.
                self.say(STOP)
                self.asked_to_stop = progress.has_unread_message = True

    def say(self, text):
        content = [{"type": "text", "text": text}]
        self.send_once({"type": "user.message", "content": content}, "content")

    def answer(self, call):
        """A call is answered as it arrives: no idle may come for it, or several may."""
        # If the session or the thread has ended meanwhile, its events will say why.
        with suppress(anthropic.BadRequestError):
            permission = call.evaluated_permission
            if permission == "ask":
                permission = self.confirm(call)
            if call.type == "agent.custom_tool_use" and permission == "allow":
                self.run_tool(call)

    def confirm(self, call):
        is_safe = call.name == "owner" or call.input.get("command", "").startswith("git ")
        result = "allow" if is_safe else "deny"
        reply = {"type": "user.tool_confirmation", "tool_use_id": call.id, "result": result}
        self.send_once(reply, "tool_use_id")
        return result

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
            if any(each.to_dict()[key] == event[key] for each in history):
                return

    def thread_id(self, name):
        return next(t.id for t in self.sessions.threads.list(self.id) if t.agent.name == name)

    def child_event_types(self, name):
        events = self.sessions.threads.events.list(self.thread_id(name), session_id=self.id)
        return [event.type for event in events]
