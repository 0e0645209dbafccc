"""Dicts without a name, in markers and in `load`."""

import pytest

from emulator.testing.scenario_sources import bundles_for


def saying(agent, word):
    return {"agents": {agent: {"id": f"agent_{agent}", "script": [{"say": word}]}}}


def agents(emulator):
    return sorted(agent.name for agent in emulator.client.beta.agents.list())


@pytest.mark.scenario(saying("outer", "Outer"))
class TestMarkersOnAClassAndOnItsTest:
    @pytest.mark.scenario(saying("inner", "Inner"))
    def test_both_load_and_a_later_load_replaces_the_innermost(self, emulator):
        assert agents(emulator) == ["inner", "outer"]
        emulator.load(saying("first", "First"))
        emulator.load(saying("second", "Second"))
        assert agents(emulator) == ["outer", "second"]

    @pytest.mark.scenario({"extends": "scenario", **saying("inner", "Inner")})
    def test_the_inner_one_can_extend_and_so_replace_the_outer(self, emulator):
        assert agents(emulator) == ["inner", "outer"]
        emulator.unload("scenario")
        assert agents(emulator) == []


def test_a_dict_does_not_replace_a_file_that_has_its_default_name(tmp_path):
    (path := tmp_path / "scenario.yaml").write_text("agents: {a: {script: []}}")
    bundles = bundles_for([path, saying("b", "B")])
    assert [each["sources"][0]["name"] for each in bundles] == ["scenario", "scenario-1"]
