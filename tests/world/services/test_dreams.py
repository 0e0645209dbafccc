import pytest

from tests.harness.api import MODEL, refused

HELD = {"timing": "instant", "agents": {"dream": {"script": [{"hold": "dreaming"}]}}}


@pytest.fixture
def dreams(api):
    return api.beta.dreams


@pytest.fixture
def store(api):
    store = api.beta.memory_stores.create(name="notes").id
    api.beta.memory_stores.memories.create(store, path="/old.md", content="Old.")
    return store


@pytest.fixture
def past(api):
    return sorted((api.session().id for _ in range(2)), reverse=True)


@pytest.fixture
def dream(dreams, store, past):
    def create(session_ids=past, **fields):
        inputs = [
            {"type": "memory_store", "memory_store_id": store},
            {"type": "sessions", "session_ids": session_ids},
        ]
        return dreams.create(**{"inputs": inputs, "model": MODEL} | fields)

    return create


def contents(api, store_id):
    return {m.path: m.content for m in api.beta.memory_stores.memories.list(store_id, view="full")}


def test_a_poller_sees_every_status_without_waiting(api, dreams, dream, store, past):
    created = dream()
    assert (created.status, created.outputs, created.session_id) == ("pending", [], None)
    assert (created.inputs[1].session_ids, created.usage.output_tokens) == (sorted(past), 0)
    running = dreams.retrieve(created.id)
    assert (running.status, running.outputs) == ("running", [])
    done = [dreams.retrieve(created.id) for _ in range(2)][-1]
    assert (done.status, done.error, done.session_id) == ("completed", None, running.session_id)
    assert done.usage.output_tokens > 0
    assert done.outputs[0].memory_store_id != store
    assert contents(api, done.outputs[0].memory_store_id) == {"/old.md": "Old."}
    assert api.sessions.retrieve(done.session_id).archived_at <= done.ended_at
    assert len(list(api.beta.agents.list())) == len(past)

    assert refused(dreams.cancel, done.id)[0] == 400
    assert list(dreams.list(statuses=["completed"])) == [done]
    assert dreams.archive(done.id).status == "completed"
    assert (
        list(dreams.list()) == list(dreams.list(statuses=["failed"], include_archived=True)) == []
    )


def test_a_scenario_scripts_what_a_dream_writes(api, handle, dreams, dream, store):
    write = {"file_path": "/mnt/memory/notes/new.md", "content": "<<message>>"}
    handle.load({"agents": {"dream": {"script": [{"tool": {"name": "write", "input": write}}]}}})
    dream(instructions="Be brief.")
    handle.advance(60)
    [done] = dreams.list(statuses=["completed"])
    output = contents(api, done.outputs[0].memory_store_id)
    assert output == {"/old.md": "Old.", "/new.md": "Be brief."}
    assert contents(api, store) == {"/old.md": "Old."}


def test_one_dream_at_a_time_updates_a_store_until_canceled(api, handle, dreams, dream, store):
    handle.load(HELD)
    in_place = {"output_behavior": {"type": "update_existing", "memory_store_id": store}}
    first = dream(**in_place)
    handle.advance(600)
    assert dreams.retrieve(first.id).status == "running"
    assert refused(dream, **in_place)[0] == 409
    assert refused(dreams.archive, first.id)[0] == 400
    canceled = dreams.cancel(first.id)
    assert (canceled.status, canceled.outputs[0].memory_store_id) == ("canceled", store)
    assert dreams.cancel(first.id) == canceled
    assert api.sessions.retrieve(canceled.session_id).status == "terminated"
    assert dreams.cancel(dream(**in_place).id).session_id is None


def test_a_dream_fails_when_it_loses_an_input(api, handle, dreams, dream, store, past):
    handle.load(HELD)
    first, second = dream(past[:1]), dream(past[1:])
    handle.advance(60)
    api.sessions.delete(past[0])
    assert dreams.retrieve(first.id).error.type == "input_session_unavailable"
    api.beta.memory_stores.archive(store)
    failed = dreams.retrieve(second.id)
    assert (failed.status, failed.error.type) == ("failed", "input_memory_store_unavailable")
    assert "archived" in refused(dream, past[1:])[1]


def test_a_dream_fails_with_its_session(handle, dreams, dream):
    error = {"type": "unknown_error", "retry": "terminal"}
    handle.load({"agents": {"dream": {"script": [{"error": error}]}}})
    dream()
    handle.advance(60)
    assert [each.error.type for each in dreams.list(statuses=["failed"])] == ["internal_error"]


def test_unsound_dreams_are_refused(api, dreams, dream, past):
    elsewhere = {"type": "update_existing", "memory_store_id": "memstore_other"}
    assert "exactly one" in refused(dream, inputs=[])[1]
    assert "duplicates" in refused(dream, past * 2)[1]
    assert refused(dream, ["sesn_gone"])[0] == 404
    assert "only standard" in refused(dream, model={"id": MODEL, "speed": "fast"})[1]
    assert "not supported" in refused(dream, model="other")[1]
    assert "must be the input" in refused(dream, output_behavior=elsewhere)[1]
    assert "dreaming-2026-04-21" in refused(api.http.get, "/v1/dreams")[1]
    assert list(dreams.list()) == []


def test_a_lagging_status_does_not_keep_a_dreams_session_from_being_archived(
    api, handle, dreams, dream
):
    handle.load(HELD | {"quirks": ["status_lag"]})
    running = dreams.retrieve(dream().id)
    dreams.cancel(running.id)
    assert api.sessions.retrieve(running.session_id).status == "terminated"


def test_what_a_dream_sends_to_its_own_session_was_sent_by_no_client(handle, dreams, dream):
    handle.load(HELD)
    running = dreams.retrieve(dream().id)
    dreams.cancel(running.id)
    assert handle.events("user.interrupt", session=running.session_id)
    assert handle.sent() == []
