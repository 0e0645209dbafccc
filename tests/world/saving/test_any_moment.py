"""A session that is restored after any step is what an interrupt at that step would have left."""

from contextlib import closing
from itertools import islice

import pytest

from emulator.engine import pauses
from emulator.engine.features.budgets import Budget
from emulator.engine.features.workflows import Workflows
from emulator.engine.views import queued_events, thread_view
from emulator.scenario.settings import parse_settings
from emulator.schema.agents import AgentCreate
from emulator.schema.environments import EnvironmentCreate
from emulator.schema.events import EventSend
from emulator.schema.parsing import parse
from emulator.schema.sessions import SessionCreate, SessionUpdate
from emulator.server.web.state_file import StateFile
from emulator.world.saving.keeper import Keeper
from emulator.world.world import Setup, World
from tests.harness.api import MODEL
from tests.harness.conformance import conform_event
from tests.harness.events import CUSTOM_TOOL, TOOLSET, interrupt, worker_result
from tests.harness.plays import PLAYS, REPORT, replies

SETTINGS = parse_settings({"timing": "instant", "seed": 0}, "<test>")
MOST_STEPS = 70
# Between them, these leave every kind of thing open.
UNLIKE = (
    "advisor",
    "budget",
    "files_and_outputs",
    "outcome",
    "permissions",
    "retried_error",
    "self_hosted",
    "single_agent",
    "trap_child_approval",
    "workflow",
)


def send(world, record, *events):
    world.send(record, parse(EventSend, {"events": list(events)}).events)


def steps(world, play):
    """Play as a helpful client would, and yield the session after each request and each step."""
    account = world.account
    definition = {"name": "any", "model": MODEL, "tools": [TOOLSET, CUSTOM_TOOL]}
    params = {
        "agent": play.agent or account.agents.create(parse(AgentCreate, definition)).id,
        "environment_id": account.environments.create(EnvironmentCreate(name="test")).id,
    }
    yield (record := world.sessions.create(parse(SessionCreate, params | play.session)))
    session = record.session
    send(world, record, *play.send)
    while True:
        yield record
        if world.run(1):
            continue
        if call := next((each for each in session.open_calls[::-1] if each.lacks_answer), None):
            event = next(e.data for e in call.thread.log.history if e.data["id"] == call.id)
            is_for_worker = call.needed_answer == "user.tool_result"
            send(world, record, *([worker_result(call.id)] if is_for_worker else replies(event)))
        elif held := [name for name, threads in world.runtime.held.items() if threads]:
            pauses.release(world.runtime, held[0])
        elif session.feature(Budget).is_reached:
            world.sessions.update(record, parse(SessionUpdate, {"budget": None}))
        else:
            return


def timeless(value):
    if isinstance(value, dict):
        return {k: timeless(v) for k, v in value.items() if not k.endswith(("_at", "_seconds"))}
    return list(map(timeless, value)) if isinstance(value, list) else value


def shown(record):
    threads = record.session.threads.values()
    return timeless(
        {
            "session": record.view(),
            "threads": [thread_view(thread) for thread in threads],
            "histories": [[event.data for event in thread.log.history] for thread in threads],
            "queued": [each.data for each in queued_events(record.session, with_reports=True)],
            "files": record.session.files.texts,
        }
    )


def interrupted(setup, play, step):
    world = World("default", setup)
    record = next(islice(steps(world, play), step, None))
    if record.session.running or record.session.open_calls:
        send(world, record, interrupt())
    return record


def check_every_step(path, setup, play):
    with closing(StateFile(path)) as file:
        keeper = Keeper("default", setup, file)
        for step, live in enumerate(islice(steps(keeper.world, play), MOST_STEPS)):
            keeper.save()
            restored = Keeper("default", setup, file).world.sessions.get(live.id)
            if live.session.feature(Workflows).open_runs:
                check_runs_are_stopped(restored, live)
            else:
                assert shown(restored) == shown(interrupted(setup, play, step)), f"step {step}"


def check_runs_are_stopped(restored, live):
    """No interrupt would stop a run, but its program is gone."""
    before, after = (
        [e.data for e in each.session.primary.log.history] for each in (live, restored)
    )
    assert after[: len(before)] == before
    for event in after[len(before) :]:
        conform_event(event)
    types = [event["type"] for event in after]
    assert types.count("workflow_run.created") == types.count("workflow_run.status_ended")
    assert types.count("workflow_run.phase_started") == types.count("workflow_run.phase_ended")
    assert all(t.status == "terminated" for t in restored.session.children if t.workflow_run_id)
    assert restored.session.running in ([], [restored.session.primary])


@pytest.mark.parametrize(
    "play", [p for p in PLAYS if p.scenario in UNLIKE], ids=lambda play: play.scenario
)
def test_a_restart_at_any_step_ends_the_turn_as_an_interrupt_would(tmp_path, play):
    check_every_step(tmp_path / "state", Setup((REPORT.scenarios[play.scenario],), SETTINGS), play)
