import signal
import subprocess
import sys

import pytest

from emulator.base.webhooks import DEFAULT_SECRET
from emulator.cli.commands.serve import serve
from tests.harness.api import HEADERS
from tests.harness.commands import COMMAND, invoke

START_A_SESSION = f"""
import http.client, json, os, sys
assert "ANTHROPIC_AUTH_TOKEN" not in os.environ
connection = http.client.HTTPConnection(os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://"))
def call(*request):
    connection.request(*request, {HEADERS | {"x-api-key": "emu-own"}})
    response = connection.getresponse()
    assert response.status == 200, response.read()
    response.read()
message = dict(type="user.message", content=[dict(type="text", text="Hi")])
body = json.dumps(dict(agent="a", environment_id="e", initial_events=[message]))
call("POST", "/v1/sessions", body)
call("DELETE", "/_emulator/world", None)
sys.exit(int(sys.argv[1]))
"""


@pytest.fixture
def run_session(tmp_path, monkeypatch):
    """`run`, on a command that plays one step in a world of its own, frees it, and exits."""
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "real")

    def run(step, *options, status=0):
        (tmp_path / "s.yaml").write_text(
            f"environments: [e]\nagents: {{a: {{id: a, script: [{step}]}}}}"
        )
        command = [sys.executable, "-Sc", START_A_SESSION, status]
        outcome = invoke("run", tmp_path, "--timing", "instant", *options, "--", *command)
        return outcome.exit_code, outcome.stderr

    return run


def test_a_command_that_passes_with_nothing_amiss_gets_no_word(run_session):
    assert run_session("say: Hi") == (0, "")


def test_a_scenario_error_in_any_world_fails_a_command_that_succeeds(run_session):
    status, printed = run_session("report: Hi")
    assert (status, "s.yaml:2: " in printed) == (1, True)


def test_a_failing_command_gets_the_timelines_of_its_worlds(run_session):
    status, printed = run_session("say: All is well", status=3)
    assert (status, printed.partition("\n")[0]) == (3, 'world "emu-own":')
    assert "All is well" in printed


def test_warnings_are_summed_up_and_fail_the_command_on_request(run_session):
    status, printed = run_session("hold: gate")
    assert status == 0
    assert printed.startswith('emulator: warning left_running: in world "emu-own", "a" still')
    assert run_session("hold: gate", "--fail-on", "left_running")[0] == 1


@pytest.mark.parametrize("secret", [DEFAULT_SECRET, "whsec_b3du"])
def test_real_keys_of_workers_and_webhooks_are_replaced_by_ones_that_work(
    monkeypatch, capfd, secret
):
    names = ["ANTHROPIC_API_KEY", "ANTHROPIC_ENVIRONMENT_KEY", "ANTHROPIC_WEBHOOK_SIGNING_KEY"]
    for name in names:
        monkeypatch.setenv(name, "real")
    hook = ["--webhook", "http://127.0.0.1/never", "--webhook-secret", secret]
    script = f"import os; print(*map(os.environ.get, {names}))"
    invoke("run", *(hook if secret != DEFAULT_SECRET else []), "--", sys.executable, "-Sc", script)
    assert capfd.readouterr().out.split() == ["emulator", "emulator", secret]


def test_run_exits_with_the_commands_status():
    assert invoke("run", "--", sys.executable, "-c", "raise SystemExit(7)").exit_code == 7
    assert invoke("run", "--", "no-such-command").exit_code == 127
    assert "give the command after --" in invoke("run", "npm", "test").stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_signals_reach_the_command(number):
    script = (
        f"import signal as s; s.signal({number}, lambda *_: exit(42)); print(flush=True); input()"
    )
    command = [*COMMAND, "run", "--", sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait() == 42


def test_options_are_environment_variables_too(monkeypatch, tmp_path):
    monkeypatch.setenv("AGENTS_EMULATOR_STUCK_AFTER", "soon")
    assert 'not "soon"' in invoke("serve").stderr
    monkeypatch.delenv("AGENTS_EMULATOR_STUCK_AFTER")
    monkeypatch.setenv("AGENTS_EMULATOR_SCENARIOS", str(tmp_path / "gone.yaml"))
    assert "gone.yaml: no such file" in invoke("serve").stderr


@pytest.mark.parametrize(
    ("value", "port"),
    [("tcp://10.96.0.7:80", 4100), ("udp://[fd00::7]:80", 4100), ("", 4100), ("81", 81)],
)
def test_the_address_of_a_service_of_our_name_is_not_taken_for_our_port(monkeypatch, value, port):
    ports = []
    monkeypatch.setattr(serve, "callback", lambda port, **_: ports.append(port))
    monkeypatch.setenv("AGENTS_EMULATOR_PORT", value)
    assert (invoke("serve").exit_code, ports) == (0, [port])
