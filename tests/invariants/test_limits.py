"""Past a limit the refusal is quick and clear, and one client cannot harm another."""

import asyncio
import gc
import json
import subprocess
import sys
import tracemalloc
import weakref
from contextlib import ExitStack

import httpx
import pytest

from emulator.base import limits
from emulator.base.errors import ApiError
from emulator.engine import inputs
from emulator.schema.events import UserMessage
from emulator.schema.parsing import parse
from emulator.server.app import App
from emulator.server.serving import Server
from emulator.server.web.driver import Driver
from emulator.world.world import Setup, World
from tests.harness.api import BETAS, HEADERS, Api, read_until, refused
from tests.harness.events import message, texts
from tests.harness.sockets import connect, raw_request

CHECK_UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from emulator.cli import main
main(["check", sys.argv[1]])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is enforced on Linux only")
def test_oversized_scenarios_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    aliases = "a0: &a0 [x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20)
    )
    regex = "agents: {a: {turns: [{when: {regex: '((a{999}){999}){999}'}, script: []}]}}"
    files = {
        "a": (aliases, "values, with aliases expanded"),
        "b": ("#" * 3 * 2**20, "larger than 2 MiB"),
        "c": ("a: " + "{a: " * 2000, "nested more than 64 levels"),
        "d": (regex, "repeats"),
        "e": (f"a: [&a {'x' * 2**18}{', *a' * 2**12}]", "characters, with aliases expanded"),
    }
    for name, (content, _) in files.items():
        (tmp_path / f"{name}.yaml").write_text(content)
    done = subprocess.run(
        [sys.executable, "-c", CHECK_UNDER_A_CAP, tmp_path], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, "")
    for line, (_, expected) in zip(done.stdout.splitlines(), files.values(), strict=True):
        assert expected in line


def test_a_template_that_keeps_growing_ends_in_a_scenario_error(rig):
    grow = {"tool": {"name": "bash", "result": "<<x>>" * 100, "as": "x"}}
    script = [{"tool": {"name": "bash", "as": "x"}}, *[grow] * 9]
    assert (
        "limit reached: templates expand"
        in rig({"agents": {"a": {"script": script}}}, fails=True).error
    )


def test_a_full_session_stops_its_script_and_takes_no_message(rig, monkeypatch):
    monkeypatch.setattr(limits, "SESSION_EVENTS", 20)
    session = rig({"agents": {"a": {"script": ["think"] * 100}}}, fails=True)
    assert "a session holds at most 20 events" in session.error
    with pytest.raises(ApiError, match="limit reached"):
        session.send(message())


def test_a_full_world_takes_nothing_more_until_it_is_reset(api, monkeypatch):
    monkeypatch.setattr(limits, "WORLD_BYTES", 2**20)
    api.beta.files.upload(file=("big", b"x" * 2**20))
    assert "a world stores at most 1 MiB" in refused(api.agent)[1]
    assert len(api.beta.files.list().data) == 1
    api.control("reset")
    assert api.agent().version == 1


def test_a_world_has_a_limited_number_of_streams(api, monkeypatch):
    monkeypatch.setattr(limits, "WORLD_STREAMS", 1)
    session = api.session()
    with api.sessions.events.stream(session.id):
        assert "at most 1 open streams" in refused(api.sessions.events.stream, session.id)[1]


def test_worlds_are_limited_and_idle_ones_expire_but_not_the_default(monkeypatch):
    monkeypatch.setattr(limits, "WORLDS", 3)
    with Server(App(Setup())) as server:
        default, idle, streaming, late = (
            Api(server.url, key) for key in ("key", "emu-1", "emu-2", "emu-3")
        )
        for world in (default, idle):
            world.agent()
        with streaming.sessions.events.stream(streaming.session().id):
            assert "at most 3 worlds" in refused(late.agent)[1]
            monkeypatch.setattr(limits, "WORLD_IDLE_SECONDS", 0)
            assert [len(w.beta.agents.list().data) for w in (default, idle, streaming)] == [1, 0, 1]


def test_nothing_holds_on_to_a_world_that_has_expired(monkeypatch):
    worlds = App(Setup()).worlds
    world = weakref.ref(worlds.get("emu-1").world)
    monkeypatch.setattr(limits, "WORLD_IDLE_SECONDS", 0)
    worlds.get("key")
    gc.collect()
    assert world() is None


def test_a_reader_that_never_reads_and_clients_that_vanish_harm_nobody(api):
    api.load(json.dumps({"agents": {"*": {"script": [{"say": "<<message>>"}] * 40}}}))
    session = api.session()
    subscribe = raw_request(api, "GET", f"/v1/sessions/{session.id}/events/stream")
    with connect(api, subscribe) as stalled, api.sessions.events.stream(session.id) as stream:
        stalled.recv(1)
        connect(api, subscribe).close()
        connect(api, raw_request(api, "POST", "/v1/agents", "content-length: 99")).close()
        api.send(session, message("x" * 200_000))
        assert len(texts(read_until(stream))) == 40


def test_downloads_that_nobody_reads_hold_no_copies_of_the_file(api):
    pytest.importorskip("uvloop", reason="asyncio copies what it cannot send yet")
    size, path = 2**24, "/mnt/session/outputs/big"
    write = {"name": "write", "input": {"file_path": path, "content": "<<message>>" * 16}}
    api.load(json.dumps({"timing": "instant", "agents": {"*": {"script": [{"tool": write}]}}}))
    session = api.session(initial_events=[message("x" * (size // 16))])
    (file,) = api.beta.files.list(scope_id=session.id, betas=BETAS)
    with ExitStack() as stack:
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        download = raw_request(api, "GET", f"/v1/files/{file.id}/content")
        assert stack.enter_context(connect(api, download)).recv(12) == b"HTTP/1.1 200"
        api.look("health")
        assert tracemalloc.get_traced_memory()[1] < size / 2


def test_a_burst_in_one_world_lets_others_run_before_it_ends(rig):
    session = rig({"agents": {"a": {"script": ["think"] * 2000}}}, send=None)
    inputs.send(session.session, [parse(UserMessage, message())])

    async def race():
        burst = asyncio.create_task(Driver(session.world).run_to_rest())
        await asyncio.sleep(0)
        await Driver(World("other", Setup())).run_to_rest()
        meanwhile = session.session.status
        await burst
        return meanwhile, session.session.status

    assert asyncio.run(race()) == ("running", "idle")


def at_once(*requests):
    """Each is a method, a path and a body. They arrive in one round of the loop, in this order."""
    transport, finished = httpx.ASGITransport(App(Setup())), []

    async def ask(method, path, body=None):
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            headers = {"x-api-key": "key", **HEADERS}
            finished.append(await http.request(method, path, json=body, headers=headers))

    async def race():
        await asyncio.gather(*(ask(*request) for request in requests))
        await ask("GET", "/v1/environments")

    asyncio.run(race())
    *responses, afterwards = finished
    return responses, [environment["name"] for environment in afterwards.json()["data"]][::-1]


def creates(names):
    return [("POST", "/v1/environments", {"name": name}) for name in names]


def test_a_read_waits_for_one_of_a_burst_of_writes_and_not_for_all():
    responses, created = at_once(*creates("abcdefgh"), ("GET", "/v1/environments"))
    assert [response.request.method for response in responses].index("GET") == 1
    assert created == list("abcdefgh")


def test_a_reset_in_a_burst_undoes_the_writes_before_it_and_not_those_after():
    _, created = at_once(*creates("abc"), ("POST", "/_emulator/reset"), *creates("de"))
    assert created == ["d", "e"]
