"""Workflow runs. A run has no steps of its own: it moves on whenever one of its threads ends."""

from collections import deque
from dataclasses import dataclass
from typing import Literal

from emulator.base.errors import OWN_WORDS, ApiError, ScenarioError
from emulator.base.wire import Json
from emulator.engine import delegation, roster, routing, spans, status, stopping, turns
from emulator.engine.choices import Point
from emulator.engine.players import Action, Member
from emulator.engine.state import (
    Feature,
    ReportMessage,
    Session,
    TaskMessage,
    Thread,
    ThreadKind,
    Turn,
)
from emulator.engine.tasks import STOPPED, Ending, Task, TaskResult

MAX_OPEN_RUNS = 10
MAX_THREADS_AT_ONCE = 64
MAX_THREADS = 1000
_ATTEMPTS = 2
_ENDINGS = {"completed": Ending.REPORTED, "stopped": Ending.STOPPED, "error": Ending.FAILED}

RunError = Literal["program_error", "timeout_error", "thread_limit_error", "unknown_error"]
_ERRORS: dict[RunError, str] = {
    "program_error": "The workflow's program failed.",
    "timeout_error": "The workflow run reached its time limit.",
    "thread_limit_error": f"A workflow run has at most {MAX_THREADS} agents.",
    "unknown_error": "An unknown error occurred.",
}


@dataclass(frozen=True)
class RunFails(Point[RunError | None]):
    """The error with which a run ends at this moment, if any."""

    thread: Thread
    """The primary, whose agent started the run."""
    run_name: str
    moment: Literal["call", "phase_end"]
    """One of the run's threads has begun to wait for the client, or a phase's have all ended."""
    orderly = None


@dataclass(frozen=True)
class Phase:
    name: str
    description: str | None
    members: list[Member]
    error: Json | None
    """The `type` and `message` with which the run fails once the phase's threads have ended."""


@dataclass(frozen=True)
class StartWorkflow(Action):
    name: str
    description: str | None
    phases: list[Phase]
    timeout: float
    wait: bool


@dataclass(frozen=True)
class StopWorkflow(Action):
    name: str


@turns.perform.register
def _start(action: StartWorkflow, thread: Thread, turn: Turn) -> None:
    roster.check_is_primary(thread, turn.moves.where, "start workflows")
    roster.check_enabled(thread.session, "workflows", turn.moves.where)
    for phase in action.phases:
        for member in phase.members:
            roster.agent_for(thread.session, member, "workflows")
    spans.end(thread)
    turns.owe_request(thread)
    thread.session.feature(Workflows).start(action, turn)


@turns.perform.register
def _stop(action: StopWorkflow, thread: Thread, turn: Turn) -> None:
    spans.end(thread)
    for run in thread.session.feature(Workflows).open_runs:
        if run.name == action.name:
            run.end({"type": "stopped"})


class Workflows(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._runs: list[WorkflowRun] = []
        self.lost_runs: list[Json] = []
        """What `unfinished` gave before a restart. The programs of these runs are gone."""

    @property
    def open_runs(self) -> list["WorkflowRun"]:
        return [run for run in self._runs if run.is_open]

    def unfinished(self) -> list[Json]:
        return [*self.lost_runs, *(run.place() for run in self.open_runs)]

    def stop_lost_runs(self) -> None:
        session, runs, self.lost_runs = self.session, self.lost_runs, []
        for run in runs:
            for child in session.children:
                if child.workflow_run_id == run["id"] and child.status != "terminated":
                    stopping.stop_for_good(child)
                    status.archive(child)
            if run["phase"]:
                _publish(session, run["id"], "phase_ended", **run["phase"])
            _publish(session, run["id"], "status_ended", result={"type": "stopped"})

    def check_none_is_open(self, consequence: str) -> None:
        if runs := self.open_runs:
            raise ApiError(
                f"Workflow run {runs[0].id} is open, so {consequence}.", code="workflow_run_open"
            )

    def start(self, workflow: StartWorkflow, turn: Turn) -> None:
        primary, task = self.session.primary, Task(workflow.name, workflow.name)
        turn.seen.delegations.add(task)
        if len(self.open_runs) >= MAX_OPEN_RUNS:
            message = f"A session has at most {MAX_OPEN_RUNS} open workflow runs."
            task.close(TaskResult(Ending.FAILED, message))
            error = {"type": "max_workflow_runs_error", "message": message}
            event = {"type": "workflow_run.error", "workflow_run_id": None, "error": error}
            routing.publish(primary, event)
            return
        self._runs = [*self.open_runs, run := WorkflowRun(self.session, workflow, turn, task)]
        self.session.use(self)
        turns.open_task(self.session, task)
        delegation.wait(primary, turn, [task] if workflow.wait else [])
        run.begin()

    def thread_terminated(self, thread: Thread) -> None:
        if run := self._run_of(thread):
            run.note_ended(thread)

    def settling(self) -> None:
        for run in self.open_runs:
            run.settle()

    def session_ending(self, *, has_failed: bool) -> None:
        for run in self.open_runs:
            if has_failed:
                run.fail("unknown_error")
            else:
                run.end({"type": "stopped"})

    def keeps_running(self) -> bool:
        return any(not run.is_paused for run in self.open_runs)

    def _run_of(self, thread: Thread) -> "WorkflowRun | None":
        return next((run for run in self._runs if run.id == thread.workflow_run_id), None)


@dataclass(eq=False, slots=True)
class _Job:
    """One agent of a phase."""

    member: Member
    agent: Json
    prompt: str
    task: Task
    attempts: int = 0


class WorkflowRun:
    def __init__(self, session: Session, workflow: StartWorkflow, turn: Turn, task: Task) -> None:
        self.id, self.name, self.is_open = session.ids.new("wrun"), workflow.name, True
        self._session, self._workflow, self._turn, self._task = session, workflow, turn, task
        self._phases = deque((session.ids.new("wrph"), phase) for phase in workflow.phases)
        """By id: the current phase and those to come."""
        self._phase_started_id: str | None = None
        self._queued: deque[_Job] = deque()
        self._under_way: dict[Thread, tuple[_Job, Task]] = {}
        """With the task of this attempt. The job's own has a result only after its last."""
        self._spawned, self.is_paused = 0, False
        self._calls_met: set[str] = set()
        self._deadline = session.clock.after(workflow.timeout, self._time_out)

    def begin(self) -> None:
        phases = [{"id": key, **_labels(each)} for key, each in self._phases]
        self._publish("created", phases=phases, **_labels(self._workflow))
        self._publish("status_running")
        self._advance()

    def place(self) -> Json:
        """The run's id, and the ids that the end of its current phase must name."""
        if self._phase_started_id is None:
            return {"id": self.id, "phase": None}
        phase = {
            "workflow_run_phase_id": self._phases[0][0],
            "phase_started_id": self._phase_started_id,
        }
        return {"id": self.id, "phase": phase}

    def note_ended(self, child: Thread) -> None:
        status.archive(child)
        job, attempt = self._under_way.pop(child)
        result = attempt.result or STOPPED
        if result.ending is not Ending.REPORTED and job.attempts < _ATTEMPTS:
            self._queued.appendleft(job)
        else:
            job.task.close(result)
        self._advance()

    def settle(self) -> None:
        session, threads = self._session, self._under_way
        if session.choices.has_policy_for(RunFails):
            waiting = {
                call for each in threads if not each.is_active for call in each.open_call_ids
            }
            is_new, self._calls_met = bool(waiting - self._calls_met), waiting
            if is_new and (kind := session.choices.ask(self._may_fail_at("call"))):
                self.fail(kind)
                return
        is_paused = bool(session.pause_reason) and (
            self.is_paused or not any(thread.is_active for thread in threads)
        )
        if is_paused != self.is_paused:
            self.is_paused = is_paused
            self._publish("status_idle" if is_paused else "status_running")

    def fail(self, kind: RunError, message: str | None = None) -> None:
        error = {"type": kind, "message": _ERRORS[kind] if message is None else message}
        self.end({"type": "error", "error": error})

    def end(self, result: Json) -> None:
        session, self.is_open = self._session, False
        self._deadline.cancel()
        for child in list(self._under_way):
            stopping.stop_for_good(child)
        for job in self._queued:
            job.task.close(STOPPED)
        if self._phase_started_id:
            self._end_phase()
        if "error" in result:
            self._publish("error", error=result["error"])
        self._publish("status_ended", result=result)
        if session.status != "terminated":
            text = result["error"]["message"] if "error" in result else result["type"]
            ending = TaskResult(_ENDINGS[result["type"]], text)
            turns.deliver(session.primary, ReportMessage(None, self._task, ending))
            status.wake_for_message(session.primary)

    def _time_out(self) -> None:
        self.fail("timeout_error")
        status.settle(self._session)

    def _advance(self) -> None:
        try:
            while self.is_open and self._move_on():
                pass
        except ScenarioError as error:
            self._session.report_error(error)
            self.fail("program_error", f"{OWN_WORDS}{error}")

    def _move_on(self) -> bool:
        """False if the run has to wait for its threads."""
        if not self._phases:
            self.end({"type": "completed"})
        elif self._phase_started_id is None:
            self._start_phase(*self._phases[0])
        elif self._queued and self._spawned >= MAX_THREADS:
            self.fail("thread_limit_error")
        elif self._queued and len(self._under_way) < MAX_THREADS_AT_ONCE:
            self._start_job(self._queued.popleft())
        elif self._under_way:
            return False
        elif error := self._phases[0][1].error:
            self.fail(error["type"], error["message"])
        elif kind := self._session.choices.ask(self._may_fail_at("phase_end")):
            self.fail(kind)
        else:
            self._end_phase()
        return True

    def _start_phase(self, phase_id: str, phase: Phase) -> None:
        self._phase_started_id = self._publish("phase_started", workflow_run_phase_id=phase_id)
        prompts = [self._turn.moves.prompt(member) for member in phase.members]
        for member, prompt in zip(phase.members, prompts, strict=True):
            agent = roster.agent_for(self._session, member, "workflows")
            for _ in range(member.copies or 1):
                self._turn.seen.delegations.add(task := Task(member.name, member.role))
                self._queued.append(_Job(member, agent, prompt, task))
        for job in self._queued:
            job.task.expect()

    def _start_job(self, job: _Job) -> None:
        session, member = self._session, job.member
        child = Thread(
            session,
            ThreadKind.WORKFLOW,
            job.agent,
            roster.player_for(session, member, job.agent),
            role=member.role,
            alias=member.alias,
            workflow_run_id=self.id,
        )
        roster.add(child)
        self._spawned, job.attempts = self._spawned + 1, job.attempts + 1
        self._under_way[child] = job, (attempt := Task(member.name, member.role))
        # The prompt comes from the run's program, so the primary shows no `_sent` for it.
        turns.deliver(child, TaskMessage(session.primary, job.prompt, attempt))
        status.wake(child)

    def _end_phase(self) -> None:
        phase_id, _ = self._phases.popleft()
        started_id, self._phase_started_id = self._phase_started_id, None
        self._publish("phase_ended", workflow_run_phase_id=phase_id, phase_started_id=started_id)

    def _may_fail_at(self, moment: Literal["call", "phase_end"]) -> RunFails:
        return RunFails(self._session.primary, self.name, moment)

    def _publish(self, what: str, **fields: object) -> str:
        return _publish(self._session, self.id, what, **fields)


def _publish(session: Session, run_id: str, what: str, **fields: object) -> str:
    event = {"type": f"workflow_run.{what}", "workflow_run_id": run_id, **fields}
    return str(routing.publish(session.primary, event).data["id"])


def _labels(named: Phase | StartWorkflow) -> Json:
    return {"name": named.name[:64], "description": named.description and named.description[:256]}
