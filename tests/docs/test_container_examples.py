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
    for flag in ("-t", "-p", "-v"):
        parser.add_argument(flag)
    parser.add_argument("-d", "--rm", action="store_true")
    parser.add_argument("subject")
    return parser.parse_intermixed_args(shlex.split(line)[1:])


def yaml(kind):
    return YAML(typ="safe", pure=True).load(the(kind))


@contextmanager
def container(shell, volume, variables=None):
    """While it is healthy, the shell's curl reaches it whatever host and port a URL names."""
    source, target, _ = volume.replace("$PWD", ".").split(":")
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
        yield


def docker_run(shell, build, run):
    assert (build.action, run.action, run.subject) == ("build", "run", build.t)
    assert {*run.p.split(":")[-2:], IMAGE["EXPOSE"]} == {PORT}
    return container(shell, run.v)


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
    with docker_run(shell, build, run):
        shell.run("npm test", ANTHROPIC_BASE_URL=f"http://localhost:{PORT}", ANTHROPIC_API_KEY="k")
    assert answers(shell) == [[REVIEWED]]


def test_under_compose_the_tests_reach_it_by_the_services_name(shell):
    services = yaml("compose")["services"]
    [name] = services["tests"]["depends_on"]
    [volume] = services[name]["volumes"]
    assert services["tests"]["environment"]["ANTHROPIC_BASE_URL"] == f"http://{name}:{PORT}"
    with container(shell, volume, services[name]["environment"]):
        shell.run("npm test", **services["tests"]["environment"])
    assert answers(shell) == [[REVIEWED]]


def test_the_steps_of_the_workflow_succeed(shell):
    build, run, *steps = yaml("actions")["steps"]
    assert set(re.findall(r"[\w.]+:[0-9]+", str(steps))) == {f"localhost:{PORT}"}
    with docker_run(shell, docker(build["run"]), docker(run["run"])):
        output = "".join(shell.run(step["run"], **step.get("env", {})) for step in steps)
    assert (json.loads(output), answers(shell)) == ({"status": "ok"}, [[REVIEWED]])
