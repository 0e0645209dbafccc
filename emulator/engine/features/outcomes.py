"""Outcomes: the agent works, a grader gives its verdict, and so on until one is final."""

from dataclasses import dataclass

from emulator.base.clock import Timer, format_time
from emulator.base.errors import OWN_WORDS
from emulator.base.wire import Json
from emulator.engine import pauses, routing, spans, status, turns, web_tools
from emulator.engine.log import Event
from emulator.engine.players import Player, Verdict
from emulator.engine.state import Feature, Pause, Revision, Session, Thread, ThreadKind
from emulator.engine.usage import count_tokens, tokens
from emulator.schema.events import UserDefineOutcome

MAX_HEARTBEATS = 1000
HEARTBEAT_SECONDS = 30
_HEADINGS = {
    "satisfied": "An independent grader found all criteria met:",
    "needs_revision": "An independent grader found the following criteria are not fully met:",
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
        self._grader: Thread | None = None
        self._heartbeat = Timer(None)
        self._owes_usage = False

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
        session.use(self)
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

    def restore(self, shown: list[Json], evaluation_start_id: str) -> None:
        """Take back what `view` gave, once the session has its events again."""
        session = self.session
        events = [*session.primary.log.history, *session.traffic.queue] if shown else []
        defined = {e.data.get("outcome_id"): e for e in events if e.type == "user.define_outcome"}
        for each in shown:
            outcome = _Outcome(defined[each["outcome_id"]], each["result"], each["iteration"])
            outcome.explanation, outcome.completed_at = each["explanation"], each["completed_at"]
            if each["result"] == "pending":
                outcome.progress = "running"
            self._outcomes.append(outcome)
            session.use(self)
        if active := self.active:
            active.evaluation_start_id = evaluation_start_id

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

    def request_started(self, thread: Thread) -> None:
        """What an evaluation has cost shows inside the next span."""
        if thread.is_primary and self._owes_usage:
            self._owes_usage = False
            status.publish_usage(self.session)

    def thread_terminated(self, thread: Thread) -> None:
        if thread is self._grader:
            self._grader = None
            pauses.resume(self.session.primary)
            if thread.lifecycle.stop_reason == status.RETRIES_EXHAUSTED and (
                outcome := self.active
            ):
                self._end(outcome, "failed", f"{OWN_WORDS}the grader failed", tokens(0, 0))
            self._wait_for_verdict()

    def session_idled(self) -> None:
        self._owes_usage = False

    def session_ending(self, *, has_failed: bool) -> None:
        self._heartbeat.cancel()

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
        for _ in range(grade.heartbeats):
            self._publish(outcome, "ongoing")
        self._beat_later(outcome, MAX_HEARTBEATS)
        if grade.grader:
            self._start_grader(grade.grader, outcome.event.data["description"])
        else:
            self._wait_for_verdict()

    def _start_grader(self, player: Player, description: str) -> None:
        """The grader has the agent's tools but the web ones, and no event tells of its thread."""
        session = self.session
        tools = web_tools.without_web_tools(session.agent["tools"])
        agent = session.agent | {"name": "grader", "multiagent": None, "tools": tools}
        self._grader = grader = Thread(session, ThreadKind.GRADER, agent, player)
        session.threads[grader.id] = grader
        turns.begin(grader, description, None)
        pauses.pause(session.primary, Pause("thread", "the grader"))
        status.wake(grader)

    def _wait_for_verdict(self) -> None:
        primary = self.session.primary
        if (outcome := self.active) and outcome.evaluation_start_id and primary.is_active:
            if hold := primary.player.grade(outcome.iteration).hold:
                pauses.hold(primary, hold)
            pauses.take_time(primary, pauses.Moment.GRADING)

    def _beat_later(self, outcome: _Outcome, left: int) -> None:
        def beat() -> None:
            self._publish(outcome, "ongoing")
            self._beat_later(outcome, left - 1)

        if left:
            self._heartbeat = self.session.clock.after(HEARTBEAT_SECONDS, beat)

    def _end_evaluation(self, outcome: _Outcome) -> None:
        primary, asked = self.session.primary, outcome.event.data
        grade = primary.player.grade(outcome.iteration)
        result: str = grade.result
        explanation = grade.explanation or _explanation(grade.result, asked["rubric"]["content"])
        if grade.afterwards:
            turns.begin(primary, asked["description"], None, player=grade.afterwards)
        elif result == "needs_revision":
            turns.deliver(primary, Revision(asked["description"]))
        elif result == "satisfied":
            turns.owe_request(primary)
        # Even at the limit, the agent gets its turn. That one is not graded.
        if result == "needs_revision" and outcome.iteration + 1 >= asked["max_iterations"]:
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
        self._heartbeat.cancel()
        self._owes_usage = True
        if result == "needs_revision":
            outcome.progress, outcome.iteration = "running", outcome.iteration + 1
        else:
            outcome.progress, outcome.completed_at = result, event.data["processed_at"]

    def _publish(self, outcome: _Outcome, what: str, **fields: object) -> Event:
        ids = {"outcome_id": outcome.event.data["outcome_id"], "iteration": outcome.iteration}
        event = {"type": f"span.outcome_evaluation_{what}", **ids, **fields}
        return routing.publish(self.session.primary, event)


def _explanation(verdict: Verdict, rubric: str) -> str:
    """A heading, and a list. The rubric's first line that is no heading stands for its criteria."""
    if verdict not in _HEADINGS:
        return "The rubric does not fit the task."
    lines = (line.lstrip("-* \t") for line in rubric.splitlines() if not line.startswith("#"))
    return f"{_HEADINGS[verdict]}\n- {next(filter(None, lines), 'The rubric.')}"
