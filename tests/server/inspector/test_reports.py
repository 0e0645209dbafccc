"""The report as a file: which worlds it has, what it hides, and what it may replace."""

import sys

import pytest

from emulator.server.app import App
from emulator.server.inspector import reports
from emulator.server.serving import Server
from emulator.world.world import Setup
from tests.harness.api import HEADERS, Api
from tests.harness.commands import invoke
from tests.harness.events import message
from tests.harness.reports import inside, said, saved

CLIENT = f"""
import http.client, json, os, sys
connection = http.client.HTTPConnection(os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://"))
for number in range(int(sys.argv[1])):
    headers = {HEADERS} | {{"x-api-key": f"emu-{{number}}"}}
    body = json.dumps(dict(agent="a", environment_id="e", initial_events=[{message()}]))
    for request in [("POST", "/v1/sessions", body), ("DELETE", "/_emulator/world", None)]:
        connection.request(*request, headers)
        connection.getresponse().read()
sys.exit(int(sys.argv[2]))
"""


@pytest.fixture
def run(tmp_path):
    """`run --report`, on a command that plays a session in so many worlds, and frees each."""
    scenario = tmp_path / "s.yaml"
    scenario.write_text("environments: [e]\nagents: {a: {id: a, script: [say: Hi]}}")

    def run(path, worlds=1, status=0):
        command = [sys.executable, "-Sc", CLIENT, worlds, status]
        return invoke("run", scenario, "--timing", "instant", "--report", path, "--", *command)

    return run


def play(url, key, step):
    with Api(url, key) as api:
        api.load(f"timing: instant\nagents: {{'*': {{script: [{step}]}}}}")
        api.session(initial_events=[message()])


def test_a_run_saves_the_worlds_that_it_has_freed_and_says_when_some_are_left_out(
    run, tmp_path, monkeypatch
):
    path = tmp_path / "new" / "report.html"
    monkeypatch.setattr(reports, "MOST_WORLDS", 2)
    outcome = run(path, worlds=4, status=3)
    assert outcome.exit_code == 3
    assert f"the report is in {path}" in outcome.stderr
    (failure,) = saved(path)["findings"]
    assert failure["text"].startswith("The command exited with 3.")
    assert [(each["name"], said(each)) for each in failure["worlds"]] == [
        ("emu-3", ["Hi"]),
        ("emu-2", ["Hi"]),
    ]
    assert saved(path)["title"].endswith("(only 2 of the worlds)")

    assert run(path).exit_code == 0
    assert (saved(path)["findings"], len(saved(path)["worlds"])) == ([], 1)


@pytest.mark.parametrize(
    ("target", "reason"),
    [("s.yaml", "is not a report"), (".", "is not a report"), ("s.yaml/r", "is not a folder")],
)
def test_a_path_that_holds_something_else_is_refused_before_the_run(run, tmp_path, target, reason):
    before = (tmp_path / "s.yaml").read_text()
    outcome = run(tmp_path / target, status=3)
    assert outcome.exit_code == 2
    assert reason in outcome.stderr
    assert (tmp_path / "s.yaml").read_text() == before


def test_a_verdict_saves_the_failed_world_first_even_once_it_is_gone(tmp_path):
    path = tmp_path / "report.html"
    with Server(App(Setup())) as server:
        play(server.url, "emu-bad", "report: Hi")
        with Api(server.url, "emu-bad") as api:
            api.control("reset")
        with Api(server.url, "emu-good") as api:
            api.agent()
            outcome = invoke("verdict", "--url", server.url, "--report", path)
    assert outcome.exit_code == 1
    (failure,) = saved(path)["findings"]
    assert "failed with 1 scenario_error, of 2 worlds" in failure["text"]
    assert [each["name"] for each in failure["worlds"]] == ["emu-bad", "emu-good"]


def test_secrets_are_masked_in_events_and_requests_and_in_the_failure(api):
    secrets = ["sk-ant-api03-abcdef", "ghp_abcdefgh", "hunter2hunter2", "opensesame", "s3cr3t"]
    api.load(f"""
    timing: instant
    agents:
      lead:
        id: lead
        script:
          - say: Use {secrets[1]}
          - tool: {{name: bash, input: {{password: {secrets[2]}}}, result: "?token={secrets[3]}"}}
    """)
    api.session("lead", title=secrets[0], initial_events=[message(secrets[0])])
    auth = {"type": "static_bearer", "token": secrets[4], "mcp_server_url": "https://example.com"}
    api.beta.vaults.credentials.create(api.beta.vaults.create(display_name="v").id, auth=auth)
    failed = {"title": secrets[0], "failure": f"assert {secrets[1]}"}
    html = api.http.post("/_emulator/report.html", json=failed).text
    assert said(inside(html)["findings"][0]["worlds"][0]) == ["Use ***"]
    assert [each for each in secrets if each in html] == []
