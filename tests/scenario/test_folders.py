import errno
import json
import os
from pathlib import Path

import pytest

from emulator.scenario.folders import DISK
from emulator.scenario.reader import MAX_BYTES
from emulator.world.scenarios.files import read_scenarios
from tests.harness.commands import invoke
from tests.harness.folders import saying, with_config, write_files


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda files: write_files(tmp_path, files)


def names(*paths, exclude=()):
    report = read_scenarios(map(Path, paths), exclude)
    assert (report.errors, report.warnings) == ([], [])
    return list(report.scenarios)


def test_a_search_skips_dependencies_hidden_files_and_configs(folder):
    folder(
        {
            "node_modules/left-pad/package.json": "{}",
            ".github/ci.yml": "on: push",
            "agents/fixer.agent.yaml": "name: Fixer",
            "tests/fix.yaml": with_config("../agents/fixer.agent.yaml"),
        }
    )
    assert names(".") == ["fix"]


@pytest.mark.parametrize("pattern", ["drafts", "drafts/", "s/drafts", "**/w*.yaml", "wip.yaml"])
def test_exclude_skips_files_and_folders(folder, pattern):
    folder({"s/drafts/wip.yaml": "agents:", "s/good.yaml": saying("x")})
    assert invoke("check", "s", "--exclude", pattern).output == "1 scenario is sound\n"


def test_a_file_that_is_asked_for_by_name_is_never_skipped(folder):
    folder({"a.yaml": saying("x")})
    assert names(".", "a.yaml", exclude=["*.yaml", ""]) == ["a"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("package.json", '{"name": "a", "version": "1.0.0", "description": "x", "files": []}'),
        ("tsconfig.json", '{"extends": "./base.json", "compilerOptions": {}}'),
        ("orders.json", "[1, 2]"),
        ("cluster.yaml", "kind: Pod\n---\nkind: Service"),
    ],
)
def test_a_stray_file_gets_one_error_that_says_how_to_skip_it(folder, name, text):
    folder({name: text})
    (error,) = read_scenarios([Path()]).errors
    assert error.message.endswith(f"skip it with --exclude {name}")


@pytest.mark.parametrize("text", ["agent: {a: {script: []}}", "extends: base\ntimng: instant"])
def test_a_scenario_with_a_slip_is_not_taken_for_a_stray_file(folder, text):
    folder({"base.yaml": saying("x"), "own.yaml": text})
    (error,) = read_scenarios([Path()]).errors
    assert "did you mean" in error.message


@pytest.mark.parametrize(
    "text",
    ["improvise: true", "environments: [e]", "vaults: [v]", "{timing: instant, improvise: true}"],
)
def test_a_scenario_that_needs_no_agents_is_as_sound_in_a_folder_as_by_name(folder, text):
    folder({"s/a.yaml": text})
    assert names("s") == names("s/a.yaml") == ["a"]


def test_a_config_map_whose_subfolders_are_links_loads_whole_and_once(folder):
    folder({"m/..2026_01/a.yaml": saying("x"), "m/..2026_01/team/b.yaml": saying("x")})
    links = {"..data": "..2026_01", "a.yaml": "..data/a.yaml", "team": "..data/team", "loop": "."}
    for name, target in links.items():
        Path("m", name).symlink_to(target)
    assert names("m") == ["a", "b"]


@pytest.mark.parametrize(
    "text", ["a\x85b", "a \u2028 b\u2029", "\x7f\x9f\ufeff\uffff", "\U0001f600"]
)
@pytest.mark.parametrize("is_escaped", [False, True])
def test_a_json_scenario_keeps_every_character_of_its_text(api, handle, folder, text, is_escaped):
    scenario = {"timing": "instant", "agents": {"helper": {"script": [{"say": text}]}}}
    Path("s.json").write_bytes(json.dumps(scenario, ensure_ascii=is_escaped).encode())
    handle.load("s.json")
    assert api.answer() == [text]


def test_files_of_one_stem_are_told_apart_by_their_paths(folder):
    paths = ["a/x/happy.yaml", "b/x/happy.yaml", "b/x/sad.yaml"]
    folder(dict.fromkeys(paths, saying("x")) | {"c/own.yaml": "extends: happy"})
    assert names("a", "b", "c") == names(".") == ["a/x/happy", "b/x/happy", "sad", "own"]
    assert names("a") == ["happy"]


def test_the_bare_stem_stands_for_the_one_that_was_loaded_last(api, handle, tmp_path):
    write_files(tmp_path, {"a/happy.yaml": saying("A"), "b/happy.yaml": saying("B")})
    handle.load(tmp_path)
    agent = api.agent().id
    said = [api.answer(agent, metadata={"scenario": name}) for name in ("a/happy", "happy")]
    assert said == [["A"], ["B"]]


def test_a_stated_name_that_is_used_twice_is_a_warning(folder):
    folder(dict.fromkeys(["a/happy.yaml", "b/happy.yaml"], f"name: same\n{saying('x')}"))
    (warning,) = read_scenarios([Path()]).warnings
    assert str(warning) == 'b/happy.yaml:1: replaces a/happy.yaml, also named "same"'


def test_a_folder_that_cannot_be_read_fails_the_check(folder, monkeypatch):
    folder({"s/locked/a.yaml": saying("x"), "s/b.yaml": saying("x")})

    def scandir(path, real=os.scandir):  # No permission keeps root out.
        if Path(path).name == "locked":
            raise OSError(errno.EACCES, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    result = invoke("check", "s")
    assert result.exit_code == 1
    assert result.output.startswith("s/locked: this folder cannot be read: Permission denied; ")
    assert invoke("check", "s", "--exclude", "locked").exit_code == 0


def test_a_config_file_is_merged_like_a_config_in_place(folder):
    folder(
        {
            "fixer.agent.yaml": "name: Fixer\nsystem: Fix it.",
            "base.yaml": with_config("fixer.agent.yaml"),
            "own.yaml": "extends: base\nagents: {fixer: {config: {system: Be quick.}}}",
        }
    )
    config = read_scenarios([Path("own.yaml")]).scenarios["own"].document.agents["fixer"].config
    assert config == {"name": "Fixer", "system": "Be quick."}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("name: Fixer\ntols: []", "fixer.yaml:2: the API would refuse this: "),
        ("name: Fixer\nsystem:", 'fixer.yaml:2: "system" has no value'),
        ("system: Note: this", "fixer.yaml:1: mapping values are not allowed"),
        ("- a", "fixer.yaml:1: expected an agent's config, a mapping, not a list"),
        ("", "fixer.yaml:1: the config file is empty"),
    ],
)
def test_a_problem_in_a_config_file_is_reported_at_its_own_line(folder, config, expected):
    folder({"fixer.yaml": config, "fix.yaml": with_config("fixer.yaml")})
    (error,) = read_scenarios([Path()]).errors
    assert str(error).startswith(expected)


def test_a_missing_config_file_is_reported_where_it_is_named(folder):
    folder({"fixer.yaml": "name: Fixer", "fix.yaml": with_config("fixxer.yaml")})
    (error,) = read_scenarios([Path("fix.yaml")]).errors
    assert str(error) == (
        'fix.yaml:4: the config file "fixxer.yaml": no such file; did you mean "fixer.yaml"?'
    )


@pytest.mark.parametrize("size", [100, MAX_BYTES])
def test_a_file_is_read_whole_up_to_the_limit(tmp_path, size):
    (path := tmp_path / "scenario.yaml").write_bytes(content := b"#" * (size - 1) + b"\n")
    assert DISK.content(path) == content
