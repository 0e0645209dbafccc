"""The `advise` step: a thread that the primary waits for while it stays `running`."""

from collections import deque

from emulator.base.errors import ScenarioError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine import pauses, spans, spawning, status, turns
from emulator.engine.state import Pause, Task, Thread, Turn
from emulator.scenario.nodes import Scalar
from emulator.scenario.session_errors import ErrorSpec
from emulator.scenario.steps import Advise, Error, Hold, Report, Step
from emulator.scenario.templates import Template
from emulator.schema.multiagent import ADVISOR_NAME, advisor_model


def consult(thread: Thread, turn: Turn, step: Advise) -> None:
    spawning.check_is_primary(thread, step.where, "consult the advisor")
    if (model := advisor_model(thread.agent["multiagent"])) is None:
        setting = "multiagent.advisor, or an advisor entry in its roster"
        raise ScenarioError.at(
            step.where, f"{quoted(thread.name)} has no advisor; it needs {setting}"
        )
    advice = step.advise.text.text(turns.lookup(thread, turn))
    spans.end(thread)

    agent: Json = {
        "type": "advisor",
        "name": ADVISOR_NAME,
        "model": {"id": model, "speed": "standard"},
        "system": None,
        "tools": [],
    }
    advisor = spawning.spawn(thread.session, agent, thread.entry, "advisor", None)
    # It reads the conversation itself, so no message is sent to it.
    task = Task("advisor", "advisor", advisor)
    advisor.turns.append(Turn(deque(_script(step)), step.where, {"message": advice}, task))
    advisor.on_end = lambda: release(advisor)
    thread.pause = Pause("advisor", advisor.id, lambda: None)
    status.wake(advisor)


def release(advisor: Thread) -> None:
    """Let the primary go on, with advice or without."""
    primary = advisor.session.primary
    if primary.pause and primary.pause.detail == advisor.id:
        pauses.resume(primary)


def _script(step: Advise) -> list[Step]:
    where, consultation = step.where, step.advise
    last: Step = Report.model_construct(
        where=where, report=Template(Scalar.text("<<message>>", where))
    )
    if consultation.fails:
        error = ErrorSpec.model_construct(
            where=where, type="model_request_failed_error", retry="exhausted"
        )
        last = Error.model_construct(where=where, error=error)
    hold = [Hold.model_construct(where=where, hold=consultation.hold)] if consultation.hold else []
    return [*hold, last]
