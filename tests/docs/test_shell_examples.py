"""The pages' commands, run by a shell as they are printed."""

import json
import re
import shlex
import tomllib

import jsonschema
import pytest
from ruamel.yaml import YAML

from benchmarks import servers
from tests.docs.examples import of_kind, the
from tests.harness.api import ROOT, Api
from tests.harness.events import message, texts
from tests.harness.locks import write_shop
from tests.harness.plays import REVIEWED
from tests.harness.saving import kept_in


def answer(url, agent="agent_lead", **fields):
    with Api(url, "any") as api:
        api.control("settings", json={"timing": "instant"})
        return api.answer(agent, **fields)


def test_watch_loads_what_is_saved(shell):
    with shell.serving(the("watch", on="local-development.md")) as (process, url):
        team = shell.folder / "scenarios/team.yaml"
        team.write_text(team.read_text().replace("12 passed", "13 passed"))
        assert any('loaded "team"' in line for line in process.stderr)
        assert answer(url) == [REVIEWED.replace("12", "13")]


def test_a_session_outlives_the_server_that_keeps_its_state(shell):
    with shell.serving(the("state")) as (_, url), Api(url, "any") as api:
        session = api.session("agent_lead")
    with kept_in(shell.folder / the("state").split()[-1]) as api:
        assert api.sessions.retrieve(session.id).created_at == session.created_at


def test_serve_finds_the_lock_of_the_repository_that_it_runs_in(shell):
    write_shop(shell.folder)
    with shell.serving(the("project")) as (_, url), Api(url, "any") as api:
        assert api.beta.agents.retrieve("agent_lead").name == "Shop lead"


def test_run_points_the_suite_at_the_scenarios(shell):
    shell.run(the("run", on="ci.md"))
    assert [texts(history) for history in shell.histories()] == [[REVIEWED]]


def test_run_explores_deeply_and_finds_that_the_suite_does_not_retry(shell):
    output = shell.run(the("explore", on="auditing.md").strip() + " || echo status $?")
    assert "  - the sessions.create got a 500" in output
    assert "Replay it with: --replay 500@request/sessions.create/1\n" in output
    assert output.endswith("status 22\n")


def test_an_exported_session_is_imported_and_served(shell, api, monkeypatch):
    api.load_shipped("team")
    api.control("settings", json={"timing": "instant"})
    session = api.session("agent_lead", initial_events=[message()])
    monkeypatch.chdir(shell.folder)
    exec(the("export"), {"client": api.client, "session_id": session.id})
    assert "Reproduced." in shell.run(the("verify"))
    with shell.serving(the("import")) as (_, url):
        imported = (shell.folder / "incident.yaml").read_text()
        agent, environment = re.match(r".*the ids (\w+) and (\w+)", imported).groups()
        assert answer(url, agent, environment_id=environment) == [REVIEWED]


def test_the_schema_is_where_the_modeline_looks_and_tells_a_scenario_from_a_typo(shell):
    shell.run(the("schema"))
    path = shell.folder / "scenarios" / the("modeline").partition("$schema=")[2].strip()
    validator = jsonschema.Draft202012Validator(json.loads(path.read_text()))
    scenario = YAML(typ="safe", pure=True).load(shell.folder / "review.yaml")
    assert validator.is_valid(scenario)
    assert not validator.is_valid(scenario | {"timming": "instant"})


def test_curl_steers_a_world_of_its_own_and_frees_it(shell, server):
    output = shell.run(the("control"), ANTHROPIC_BASE_URL=server.url)
    loaded, _, released, diagnosis, _ = json.loads(f"[{output.replace('}{', '},{')}]")
    assert (loaded["name"], released["name"], released["released"]) == ("slow", "gate", True)
    assert "the fault on sessions.create never fired" in diagnosis["warnings"][0]["message"]
    assert "emu-my-test" not in server.app.worlds.live


@pytest.mark.parametrize("example", of_kind("dev"), ids=str)
def test_a_maintainers_command_is_a_step_of_ci(example):
    steps = (ROOT / ".ci/run").read_text().splitlines()
    run = [shlex.split(step.partition(">")[0]) for step in steps if step.startswith("python3 ")]
    for line in example.text.splitlines():
        command = shlex.split(line, comments=True)
        # All the benchmarks take minutes, so CI names a few.
        assert any(step[: len(command)] == command for step in run), line


def test_the_benchmarks_start_the_server_as_their_page_says(monkeypatch):
    """CI runs it through them."""
    monkeypatch.setattr(servers, "_running", lambda *command: command)
    program, action, scenario, *options = servers.emulator()
    command = [program.name, action, str(scenario.relative_to(ROOT)), *options]
    assert the("benchmarked").split() == command


def test_the_install_command_names_this_project_and_what_its_tests_use():
    """`.ci/installs` runs pip itself."""
    _, _, source, *packages = the("install").split()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    tested = {re.match(r"[\w-]+", each)[0] for each in project["optional-dependencies"]["test"]}
    assert source == "path/to/this/clone"
    assert set(packages) <= tested
