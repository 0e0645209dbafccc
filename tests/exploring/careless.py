"""Small clients, each with one mistake that published clients of this API have made."""

import anthropic
from progress import text_of
from review_bot import CALLS, Review

from tests.harness.events import allow, message


class Plain(Review):
    """Reads one stream, and trusts it to last."""

    def events(self):
        with self.sessions.events.stream(self.id) as stream:
            self.ask()
            yield from stream


class ConfirmsWithATooluId(Review):
    def answer(self, call):
        self.send(allow("toolu_01A"))


class TakesAnyIdleForSuccess(Review):
    def run(self):
        return self.verdict_at(lambda idle: True)

    def verdict_at(self, is_last):
        verdict = None
        for event in self.events():
            if event.type in CALLS:
                self.answer(event)
            elif event.type == "agent.message":
                verdict = text_of(event)
            elif event.type == "session.status_idle" and is_last(event):
                break
        return verdict


class TakesAnyEndTurnForSuccess(TakesAnyIdleForSuccess):
    def run(self):
        return self.verdict_at(lambda idle: idle.stop_reason.type == "end_turn")


class TakesEveryErrorForFatal(Review):
    def events(self):
        for event in super().events():
            if event.type == "session.error":
                raise RuntimeError(event.error.message)
            yield event


class SendsBeforeItSubscribes(Review):
    def events(self):
        self.ask()
        yield from self.sessions.events.stream(self.id)


class ReconnectsWithoutTheHistory(Plain):
    def events(self):
        for _ in range(5):
            try:
                yield from super().events()
            except anthropic.APIConnectionError:
                continue


class ReadsTheHistoryOnceIdle(Review):
    def run(self):
        # It follows one stream, so that this is its first list.
        self.events = lambda: Plain.events(self)
        super().run()
        return text_of(list(self.sessions.events.list(self.id, types=["agent.message"]))[-1])


class ReadsOnlyTheFirstPage(Review):
    def run(self):
        super().run()
        page = self.sessions.events.list(self.id).data
        return text_of([event for event in page if event.type == "agent.message"][-1])


class AnswersWhatEachIdleLists(Review):
    idle = "session.status_idle"

    def events(self):
        calls = {}
        for event in super().events():
            if event.type in CALLS:
                calls[event.id] = event
                continue
            if event.type == self.idle and event.stop_reason.type == "requires_action":
                yield calls[event.stop_reason.event_ids[0]]
            yield event


class LooksUpAChildsCallsAtItsIdle(AnswersWhatEachIdleLists):
    idle = "session.thread_status_idle"


class LetsTheSdkRetryASend(Review):
    def ask(self):
        if not self.asked:
            self.asked = True
            self.send(message(self.change))


class GivesUpAfterARefusedResult(Review):
    def send_once(self, event, key):
        try:
            super().send_once(event, key)
        except anthropic.BadRequestError:
            return


class WalksAway(Review):
    def run(self):
        self.ask()
        return self.sessions.retrieve(self.id).status


class ArchivesAtOnce(Review):
    def run(self):
        verdict = super().run()
        self.sessions.archive(self.id)
        return verdict


class InventsAField(Review):
    def send_once(self, event, key):
        super().send_once({**event, "thread": "main"}, key)
