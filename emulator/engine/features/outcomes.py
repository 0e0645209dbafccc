"""Outcomes: the agent works, a grader gives its verdict, and so on until one is final."""

from dataclasses import dataclass

from emulator.base.clock import format_time
from emulator.base.wire import Json
from emulator.engine import pauses, routing, spans, status, turns
from emulator.engine.log import Event
from emulator.engine.state import Feature, Revision, Session, Thread
from emulator.engine.usage import count_tokens, tokens
from emulator.schema.events import UserDefineOutcome

_EXPLANATIONS = {
    "satisfied": "An independent grader found all criteria met.",
    "needs_revision": "An independent grader found criteria that are not met.",
    "failed": "The rubric does not fit the task.",
}


@dataclass(eq=False, slots=True)
class _Outcome:
    event: Event
    progress: str = "running"
    iteration: int = 0
    explanation: str | None = None
    evaluation_start_id: str = ""
    completed_at: str | None = None


class Outcomes(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._outcomes: list[_Outcome] = []

    @property
    def active(self) -> _Outcome | None:
        return next((each for each in self._outcomes[-1:] if each.completed_at is None), None)

    def define(self, params: UserDefineOutcome) -> Event:
        session = self.session
        assigned = {
            "outcome_id": session.ids.new("outc"),
            "processed_at": format_time(session.clock.stamp()),
        }
        event = routing.accept(session.primary, {"max_iterations": 3, **params.dump(), **assigned})
        self._outcomes.append(_Outcome(event))
        return event

    def view(self) -> list[Json]:
        return [
            {
                "completed_at": outcome.completed_at,
                "description": outcome.event.data["description"],
                "explanation": outcome.explanation,
                "iteration": outcome.iteration,
                "outcome_id": outcome.event.data["outcome_id"],
                "result": "pending" if self._is_pending(outcome) else outcome.progress,
                "type": "outcome_evaluation",
            }
            for outcome in self._outcomes
        ]

    def take_step(self, thread: Thread) -> bool:
        """Grading starts once the primary has nothing left to do or to wait for."""
        if not thread.is_primary or (outcome := self.active) is None:
            return False
        if outcome.evaluation_start_id:
            self._end_evaluation(outcome)
        elif thread.has_work or thread.agenda.waiting or self.session.open_tasks:
            return False
        elif reason := self.session.pause_reason:
            status.rest(thread, reason)
        else:
            self._start_evaluation(outcome)
        return True

    def needs_primary(self) -> bool:
        return self.active is not None

    def primary_interrupted(self) -> None:
        if outcome := self.active:
            if self._is_pending(outcome):  # It ends without ever having had a turn.
                turns.log_without_turn(self.session.primary, outcome.event)
            explanation = "User interrupt while outcome was in progress."
            self._end(outcome, "interrupted", explanation, tokens(0, 0))

    def _is_pending(self, outcome: _Outcome) -> bool:
        return outcome.event in self.session.traffic.queue

    def _start_evaluation(self, outcome: _Outcome) -> None:
        primary = self.session.primary
        outcome.progress = "evaluating"
        outcome.evaluation_start_id = self._publish(outcome, "start").data["id"]
        grade = primary.player.grade(outcome.iteration)
        usual = 1 if grade.hold else 0  # A short grading has no heartbeat.
        for _ in range(usual if grade.heartbeats is None else grade.heartbeats):
            self._publish(outcome, "ongoing")
        if grade.hold:
            pauses.hold(primary, grade.hold)
        pauses.take_time(primary, pauses.Moment.GRADING)

    def _end_evaluation(self, outcome: _Outcome) -> None:
        primary, asked = self.session.primary, outcome.event.data
        grade = primary.player.grade(outcome.iteration)
        result: str = grade.result
        explanation = grade.explanation or _EXPLANATIONS[grade.result]
        if result == "needs_revision":
            # Even at the limit, the agent gets one more turn. That one is not graded.
            turns.deliver(primary, Revision(asked["description"]))
            if outcome.iteration + 1 >= asked["max_iterations"]:
                result = "max_iterations_reached"
        read = count_tokens(asked["description"] + asked["rubric"]["content"])
        self._end(outcome, result, explanation, tokens(read, count_tokens(explanation)))

    def _end(self, outcome: _Outcome, result: str, explanation: str, used: Json) -> None:
        event = self._publish(
            outcome,
            "end",
            explanation=explanation,
            outcome_evaluation_start_id=outcome.evaluation_start_id,
            result=result,
            usage=spans.charge(self.session.primary, used),
        )
        outcome.explanation, outcome.evaluation_start_id = explanation, ""
        if result == "needs_revision":
            outcome.progress, outcome.iteration = "running", outcome.iteration + 1
        else:
            outcome.progress, outcome.completed_at = result, event.data["processed_at"]

    def _publish(self, outcome: _Outcome, what: str, **fields: object) -> Event:
        ids = {"outcome_id": outcome.event.data["outcome_id"], "iteration": outcome.iteration}
        event = {"type": f"span.outcome_evaluation_{what}", **ids, **fields}
        return routing.publish(self.session.primary, event)
