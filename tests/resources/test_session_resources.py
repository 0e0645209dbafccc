import pytest

from tests.harness.api import BETAS, plain, refused
from tests.harness.events import outcome

REPOSITORY = {"type": "github_repository", "url": "https://github.com/acme/shop"}


@pytest.fixture
def file(api):
    upload = api.beta.files.upload(file=("data.csv", b"a,b"))
    return {"type": "file", "file_id": upload.id}


def store(api, name="Notes"):
    return {"type": "memory_store", "memory_store_id": api.beta.memory_stores.create(name=name).id}


def test_a_mounted_file_is_a_copy_that_outlives_the_upload(api, file):
    session, resources = api.session(), api.sessions.resources
    added = resources.add(session.id, **file)
    assert added.mount_path == f"/mnt/session/uploads/{file['file_id']}"
    api.beta.files.delete(file["file_id"])
    assert list(api.beta.files.list()) == []
    [copy] = api.beta.files.list(scope_id=session.id, betas=BETAS)
    assert (copy.id, copy.filename, copy.downloadable) == (added.file_id, "data.csv", False)
    assert resources.retrieve(added.id, session_id=session.id) == added
    assert api.sessions.retrieve(session.id).resources == [added]

    assert resources.delete(added.id, session_id=session.id).session_resource_id == added.id
    assert list(resources.list(session.id)) == api.sessions.retrieve(session.id).resources == []


def test_mount_paths_are_rooted(api, file):
    mounts = [
        ({**file, "mount_path": "a.csv"}, "/mnt/session/uploads/a.csv"),
        ({**file, "mount_path": "/uploads/b"}, "/mnt/session/uploads/b"),
        ({**file, "mount_path": "/mnt/session/uploads/c"}, "/mnt/session/uploads/c"),
        ({**file, "mount_path": "../../d"}, "/mnt/session/uploads/d"),
        ({**REPOSITORY, "mount_path": "/workspace"}, "/workspace/shop"),
        ({**REPOSITORY, "mount_path": "/opt/x"}, "/workspace/opt/x"),
        (store(api, "My  Notes"), "/mnt/memory/my-notes"),
        (store(api, "my_notes"), "/mnt/memory/my-notes-2"),
        (odd := store(api, "日本"), f"/mnt/memory/memstore-{odd['memory_store_id'][9:].lower()}"),
    ]
    session = api.session(resources=[resource for resource, _ in mounts])
    assert [each.mount_path for each in session.resources] == [path for _, path in mounts]
    assert len(list(api.sessions.resources.list(session.id, limit=4))) == len(mounts)


def test_a_repository_stays_and_only_its_token_changes(api, file):
    session = api.session(resources=[{**REPOSITORY, "authorization_token": "hush"}, file])
    resources, here = api.sessions.resources, {"session_id": session.id}
    repository, mounted = session.resources
    rotated = resources.update(repository.id, authorization_token="hush", **here)
    assert rotated.updated_at > repository.updated_at
    assert "hush" not in str([plain(session), plain(rotated)])
    assert refused(resources.update, mounted.id, authorization_token="x", **here)[0] == 400
    assert refused(resources.delete, repository.id, **here)[0] == 400


def test_sessions_are_listed_by_their_store(api):
    resource = store(api)
    session = api.session(resources=[resource])
    api.session()
    listed = api.sessions.list(memory_store_id=resource["memory_store_id"])
    assert [each.id for each in listed] == [session.id]


def test_bad_resources_make_no_session(api, file):
    archived, agent = store(api), api.agent().id
    api.beta.memory_stores.archive(archived["memory_store_id"])
    for resources, status, expected in [
        ([{**file, "file_id": "file_x"}], 404, "File `file_x` not found."),
        ([{**archived, "memory_store_id": "memstore_x"}], 404, "not found"),
        ([archived], 400, "is archived"),
        ([archived] * 9, 400, "at most 8"),
        ([file] * 501, 400, "at most 500"),
        ([file, file], 400, "overlaps"),
        ([{**REPOSITORY, "url": REPOSITORY["url"] + ".git"}], 400, "without .git"),
        ([{"type": "file"}], 400, "resources.0.file.file_id: Field required"),
    ]:
        refusal = refused(api.session, agent, resources=resources)
        assert (refusal[0], expected in refusal[1]) == (status, True), refusal
    assert list(api.sessions.list()) == []


def test_a_self_hosted_session_takes_only_stores(api, file):
    own = {
        "environment_id": api.beta.environments.create(name="x", config={"type": "self_hosted"}).id
    }
    assert "self-hosted environment" in refused(api.session, resources=[file], **own)[1]
    assert api.session(resources=[store(api)], **own).resources[0].access == "read_write"


def test_adding_a_file_needs_the_read_tool_and_a_live_session(api, file):
    session = api.session(api.agent(tools=[]).id)
    assert "Missing required tool" in refused(api.sessions.resources.add, session.id, **file)[1]
    api.sessions.archive(session.id)
    assert "archived session" in refused(api.sessions.resources.add, session.id, **file)[1]


def test_an_expired_file_is_no_rubric(api):
    rubric = api.beta.files.upload(file=("rubric.md", b"It is short."), expires_in_seconds=3600)
    api.advance(3600)
    event = outcome(rubric={"type": "file", "file_id": rubric.id})
    assert refused(api.send, api.session(), event) == (404, f"File `{rubric.id}` has expired.")
