"""A rehearsal finds no difference where a scenario replays its session, and finds a real one."""

from dataclasses import replace

import pytest

from emulator.histories.document import import_export
from emulator.histories.exports import Export
from emulator.histories.rehearsal import rehearse
from tests.harness.importing import histories, play_shipped
from tests.harness.plays import PLAYS


def exported(session):
    export = Export.in_memory(histories(session), session.record.view())
    return export, import_export(export)


@pytest.mark.parametrize("play", PLAYS, ids=lambda play: play.scenario)
def test_the_export_of_a_shipped_scenario_does_what_its_session_did(rig, play):
    assert rehearse(*exported(play_shipped(rig, play))) == []


def test_what_another_script_lacks_and_adds_is_named(rig):
    export, imported = exported(rig("agents: {a: {script: [say: Hi]}}"))
    _, other = exported(rig("agents: {a: {script: [tool: bash]}}"))
    assert rehearse(export, replace(imported, scenario=other.scenario)) == [
        'the replay lacks this: "a" says "Hi"',
        'the replay adds this: "a" calls "bash"',
    ]
