"""Outcomes: the agent works, a grader gives the scenario's next verdict, and so on."""

from emulator.base.clock import format_time
from emulator.base.wire import Json
from emulator.engine import pauses, routing, spans
from emulator.engine.log import Event
from emulator.engine.state import Notice, Outcome, Session, Thread, UserInput
from emulator.engine.usage import count_tokens, tokens
from emulator.scenario.fields import NOWHERE
from emulator.scenario.model import Grade
from emulator.schema.events import UserDefineOutcome

_SATISFIED = Grade.model_construct(where=NOWHERE, result="satisfied")
_EXPLANATIONS = {
    "satisfied": "An independent grader found all criteria met.",
    "needs_revision": "An independent grader found criteria that are not met.",
    "failed": "The rubric does not fit the task.",
}


def define(session: Session, params: UserDefineOutcome) -> Event:
    assigned = {
        "outcome_id": session.ids.new("outc"),
        "processed_at": format_time(session.clock.stamp()),
    }
    event = routing.accept(session.primary, {"max_iterations": 3, **params.dump(), **assigned})
    session.outcomes.append(Outcome(event))
    return event


def due(thread: Thread) -> Outcome | None:
    """The outcome to grade, once the primary has nothing left to do or to wait for."""
    session = thread.session
    if not thread.is_primary or thread.waiting or session.open_tasks:
        return None
    return session.active_outcome


def evaluating(thread: Thread) -> Outcome | None:
    outcome = thread.session.active_outcome if thread.is_primary else None
    return outcome if outcome and outcome.evaluation_start_id else None


def start_evaluation(primary: Thread, outcome: Outcome) -> None:
    outcome.result = "evaluating"
    outcome.evaluation_start_id = _publish(primary, outcome, "start").data["id"]
    grade = _grade(primary, outcome)
    usual = 1 if grade.hold else 0  # A short grading has no heartbeat.
    for _ in range(usual if grade.heartbeats is None else grade.heartbeats):
        _publish(primary, outcome, "ongoing")
    if grade.hold:
        pauses.hold(primary, grade.hold)
    pauses.take_time(primary, 2.0)


def end_evaluation(primary: Thread, outcome: Outcome) -> None:
    grade, asked = _grade(primary, outcome), outcome.event.data
    result: str = grade.result
    explanation = grade.explanation or _EXPLANATIONS[grade.result]
    if result == "needs_revision":
        # Even at the limit, the agent gets one more turn. That one is not graded.
        primary.inbox.append(Notice(asked["description"]))
        if outcome.iteration + 1 >= asked["max_iterations"]:
            result = "max_iterations_reached"
    read = count_tokens(asked["description"] + asked["rubric"]["content"])
    _end(primary, outcome, result, explanation, tokens(read, count_tokens(explanation)))


def interrupt(session: Session) -> None:
    if outcome := session.active_outcome:
        if outcome.event in session.queue:  # It ends without ever having had a turn.
            inbox = session.primary.inbox
            inbox[:] = [
                m for m in inbox if not (isinstance(m, UserInput) and m.event is outcome.event)
            ]
            routing.process(session.primary, outcome.event)
        explanation = "User interrupt while outcome was in progress."
        _end(session.primary, outcome, "interrupted", explanation, tokens(0, 0))


def _grade(primary: Thread, outcome: Outcome) -> Grade:
    return next(iter(primary.entry.grades[outcome.iteration :]), _SATISFIED)


def _end(primary: Thread, outcome: Outcome, result: str, explanation: str, used: Json) -> None:
    event = _publish(
        primary,
        outcome,
        "end",
        explanation=explanation,
        outcome_evaluation_start_id=outcome.evaluation_start_id,
        result=result,
        usage=spans.charge(primary, used),
    )
    outcome.explanation, outcome.evaluation_start_id = explanation, ""
    if result == "needs_revision":
        outcome.result, outcome.iteration = "running", outcome.iteration + 1
    else:
        outcome.result, outcome.completed_at = result, event.data["processed_at"]


def _publish(primary: Thread, outcome: Outcome, what: str, **fields: object) -> Event:
    ids = {"outcome_id": outcome.event.data["outcome_id"], "iteration": outcome.iteration}
    return routing.publish(primary, {"type": f"span.outcome_evaluation_{what}", **ids, **fields})
