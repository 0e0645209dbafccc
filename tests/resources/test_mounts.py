"""Scripts at work on uploads, outputs and memories, which the scenario declares."""

import json

from tests.harness.api import BETAS, refused
from tests.harness.events import message, of_type, text

DECLARED = """
timing: instant
vaults: [vlt_team]
files: [{id: file_data, filename: data.csv, content: "a,b"}]
memory_stores: [{id: memstore_notes, name: Notes, memories: {/style.md: Be brief.}}]
"""
FILE = {"type": "file", "file_id": "file_data", "mount_path": "data.csv"}
STORE = {"type": "memory_store", "memory_store_id": "memstore_notes"}
DATA, STYLE = "/mnt/session/uploads/data.csv", "/mnt/memory/notes/style.md"


def load(api, *calls, declared=DECLARED):
    script = [{"tool": {"name": name, "input": arguments}} for name, arguments in calls]
    scenario = f"{declared}agents: {json.dumps({'helper': {'script': script or ['think']}})}"
    return api.http.post("/_emulator/scenarios", content=scenario, params={"name": "test"})


def results(api, session):
    api.send(session, message())
    return [text(event) for event in of_type(api.history(session), "agent.tool_result")]


def write(path, content="new"):
    return "write", {"file_path": path, "content": content}


def test_a_mounted_upload_is_read_only_until_it_is_removed(api):
    read = ("read", {"file_path": DATA})
    everywhere = [("glob", {"pattern": "/mnt/**"}), ("grep", {"pattern": "b$", "path": "/mnt"})]
    load(api, write(DATA), *everywhere, read)
    session = api.session(resources=[FILE])
    assert results(api, session) == [
        f"write: {DATA}: read-only file system",
        DATA,
        f"{DATA}:1:a,b",
        "a,b",
    ]
    api.sessions.resources.delete(session.resources[0].id, session_id=session.id)
    assert results(api, session)[-1] == "new"


def test_outputs_are_downloadable_until_the_session_is_deleted(api):
    report = "/mnt/session/outputs/deep/report.md"
    load(api, write(report, "draft"), write(report, "fïnal"), write("/workspace/scratch"))
    session = api.session(resources=[FILE])
    results(api, session)
    output, copy = api.beta.files.list(scope_id=session.id, betas=BETAS)
    assert (output.filename, output.mime_type) == ("report.md", "text/markdown")
    assert (output.scope.id, copy.filename) == (session.id, "data.csv")
    assert api.beta.files.download(output.id).read().decode() == "fïnal"

    api.sessions.delete(session.id)
    assert list(api.beta.files.list(scope_id=session.id, betas=BETAS)) == []
    assert [file.id for file in api.beta.files.list()] == ["file_data"]


def test_a_binary_file_can_be_an_output_but_not_a_memory(api):
    paths = ("/mnt/session/outputs/chart.png", STYLE)
    calls = [{"name": "bash", "writes": {"path": path, "base64": "iVBOR/8="}} for path in paths]
    api.load(f"{DECLARED}agents: {json.dumps({'helper': {'script': [{'tool': calls}]}})}")
    session = api.session(resources=[STORE])
    assert results(api, session) == ["ok", f"{STYLE}: a memory holds only text"]
    (output,) = api.beta.files.list(scope_id=session.id, betas=BETAS)
    assert (output.mime_type, output.size_bytes) == ("image/png", 5)
    assert api.beta.files.download(output.id).read() == b"\x89PNG\xff"


def test_a_write_under_a_stores_mount_is_a_version_by_the_session(api):
    edit = ("edit", {"file_path": STYLE, "old_string": "brief", "new_string": "kind"})
    load(api, edit, write("/mnt/memory/notes/a/b.md"), write("/mnt/memory/notes/a"))
    session = api.session(resources=[STORE])
    assert "conflicts with" in results(api, session)[-1]
    versions = api.beta.memory_stores.memory_versions
    written = versions.list("memstore_notes", session_id=session.id, view="full")
    assert [(v.operation, v.path, v.content, v.created_by.type) for v in written] == [
        ("created", "/a/b.md", "new", "session_actor"),
        ("modified", "/style.md", "Be kind.", "session_actor"),
    ]


def test_a_store_that_is_read_only_archived_or_deleted_refuses_writes(api):
    load(api, write(STYLE), ("read", {"file_path": STYLE}))
    reader = api.session(resources=[{**STORE, "access": "read_only"}])
    writer = api.session(resources=[STORE])
    assert results(api, reader) == [f"write: {STYLE}: read-only file system", "Be brief."]
    api.beta.memory_stores.archive("memstore_notes")
    assert "archived memory store" in results(api, writer)[0]
    api.beta.memory_stores.delete("memstore_notes")
    assert "no such file" in results(api, writer)[-1]


def test_a_declared_resource_stays_deleted_until_its_scenario_is_loaded_again(api):
    load(api)
    api.beta.vaults.delete("vlt_team")
    api.control("scenarios/test/activate")
    assert refused(api.session, vault_ids=["vlt_team"]) == (404, "vault vlt_team not found")
    load(api)
    assert api.beta.vaults.retrieve("vlt_team").display_name == "vlt_team"
    load(api, declared="")
    assert list(api.beta.vaults.list()) == []


def test_an_unsound_declaration_is_refused_with_its_line(api):
    for declared, expected in [
        ("vaults: [v, v]", ':2: the id "v" is used twice'),
        ("files: [{id: f, path: data.csv}]", ':2: unknown key "path"'),
        ("memory_stores: [{id: m, memories: {a: b}}]", ":2: the API would refuse this: path:"),
    ]:
        assert expected in refused(load, api, declared=f"\n{declared}\n")[1]
