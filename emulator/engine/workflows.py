"""Workflow runs. A run has no steps of its own: it moves on whenever one of its threads ends."""

from collections import deque

from emulator.base.errors import OWN_WORDS, ScenarioError
from emulator.base.wire import Json
from emulator.engine import delegation, routing, spans, spawning, status, stopping, turns
from emulator.engine.state import Job, Notice, Run, Session, Task, Thread, ThreadMessage, Turn
from emulator.scenario.steps import Phase, StopWorkflow, Workflow

MAX_OPEN_RUNS = 10
MAX_THREADS_AT_ONCE = 64
MAX_THREADS = 1000
_ATTEMPTS = 2


def start(thread: Thread, turn: Turn, step: Workflow) -> None:
    session, plan = thread.session, step.workflow
    spawning.check_is_primary(thread, step.where, "start workflows")
    spawning.check_enabled(session, "workflows", step.where)
    for assignment in step.assignments:
        spawning.agent_for(session, assignment, "workflows")
    spans.end(thread)
    thread.owes_request = True

    task = Task(plan.name, plan.name, None)
    delegation.remember(thread, turn, task)
    if len(session.open_runs) >= MAX_OPEN_RUNS:
        task.report = f"A session has at most {MAX_OPEN_RUNS} open workflow runs."
        error = {"type": "max_workflow_runs_error", "message": task.report}
        routing.publish(
            thread, {"type": "workflow_run.error", "workflow_run_id": None, "error": error}
        )
        return

    def time_out() -> None:
        _fail(run, "timeout_error", "The workflow run reached its time limit.")
        status.settle(session)

    phases = deque((session.ids.new("wrph"), phase) for phase in plan.phases)
    deadline = session.clock.after(plan.timeout, time_out)
    run = Run(session.ids.new("wrun"), session, plan, turn, task, phases, deadline)
    session.open_runs.append(run)
    session.open_tasks.append(task)
    declared = [{"id": phase_id, **_labels(p.name, p.description)} for phase_id, p in phases]
    _publish(run, "created", phases=declared, **_labels(plan.name, plan.description))
    _publish(run, "status_running")
    delegation.wait(thread, turn, [task] if plan.wait else [])
    _advance(run)


def stop(thread: Thread, turn: Turn, step: StopWorkflow) -> None:
    spans.end(thread)
    for run in list(thread.session.open_runs):
        if run.plan.name == step.stop_workflow:
            _end(run, {"type": "stopped"})


def stop_all(session: Session) -> None:
    for run in list(session.open_runs):
        _end(run, {"type": "stopped"})


def resume(session: Session) -> None:
    for run in session.open_runs:
        if run.paused:
            run.paused = False
            _publish(run, "status_running")


def _advance(run: Run) -> None:
    try:
        while run in run.session.open_runs and _take_next_action(run):
            pass
    except ScenarioError as error:
        run.session.report_error(error)
        _fail(run, "program_error", f"{OWN_WORDS}{error}")


def _take_next_action(run: Run) -> bool:
    """False if the run has to wait for its threads."""
    if not run.phases:
        _end(run, {"type": "completed"})
    elif run.phase_started_id is None:
        _start_phase(run, *run.phases[0])
    elif run.jobs and run.spawned >= MAX_THREADS:
        _fail(run, "thread_limit_error", f"A workflow run has at most {MAX_THREADS} agents.")
    elif run.jobs and len(run.threads) < MAX_THREADS_AT_ONCE:
        _start_job(run, run.jobs.popleft())
    elif run.threads:
        return False
    elif error := run.phases[0][1].error:
        _fail(run, error.type, error.message)
    else:
        _end_phase(run)
    return True


def _start_phase(run: Run, phase_id: str, phase: Phase) -> None:
    primary = run.session.primary
    run.phase_started_id = _publish(run, "phase_started", workflow_run_phase_id=phase_id)
    texts = [each.task.text(turns.lookup(primary, run.turn)) for each in phase.assignments]
    for assignment, text in zip(phase.assignments, texts, strict=True):
        agent = spawning.agent_for(run.session, assignment, "workflows")
        for _ in range(assignment.copies or 1):
            task = Task(assignment.name, assignment.agent, None)
            delegation.remember(primary, run.turn, task)
            run.jobs.append(Job(assignment, agent, text, task))
    for job in run.jobs:
        job.task.awaited = True


def _start_job(run: Run, job: Job) -> None:
    session, role, alias = run.session, job.assignment.agent, job.assignment.alias
    entry = spawning.entry_for(session, job.agent, role, alias)
    child = spawning.spawn(session, job.agent, entry, role, alias, run)
    run.threads.append(child)
    run.spawned, job.attempts, job.task.report = run.spawned + 1, job.attempts + 1, None

    def on_end() -> None:
        run.threads.remove(child)
        if not job.task.report and job.attempts < _ATTEMPTS:
            run.jobs.appendleft(job)
        _advance(run)

    child.on_end = on_end
    # The prompt comes from the run's program, so the primary shows no `_sent` for it.
    child.inbox.append(ThreadMessage(session.primary, job.text, job.task))
    status.wake(child)


def _end_phase(run: Run) -> None:
    phase_id, _ = run.phases.popleft()
    started_id, run.phase_started_id = run.phase_started_id, None
    _publish(run, "phase_ended", workflow_run_phase_id=phase_id, phase_started_id=started_id)


def _fail(run: Run, kind: str, message: str) -> None:
    _end(run, {"type": "error", "error": {"type": kind, "message": message}})


def _end(run: Run, result: Json) -> None:
    session = run.session
    session.open_runs.remove(run)
    run.deadline.cancel()
    for child in list(run.threads):
        stopping.stop_for_good(child)
    for job in run.jobs:
        job.task.report = ""
    if run.phase_started_id:
        _end_phase(run)
    if "error" in result:
        _publish(run, "error", error=result["error"])
    _publish(run, "status_ended", result=result)
    if session.terminated_at is None:
        ending = result["error"]["message"] if "error" in result else result["type"]
        session.primary.inbox.append(Notice(ending, run.task))
        status.wake_for_message(session.primary)


def _labels(name: str, description: str | None) -> Json:
    return {"name": name[:64], "description": description and description[:256]}


def _publish(run: Run, what: str, **fields: object) -> str:
    event = {"type": f"workflow_run.{what}", "workflow_run_id": run.id, **fields}
    return str(routing.publish(run.session.primary, event).data["id"])
