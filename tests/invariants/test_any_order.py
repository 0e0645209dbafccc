"""Whatever a scenario does, and whatever a client does meanwhile, the session stays coherent."""

import os
from collections import Counter

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from emulator.base.errors import ApiError
from emulator.base.wire import encode
from emulator.engine import pauses, stopping
from emulator.engine.features.budgets import Budget
from emulator.engine.features.outcomes import Outcomes
from emulator.engine.features.workflows import Workflows
from emulator.engine.status import UNKNOWN_EVENT
from emulator.engine.views import thread_view
from emulator.judging import report
from tests.harness.conformance import conform_event
from tests.harness.events import (
    END,
    RECEIVED,
    SENT,
    START,
    TERMINATED,
    allow,
    budget,
    deny,
    interrupt,
    message,
    of_type,
    outcome,
    result,
    system,
    worker_result,
)
from tests.harness.rig import Rig
from tests.invariants import scenarios

picks = st.integers(0, 50)
CALLS = ("agent.tool_use", "agent.custom_tool_use")


def pick(items, index):
    return list(items)[index % len(items)]


class AnyOrder(RuleBasedStateMachine):
    @initialize(
        scenario=scenarios.scenarios(), session=scenarios.sessions, options=scenarios.settings
    )
    def start(self, scenario, session, options):
        self.rig = Rig(scenario, session=session, **options)
        self.session, self.orderly = self.rig.session, options["quirks"] == "none"
        self.streams, self.checked, self.last_words, self.written = [], set(), {}, {}

    @property
    def threads(self):
        return list(self.session.threads.values())

    def snapshot(self):
        answers = [(call.confirmation, call.client_result) for call in self.session.calls.values()]
        threads = [(thread_view(t), len(t.log.history), len(t.agenda.inbox)) for t in self.threads]
        return self.rig.record.view(), threads, answers, list(self.session.traffic.queue)

    def attempt(self, request):
        before = self.snapshot()
        try:
            request()
        except ApiError:
            assert self.snapshot() == before, "a refused request changed something"
        self.rig.run()

    def event(self, kind, index):
        calls = [call for call in self.session.open_calls if call.lacks_answer]
        if kind == "answer" and calls:
            call = pick(calls, index)
            needed = {"user.tool_confirmation": allow, "user.custom_tool_result": result}
            return needed.get(call.needed_answer, worker_result)(call.id)
        if kind in ("deny", "result") and self.session.calls:
            return (deny if kind == "deny" else result)(pick(self.session.calls, index))
        if kind == "stop one":
            return interrupt(pick(self.session.threads, index))
        return {"stop all": interrupt, "outcome": outcome, "system": system}.get(kind, message)()

    kinds = st.sampled_from(
        ["answer"] * 5
        + ["message", "deny", "result", "stop one", "stop one", "stop all", "outcome", "system"]
    )

    @rule(batch=st.lists(st.tuples(kinds, picks), min_size=1, max_size=3))
    def send_batch(self, batch):
        self.attempt(lambda: self.rig.send(*(self.event(*each) for each in batch)))

    @rule(kind=kinds, index=picks)
    def send_one(self, kind, index):
        self.send_batch([(kind, index)])

    @rule(index=picks)
    def archive_thread(self, index):
        self.attempt(lambda: stopping.archive_thread(pick(self.threads, index)))

    @precondition(lambda self: self.session.traffic.event_count > 60)
    @rule(how=st.sampled_from(["archive", "delete"]))
    def end_session(self, how):
        self.attempt(lambda: getattr(self.rig.world.sessions, how)(self.rig.record))

    @rule(hold=scenarios.holds, close_again=st.booleans())
    def release(self, hold, close_again):
        self.rig.release(hold)
        if close_again:
            pauses.close(self.rig.world.runtime, hold)

    @rule(seconds=st.sampled_from([0.3, 1, 5, 60]))
    def advance(self, seconds):
        self.rig.advance(seconds)

    @precondition(
        lambda self: self.session.feature(Budget).limit and self.session.status != "terminated"
    )
    @rule(cents=st.sampled_from([None, 150, 400]))
    def change_budget(self, cents):
        self.attempt(lambda: self.rig.update(budget=cents and budget(cents)))

    @rule(index=picks)
    def open_stream(self, index):
        thread = pick(self.threads, index)
        self.rig.patience.note_listed(thread)  # Or a child's first stream would catch up.
        start = len(thread.log.history)
        self.streams.append((thread, start, self.rig.watch(thread), []))

    @invariant()
    def every_event_fits_the_sdk_and_times_increase(self):
        for thread in self.threads:
            history = thread.log.history
            stamps = [event.data["processed_at"] for event in history]
            assert stamps == sorted(set(stamps))
            assert len({event.data["id"] for event in history}) == len(history)
            for event in set(history) - self.checked:
                if event.type != UNKNOWN_EVENT:
                    conform_event(event.data)
            self.checked.update(history)
        report.with_timelines(self.rig.world)

    @invariant()
    def an_event_never_changes(self):
        """It is encoded at each read, so it must share nothing with what the session updates."""
        for thread in self.threads:
            for event in thread.log.history:
                encoded = encode(event.data)
                assert self.written.setdefault(event, encoded) == encoded

    @invariant()
    def every_sent_is_received_once_or_is_still_in_the_inbox(self):
        sent, received = Counter(), Counter()
        for thread in self.threads:
            events = self.rig.events(thread)
            sent.update((thread.id, e["to_session_thread_id"]) for e in of_type(events, SENT))
            if not thread.workflow_run_id:  # A run's prompt comes from its program.
                unread = [each for each in thread.agenda.inbox if getattr(each, "sender", None)]
                messages = [(each.sender.id, each.text) for each in unread] + [
                    (e["from_session_thread_id"], e["content"][0].get("text", ""))
                    for e in of_type(events, RECEIVED)
                ]
                # The service itself tells of a failed child.
                received.update((by, thread.id) for by, said in messages if " failed: " not in said)
                waits = thread.is_active or thread.is_blocked or self.session.pause_reason
                assert waits or not unread or self.session.status == "terminated"
        assert sent == received

    @invariant()
    def every_span_and_call_closes_at_most_once(self):
        for thread in self.threads:
            events, open_span = self.rig.events(thread), None
            for event in events:
                if event["type"] == START:
                    assert open_span is None
                    open_span = event["id"]
                elif event["type"] == END:
                    assert event["model_request_start_id"] == open_span
                    open_span = None
            assert open_span is None or thread.status == "running"
            results = [e for e in events if e["type"].endswith("tool_result")]
            closed = Counter(e.get("tool_use_id") or e["custom_tool_use_id"] for e in results)
            assert set(closed.values()) <= {1}
            assert set(closed) <= {e["id"] for e in events if e["type"] in CALLS}

    @invariant()
    def the_status_is_the_aggregate_of_the_threads(self):
        statuses = {thread.status for thread in self.threads}
        if self.session.status == "terminated":
            assert not statuses & {"running", "rescheduling"}
            return
        expected = next((s for s in ("running", "rescheduling") if s in statuses), "idle")
        if any(not run.is_paused for run in self.session.feature(Workflows).open_runs):
            expected = expected.replace("rescheduling", "running")
        assert self.session.status == expected
        if expected == "idle" and (
            told := [e for e in self.rig.events() if "session.status_" in e["type"]]
        ):
            assert told[-1]["type"] == "session.status_idle"
            open_ids = self.rig.open_ids()
            assert told[-1]["stop_reason"].get("event_ids", []) == (
                open_ids if self.orderly else open_ids[:5]
            )

    @invariant()
    def a_terminated_thread_is_silent(self):
        for thread in self.session.children:
            if thread.status == "terminated" and thread.kind.is_public:
                assert thread.log.history[-1].type == TERMINATED
                assert (
                    self.last_words.setdefault(thread, thread.log.history[-1])
                    is thread.log.history[-1]
                )

    @invariant()
    def a_stream_is_a_suffix_of_its_history(self):
        for thread, start, cursor, seen in self.streams:
            history = thread.log.history[start:]
            seen += cursor.read(10**6)
            # Streams also have last words of their own, and under a quirk an early echo.
            stored = [event for event in seen if event in self.checked or event in history]
            assert stored == (history[: len(stored)] if thread.log.ended else history)
            assert not self.orderly or len(seen) - len(stored) <= 1

    @invariant()
    def usage_adds_up(self):
        for thread in self.threads:
            spans = [
                e.get("model_usage") or e["usage"]
                for e in self.rig.events(thread)
                if e["type"].endswith("_end")
            ]
            assert thread.usage.output_tokens == sum(span["output_tokens"] for span in spans)
        assert self.session.usage.output_tokens == sum(t.usage.output_tokens for t in self.threads)

    def teardown(self):
        """Nothing hangs: once all is released, answered and paid for, the session comes to rest."""
        if not hasattr(self, "rig") or self.session.status == "terminated":
            return
        self.rig.release(*scenarios.HOLDS)
        for _ in range(500):
            self.rig.advance(600)
            if self.session.status == "terminated":
                return
            if self.session.feature(Budget).limit:
                self.rig.update(budget=None)
            elif self.session.open_calls:
                self.rig.send(self.event("answer", 0))
            elif self.session.status == "idle" and self.session.feature(Workflows).open_runs:
                self.rig.send(message())  # An interrupt has paused them.
            elif self.session.status == "idle":
                break
        assert (
            self.session.status,
            self.session.feature(Workflows).open_runs,
            self.session.open_tasks,
        ) == (
            "idle",
            [],
            [],
        )
        assert (
            not self.session.feature(Outcomes).active or self.rig.stop_reason["type"] != "end_turn"
        )
        assert not any(thread.unfinished_turns for thread in self.threads)


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(
    max_examples=int(os.environ.get("EXAMPLES", 50)),
    stateful_step_count=25,
    derandomize="EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    phases=[Phase.generate, *([Phase.shrink] if "EXAMPLES" in os.environ else [])],
    suppress_health_check=list(HealthCheck),
)
