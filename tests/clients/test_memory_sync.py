"""The SDKs' workers keep a memory store in step with a folder.

They would create `/mnt/memory`, which takes root, so the server mounts stores elsewhere here.
"""

import asyncio
import shutil
from pathlib import Path

import pytest

from emulator.resources import session_resources
from tests.harness.events import message, texts
from tests.harness.outside import fetched, program, run_client


def python_worker(api, environment_id, key, folder):
    async def serve():
        async with api.async_client() as client:
            work = client.beta.environments.work
            item = await work.poll(environment_id)
            await work.worker(workdir=folder, max_idle=0.01).handle_item(
                work_id=item.id,
                session_id=item.data.id,
                work_secret=item.secret,
                environment_id=environment_id,
                environment_key=key,
            )

    asyncio.run(serve())


def typescript_worker(api, environment_id, key, folder):
    node = program("node")
    (folder / "node_modules").symlink_to(fetched("node_modules"))
    script = shutil.copy(Path(__file__).parent / "memory_worker.mjs", folder)
    run_client(api, node, script, environment_id, key, folder)


@pytest.mark.parametrize("worker", [python_worker, typescript_worker])
def test_a_worker_reads_a_store_and_saves_its_changes(api, handle, tmp_path, monkeypatch, worker):
    monkeypatch.setattr(session_resources, "_MEMORY", str(tmp_path / "memory"))
    notes = tmp_path / "memory" / "notes"
    edit = {"file_path": f"{notes}/style.md", "old_string": "short", "new_string": "long"}
    script = [
        {"tool": {"name": "read", "input": {"file_path": f"{notes}/style.md"}, "as": "style"}},
        {"tool": {"name": "edit", "input": edit}},
        {"tool": {"name": "write", "input": {"file_path": f"{notes}/a/new.md", "content": "New"}}},
        {"say": "<<style>>"},
    ]
    handle.load(
        {
            "timing": "instant",
            "environments": [{"id": "own", "config": {"type": "self_hosted"}}],
            "memory_stores": [{"id": "notes", "memories": {"/style.md": "Be short."}}],
            "agents": {"helper": {"script": script}},
        }
    )
    store = {"type": "memory_store", "memory_store_id": "notes"}
    session = api.session(environment_id="own", resources=[store], initial_events=[message()])
    worker(api, "own", handle.environment_key("own"), tmp_path)

    assert "Be short." in texts(api.history(session))[0]
    stored = api.beta.memory_stores.memories.list("notes", view="full")
    assert {each.path: each.content for each in stored} == {
        "/style.md": "Be long.",
        "/a/new.md": "New",
    }
    assert (
        len(list(api.beta.memory_stores.memory_versions.list("notes", session_id=session.id))) == 2
    )
    assert {request["status"] for request in handle.requests()} == {200}
