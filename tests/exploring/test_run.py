"""`agents-emulator run --explore`."""

import sys

import pytest

from tests.harness.api import HEADERS
from tests.harness.commands import invoke

NEVER_RETRIES = f"""
import http.client, os, sys, time
connection = http.client.HTTPConnection(os.environ["ANTHROPIC_BASE_URL"][7:])
connection.request("GET", "/v1/agents", None, {HEADERS | {"x-api-key": "emu-mine"}})
if (status := connection.getresponse().status) != 200:
    print("got", status)
    time.sleep(float(sys.argv[1]))
    sys.exit(3)
"""
PLAN = "500@request/agents.list/1"
COMMAND = ["--", sys.executable, "-S", "-c", NEVER_RETRIES]


def test_run_explores_a_command_deeply_and_shows_only_the_run_that_matters():
    outcome = invoke("run", "--explore", 20, "--deep", *COMMAND, 0)
    assert (outcome.exit_code, outcome.stdout) == (3, "got 500\n")
    assert f"Replay it with: --replay {PLAN}\n" in outcome.stderr
    replayed = invoke("run", "--replay", PLAN, "--may-exit", 3, *COMMAND, 0)
    assert replayed.exit_code == 3
    assert "the client gave up, although nothing fatal had happened" in replayed.stderr


def test_run_says_what_a_pass_covered():
    outcome = invoke("run", "--explore", 3, "--deep", "--skip", "500,429,529,dropped", *COMMAND, 0)
    assert outcome.exit_code == 0
    assert "emulator: 3 runs passed" in outcome.stderr
    assert "Without --may-exit, no fatal choice was made" in outcome.stderr


def test_nothing_happens_at_a_point_that_is_skipped():
    options = ["--replay", "500@request", "--skip", "request/agents.list"]
    assert invoke("run", *options, *COMMAND, 0).exit_code == 0


def test_a_command_that_makes_no_request_fails_when_explored_and_is_otherwise_warned():
    explored, plain = invoke("run", "--explore", 3, "--", "true"), invoke("run", "--", "true")
    assert (explored.exit_code, plain.exit_code) == (1, 0)
    assert "made no request to the API" in explored.stderr
    assert "warning no_request" in plain.stderr
    assert invoke("run", "--fail-on", "no_request", "--", "true").exit_code == 1


def test_run_ends_a_command_that_falls_silent():
    outcome = invoke("run", "--explore", 5, "--deep", "--stuck-after", "50ms", *COMMAND, 60)
    assert outcome.exit_code == 1
    assert "the command neither ended nor called the API" in outcome.stderr


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--deep"], "--deep goes with --explore"),
        (["--skip", "stall"], "--skip goes with --explore"),
        (["--explore", 2, "--deep", "--skip", "stal"], 'did you mean "stall"'),
        (["--replay", "eof"], "expected one of: connect, event"),
    ],
)
def test_run_refuses_options_that_do_not_fit(options, problem):
    assert problem in invoke("run", *options, "--", "true").stderr
