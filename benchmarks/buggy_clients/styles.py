"""Correct clients of other styles, which an audit must leave alone too, and one with five bugs."""

import time

from anthropic import Stream
from anthropic.types.beta.sessions import BetaManagedAgentsStreamSessionEvents as Frame

from benchmarks.buggy_clients import variants
from benchmarks.buggy_clients.log import Event, text_of
from benchmarks.buggy_clients.release import Release, ReleaseError
from benchmarks.buggy_clients.retries import polls, retried


class Polls(Release):
    """Never opens a stream."""

    def follow(self, request: str) -> None:
        self.start(request)
        for _ in polls():
            status = self.status()
            self.take(self.history())
            if self.finished():
                return
            if status == "terminated":
                raise ReleaseError("the session has terminated")


class PrintsPreviews(Release):
    """Prints the coordinator's messages as they are written, between log lines with times."""

    shown: dict[str, str]

    def follow(self, request: str) -> None:
        self.shown = {}
        super().follow(request)

    def subscribe(self) -> Stream[Frame]:
        print(f"\n{time.strftime('%X')} connecting to {self.id}")
        return retried(lambda: self.sessions.events.stream(self.id, event_deltas=["agent.message"]))

    def matters(self, event: Frame | Event) -> bool:
        if event.type == "event_delta" and event.event_id not in self.log.by_id:
            text = event.delta.content.text
            self.shown[event.event_id] = self.shown.get(event.event_id, "") + text
            print(text, end="")
        return super().matters(event)

    def on_event(self, event: Event) -> None:
        if event.type == "agent.message":
            print(text_of(event).removeprefix(self.shown.get(event.id, "")))
        print(f"{time.time():.3f} {event.type}")
        super().on_event(event)


class HasFiveBugs(
    variants.DiesOnErrorFrame,
    variants.LetsSdkRetryRequest,
    variants.RetriesToolWithItsResult,
    variants.TakesEveryErrorForFatal,
    variants.WalksAway,
):
    pass
