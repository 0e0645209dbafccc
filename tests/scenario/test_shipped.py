"""Each scenario that users copy from, played through the SDK."""

import typing
import uuid

import pytest
from anthropic.types.beta.sessions import BetaManagedAgentsStreamSessionEvents

from tests.harness.api import SCENARIOS, Api, plain
from tests.harness.events import texts, worker_result
from tests.harness.plays import PLAYS, REPORT, replies


def play_through(api, play):
    """Do whatever the session waits for, delete it, and return all that its stream showed."""
    api.load_shipped("team", play.scenario)
    api.control("settings", json={"timing": "instant"})
    for hold in REPORT.scenarios[play.scenario].holds:
        api.control(f"holds/{hold}/release")
    session, events = api.session(play.agent, **play.session), []
    with api.sessions.events.stream(session.id, event_deltas=["agent.message"]) as stream:
        api.send(session, *play.send)
        for event in map(plain, stream):
            events.append(event)
            if event["type"].endswith("tool_use") and (answers := list(replies(event))):
                api.send(session, *answers)
            elif event["type"] == "agent.tool_use" and "environment_id" in play.session:
                api.send(session, worker_result(event["id"]))
            elif event["type"] == "session.status_idle":
                if event["stop_reason"]["type"] == "budget_reached":
                    api.sessions.update(session.id, budget=None)
                elif event["stop_reason"]["type"] != "requires_action":
                    api.sessions.delete(session.id)
    return events


@pytest.fixture(scope="module")
def streams(server):
    streams = []
    for play in PLAYS:
        with Api(server.url, f"emu-{uuid.uuid4()}") as api:
            streams.append(play_through(api, play))
            assert api.look("diagnosis")["errors"] == []
    return streams


def test_the_library_is_sound_and_all_of_it_is_played_here():
    assert (REPORT.errors, REPORT.warnings) == ([], [])
    # The one with faults needs a client that survives them: see disorder/test_client_mistakes.py.
    assert set(REPORT.scenarios) - {play.scenario for play in PLAYS} == {"unreliable_service"}


@pytest.mark.parametrize("index", range(len(PLAYS)), ids=[play.scenario for play in PLAYS])
def test_a_shipped_scenario_plays_to_its_answer(streams, index):
    assert [None, *texts(streams[index])][-1] == PLAYS[index].answer


def test_they_produce_every_event_type_of_the_sdk_without_emit(streams):
    models = typing.get_args(typing.get_args(BetaManagedAgentsStreamSessionEvents)[0])
    known = {typing.get_args(model.model_fields["type"].annotation)[0] for model in models}
    assert {event["type"] for events in streams for event in events} == known
    assert not any("emit:" in path.read_text() for path in SCENARIOS.iterdir())
