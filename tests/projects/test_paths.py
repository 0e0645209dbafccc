"""A lock is a path wherever a scenario is."""

import sys
from pathlib import Path

from emulator.server.app import App
from emulator.server.serving import Server
from emulator.world.world import Setup
from tests.harness.api import Api
from tests.harness.commands import invoke, serving
from tests.harness.locks import agent_file, write_project, write_shop
from tests.harness.projects import ALONE, project

SUMMARY = "2 agents, 1 environment, 1 skill, 1 vault, 1 memory store, 1 deployment"


def locks_in(*arguments):
    checked = invoke("check", *arguments)
    assert checked.exit_code == 0, checked.stdout
    return [line.partition(":")[0] for line in checked.stdout.splitlines()[:-1]]


def write_small(folder):
    write_project({"a.md": agent_file()}, {"./a.md": f"agent {Path(folder).name}"}, folder)


def test_a_folder_stands_for_its_locks_at_any_depth_and_for_nothing_else():
    for folder in ("a", "b/c/d", "node_modules/x", ".worktrees/copy", "old"):
        write_small(folder)
    Path("compose.yaml").write_text("services: {}")
    assert locks_in(".", "--exclude", "old") == ["a/claude-lock.json", "b/c/d/claude-lock.json"]


def test_a_lock_in_a_hidden_folder_counts_if_it_is_the_only_one():
    write_small(".claude/managed")
    assert locks_in(".") == [".claude/managed/claude-lock.json"]


def test_a_lock_of_another_name_is_known_by_its_shape_and_may_point_upwards(api, handle):
    write_project({"../.agents/a.md": agent_file()}, {"../.agents/a.md": "agent a 2"}, "deploy")
    handle.load(Path("deploy/claude-lock.json").rename("deploy/staging.json"))
    assert api.beta.agents.retrieve("a").system == "Help."


def test_serve_says_what_it_loaded_keeps_it_over_a_reset_and_writes_nothing():
    write_shop()
    before = {path: path.stat().st_mtime_ns for path in [Path(), *Path().rglob("*")]}
    with serving(".", "--watch") as (process, url), Api(url, "any") as api:
        assert process.stderr.readline().endswith(f" claude-lock.json: {SUMMARY}\n")
        api.beta.agents.update("agent_lead", version=4, system="Changed.")
        api.control("reset")
        assert api.beta.agents.retrieve("agent_lead").version == 4
    assert {path: path.stat().st_mtime_ns for path in [Path(), *Path().rglob("*")]} == before


def test_run_serves_a_lock_to_its_command():
    write_shop()
    fetch = (
        "import os, urllib.request as r; e = os.environ;"
        "r.urlopen(r.Request(e['ANTHROPIC_BASE_URL'] + '/v1/agents/agent_lead', headers={"
        "'x-api-key': e['ANTHROPIC_API_KEY'], 'anthropic-version': '2023-06-01',"
        "'anthropic-beta': 'managed-agents-2026-04-01'}))"
    )
    ran = invoke("run", ".", "--", sys.executable, "-c", fetch)
    assert (ran.exit_code, SUMMARY in ran.stderr) == (0, True)


def test_push_gives_a_lock_to_present_and_future_worlds():
    write_shop()
    with Server(App(Setup())) as server, Api(server.url, "emu-earlier") as earlier:
        earlier.agent()
        pushed = invoke("push", ".", "--url", server.url)
        assert (pushed.stdout, SUMMARY in pushed.stderr) == ("pushed claude-lock.json\n", True)
        with Api(server.url, "emu-later") as later:
            for api in (earlier, later):
                assert api.beta.agents.retrieve("agent_lead").version == 4


def test_a_marker_takes_a_lock_and_each_test_gets_it_fresh(pytester):
    write_shop(pytester.path)
    tests = """
        @pytest.mark.scenario("claude-lock.json")
        @pytest.mark.parametrize("attempt", [1, 2])
        def test_update(emulator, attempt):
            agents = anthropic.Anthropic().beta.agents
            assert agents.update("agent_lead", version=4, system="New.").version == 5

        def test_unmarked(emulator):
            assert list(anthropic.Anthropic().beta.agents.list()) == []
    """
    project(pytester, tests).runpytest(*ALONE).assert_outcomes(passed=3)
