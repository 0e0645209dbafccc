"""The turns of the primary: messages, delegation, advice, workflow runs and outcomes."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise

from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine.features.outcomes import HEARTBEAT_SECONDS
from emulator.histories.calls import Tools
from emulator.histories.events import (
    CREATED,
    END,
    IDLE,
    RECEIVED,
    RESULTS,
    SENT,
    START,
    Event,
    RunResult,
)
from emulator.histories.notes import Notes, fitted, stated
from emulator.histories.threads import History
from emulator.histories.turns import NO_TEXT, UNTIL_INTERRUPTED, Reply, Transcriber, Turn
from emulator.scenario import arguments
from emulator.scenario.model import Grade
from emulator.scenario.templates import escape

GRADING = "grading"

# A heartbeat that comes sooner than this after its evaluation's start was scripted.
_TOO_SOON = timedelta(seconds=HEARTBEAT_SECONDS / 2)
_REVISIONS = ("needs_revision", "max_iterations_reached")


@dataclass(eq=False)
class Task:
    child: History
    text: str
    wait: bool = False


@dataclass(eq=False)
class Delegation:
    key: str
    """`delegate` or `follow_up`."""
    tasks: list[Task]


@dataclass(eq=False)
class Phase:
    labels: Json
    tasks: list[Task] = field(default_factory=list)
    error: Json | None = None


@dataclass(eq=False)
class WorkflowStep:
    labels: Json
    phases: dict[str, Phase]
    phase: Phase | None = None
    wait: bool = False


@dataclass(eq=False)
class Await:
    awaited: list[History | WorkflowStep]


class PrimaryTranscriber(Transcriber):
    """Steps that name threads stay objects, since the names depend on all the other steps."""

    def __init__(
        self,
        history: History,
        children: list[History],
        tools: Tools,
        notes: Notes,
        *,
        usage: bool,
        guided: bool,
    ) -> None:
        """A `guided` replay follows the history's clock and its order of threads."""
        super().__init__(history, tools, notes, usage=usage)
        self.grades: list[list[Json]] = []
        """The verdicts on each outcome. Their scripts are turns."""
        self.advice_is_readable = False
        self._children = {child.id: child for child in children}
        self._runs: dict[str, WorkflowStep] = {}
        self._origins: dict[History | WorkflowStep, Turn | None] = {}
        self._arrived: list[History | WorkflowStep] = []
        self._unawaitable: list[tuple[Event, str, bool]] = []
        """The reports since then that no step can wait for: each with its note, and with whether
        it directly followed a request."""
        self._delegation: Delegation | None = None
        self._advice: Json = {}
        self._unanswered, self._reports = Counter[History](), Counter[History]()
        self._goes_on = False
        """The last request has led to another by itself, which reads a report without waiting."""
        self._has_news = False
        """A run has ended since the request began, which is the cause of the next request."""
        self._guided, self._heartbeats = guided, 0
        self._evaluation: Event | None = None
        self._grader: Transcriber | None = None

    def transcribe(self) -> list[Turn]:
        turns = super().transcribe()
        if self._grader and self._evaluation:
            self._hold_grade(self._evaluation, "a grader had no verdict yet")
        return turns

    def read(self, event: Event) -> None:
        if event.type in ("user.message", "user.define_outcome"):
            if self._goes_on and self.turn and not _last_tasks(self.turn):
                self.turn.ended = True  # An `await` there would cut the shared request in two.
            self.turn, self._arrived = self.begin(event.text or event.description), []
            self._unawaitable = []
            if event.type == "user.define_outcome":
                self.grades.append([])
        elif event.type == CREATED:
            self._created(event, self._children[event.session_thread_id])
        elif event.type == SENT and event.to_session_thread_id in self._children:
            self._sent(event, self._children[event.to_session_thread_id])
        elif event.type == RECEIVED and event.from_session_thread_id in self._children:
            self._received(event, self._children[event.from_session_thread_id])
        elif event.type.startswith("workflow_run."):
            self._workflow(event)
        elif event.type.startswith("span.outcome_evaluation_"):
            self._evaluate(event)
        elif self._grader and event.session_thread_id not in ("", self.history.id):
            self._grader.read(event)
        else:
            if event.error.retry_status.type == "terminal" and not self._guided:
                self._await_sent_reports(event)
            super().read(event)
            if event.type == START:
                self._delegation, self._goes_on, self._has_news = None, False, False
            elif event.type == IDLE and event.stop_reason.type == "end_turn":
                self._goes_on = False
            elif event.type in RESULTS and self.turn:
                # The turn waited for its calls, and so for no report that came meanwhile.
                children = {task.child for task in _last_tasks(self.turn)}
                self._arrived = [each for each in self._arrived if each in children]
                self._unawaitable, self._goes_on = [], True

    def is_beside_requests(self, event: Event) -> bool:
        return (event.type == END and self._has_news) or super().is_beside_requests(event)

    def add(self, event: Event, step: object) -> bool:
        """What the agent does after reports have come in waits for them in the script."""
        arrived, self._arrived = self._arrived, []
        if arrived and self.turn and not self.turn.ended:
            last = self.turn.steps[-1] if self.turn.steps else None
            if isinstance(last, WorkflowStep) and arrived == [last]:
                last.wait = True
            elif set(arrived) <= {task.child for task in _last_tasks(self.turn)}:
                for task in _last_tasks(self.turn):
                    task.wait = task.child in arrived
            else:
                self.turn.steps.append(Await(list(dict.fromkeys(arrived))))
        self._pass_unawaitable()
        self._goes_on = _ends_request(step)
        return super().add(event, step)

    def _pass_unawaitable(self) -> None:
        """Each such report has a request of its own, which the next step must not come before."""
        for event, note, follows_request in self._unawaitable:
            self.notes.add(event, note)
            if follows_request:
                super().add(event, "next_request")
        self._unawaitable = []

    def interrupt(self, event: Event) -> None:
        if event.session_thread_id in self._children:
            return
        if self._advice.pop("fails", None):
            self._advice["hold"], self.running = UNTIL_INTERRUPTED, False
            self.notes.add(event, f"the advisor stops at the hold {quoted(UNTIL_INTERRUPTED)}")
        super().interrupt(event)

    def _created(self, event: Event, child: History) -> None:
        if child.is_advisor:
            self._advice = {"text": NO_TEXT, "fails": True}  # Until its advice arrives.
            self.add(event, {"advise": self._advice})
        elif (run := self._runs.get(event.workflow_run_id)) and not child.repeats:
            if run.phase is None:
                self.notes.add(event, "added a phase for a run's threads that had none")
                run.phase = Phase({"name": "Work"})
                run.phases = {"": run.phase} | run.phases
            prompt = next((each.text for each in child.events if each.type == RECEIVED), "")
            run.phase.tasks.append(Task(child, escape(prompt or NO_TEXT), wait=True))

    def _sent(self, event: Event, child: History) -> None:
        if child.is_advisor:
            self.notes.add(event, "left out a message to the advisor, which takes none")
            return
        key = "follow_up" if child in self._origins else "delegate"
        if self._delegation is None or self._delegation.key != key:
            if not self.add_to_reply(event, delegation := Delegation(key, [])):
                return
            self._delegation = delegation
        self._delegation.tasks.append(Task(child, self.text(event)))
        self._origins[child] = self.turn
        self._unanswered[child] += 1

    def _received(self, event: Event, child: History) -> None:
        if child.is_advisor:
            self._advice.pop("fails", None)
            self._advice["text"] = escape(event.text or "(redacted)")
            self.advice_is_readable |= bool(event.text)
        elif child in self._origins:
            self._read_report(event, child)
        else:
            self.notes.add(event, f"left out a report of {quoted(child.agent)}, which had no task")

    def _read_report(self, event: Event, child: History) -> None:
        """A step can wait only for the first report on a thread's latest task."""
        if event.is_failure_notice:  # It answers every task.
            answered = self._unanswered[child]
        else:
            answered = int(self._reports[child] not in child.additions)
            self._reports[child] += 1
        if answered and answered == self._unanswered[child]:
            self._arrive(child)
        elif not self._goes_on:
            which = "a task that was followed up" if answered else "an answered task"
            note = f"nothing waits for {quoted(child.agent)} to report on {which}"
            self._unawaitable.append((event, note, self._previous == END))
        self._unanswered -= Counter({child: answered})

    def _await_sent_reports(self, failure: Event) -> None:
        """The session ends with its coordinator, which in a replay would outrun the children."""
        for child, tasks in self._unanswered.items():
            unread = range(self._reports[child], sum(each.type == SENT for each in child.events))
            if len(set(unread) - child.additions) >= tasks:
                self._arrived.append(child)
                unheard = f"before it read the report of {quoted(child.agent)}"
                self._note(failure, f"failed {unheard}; in the replay it reads that first")

    def _arrive(self, source: History | WorkflowStep) -> None:
        origin = self._origins[source]
        if self._goes_on or (self.turn and not self.turn.begun):
            return
        if origin and not origin.ended and origin is not self.turn:
            self.turn, self._arrived = origin, []
        self._arrived.append(source)
        self._unawaitable = []

    def _workflow(self, event: Event) -> None:
        run, result = self._runs.get(event.workflow_run_id), event.result
        if event.type == "workflow_run.created":
            phases = {
                each.id: Phase(self._labels(event, each.name, each.description, f"Phase {number}"))
                for number, each in enumerate(event.phases, start=1)
            }
            unnamed_run = f"Run {len(self._runs) + 1}"
            run = WorkflowStep(
                self._labels(event, event.name, event.description, unnamed_run), phases
            )
            run.phase = next(iter(phases.values()), None)
            if self.add(event, run):
                self._runs[event.workflow_run_id], self._origins[run] = run, self.turn
        elif run is None:
            self.notes.add(event, "left out the events of a workflow run that was not created")
        elif event.type == "workflow_run.phase_started":
            unnamed = Phase({"name": f"Phase {len(run.phases) + 1}"})
            run.phase = run.phases.setdefault(event.workflow_run_phase_id, unnamed)
        elif event.type == "workflow_run.phase_ended":  # The next may begin unannounced.
            following = (b for a, b in pairwise(run.phases.values()) if a is run.phase)
            run.phase = next(following, run.phase)
        elif event.type == "workflow_run.status_ended" and isinstance(result, RunResult):
            if result.type == "stopped":
                self.add(event, {"stop_workflow": run.labels["name"]})
                self.notes.add(event, "a run was stopped; in the replay it may finish before that")
                return
            if result.type == "error":
                last = run.phase or run.phases.setdefault("", Phase({"name": "Work"}))
                recorded = result.error.model_dump(include={"type", "message"})
                unknown = {"type": "unknown_error"}
                last.error = fitted(arguments.WorkflowError, unknown, recorded, event, self.notes)
            self._has_news = True
            self._arrive(run)

    def _labels(self, event: Event, name: str, description: str, unnamed: str) -> Json:
        recorded = {"name": name} | stated(description=description)
        return fitted(arguments.Phase, {"name": unnamed}, recorded, event, self.notes)

    def _evaluate(self, event: Event) -> None:
        if not self.grades:
            self.notes.add(event, "left out the evaluation of an outcome that was not defined")
        elif event.type.endswith("start"):
            self._evaluation = event
            self._grader = Transcriber(self.history, self._tools, self.notes, usage=False)
            self._grader.turn = self._grader.begin("")
        elif event.type.endswith("ongoing"):
            self._heartbeats += not self._comes_with_time(event)
        elif event.result != "interrupted":
            self._verdict(event)
        elif event.outcome_evaluation_start_id:  # Otherwise the agent was at work.
            self.running = False
            self._hold_grade(event, "a grader was interrupted")

    def _verdict(self, event: Event) -> None:
        result = "needs_revision" if event.result in _REVISIONS else event.result
        recorded = stated(result=result, explanation=event.explanation)
        grade = self._add_grade(event, {"result": "failed"}, recorded)
        self.turn, self._arrived = self.begin(""), []
        self._unawaitable = []
        if event.result not in _REVISIONS:
            grade["script"], self.turn.follows_verdict = self.turn, True

    def _hold_grade(self, event: Event, cause: str) -> None:
        self.notes.add(event, f"{cause}; it stops at the hold {quoted(GRADING)}")
        self._add_grade(event, {"result": "satisfied", "hold": GRADING}, {})

    def _add_grade(self, event: Event, base: Json, recorded: Json) -> Json:
        """The grade takes the heartbeats and the grader's calls since the evaluation's start."""
        recorded = recorded | stated(heartbeats=self._heartbeats)
        self.grades[-1].append(grade := fitted(Grade, base, recorded, event, self.notes))
        if self._grader and self._grader.turn and self._grader.turn.steps:
            grade["grader"] = self._grader.turn
        self._grader, self._heartbeats = None, 0
        if len(self.grades) > 1:
            self.notes.add(event, "every outcome gets the grades of the first")
        return grade

    def _comes_with_time(self, heartbeat: Event) -> bool:
        start, at = self._evaluation and self._evaluation.processed_at, heartbeat.processed_at
        return bool(self._guided and start and at and at - start > _TOO_SOON)


def _last_tasks(turn: Turn) -> list[Task]:
    """The tasks that the turn's last step gives out."""
    steps = turn.steps[-1].steps if turn.steps and isinstance(turn.steps[-1], Reply) else []
    return [task for step in steps if isinstance(step, Delegation) for task in step.tasks]


def _ends_request(step: object) -> bool:
    if isinstance(step, dict):
        return not step.keys().isdisjoint(("advise", "error", "stop_workflow"))
    return step != "think"
