import socket
import subprocess

from tests.harness.api import SCENARIOS, Api
from tests.harness.commands import invoke, serving
from tests.harness.events import message, texts


def test_serve_prints_its_url_plays_its_scenarios_and_stops_cleanly_with_a_stream_open():
    with (
        serving(SCENARIOS / "team.yaml", "--timing", "instant") as (process, url),
        Api(url, "emu-a") as api,
    ):
        session = api.session("agent_lead", initial_events=[message()])
        assert texts(api.history(session)) == ["Review: Looks fine. Tests: 12 passed."]
        with api.sessions.events.stream(session.id) as stream:
            process.terminate()
            assert list(stream) == []
        assert process.wait() == 0
        assert "Traceback" not in process.stderr.read()


def test_serve_refuses_an_unsound_scenario(tmp_path):
    (tmp_path / "bad.yaml").write_text("agents: []")
    outcome = invoke("serve", tmp_path)
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert outcome.stderr == f"{tmp_path / 'bad.yaml'}:1: expected a mapping, not a list\n"


def test_serve_names_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = invoke("serve", "--port", port)
    assert outcome.exit_code == 1
    assert f"cannot listen on 127.0.0.1:{port}: Address already in use" in outcome.stderr


def test_serve_names_the_nearest_timing():
    assert 'did you mean "instant"?' in invoke("serve", "--timing", "instnt").stderr


def test_serve_can_stop_with_the_process_that_holds_its_input():
    with serving("--exit-with-stdin", stdin=subprocess.PIPE) as (process, url):
        print("ignored", file=process.stdin, flush=True)
        with Api(url, "any") as api:
            assert api.look("health") == {"status": "ok"}
        process.stdin.close()
        assert process.wait() == 0
