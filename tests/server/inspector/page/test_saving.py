"""Saving a session as a scenario says whether the scenario replays it."""

from tests.server.inspector.test_saving import FAILS_LATE


def test_a_scenario_that_was_played_alike_is_said_to_replay_the_session(inspector, watch):
    watch("agents: {lead: {id: lead, script: [say: Hi]}}")
    inspector.press("Save as scenario")
    assert "It replays this session." in inspector.shows("dialog", "Download")


def test_what_differs_is_listed_in_place_of_that_promise(api, inspector, watch):
    watch(FAILS_LATE % ("terminal", "hold: for_ever"))
    api.control("holds/h/release")
    inspector.press("Save as scenario")
    shown = inspector.shows("dialog", 'the replay lacks this: "a" calls "bash"')
    assert "It replays this session" not in shown
