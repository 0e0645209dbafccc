import signal
import subprocess
import sys

import pytest

from tests.harness.api import HEADERS
from tests.harness.commands import COMMAND, invoke

START_A_SESSION = f"""
import http.client, json, os
assert "ANTHROPIC_AUTH_TOKEN" not in os.environ
connection = http.client.HTTPConnection(os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://"))
message = dict(type="user.message", content=[dict(type="text", text="Hi")])
body = json.dumps(dict(agent="a", environment_id="e", initial_events=[message]))
connection.request("POST", "/v1/sessions", body, {HEADERS | {"x-api-key": "emu-own"}})
assert connection.getresponse().status == 200
"""


@pytest.mark.parametrize(("step", "status"), [("say: Hi", 0), ("report: Hi", 1)])
def test_a_scenario_error_in_any_world_fails_a_command_that_succeeds(
    tmp_path, monkeypatch, step, status
):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "real")
    (tmp_path / "s.yaml").write_text(
        f"environments: [e]\nagents: {{a: {{id: a, script: [{step}]}}}}"
    )
    outcome = invoke(
        "run", tmp_path, "--timing", "instant", "--", sys.executable, "-c", START_A_SESSION
    )
    assert outcome.exit_code == status
    assert ("s.yaml:2: " in outcome.stderr) == bool(status)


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
