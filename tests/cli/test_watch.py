import asyncio
import os
from itertools import count
from pathlib import Path

import pytest

from emulator.cli.console import Console
from emulator.cli.watcher import Watcher
from emulator.server.web.worlds import Worlds
from emulator.world.scenarios.files import read_scenarios
from emulator.world.world import Setup, World
from tests.harness.api import Api
from tests.harness.commands import invoke, serving
from tests.harness.events import message, texts
from tests.harness.folders import with_config, write_files
from tests.harness.locks import SHOP_FILES, SHOP_LOCK, agent_file, lock_file, skill_file
from tests.harness.rig import scenario_from


def saying(words):
    return (
        f"timing: instant\nmemory_stores: [notes]\nagents: {{helper: {{script: [say: {words}]}}}}"
    )


def save(path, text, process, awaited):
    """What the server prints, up to the awaited words."""
    (draft := path.with_suffix(".tmp")).write_text(text)
    draft.replace(path)  # Or the watcher could see the file while it is empty.
    printed = ""
    while awaited not in printed:
        line = process.stderr.readline()
        assert line, printed
        printed += line
    return printed


def test_a_save_reaches_new_sessions_of_every_world_and_a_broken_one_does_not(tmp_path):
    base = tmp_path / "base.yaml"
    base.write_text(saying("one"))
    (tmp_path / "own.yaml").write_text("extends: base")
    with serving(tmp_path, "--watch") as (process, url), Api(url, "emu-early") as api:
        agent = api.agent()
        earlier = api.session(agent.id)
        api.beta.memory_stores.memories.create("notes", path="/kept.md", content="x")

        save(base, saying("two"), process, 'loaded "base"')
        assert api.answer(agent.id) == api.answer(agent.id, metadata={"scenario": "own"}) == ["two"]
        api.send(earlier, message())
        assert texts(api.history(earlier)) == ["one"]
        assert [each.path for each in api.beta.memory_stores.memories.list("notes")] == ["/kept.md"]

        printed = save(base, saying("x").replace("say", "sya"), process, "last good version")
        assert printed.count('base.yaml:3: unknown step "sya"') == 1
        with Api(url, "emu-late") as late:
            assert api.answer(agent.id) == late.answer(late.agent().id) == ["two"]

        save(tmp_path / "new.yml", saying("three"), process, 'loaded "new"')
        assert api.answer(agent.id) == ["three"]


class Watched:
    """A watcher that looks when it is told to. Files are saved at second 1, 2, 3 and so on."""

    def __init__(self, files, *paths):
        self._seconds = count(1)
        self._write(files)
        paths = list(map(Path, paths or ["."]))
        self._watcher = Watcher(paths, (), Console(quiet=True))
        self.worlds = Worlds(Setup(tuple(read_scenarios(paths).scenarios.values())))
        self.world = self.worlds.get("").world
        self._watcher.record_start(self.worlds)

    def save(self, files):
        self._write(files)
        asyncio.run(self._watcher.refresh(self.worlds))
        served = [each for each in self.worlds.setup.scenarios if not each.project]
        assert list(self.world.library.scenarios.values()) == served
        return {file: save.view() for file, save in self.worlds.saves.items()}

    def _write(self, files):
        write_files(Path(), files)
        for name in files:
            os.utime(name, (0, next(self._seconds)))


@pytest.fixture
def watched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Watched


FAMILY = {"base.yaml": saying("one"), "own.yaml": f"extends: base\n{saying('own')}"}
BROKEN = saying("x").replace("say", "sya")


def test_a_broken_base_changes_nothing_though_the_broken_part_is_overridden(watched):
    server = watched(FAMILY)
    before = server.worlds.setup
    saves = server.save({"base.yaml": BROKEN})
    assert server.worlds.setup is before
    assert saves == {
        "base.yaml": {
            "file": "base.yaml",
            "number": 1,
            "saved_at": "1970-01-01T00:00:03.000000Z",
            "problems": [
                {
                    "file": "base.yaml",
                    "line": 3,
                    "message": 'unknown step "sya"; did you mean "say"?',
                }
            ],
            "warnings": [],
            "loaded": [],
            "in_use": "1970-01-01T00:00:01.000000Z",
        }
    }


def test_a_save_that_waits_for_its_broken_base_is_loaded_once_that_is_mended(watched):
    server = watched(FAMILY)
    server.save({"base.yaml": BROKEN})
    saves = server.save({"own.yaml": FAMILY["own.yaml"] + "\nseed: 7"})
    assert saves["own.yaml"]["problems"] == saves["base.yaml"]["problems"] != []
    saves = server.save({"base.yaml": saying("two")})
    assert [save["loaded"] for save in saves.values()] == [["own"], ["base", "own"]]
    assert all(not s["problems"] and s["in_use"] == s["saved_at"] for s in saves.values())
    assert server.world.library.scenarios["own"].document.seed == 7


def test_a_good_save_that_breaks_an_extending_file_loads_and_blames_that_file(watched):
    server = watched(FAMILY | {"own.yaml": "extends: base\nagents: {helper: {id: mine}}"})
    saves = server.save({"base.yaml": saying("two").replace("helper", "aide")})
    assert (saves["base.yaml"]["loaded"], saves["base.yaml"]["problems"]) == (["base"], [])
    assert [each["file"] for each in saves["own.yaml"]["problems"]] == ["own.yaml"]


def test_a_config_file_outside_the_folder_is_watched_too(watched):
    server = watched({"fixer.yaml": "name: A", "s/fix.yaml": with_config("../fixer.yaml")}, "s")
    (save,) = server.save({"fixer.yaml": "name: B"}).values()
    assert save["loaded"] == ["fix"]
    (save,) = server.save({"fixer.yaml": "name: C\ntols: []"}).values()
    assert save["problems"][0]["line"] == 2
    assert server.world.account.agents.get("agent_fixer").versions[-1]["name"] == "B"
    Path("fixer.yaml").unlink()
    assert "no such file" in server.save({})["s/fix.yaml"]["problems"][0]["message"]


def test_a_second_file_of_one_stem_renames_the_first(watched):
    server = watched({"a/happy.yaml": saying("a")})
    server.save({"b/happy.yaml": saying("b")})
    assert list(server.world.library.scenarios) == ["a/happy", "b/happy"]


def test_a_new_file_that_is_broken_has_no_version_in_use_and_is_forgotten_when_deleted(watched):
    server = watched(FAMILY)
    assert server.save({"new.yaml": "agents: ["})["new.yaml"]["in_use"] is None
    Path("new.yaml").unlink()
    assert server.save({}) == {}


def test_a_changed_file_is_reloaded_though_an_unchanged_store_has_its_id():
    def version(content):
        files = [{"id": "notes", "content": content}]
        agents = {"a": {"script": ["think"]}}
        return scenario_from({"files": files, "memory_stores": ["notes"], "agents": agents})

    world = World("test", Setup((version("old"),)))
    store = world.account.memory_stores.get("notes")
    world.reload(version("new"))
    assert world.account.files.content("notes") == b"new"
    assert world.account.memory_stores.get("notes") is store


SHOP = SHOP_FILES | {"claude-lock.json": lock_file(SHOP_LOCK)}


def test_a_saved_definition_is_loaded_under_its_locked_id_and_stores_keep_their_contents(watched):
    server = watched(SHOP)
    account = server.world.account
    account.memory_stores.get("memstore_notes").memories.write("/kept.md", "x", actor=None)
    saves = server.save({"agents/clerk.md": agent_file(prompt="New."), "package.json": "{}"})
    assert {file: save["loaded"] for file, save in saves.items()} == {
        "agents/clerk.md": ["claude-lock.json"]
    }
    assert account.agents.get("agent_clerk").definition(2)["system"] == "New."
    assert [m.path for m in account.memory_stores.get("memstore_notes").memories] == ["/kept.md"]


def test_a_saved_lock_adds_removes_and_advances_resources(watched):
    server = watched(SHOP)
    lock = SHOP_LOCK | {"./agents/lead.md": "agent agent_lead 5", "new.md": "agent agent_new"}
    del lock["./deployments/nightly.md"]
    server.save({"claude-lock.json": lock_file(lock), "new.md": agent_file()})
    account = server.world.account
    versions = {each.id: len(each.versions) for each in account.agents}
    assert versions == {"agent_lead": 5, "agent_clerk": 2, "agent_new": 1}
    assert list(account.deployments) == []


def test_a_file_that_is_added_to_a_skill_or_comes_back_is_followed(watched):
    server = watched({k: v for k, v in SHOP.items() if not k.startswith("skills/")})
    server.save({"skills/refunds/SKILL.md": skill_file("refunds")})
    server.save({"skills/refunds/new.txt": "x"})
    [version] = server.world.account.skills.get("skill_refunds").versions
    assert set(version.bundle.files) == {"SKILL.md", "new.txt"}


def test_a_broken_definition_leaves_the_last_good_one_in_use(watched):
    server = watched(SHOP)
    saves = server.save({"agents/clerk.md": agent_file("role: x", prompt="New.")})
    assert saves["agents/clerk.md"]["problems"][0]["line"] == 3
    assert server.world.account.agents.get("agent_clerk").definition(2)["system"] == "Help."


def test_a_project_starts_without_a_broken_definition_and_what_names_it(watched):
    server = watched(SHOP | {"agents/lead.md": agent_file("role: x")})
    account = server.world.account
    assert ([each.id for each in account.agents], list(account.deployments)) == (
        ["agent_clerk"],
        [],
    )
    assert server.worlds.saves["agents/lead.md"].view()["problems"][0]["line"] == 3
    saves = server.save({"agents/lead.md": SHOP["agents/lead.md"]})
    assert not any(save["problems"] for save in saves.values())
    assert [each.id for each in account.deployments] == ["depl_nightly"]


def test_watch_starts_although_a_file_is_broken_and_shows_the_problem(tmp_path):
    write_files(tmp_path, {"good.yaml": saying("one"), "bad.yaml": BROKEN})
    with serving(tmp_path, "--watch") as (process, url), Api(url, "any") as api:
        assert 'bad.yaml:3: unknown step "sya"' in process.stderr.readline()
        agent = api.agent().id
        assert api.answer(agent) == ["one"]
        save(tmp_path / "bad.yaml", saying("two"), process, 'loaded "bad"')
        assert api.answer(agent) == ["two"]


def test_watch_needs_a_path():
    assert "--watch needs a scenario file or folder" in invoke("serve", "--watch").stderr
