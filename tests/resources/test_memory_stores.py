import hashlib

import anthropic
import pytest

from emulator.resources import memories as memory_rules
from tests.harness.api import plain, refused


@pytest.fixture
def store(api):
    return api.beta.memory_stores.create(name="Notes")


@pytest.fixture
def memories(api):
    return api.beta.memory_stores.memories


def conflict(call, *arguments, **keywords):
    with pytest.raises(anthropic.ConflictError) as caught:
        call(*arguments, **keywords)
    assert caught.value.response.headers["x-should-retry"] == "false"
    return caught.value.body["error"]


def test_an_archived_store_can_only_be_read_and_emptied(api, store, memories):
    stores = api.beta.memory_stores
    memory = memories.create(store.id, path="/a", content="1")
    assert list(stores.list()) == [store]
    assert stores.update(store.id, description="Mine").description == "Mine"
    assert refused(stores.update, store.id, name=None) == (400, "name cannot be empty")
    assert "at least one of" in refused(stores.update, store.id)[1]

    assert stores.archive(store.id) == stores.retrieve(store.id)
    assert refused(stores.update, store.id, name="New")[0] == 400
    assert refused(memories.create, store.id, path="/b", content="")[0] == 400
    assert refused(memories.update, memory.id, memory_store_id=store.id, content="")[0] == 400
    assert memories.delete(memory.id, memory_store_id=store.id).type == "memory_deleted"
    assert stores.delete(store.id).type == "memory_store_deleted"
    assert refused(memories.list, store.id)[0] == 404


def test_each_change_is_a_version_that_outlives_the_memory(api, store, memories):
    versions, here = api.beta.memory_stores.memory_versions, {"memory_store_id": store.id}
    memory = memories.create(store.id, path="/a", content="é")
    assert (memory.content, memory.content_size_bytes) == (None, 2)
    assert memory.content_sha256 == hashlib.sha256("é".encode()).hexdigest()
    assert memories.retrieve(memory.id, **here).content == "é"
    assert "current version" in refused(versions.redact, memory.memory_version_id, **here)[1]
    memories.update(memory.id, content="é", **here)
    assert memories.update(memory.id, path="/a/b", view="full", **here).content == "é"
    memories.delete(memory.id, **here)

    history = list(versions.list(store.id, memory_id=memory.id, view="full"))
    assert [(v.operation, v.path, v.content) for v in history] == [
        ("deleted", "/a/b", None),
        ("modified", "/a/b", "é"),
        ("created", "/a", "é"),
    ]
    author = history[0].created_by
    by_key = versions.list(store.id, api_key_id=author.api_key_id, operation="created")
    assert [version.id for version in by_key] == [memory.memory_version_id]
    redacted = versions.redact(memory.memory_version_id, **here)
    assert redacted.redacted_by == author
    assert not {"content", "content_sha256", "content_size_bytes", "path"} & set(plain(redacted))
    assert list(versions.list(store.id, operation="created")) == [redacted]
    assert versions.retrieve(redacted.id, **here) == redacted


def test_one_memorys_versions_are_listed_without_those_of_others(api, store, memories):
    versions = api.beta.memory_stores.memory_versions
    first, _ = (memories.create(store.id, path=path, content="1") for path in ("/a", "/b"))
    memories.update(first.id, content="2", memory_store_id=store.id)
    history = versions.list(store.id, memory_id=first.id, view="full", limit=1)
    assert [(each.path, each.content) for each in history] == [("/a", "2"), ("/a", "1")]
    assert list(versions.list(store.id, memory_id="mem_unknown")) == []


def test_a_stale_precondition_conflicts_unless_nothing_would_change(store, memories):
    memory, here = memories.create(store.id, path="/a", content="1"), {"memory_store_id": store.id}
    guard = {"precondition": {"type": "content_sha256", "content_sha256": memory.content_sha256}}
    updated = memories.update(memory.id, content="2", **guard, **here)
    assert memories.update(memory.id, content="2", **guard, **here) == updated
    error = conflict(memories.update, memory.id, content="3", **guard, **here)
    assert error["type"] == "memory_precondition_failed_error"
    conflict(memories.delete, memory.id, expected_content_sha256=memory.content_sha256, **here)
    assert refused(memories.delete, memory.id, expected_content_sha256="AB", **here)[0] == 400


def test_a_path_conflicts_with_itself_its_folder_and_what_is_below(store, memories):
    memory = memories.create(store.id, path="/a/b", content="")
    for path in ("/a/b", "/a", "/a/b/c"):
        error = conflict(memories.create, store.id, path=path, content="")
        assert error["type"] == "memory_path_conflict_error"
        assert error["conflicting_memory_id"] == memory.id


def test_a_list_narrows_by_prefix_and_rolls_up_by_depth(store, memories):
    for path in ("/n/a", "/n/deep/b", "/n/deep/c", "/n-old/d"):
        memories.create(store.id, path=path, content="")

    def paths(**query):
        return [item.path for item in memories.list(store.id, limit=1, **query)]

    assert paths(path_prefix="/n/") == ["/n/deep/c", "/n/deep/b", "/n/a"]
    assert paths(path_prefix="/n/", depth=1) == ["/n/deep/", "/n/a"]
    assert refused(paths, path_prefix="/n")[1].startswith("path_prefix must be segment-aligned")
    assert refused(paths, depth=2)[0] == 400
    assert refused(paths, page="x") == (400, "invalid page token")


def test_folders_follow_the_memories_that_move_or_go(store, memories):
    here = {"memory_store_id": store.id}
    first, _, third = (
        memories.create(store.id, path=p, content="") for p in ("/a/1", "/b", "/c/1")
    )
    memories.update(first.id, path="/c/2", **here)
    assert [item.path for item in memories.list(store.id, depth=1)] == ["/b", "/c/"]
    assert conflict(memories.update, first.id, path="/c", **here)["conflicting_path"] == "/c/1"
    memories.delete(third.id, **here)
    memories.update(first.id, path="/c", **here)
    memories.create(store.id, path="/a", content="")
    assert [item.path for item in memories.list(store.id, depth=1)] == ["/a", "/b", "/c"]


def test_a_full_store_refuses_only_new_memories(store, memories, monkeypatch):
    monkeypatch.setattr(memory_rules, "MAX_MEMORIES", 21)
    made = [memories.create(store.id, path=f"/{n}", content="") for n in range(21)]
    assert "at most 21" in refused(memories.create, store.id, path="/new", content="")[1]
    memories.update(made[0].id, memory_store_id=store.id, content="still works")
    assert len(memories.list(store.id, view="full", limit=100).data) == 20


def test_a_bad_memory_is_refused(store, memories):
    for path in ("a", "/", "/a//b", "/a/..", "/a" * 21, "/" + "é" * 512, "/e\u0301", "/a\u200b"):
        status, message = refused(memories.create, store.id, path=path, content="")
        assert (status, message[:5]) == (400, "path:"), path
    assert "102400" in refused(memories.create, store.id, path="/a", content="é" * 51_201)[1]


def test_each_group_takes_its_own_betas(api):
    def status(group, betas):
        return api.http.get(f"/v1/{group}", headers={"anthropic-beta": betas}).status_code

    memory, agents = "agent-memory-2026-07-22", "managed-agents-2026-04-01"
    choices = (memory, agents, f"{memory},{agents}", "")
    assert [status("memory_stores", betas) for betas in choices] == [200, 200, 400, 404]
    assert [status(group, "") for group in ("files", "skills", "vaults")] == [200, 200, 404]
