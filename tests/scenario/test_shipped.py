"""Each scenario that users copy from, played through the SDK."""

import pytest

from emulator.world.startup import read_scenarios
from tests.harness.api import SCENARIOS
from tests.harness.events import (
    allow,
    message,
    texts,
)

REVIEWED = "Review: Looks fine. Tests: 12 passed."
ANSWERS = {
    "single_agent": (None, "It is sunny in Oslo."),
    "team": ("agent_lead", REVIEWED),
    "trap_message_direction": ("agent_lead", REVIEWED),
    "trap_child_approval": ("agent_lead", REVIEWED),
    "trap_broad_interrupt": ("agent_lead", REVIEWED),
    "follow_ups": ("agent_editor", "login.py is safe to merge."),
    "shared_files": ("agent_author", "No typos in: weather in Oslo"),
    "files_and_outputs": ("agent_analyst", "Wrote report.md from: city,celsius\nOslo,14\n"),
    "coordinator_copies": ("agent_researcher", "\n".join(["Found a source."] * 3)),
    "thread_limit": ("agent_dispatcher", "All reports are in."),
}
REPORT = read_scenarios([SCENARIOS])


def test_the_library_is_sound_and_all_of_it_is_played_here():
    assert (REPORT.errors, REPORT.warnings) == ([], [])
    assert set(REPORT.scenarios) == set(ANSWERS)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_shipped_scenario_plays_to_its_answer(api, name):
    agent, expected = ANSWERS[name]
    api.load_shipped("team", name)
    for hold in REPORT.scenarios[name].holds:
        api.control(f"holds/{hold}/release")
    files = REPORT.scenarios[name].document.files
    resources = [{"type": "file", "file_id": f.id, "mount_path": f.filename} for f in files]
    session = api.session(agent, initial_events=[message("weather in Oslo")], resources=resources)
    api.history(session)
    if calls := api.history(session)[-1]["stop_reason"].get("event_ids"):
        api.send(session, *map(allow, calls))
        api.history(session)
    assert texts(api.history(session))[-1] == expected
