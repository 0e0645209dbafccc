"""Starting and stopping workflow runs, and what the session's life does to the open ones."""

from dataclasses import dataclass

from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.engine import delegation, roster, routing, spans, status, stopping, turns
from emulator.engine.choices import Quirk
from emulator.engine.features.workflow_runs import StartWorkflow, WorkflowRun, publish
from emulator.engine.players import Action
from emulator.engine.state import Feature, Session, Thread, Turn
from emulator.engine.tasks import Ending, Task, TaskResult

MAX_OPEN_RUNS = 10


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
        self._is_asked_to_go_on = False
        self.lost_runs: list[Json] = []
        """What `unfinished` gave before a restart. The programs of these runs are gone."""

    @property
    def open_runs(self) -> list[WorkflowRun]:
        return [run for run in self._runs if run.is_open]

    def unfinished(self) -> list[Json]:
        return [*self.lost_runs, *(run.place() for run in self.open_runs)]

    def stop_lost_runs(self) -> None:
        session, runs, self.lost_runs = self.session, self.lost_runs, []
        for run in runs:
            for child in session.children:
                if child.workflow_run_id == run["id"] and child.lifecycle.archived_at is None:
                    if child.status != "terminated":
                        stopping.stop_for_good(child)
                    status.archive(child)
            if run["phase"]:
                publish(session, run["id"], "phase_ended", **run["phase"])
            publish(session, run["id"], "status_ended", result={"type": "stopped"})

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

    def note_message(self) -> None:
        self._is_asked_to_go_on = True

    def thread_started(self, thread: Thread) -> None:
        if run := self._run_of(thread):
            run.note_started(thread)

    def take_step(self, thread: Thread) -> bool:
        return (run := self._run_of(thread)) is not None and run.take_step(thread)

    def request_started(self, thread: Thread) -> None:
        """The agent continues the runs that an interrupt has paused, once it reads a message."""
        if thread.is_primary and self._is_asked_to_go_on:
            for run in self.open_runs:
                run.go_on()

    def thread_terminated(self, thread: Thread) -> None:
        if run := self._run_of(thread):
            run.note_ended(thread)

    def primary_interrupted(self) -> None:
        self._is_asked_to_go_on = False
        for run in self.open_runs:
            run.note_interrupt()

    def check_closing(self) -> None:
        if self.open_runs and self.session.choices.quirk(Quirk.WORKFLOW_RUN_OPEN):
            self.check_none_is_open("the session cannot be archived or deleted")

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

    def _run_of(self, thread: Thread) -> WorkflowRun | None:
        return next((run for run in self._runs if run.id == thread.workflow_run_id), None)
