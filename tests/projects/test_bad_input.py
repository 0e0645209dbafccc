import re
from pathlib import Path

import pytest

from tests.harness.commands import invoke
from tests.harness.folders import write_files
from tests.harness.locks import agent_file, coordinating, lock_file, skill_file, write_project


def errors_of_check():
    checked = invoke("check", ".")
    assert checked.exit_code == 1
    return checked.stdout


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (agent_file("role: x"), 'a.md:3: the API would refuse this: .*unknown field "role"'),
        ("---\nname: a\n---\nHi", "a.md:2: the API would refuse this: model"),
        ("---\nname: a\nmodel: claude-opsu-5\n---\n", "a.md:3: the API would refuse this"),
        (agent_file("tools:", "- type: custom", "  name: a b"), "a.md:[45]: the API would refuse"),
        (agent_file("system: Twice."), 'a.md:3: the text below the front matter is "system" too'),
        ("\n---\nmodel: claude-opus-5\nHi", "a.md:2: this front matter is never closed"),
        (agent_file("name: [a"), "a.md:[34]: "),
        (agent_file("skills: [./none/*]"), 'a.md:3: "./none/\\*" matches no skill'),
        (agent_file("skills: [./e.yaml]"), 'a.md:3: "e.yaml" is no skill'),
        (agent_file("tools: [./t.yaml]"), 'a.md:3: the included file "t.yaml": no such file'),
        (agent_file(coordinating("./a.md")), "a.md:3: an agent names itself as {type: self}"),
    ],
)
def test_a_definition_that_would_be_refused_is_an_error_at_its_line(text, expected):
    write_project({"a.md": text, "e.yaml": ""}, {"a.md": "agent a", "e.yaml": "environment e"})
    [error] = errors_of_check().splitlines()
    assert re.match(expected, error), error


@pytest.mark.parametrize(
    ("kind", "file", "text", "expected"),
    [
        ("environment", "e.yaml", "name: e\nconfig:\n  type: clod", "e.yaml:3: the API would"),
        ("vault", "v.yaml", "display_name: v\nsecret: x", "v.yaml:2: the API would"),
        ("vault", "v.md", "---\ndisplay_name: v\n---\nText", "v.md:4: a vault has no use for"),
        ("memory_store", "m.json", '{\n"name": 7}', "m.json:2: the API would"),
        ("skill", "s/SKILL.md", "\ufeff" + skill_file("s"), "s/SKILL.md:1: a byte order mark"),
        ("skill", "s/SKILL.md", skill_file("Not A Name"), "s/SKILL.md:2: the API would"),
        (
            "deployment",
            "d.md",
            "---\nagent: agent_a\nenvironment_id: env_e\nschedule:\n"
            "  type: cron\n  timezone: UTC\n  expression: soon\n---\nGo.",
            "d.md:7: the API would",
        ),
    ],
)
def test_every_kind_is_held_to_the_rules_of_the_api(kind, file, text, expected):
    write_project({file: text}, {file: f"{kind} some_id"})
    assert errors_of_check().startswith(expected)


def test_a_broken_member_is_reported_once_and_not_for_its_coordinator_too():
    files = {"l.md": agent_file(coordinating("./a.md")), "a.md": agent_file("role: x")}
    write_project(files, {"l.md": "agent agent_l", "a.md": "agent agent_a"})
    assert [line[:7] for line in errors_of_check().splitlines()] == ["a.md:3:"]


@pytest.mark.parametrize(
    ("lock", "expected"),
    [
        ('{"version": 2, "resources": {}}', ":1: this release reads locks of version 1, not"),
        ('{"environment": "env_1", "agents": {}}', ":1: not a lock that `ant apply` wrote"),
        ("[]", ":1: not a lock that `ant apply` wrote"),
        ("{\n<<<<<<< HEAD", ":2: the lock is not valid JSON"),
        ("", ":1: the lock is not valid JSON"),
        (lock_file({"a.md": "agent"}), ':2: "a.md" needs a "kind" and an "id"'),
        (lock_file({"a.md": "agent a latest"}), ":2: an agent's version is a number"),
    ],
)
def test_a_lock_of_another_version_or_shape_says_so(lock, expected):
    Path("claude-lock.json").write_text(lock)
    assert errors_of_check().startswith(f"claude-lock.json{expected}")


def test_a_locked_file_that_is_gone_gets_a_stand_in_and_a_warning(api, handle):
    kinds = ("agent", "environment", "skill", "vault", "memory_store", "deployment")
    write_project({}, {f"./gone/{kind}.md": f"{kind} {kind}_1" for kind in kinds})
    checked = invoke("check", ".")
    assert checked.exit_code == 0
    assert checked.stdout.count("is a stand-in") == checked.stdout.count("warning") == 6
    with pytest.warns(UserWarning, match="does not exist, so the .* is a stand-in"):
        handle.load(".")
    for kind in kinds:
        assert getattr(api.beta, f"{kind}s").retrieve(f"{kind}_1").id == f"{kind}_1"
    assert api.beta.deployments.run("deployment_1").error is None


def test_an_entry_of_an_unknown_kind_is_left_out_with_a_warning():
    write_project({"a.md": agent_file()}, {"a.md": "agent a", "t.yaml": "tunnel t"})
    checked = invoke("check", ".")
    assert "claude-lock.json: 1 agent\n" in checked.stdout
    assert 'claude-lock.json:3: warning: "t.yaml" is left out' in checked.stdout


def test_definitions_whose_lock_is_not_in_the_checkout_say_what_is_missing():
    write_files(Path(), {"agents/a.md": agent_file(), "environments/e.yaml": "name: e"})
    assert "claude-lock.json" in errors_of_check()
