"""`serve --state` as a process: killed, doubled, out of disk, or given the wrong file."""

import json
import sqlite3
import stat
import sys
from contextlib import closing, suppress

import httpx
import pytest

from emulator.server.web.state_file import FORMAT
from tests.harness.api import Api, refused
from tests.harness.commands import invoke, serving
from tests.harness.events import message, texts
from tests.harness.saving import call, kept_in, listed, post, upload

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX modes and limits")

# The sleeps spread a turn over many commits, so that a kill can fall into one.
TEAM = """
timing: instant
environments: [env]
agents:
  lead:
    id: agent_lead
    script: [delegate: {a: x, b: x}, sleep: 1ms, follow_up: {a: x}, sleep: 1ms, say: Done]
  a: {script: &work [sleep: 1ms, tool: bash, sleep: 2ms, say: So far, sleep: 1ms, report: Ready]}
  b: {script: *work}
"""
STARTS, SESSIONS_AT_ONCE = 3, 8


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state.db"


def events_of(stream):
    with suppress(httpx.TransportError):
        for line in stream.iter_lines():
            if line.startswith("data:"):
                yield json.loads(line.removeprefix("data:"))


def watch_until_killed(process, api, more_events):
    """Each session starts when the one before is further on, so one kill is at many moments."""
    seen, streams = {}, {}
    for _ in range(SESSIONS_AT_ONCE):
        session = post(api.http, "sessions", agent="agent_lead", environment_id="env")["id"]
        request = api.http.build_request("GET", f"/v1/sessions/{session}/events/stream")
        streams[session] = events_of(api.http.send(request, stream=True))
    for session, stream in streams.items():
        [echo] = post(api.http, f"sessions/{session}/events", events=[message()])["data"]
        seen[session] = echo, [next(stream) for _ in range(more_events)]
    process.kill()
    process.wait()
    return {
        session: (echo, events + list(streams[session])) for session, (echo, events) in seen.items()
    }


def check_nothing_is_missing(api, seen):
    for session, (echo, events) in seen.items():
        history = listed(api.http, f"sessions/{session}/events?limit=1000")
        assert history[: len(events)] == events
        assert echo["id"] in [event["id"] for event in history]
        assert history[-1]["stop_reason"] == {"type": "end_turn"}
        threads = {
            each["id"]: each["status"] for each in listed(api.http, f"sessions/{session}/threads")
        }
        assert set(threads.values()) == {"idle"}
        assert {e["session_thread_id"] for e in events if "session_thread_id" in e} <= set(threads)


def test_nothing_that_a_client_has_seen_is_missing_after_a_kill(state, tmp_path):
    (scenario := tmp_path / "team.yaml").write_text(TEAM)
    seen = {}
    for start in range(STARTS):
        with serving(scenario, "--state", state, "--quiet") as (process, url), Api(url, "k") as api:
            latest = watch_until_killed(process, api, more_events=1 + 6 * start)
        with kept_in(state, TEAM) as api:
            check_nothing_is_missing(api, seen := seen | latest)
    assert any(events[-1]["type"] != "session.status_idle" for _, events in seen.values())
    with kept_in(state, TEAM) as api:
        for session in seen:
            post(api.http, f"sessions/{session}/events", events=[message()])
        api.advance(1)
        for session in seen:
            assert texts(listed(api.http, f"sessions/{session}/events?limit=1000"))[-1] == "Done"


@posix_only
def test_a_full_disk_refuses_the_request_and_a_second_server_is_refused(state):
    import resource

    def with_small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    with serving("--state", state, preexec_fn=with_small_disk) as (_, url), Api(url, "k") as api:
        assert "it is in use by another server" in refusal(state)
        session, small = api.session(), upload(api.http)
        status, text = refused(api.http.post, "/v1/files", files={"file": ("a", bytes(300_000))})
        assert (status, f"{state}: the disk is full" in text) == (507, True)
        assert [each["id"] for each in listed(api.http, "files")] == [small]

        with api.http.stream("GET", f"/v1/sessions/{session.id}/events/stream") as stream:
            assert refused(api.send, session, message("x" * 300_000))[0] == 507
            assert [event["type"] for event in events_of(stream)] == ["error"]
        assert api.history(session) == []
        assert api.send(session, message())
    with kept_in(state) as api:
        assert texts(api.history(session), "user.message") == ["Go"]


def refusal(path):
    """What `serve` says of the file, which it must leave as it is, with nothing new beside it."""

    def folder():
        return {
            p: (p.is_file() and p.read_bytes(), p.stat().st_mode) for p in path.parent.iterdir()
        }

    before, result = folder(), invoke("serve", "--port", "0", "--state", path)
    assert (result.exit_code, result.stdout, folder()) == (1, "", before)
    assert result.stderr.startswith(f"Error: cannot use the state file {path}: ")
    return result.stderr


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(statement)


def test_a_file_that_is_not_ours_is_refused(tmp_path):
    (text := tmp_path / "notes").write_text("agents: {}")
    run_sql(database := tmp_path / "app.db", "PRAGMA journal_mode = WAL; CREATE TABLE users (id)")
    for path in (text, database):
        assert "it is not a state file" in refusal(path)
    (folder := tmp_path / "folder").mkdir()
    assert "it is not a regular file" in refusal(folder)


def test_a_file_that_is_damaged_or_from_a_newer_release_is_refused(state):
    with kept_in(state) as api:
        api.session(initial_events=[message("needle")])
        upload(api.http, b"pin" * 5000)
    whole = state.read_bytes()
    for damaged in (
        whole[:100],
        whole[: len(whole) // 2],
        whole[:-1000],
        whole[:8192] + bytes(len(whole) - 8192),
        whole.replace(b"needle", b"noodle"),
        whole.replace(b"needle", b"\xffeedle"),
        whole.replace(b"pinpin", b"pinpan", 1),
        whole.replace(b"CREATE TABLE objects", b"CREATE TABLE objects)"[1:]),
    ):
        state.write_bytes(damaged)
        assert "it is damaged" in refusal(state)
    state.write_bytes(whole)
    run_sql(state, f"PRAGMA user_version = {FORMAT + 1}")
    assert "it is from a newer release" in refusal(state)


@posix_only
@pytest.mark.parametrize("is_made_before", [False, True])
def test_only_its_owner_can_read_the_file(tmp_path, is_made_before):
    state = tmp_path / "new/state.db"
    if is_made_before:
        state.parent.mkdir()
        state.touch(0o666)
    with kept_in(state) as api:
        api.agent()
        assert {stat.S_IMODE(each.stat().st_mode) for each in state.parent.iterdir()} == {0o600}


def test_equal_contents_are_stored_once_and_go_with_their_last_use(state):
    with kept_in(state) as api:
        file = upload(api.http, bytes(1_000_000))
        sessions = [api.session(resources=[{"type": "file", "file_id": file}]) for _ in range(2)]
        assert 1_000_000 < state.stat().st_size < 1_200_000
        call(api.http, "DELETE", f"files/{file}")
        api.sessions.delete(sessions[0].id)
        assert state.stat().st_size > 1_000_000
        api.sessions.delete(sessions[1].id)
        assert state.stat().st_size < 200_000
