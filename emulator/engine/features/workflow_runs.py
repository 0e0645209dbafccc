"""One workflow run. It has no steps of its own, and moves on whenever one of its threads ends."""

from collections import deque
from dataclasses import dataclass
from typing import Literal

from emulator.base.errors import OWN_WORDS, ScenarioError
from emulator.base.wire import Json
from emulator.engine import pauses, roster, routing, status, stopping, turns
from emulator.engine.choices import Point, Quirk
from emulator.engine.players import Action, Member
from emulator.engine.state import ReportMessage, Session, TaskMessage, Thread, ThreadKind, Turn
from emulator.engine.tasks import STOPPED, Ending, Task, TaskResult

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
        self._is_in_phase = False
        self._phase_started_id: str | None = None
        self._queued: deque[_Job] = deque()
        self._under_way: dict[Thread, tuple[_Job, Task]] = {}
        """With the task of this attempt. The job's own has a result only after its last."""
        self._finished: list[Thread] = []
        """The threads whose work is done, and that are archived only when the run ends."""
        self._spawned, self._is_at_budget, self._is_shown_idle = 0, False, False
        self._interrupt: Quirk | None = None
        """How an interrupt has paused the run."""
        self._holds: dict[Thread, str] = {}
        """The holds that paused threads go back to."""
        self._calls_met: set[str] = set()
        self._deadline = session.clock.after(workflow.timeout, self._time_out)

    @property
    def is_paused(self) -> bool:
        return self._is_at_budget or self._interrupt is not None

    def begin(self) -> None:
        phases = [{"id": key, **_labels(each)} for key, each in self._phases]
        self._publish("created", phases=phases, **_labels(self._workflow))
        self._publish("status_running")
        self._advance()

    def place(self) -> Json:
        """The run's id, and the ids that the end of its current phase must name."""
        return {"id": self.id, "phase": self._phase_ids()}

    def note_interrupt(self) -> None:
        ways = (Quirk.SILENTLY_PAUSED_RUNS, Quirk.PAUSED_RUNS)
        self._interrupt = next(filter(self._session.choices.quirk, ways), None)

    def go_on(self) -> None:
        if self._interrupt:
            self._interrupt = None
            for child in self._under_way:
                status.wake_for_message(child)

    def note_started(self, child: Thread) -> None:
        if hold := self._holds.pop(child, None):
            pauses.hold(child, hold)

    def take_step(self, child: Thread) -> bool:
        """True if the thread is done, and stays idle in place of terminating."""
        if child.has_work or child.agenda.waiting or not self._archives_late():
            return False
        status.rest(child)
        self._finish(child)
        return True

    def note_ended(self, child: Thread) -> None:
        if not self.is_open or not self._archives_late():
            status.archive(child)
        if child in self._under_way:
            self._finish(child)

    def _archives_late(self) -> bool:
        return bool(self._session.choices.quirk(Quirk.UNARCHIVED_THREADS))

    def _finish(self, child: Thread) -> None:
        if child.lifecycle.archived_at is None:
            self._finished.append(child)
        job, attempt = self._under_way.pop(child)
        result = attempt.result or STOPPED
        if result.ending is not Ending.REPORTED and job.attempts < _ATTEMPTS:
            self._queued.appendleft(job)
        else:
            job.task.close(result)
        self._advance()

    def settle(self) -> None:
        if self._has_new_calls() and (kind := self._session.choices.ask(self._may_fail_at("call"))):
            self.fail(kind)
            return
        if self._interrupt:
            self._suspend_threads()
        self._is_at_budget = bool(self._session.pause_reason) and (
            self._is_at_budget or not any(thread.is_active for thread in self._under_way)
        )
        is_told = self._is_shown_idle or self._is_at_budget or self._interrupt is Quirk.PAUSED_RUNS
        if (shows_idle := self.is_paused and is_told) != self._is_shown_idle:
            self._is_shown_idle = shows_idle
            self._publish("status_idle" if shows_idle else "status_running")

    def _has_new_calls(self) -> bool:
        if not self._session.choices.has_policy_for(RunFails):
            return False
        blocked = (thread for thread in self._under_way if not thread.is_active)
        before, self._calls_met = self._calls_met, {c for t in blocked for c in t.open_call_ids}
        return not self._calls_met <= before

    def _suspend_threads(self) -> None:
        for child in [each for each in self._under_way if each.is_active]:
            if child.pause and child.pause.hold:
                self._holds[child] = child.pause.hold
            stopping.suspend(child)

    def fail(self, kind: RunError, message: str | None = None) -> None:
        error = {"type": kind, "message": _ERRORS[kind] if message is None else message}
        self.end({"type": "error", "error": error})

    def end(self, result: Json) -> None:
        session, self.is_open = self._session, False
        self._deadline.cancel()
        for child in list(self._under_way):
            stopping.stop_for_good(child)
        for child in self._finished:
            if child.status != "terminated":
                stopping.terminate(child)
            status.archive(child)
        for job in self._queued:
            job.task.close(STOPPED)
        if self._is_in_phase:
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
        elif not self._is_in_phase:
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
        self._is_in_phase = True
        # Nothing ties a thread to a phase, so its agents still work, and the scenario stays whole.
        may_skip = len(self._phases) == 1 and not phase.error
        if not (may_skip and self._session.choices.quirk(Quirk.SKIPPED_PHASE)):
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
        if ids := self._phase_ids():
            self._publish("phase_ended", **ids)
        self._phases.popleft()
        self._phase_started_id, self._is_in_phase = None, False

    def _phase_ids(self) -> Json | None:
        if (started_id := self._phase_started_id) is None:
            return None
        return {"workflow_run_phase_id": self._phases[0][0], "phase_started_id": started_id}

    def _may_fail_at(self, moment: Literal["call", "phase_end"]) -> RunFails:
        return RunFails(self._session.primary, self.name, moment)

    def _publish(self, what: str, **fields: object) -> str:
        return publish(self._session, self.id, what, **fields)


def publish(session: Session, run_id: str, what: str, **fields: object) -> str:
    event = {"type": f"workflow_run.{what}", "workflow_run_id": run_id, **fields}
    return str(routing.publish(session.primary, event).data["id"])


def _labels(named: Phase | StartWorkflow) -> Json:
    return {"name": named.name[:64], "description": named.description and named.description[:256]}
