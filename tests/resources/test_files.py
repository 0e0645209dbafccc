import pytest
from anthropic.types import FileExpiredError, FileNotDownloadableError

from emulator.server.api.routes import files as file_routes
from tests.harness.api import BETAS, refused

LEGACY = {"anthropic-beta": "files-api-2025-04-14"}


def upload(api, name="data.csv", **more):
    return api.beta.files.upload(file=(name, b"a,b\n"), **more)


def test_a_file_is_uploaded_listed_and_deleted(api):
    file = upload(api, "some/folder/däta.csv")
    assert (file.filename, file.mime_type, file.size_bytes) == ("däta.csv", "text/csv", 4)
    assert api.beta.files.retrieve_metadata(file.id) == file
    assert [each.id for each in api.client.files.list()] == [file.id]
    with pytest.raises(FileNotDownloadableError):
        api.beta.files.download(file.id)
    assert api.beta.files.delete(file.id).type == "file_deleted"
    assert refused(api.beta.files.delete, file.id) == (404, f"File `{file.id}` not found.")


def test_a_file_without_a_name_is_named_after_its_type(api):
    assert api.beta.files.upload(file=("", b"", "application/pdf")).filename == "unnamed.pdf"


def test_a_name_without_a_dot_is_no_extension(api):
    assert upload(api, "html").mime_type == "application/octet-stream"


def test_an_expired_file_keeps_its_metadata_for_thirty_days(api):
    file = upload(api, expires_in_seconds=3600)
    assert (file.expires_at - file.created_at).total_seconds() == 3600
    api.advance(3601)
    with pytest.raises(FileExpiredError):
        api.beta.files.download(file.id)
    assert list(api.beta.files.list()) == [file]
    api.advance(30 * 86400)
    assert list(api.beta.files.list()) == []


def test_files_are_listed_by_page_or_by_id(api):
    ids = [upload(api).id for _ in range(3)]
    assert [file.id for file in api.beta.files.list(limit=2)] == ids[::-1]
    assert [file.id for file in api.beta.files.list(ids=[ids[1], "file_gone"])] == [ids[1]]
    assert api.http.get("/v1/files?colour=red").json()["next_page"] is None


def test_older_sdks_page_by_id(api):
    first, second, third = (upload(api).id for _ in range(3))

    def page(**query):
        body = api.http.get("/v1/files", params={"limit": 1, **query}, headers=LEGACY).json()
        return body["first_id"], body["last_id"], body["has_more"]

    assert page() == (third, third, True)
    assert page(after_id=second) == (first, first, False)
    assert page(before_id=first) == (second, second, True)


def test_a_bad_list_is_refused(api):
    for query, expected in [
        ("limit=1001", "limit: Input should be less than or equal to 1000"),
        ("page=x", "page: invalid cursor"),
        ("after_id=x", "after_id: unknown field"),
        ("ids[]=x&limit=1", "ids: cannot be combined with page or limit"),
    ]:
        assert refused(api.http.get, f"/v1/files?{query}") == (400, expected)
    assert "betas=[" in refused(api.beta.files.list, scope_id="sesn_x")[1]
    for scope_id in ("sesn_x", api.agent().id):
        status, why = refused(api.beta.files.list, scope_id=scope_id, betas=BETAS)
        assert (status, why.endswith("is not a valid session ID")) == (400, True)


def test_a_bad_upload_is_refused_and_stores_nothing(api, monkeypatch):
    monkeypatch.setattr(file_routes, "MAX_FILE_BYTES", 2**20)
    multipart = {"content-type": "multipart/form-data; boundary=x"}
    file = {"file": ("a.txt", b"")}
    for request, status, expected in [
        ({"json": {}}, 400, "must be multipart/form-data"),
        ({"content": b"junk", "headers": multipart}, 400, "invalid multipart"),
        ({"content": b"--x\r\n\r\ncut off", "headers": multipart}, 400, "no closing boundary"),
        ({"files": {"other": ("a", b"")}}, 400, 'unknown field "other"'),
        ({"files": {"file": ("a?.txt", b"")}}, 400, "forbidden character '?'"),
        ({"files": {"file": ("a" * 256, b"")}}, 400, "1 to 255"),
        ({"files": file, "data": {"expires_in_seconds": "5"}}, 400, "equal to 3600"),
        ({"files": {"file": ("a", bytes(2**20))}}, 413, "maximum size of 1 MB"),
    ]:
        refusal = refused(api.http.post, "/v1/files", **request)
        assert (refusal[0], expected in refusal[1]) == (status, True), refusal
    assert list(api.beta.files.list()) == []
