"""The same application, each time with one common mistake. See how the tests catch it:

MISTAKE=ReadsReceivedAsFinished pytest examples/python
"""

from review_bot import CALLS, Review


class ReadsReceivedAsFinished(Review):
    def has_reported(self, name):
        return "agent.thread_message_received" in self.child_event_types(name)


class AnswersOnlyWhenTheSessionIdles(Review):
    def events(self):
        calls = []
        for event in super().events():
            if event.type in CALLS:
                calls.append(event)
                continue
            while calls and event.type == "session.status_idle":
                yield calls.pop(0)
            yield event


class InterruptsWithoutAThreadId(Review):
    def stop(self, name):
        self.send({"type": "user.interrupt"})
