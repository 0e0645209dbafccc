import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from emulator import Emulator, EmulatorError, WaitTimeoutError
from tests.harness.api import SCENARIOS
from tests.harness.events import SENT, interrupt, message, text, texts
from tests.harness.folders import saying, with_config, write_files


@pytest.fixture(params=["in process", "connected"])
def handle(request, server):
    with Emulator() if request.param == "in process" else Emulator.connect(server.url) as emulator:
        emulator.configure(timing="instant")
        yield emulator


def start(emulator, scenario, agent="agent_lead"):
    emulator.load(SCENARIOS / f"{scenario}.yaml")
    sessions = emulator.client.beta.sessions
    return sessions.create(agent=agent, environment_id="env_team", initial_events=[message()])


def test_it_steers_and_inspects_a_session(handle):
    session = start(handle, "trap_broad_interrupt")
    handle.wait_held("reading", "testing")
    reviewer = handle.thread("reviewer")
    assert (reviewer.status, reviewer.waits_for) == (
        "running",
        ['the release of the hold "reading"'],
    )
    assert reviewer.line.endswith("trap_broad_interrupt.yaml:7")
    assert [thread.name for thread in handle.threads()] == ["lead", "reviewer", "tester"]

    handle.client.beta.sessions.events.send(session.id, events=[interrupt(reviewer.id)])
    handle.release("testing")
    assert text(handle.wait_for("agent.message")) == "Review:  Tests: 12 passed."
    assert texts(handle.events(SENT, thread="tester"), SENT) == ["12 passed."]
    assert handle.sent() == [message(), interrupt(reviewer.id)]
    assert [request["status"] for request in handle.requests("sessions.create")] == [200]


def test_it_shows_files_even_after_the_client_deleted_the_session(handle):
    handle.client.beta.sessions.delete(start(handle, "shared_files", "agent_author").id)
    assert handle.files() == {"/workspace/draft.md": "Go"}


def test_advancing_the_clock_ends_a_sleep(handle):
    handle.load({"environments": ["e"], "agents": {"a": {"id": "a", "script": [{"sleep": "1h"}]}}})
    handle.client.beta.sessions.create(agent="a", environment_id="e", initial_events=[message()])
    assert handle.thread().status == "running"
    handle.advance(3600)
    assert handle.thread().stop_reason == {"type": "end_turn"}


def test_a_wait_that_times_out_says_what_was_expected_and_what_exists(handle):
    start(handle, "trap_message_direction")
    with pytest.raises(WaitTimeoutError) as failure:
        handle.wait_for("agent.tool_use", timeout=0)
    assert 'expected 1 "agent.tool_use" on "primary", and found 0' in str(failure.value)
    assert 'waiting for a report from "reviewer"' in str(failure.value)


@pytest.mark.parametrize(
    ("ask", "expected"),
    [
        (
            lambda emulator: emulator.thread("worker"),
            r'25 threads match "worker"(?s:.*)"worker" \(sthr_',
        ),
        (
            lambda emulator: emulator.thread("wroker"),
            r'no thread "wroker"; there are:\n  "dispatcher"',
        ),
        (lambda emulator: emulator.wait_held("gate"), 'no hold "gate"; there are none'),
        (lambda emulator: emulator.events("agent.mesage"), 'did you mean "agent.message"'),
        (
            lambda emulator: emulator.load(SCENARIOS / "teams.yaml"),
            'no such file; did you mean "team.yaml"',
        ),
        (
            lambda emulator: emulator.load({"agents": {"a": {"scrip": []}}}),
            'agents.a: unknown key "scrip"',
        ),
        (lambda emulator: emulator.sent("user.mesage"), 'did you mean "user.message"'),
        (lambda emulator: emulator.requests("beta.sessions.create"), 'mean "sessions.create"'),
        (lambda emulator: emulator.configure(stuck_afer=1), 'did you mean "stuck_after"'),
        (lambda emulator: emulator.wait_held(["a"]), "an argument of its own"),
        (lambda emulator: emulator.wait_for("user.message", timeout="1s"), "must be a number"),
        (lambda emulator: emulator.wait_for("user.message", timeout=1e30), "equal to 3600"),
        (lambda emulator: emulator.load(["a.yaml"]), "expected a scenario's path or a dict"),
        (lambda _: Emulator.connect("http://127.0.0.1:port"), "expected a URL such as"),
    ],
)
def test_a_bad_request_says_what_exists(emulator, ask, expected):
    emulator.configure(timing="instant")
    start(emulator, "thread_limit", "agent_dispatcher")
    with pytest.raises(EmulatorError, match=expected):
        ask(emulator)


def test_with_several_sessions_one_must_be_chosen(handle):
    first, second = start(handle, "team"), start(handle, "team")
    with pytest.raises(EmulatorError, match=f"{first.id}(?s:.*){second.id}"):
        handle.events()
    assert handle.thread("tester", session=second.id).session_id == second.id


def test_closing_it_stops_its_server_or_frees_its_world(server):
    with Emulator(SCENARIOS / "team.yaml") as private, Emulator.connect(server.url) as connected:
        assert private.client.beta.agents.retrieve("agent_lead").name == "lead"
        start(connected, "team")
    with pytest.raises(EmulatorError, match="no emulator answers at"):
        Emulator.connect(private.url)
    with Emulator.connect(server.url, connected.api_key) as again:
        assert again.threads() == []


@pytest.mark.parametrize(
    ("status", "kind", "body"),
    [(404, "application/json", b'{"detail": "Not Found"}'), (200, "text/html", b"<p>Any page")],
)
def test_connecting_to_some_other_server_says_so(status, kind, body):
    class Application(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("content-type", kind)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Application) as other:
        threading.Thread(target=other.handle_request, daemon=True).start()
        with pytest.raises(EmulatorError, match="is not an emulator"):
            Emulator.connect(f"http://127.0.0.1:{other.server_port}")


@pytest.mark.scenario(SCENARIOS / "team.yaml", timing="instant")
def test_a_reset_keeps_the_scenarios_and_settings_that_it_began_with(emulator):
    with Emulator(SCENARIOS / "team.yaml", timing="instant") as private:
        for handle in (emulator, private):
            start(handle, "shared_files", "agent_author")
            handle.reset()
            sessions = handle.client.beta.sessions
            sessions.create(
                agent="agent_lead", environment_id="env_team", initial_events=[message()]
            )
            assert handle.thread().status == "idle"


def test_a_scenarios_warnings_are_python_warnings(emulator, tmp_path):
    (tmp_path / "a.yaml").write_text("agents:\n a:\n  script:\n  - say: Fixed #42")
    with pytest.warns(UserWarning, match='a.yaml:4: "#42" starts a comment'):
        emulator.load(tmp_path)


def test_load_sends_config_files_along_and_skips_what_is_excluded(handle, tmp_path):
    files = {"fix.yaml": with_config("fixer.yaml"), "fixer.yaml": "name: A", "package.json": "{}"}
    write_files(tmp_path, files)
    with pytest.raises(EmulatorError, match=r"package\.json: not a scenario"):
        handle.load(tmp_path)
    handle.load(tmp_path, exclude="package.json")
    assert handle.client.beta.agents.retrieve("agent_fixer").name == "A"
    handle.load(
        {"agents": {"b": {"id": "b", "config": str(tmp_path / "fixer.yaml"), "script": []}}}
    )
    assert handle.client.beta.agents.retrieve("b").name == "A"


def test_two_folders_that_hold_a_file_of_one_stem_both_load(tmp_path):
    write_files(tmp_path, {"a/happy.yaml": saying("x"), "b/happy.yaml": saying("x")})
    with Emulator(tmp_path / "a", tmp_path / "b") as emulator:
        emulator.unload("b/happy")
        emulator.unload("a/happy")
        with pytest.raises(EmulatorError, match="no scenario"):
            emulator.unload("a/happy")
