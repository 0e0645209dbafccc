import asyncio
import base64
import json
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest

from emulator import EmulatorError
from tests.harness.api import refused
from tests.harness.events import allow, deny, message, of_type, texts


def self_hosted(api):
    return api.beta.environments.create(name="own", config={"type": "self_hosted"})


@pytest.fixture
def env(api):
    api.environment = self_hosted(api)
    return api.environment.id


@pytest.fixture
def work(api):
    return api.beta.environments.work


def using(api, key):
    return api.client.with_options(api_key=key).beta


def token_of(item):
    return json.loads(base64.urlsafe_b64decode(item.secret))["sessions_token"]


def counts(stats):
    return stats.depth, stats.pending, stats.workers_polling


def test_an_item_goes_from_queued_to_stopped(api, env, work):
    session = api.session()
    where = {"work_id": session.id, "environment_id": env}
    assert counts(work.stats(env)) == (1, 0, 0)
    item = work.poll(env, anthropic_worker_id="one")
    assert (item.id, item.data.id, item.state) == (session.id, session.id, "queued")
    assert counts(work.stats(env)) == (0, 1, 1)
    assert work.poll(env) is None

    assert work.ack(**where).state == "starting"
    assert refused(work.ack, **where)[0] == 409
    first = work.heartbeat(**where, expected_last_heartbeat="NO_HEARTBEAT")
    assert (first.state, first.lease_extended, first.ttl_seconds) == ("active", True, 300)
    second = work.heartbeat(**where, expected_last_heartbeat=first.last_heartbeat)
    with pytest.raises(anthropic.APIStatusError) as stale:
        work.heartbeat(**where, expected_last_heartbeat=first.last_heartbeat)
    assert type(stale.value).__name__ == "BetaHeartbeatPreconditionFailedError"
    lease = stale.value.body["error"]["details"]["current_state"]
    assert (lease["last_heartbeat"], lease["lease_extended"]) == (second.last_heartbeat, False)

    assert work.update(**where, metadata={"host": "a"}).metadata == {"host": "a"}
    assert work.stop(**where).state == "stopping"
    assert not work.heartbeat(**where, expected_last_heartbeat="anything").lease_extended
    stopped = work.stop(**where, force=True)
    assert (stopped.state, stopped.secret) == ("stopped", None)
    assert [stopped] == [work.stop(**where)] == [work.retrieve(**where)] == list(work.list(env))
    assert work.stats(env).oldest_queued_at is None


def test_offers_and_leases_run_out_on_the_worlds_clock(api, handle, env, work):
    where = {"work_id": api.session().id, "environment_id": env}
    work.poll(env, anthropic_worker_id="one")
    handle.advance(31)
    assert counts(work.stats(env)) == (0, 1, 0)
    assert work.poll(env, reclaim_older_than_ms=60_000) is None
    assert work.poll(env).id == where["work_id"]
    for _ in range(2):
        assert work.heartbeat(**where, desired_ttl_seconds=60).lease_extended
        handle.advance(40)
    handle.advance(20)
    assert work.retrieve(**where).state == "queued"


def test_a_worker_whose_lease_has_lapsed_is_told_that_it_has_lost_the_item(api, env, work):
    where = {"work_id": api.session().id, "environment_id": env}
    by_token = using(api, token_of(work.poll(env))).environments.work
    beat = {**where, "expected_last_heartbeat": by_token.heartbeat(**where).last_heartbeat}
    api.advance(300)
    assert (refused(by_token.heartbeat, **beat)[0], refused(work.heartbeat, **beat)[0]) == (
        401,
        412,
    )
    assert work.poll(env).id == where["work_id"]


def test_an_item_that_gets_no_heartbeat_stays_starting_until_it_is_stopped(api, handle, env, work):
    handle.configure(timing="instant")
    session = api.session()
    where = {"work_id": session.id, "environment_id": env}
    work.ack(**where)
    api.advance(24 * 3600)
    api.send(session, message())
    assert (work.retrieve(**where).state, work.poll(env)) == ("starting", None)
    work.stop(**where)
    api.advance(300)
    assert work.retrieve(**where).state == "stopped"


@pytest.mark.parametrize(("answer", "requeues"), [(allow, True), (deny, False)])
def test_an_answer_requeues_a_session_if_it_gives_a_worker_a_call_to_run(
    api, env, work, answer, requeues
):
    api.load("""
        timing: instant
        agents: {a: {id: a, config: ASKS, script: [tool: [bash, lookup]]}}
    """)
    session = api.session("a", initial_events=[message()])
    work.stop(session.id, environment_id=env, force=True)
    [call] = of_type(api.history(session), "agent.tool_use")
    api.send(session, answer(call["id"]))
    assert bool(work.poll(env)) == requeues


def test_a_sessions_token_lasts_as_long_as_its_claim(api, env, work):
    session = api.session()
    where = {"work_id": session.id, "environment_id": env}
    first = using(api, token_of(work.poll(env)))
    api.advance(5)
    second = using(api, token_of(work.poll(env)))
    status, why = refused(first.environments.work.stop, **where, force=True)
    assert (status, why.endswith("has gone to another worker")) == (401, True)
    assert second.environments.work.heartbeat(**where).state == "active"
    work.stop(**where)
    assert second.environments.work.stop(**where, force=True).state == "stopped"
    assert refused(second.sessions.retrieve, session.id)[0] == 401
    api.send(session, message())
    assert refused(second.sessions.retrieve, session.id)[0] == 401


@pytest.mark.parametrize("listed_before", [False, True])
def test_the_work_of_a_deleted_session_is_listed_as_stopped(api, env, work, listed_before):
    session = api.session()
    if listed_before:
        work.list(env)
    api.sessions.delete(session.id)
    assert [(item.id, item.state) for item in work.list(env)] == [(session.id, "stopped")]


def test_an_environment_with_work_or_sessions_is_deleted_only_by_force(api, env, work):
    delete, session = api.beta.environments.delete, api.session()
    status, why = refused(delete, env)
    assert (status, "with work in the queue" in why) == (409, True)
    work.stop(session.id, environment_id=env, force=True)
    expected = "Environment has 1 active sessions. Use force=true to delete anyway."
    assert refused(delete, env) == (409, expected)
    api.sessions.archive(session.id)
    assert delete(env).id == env

    busy = api.session(environment_id=self_hosted(api).id).environment_id
    assert delete(busy, extra_query={"force": True}).id == busy


def test_a_message_requeues_a_session_that_its_worker_has_left(api, handle, env, work):
    handle.configure(timing="instant")
    session = api.session()
    where = {"work_id": session.id, "environment_id": env}
    work.ack(**where)
    api.send(session, message())
    assert work.poll(env) is None
    work.stop(**where, force=True)
    assert work.heartbeat(**where).last_heartbeat == ""
    api.send(session, message())
    assert (work.poll(env).id, len(list(work.list(env)))) == (session.id, 1)
    api.sessions.delete(session.id)
    assert work.retrieve(**where).state == "stopped"


def test_an_interrupt_requeues_an_item_that_its_worker_has_stopped_by_force(api, env, work):
    api.load("timing: instant\nagents: {helper: {script: [tool: {name: bash, input: {}}]}}")
    session = api.session(initial_events=[message()])
    work.stop(work.poll(env).id, environment_id=env, force=True)
    assert work.poll(env) is None
    api.send(session, {"type": "user.interrupt"})
    assert work.poll(env).id == session.id


def test_a_heartbeat_that_asks_for_no_time_gets_the_usual_lease(api, env, work):
    api.session()
    where = {"work_id": work.poll(env).id, "environment_id": env}
    work.ack(**where)
    assert work.heartbeat(**where, desired_ttl_seconds=0).ttl_seconds == 300


def test_a_blocked_poll_gets_the_session_that_is_created_meanwhile(api, handle, env, work):
    agent = api.agent()
    with ThreadPoolExecutor() as pool:
        polled = pool.submit(work.poll, env, block_ms=999, anthropic_worker_id="one")
        while not work.stats(env).workers_polling:
            assert not polled.done()
        assert api.session(agent.id).id == polled.result().id


def test_bad_requests_are_refused(api, handle, env, work):
    cloud = api.beta.environments.create(name="cloud").id
    why = f"Environment {cloud} is not a self-hosted environment."
    assert (refused(work.poll, cloud), refused(work.list, cloud)) == ((400, why), (404, why))
    assert refused(work.stats, "env_gone")[0] == 404
    assert refused(work.retrieve, "w1", environment_id=env) == (400, "Invalid work ID format: w1")
    assert refused(work.retrieve, "sesn_" + "1" * 24, environment_id=env)[0] == 404
    for query in ({"block_ms": 0}, {"block_ms": 1000}, {"reclaim_older_than_ms": 0}):
        assert refused(work.poll, env, **query)[1].startswith(*query)
    with pytest.raises(EmulatorError, match="not a self-hosted"):
        handle.environment_key(cloud)


def test_an_environment_key_reaches_its_own_queue_and_sessions_only(api, handle, env):
    session, other = api.session(), self_hosted(api).id
    stranger = api.session(environment_id=other)
    worker = using(api, handle.environment_key(env))
    work = worker.environments.work
    assert [item.id for item in work.list(env)] == [worker.sessions.retrieve(session.id).id]
    assert refused(work.poll, other)[0] == refused(worker.sessions.retrieve, stranger.id)[0] == 403
    assert refused(work.retrieve, session.id, environment_id=env)[0] == 403
    assert refused(worker.memory_stores.memories.list, "memstore_1")[0] == 403
    with pytest.raises(anthropic.PermissionDeniedError, match="permission_error"):
        worker.agents.list()
    handle.reset()
    assert refused(work.poll, env)[1].startswith("OAuth access token has been revoked.")


def test_a_workers_key_is_no_x_api_key(api, handle, env, work):
    api.session()
    for key in (handle.environment_key(env), token_of(work.poll(env))):
        path = f"/v1/environments/{env}/work/stats"
        status, why = refused(api.http.get, path, headers={"x-api-key": key})
        assert (status, why.splitlines()[0]) == (401, "invalid x-api-key")


def test_an_environment_key_belongs_to_the_world_of_the_fixture(emulator):
    env = emulator.client.beta.environments.create(name="own", config={"type": "self_hosted"}).id
    worker = emulator.client.with_options(api_key=emulator.environment_key(env))
    assert worker.beta.environments.work.stats(env).depth == 0


def test_a_sessions_token_reaches_its_own_session_and_stores_only(api, env, work):
    own, foreign = (api.beta.memory_stores.create(name=name).id for name in "ab")
    session = api.session(resources=[{"type": "memory_store", "memory_store_id": own}])
    sibling = api.session()
    worker = using(api, token_of(work.poll(env)))
    worker.memory_stores.memories.create(own, path="/a", content="a")
    [version] = api.beta.memory_stores.memory_versions.list(own)
    assert version.created_by.session_id == session.id
    assert refused(worker.memory_stores.memories.list, foreign)[0] == 403
    assert refused(worker.sessions.retrieve, sibling.id)[0] == 403
    assert refused(worker.environments.work.stop, sibling.id, environment_id=env)[0] == 403
    assert refused(worker.environments.work.poll, env)[0] == 403


def test_a_sessions_token_only_reads_a_store_that_is_attached_read_only(api, env, work):
    store = api.beta.memory_stores.create(name="notes").id
    memory = api.beta.memory_stores.memories.create(store, path="/a", content="a").id
    attached = {"type": "memory_store", "memory_store_id": store, "access": "read_only"}
    api.session(resources=[attached])
    memories = using(api, token_of(work.poll(env))).memory_stores.memories
    status, why = refused(memories.create, store, path="/b", content="b")
    assert (status, why.endswith("as read_only")) == (403, True)
    assert refused(memories.update, memory, memory_store_id=store, content="b")[0] == 403
    assert refused(memories.delete, memory, memory_store_id=store)[0] == 403
    assert [each.content for each in memories.list(store, view="full")] == ["a"]
    assert memories.retrieve(memory, memory_store_id=store).content == "a"


@pytest.mark.asyncio
async def test_the_sdks_worker_serves_scripted_calls(api, handle, env, work, tmp_path):
    script = [
        {"tool": {"name": "write", "input": {"file_path": "note.txt", "content": "<<message>>"}}},
        {"tool": {"name": "read", "input": {"file_path": "note.txt"}, "as": "note"}},
        {"say": "It says <<note>>"},
    ]
    handle.load({"agents": {"helper": {"script": script}}})
    session = api.session(initial_events=[message("ship it")])
    async with handle.async_client as client:
        worker = client.beta.environments.work.worker(
            environment_id=env, environment_key=handle.environment_key(env), workdir=tmp_path
        )
        running = asyncio.create_task(worker.run())
        try:
            said = await handle.async_wait_for("agent.message")
        finally:
            running.cancel()
            await asyncio.wait([running])
    assert (tmp_path / "note.txt").read_text() == "ship it"
    assert "ship it" in texts([said])[0]
    assert (len(handle.events("user.tool_result")), handle.files()) == (2, {})
    assert work.retrieve(session.id, environment_id=env).state == "stopped"
    assert {request["status"] for request in handle.requests()} == {200}
