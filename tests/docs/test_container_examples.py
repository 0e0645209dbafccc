"""Docker, Compose and GitHub Actions, as far as they can be tried without an engine.

What the Dockerfile would start runs as an ordinary process. Its port and its folder of scenarios
are compared with the example's, and then replaced by a free port and the mount's source.
"""

import argparse
import json
import re
import shlex
from contextlib import contextmanager
from urllib.parse import urlsplit

from ruamel.yaml import YAML

from emulator.cli.commands.serve import serve
from tests.docs.examples import the
from tests.harness.api import ROOT
from tests.harness.events import texts
from tests.harness.plays import REVIEWED

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
IMAGE = dict(re.findall(r"^([A-Z]+) (.*)", DOCKERFILE.rpartition("\nFROM ")[2], re.M))
VARIABLES = dict(re.findall(r"(AGENTS_EMULATOR_\w+)=(\S+)", IMAGE["ENV"]))
PORT = VARIABLES["AGENTS_EMULATOR_PORT"]


def docker(line):
    """An option that is not known here is not tried, and so is an error."""
    parser = argparse.ArgumentParser("docker")
    parser.add_argument("action", choices=["build", "run"])
    for flag in ("-t", "-p", "-v", "-e"):
        parser.add_argument(flag)
    parser.add_argument("--rm", action="store_true")
    parser.add_argument("subject")
    return parser.parse_intermixed_args(shlex.split(line)[1:])


def yaml(kind):
    return YAML(typ="safe", pure=True).load(the(kind))


# Stands in for what the recipes do to a container that is running.
DOCKER = """#!/bin/sh -e
case "$*" in
  "compose exec -T emulator "*) shift 4; AGENTS_EMULATOR_PORT=$(cat port) "$@" ;;
  "compose run --rm tests") npm test ;;
  "compose logs emulator") echo "(the log)" ;;
  "compose down") ;;
  *) exit 125 ;;
esac
"""
# The team's script cannot be played, but the reader's suite does not notice.
BROKEN = "environments: [env_team]\nagents: {lead: {id: agent_lead, script: [report: Hi]}}"
FAILED = 'in world "default", my-scenarios/team.yaml:2: '


@contextmanager
def container(shell, published, volume=None, variables=None):
    """While it is healthy, the shell's curl reaches it whatever host and port a URL names."""
    assert (published, IMAGE["EXPOSE"]) == (f"127.0.0.1:{PORT}:{PORT}", PORT)
    source, target, _ = (volume or ":/scenarios:").replace("$PWD", ".").split(":")
    assert target == VARIABLES["AGENTS_EMULATOR_SCENARIOS"]
    variables = VARIABLES | (variables or {})
    assert variables.keys() <= {option.envvar for option in serve.params}
    variables |= {"AGENTS_EMULATOR_SCENARIOS": source, "AGENTS_EMULATOR_PORT": "0"}
    command = shlex.join(json.loads(IMAGE["ENTRYPOINT"]) + json.loads(IMAGE["CMD"]))
    with shell.serving(command, **variables) as (_, url):
        port = str(urlsplit(url).port)
        health_check = json.loads(IMAGE["HEALTHCHECK"].partition(" CMD ")[2])
        shell.run(shlex.join(health_check), AGENTS_EMULATOR_PORT=port)
        (shell.folder / ".curlrc").write_text(f'connect-to = "::127.0.0.1:{port}"\n')
        (shell.folder / "port").write_text(port)
        (shell.folder / "bin/docker").write_text(DOCKER)
        (shell.folder / "bin/docker").chmod(0o755)
        yield port


def attempt(shell, script, **variables):
    """Whether it succeeded, and what it printed."""
    output = shell.run(f"bash -ec {shlex.quote(script)} && echo 0 || echo 1", **variables)
    return output.endswith("0\n"), output[:-2]


def job(shell, steps, port):
    """Like `attempt`, for the steps of a workflow."""
    assert set(re.findall(r"[\w.]+:[0-9]+", str(steps))) == {f"127.0.0.1:{PORT}"}
    passing, output = True, ""
    for step in steps:
        is_due = {None: passing, "${{ !cancelled() }}": True}
        if is_due[step.get("if")]:
            script = step["run"].replace(f":{PORT}", f":{port}")
            passed, printed = attempt(shell, script, **step.get("env", {}))
            passing, output = passing and passed, output + printed
    return passing, output


def answers(shell):
    return [texts(history) for history in shell.histories()]


def test_the_build_copies_only_what_its_context_has():
    context = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    copied = " ".join(re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE, re.M)).split()
    assert sorted(copied) == sorted(context)
    assert [name for name in copied if not (ROOT / name).exists()] == []


def test_docker_serves_what_is_mounted(shell):
    build, run = map(docker, the("docker").splitlines())
    assert (ROOT / build.subject / "Dockerfile").exists()
    assert (build.action, run.action, run.subject) == ("build", "run", build.t)
    with container(shell, run.p, run.v):
        shell.run("npm test", ANTHROPIC_BASE_URL=f"http://localhost:{PORT}", ANTHROPIC_API_KEY="k")
    assert answers(shell) == [[REVIEWED]]


def test_the_volume_for_state_is_at_a_folder_that_the_images_user_owns():
    options = re.search("`(-v .*?)`", (ROOT / "docs/guides/ci.md").read_text("utf-8"))[1]
    run, (user, group) = docker(f"docker run {options} image"), IMAGE["USER"].split(":")
    (variable, path), folder = run.e.split("="), run.v.partition(":")[2]
    assert variable == next(option.envvar for option in serve.params if option.name == "state")
    assert path.rpartition("/")[0] == folder
    assert f"install -d -o {user} -g {group} -m 700 {folder}" in IMAGE["RUN"]


def test_under_compose_a_scenario_error_fails_the_job_and_brings_the_log(shell):
    (shell.folder / "my-scenarios/team.yaml").write_text(BROKEN)
    emulator, tests = yaml("compose")["services"].values()
    assert (list(tests["depends_on"]), tests["command"]) == (["emulator"], "npm test")
    assert tests["environment"]["ANTHROPIC_BASE_URL"] == f"http://emulator:{PORT}"
    with container(shell, *emulator["ports"], *emulator["volumes"], emulator["environment"]):
        passed, output = attempt(shell, the("compose job"), **tests["environment"])
    assert (passed, FAILED in output, output.endswith("(the log)\n")) == (False, True, True)


def test_a_service_gets_its_scenarios_by_a_push_and_can_fail_the_job(shell):
    (shell.folder / "my-scenarios/team.yaml").write_text(BROKEN)
    workflow = yaml("actions service")
    service, (_checkout, _install, *steps) = workflow["services"]["emulator"], workflow["steps"]
    with container(shell, *service["ports"], variables=service["env"]) as port:
        passed, output = job(shell, steps, port)
    assert (passed, output.startswith("pushed team\n"), FAILED in output) == (False, True, True)
