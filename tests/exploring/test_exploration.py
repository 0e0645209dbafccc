import sys

from emulator.exploring.plans import Plan
from tests.harness.api import HEADERS
from tests.harness.commands import invoke
from tests.harness.projects import ALONE, project

TEAM = """
timing: instant
agents:
  helper: {id: lead, script: [delegate: {a: x, b: x}, say: Done]}
  "*": {script: [think]}
"""
TAKES_THE_FIRST_END_TURN = """
    import json, pathlib

    @pytest.mark.scenario("scenario.yaml")
    @pytest.mark.explore(20)
    def test_it(emulator):
        beta = emulator.client.beta
        message = {"type": "user.message", "content": [{"type": "text", "text": "Go"}]}
        environment = beta.environments.create(name="e")
        beta.sessions.create(agent="lead", environment_id=environment.id, initial_events=[message])
        events = [(event["type"], event["id"]) for event in emulator.events()]
        types = [kind for kind, _ in events]
        if types.index("session.status_idle") < types.index("agent.message"):
            pathlib.Path("failed.json").write_text(json.dumps(events))
            raise AssertionError("idle too early")
"""


def test_a_failure_is_reduced_and_its_option_replays_the_same_events(pytester):
    outcome = project(pytester, TAKES_THE_FIRST_END_TURN, TEAM).runpytest(*ALONE)
    counts = outcome.parseoutcomes()
    assert (counts["failed"], sum(counts.values())) == (1, 20)
    outcome.stdout.fnmatch_lines(
        ["seed * fails, with early_end_turn. Replay it with: --emulator-replay=*"]
    )
    option = next(
        word for word in outcome.stdout.str().split() if word.startswith("--emulator-replay")
    )

    events = (pytester.path / "failed.json").read_text()
    (pytester.path / "failed.json").unlink()
    pytester.runpytest(*ALONE, option).assert_outcomes(failed=1)
    assert (pytester.path / "failed.json").read_text() == events


def test_reduction_finds_disorders_that_fail_only_together():
    plan = Plan.parse("3:stale_idle,page_size,history_lag,eof@4")
    reduced = plan.reduced(lambda each: {"history_lag", "eof@4"} <= set(each.disorders))
    assert str(reduced) == "3:history_lag,eof@4"


READS_ONE_PAGE = f"""
import http.client, json, os
def call(method, body=None):
    connection = http.client.HTTPConnection(os.environ["ANTHROPIC_BASE_URL"][7:])
    connection.request(method, "/v1/environments", body, {HEADERS | {"x-api-key": "k"}})
    return json.load(connection.getresponse())
for _ in range(6):
    call("POST", '{{"name": "e"}}')
raise SystemExit(0 if len(call("GET")["data"]) == 6 else 3)
"""


def test_run_explores_reduces_and_replays():
    command = ["--", sys.executable, "-S", "-c", READS_ONE_PAGE]
    outcome = invoke("run", "--explore", 20, *command)
    assert outcome.exit_code == 3
    assert "fails, with page_size. Replay it with: --replay " in outcome.stderr
    assert invoke("run", "--replay", outcome.stderr.split()[-1], *command).exit_code == 3
    assert invoke("run", "--explore", 2, "--", "true").stderr == "emulator: all 2 seeds passed\n"
    assert 'did you mean "page_size"?' in invoke("run", "--replay", "1:pagesize", *command).stderr
