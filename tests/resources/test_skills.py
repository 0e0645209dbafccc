import io
import zipfile

from tests.harness.api import refused

LEGACY = {"anthropic-beta": "skills-2025-10-02"}
SKILL_MD = b"---\nname: greeting\ndescription: Says hello.\n---\nSay Ahoy.\n"
FILES = [("any/SKILL.md", SKILL_MD), ("any/scripts/run.py", b"pass")]


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return [("skill.zip", buffer.getvalue())]


def test_a_skill_gains_and_loses_versions(api):
    skills, versions = api.beta.skills, api.beta.skills.versions
    skill = skills.create(files=FILES)
    assert (skill.display_name, skill.source.type) == ("greeting", "custom")
    second = versions.create(skill.id, files=zipped(FILES))
    assert versions.retrieve("latest", skill_id=skill.id) == second
    assert skills.retrieve(skill.id).latest_version_id == second.id
    assert [each.id for each in versions.list(skill.id)] == [second.id, skill.latest_version_id]

    archive = zipfile.ZipFile(io.BytesIO(versions.download(second.id, skill_id=skill.id).read()))
    assert archive.namelist() == ["greeting/SKILL.md", "greeting/scripts/run.py"]
    assert archive.read("greeting/SKILL.md") == SKILL_MD

    renamed = [("any/SKILL.md", SKILL_MD.replace(b"greeting", b"other"))]
    assert "must match" in refused(versions.create, skill.id, files=renamed)[1]
    assert refused(versions.delete, "latest", skill_id=skill.id)[0] == 404
    versions.delete(second.id, skill_id=skill.id)
    assert "only version" in refused(versions.delete, skill.latest_version_id, skill_id=skill.id)[1]
    assert skills.delete(skill.id).skill_id == skill.id
    assert refused(versions.list, skill.id)[0] == 404


def test_anthropics_skills_are_listed_and_read_only(api):
    own = api.client.skills.create(files=[("mine/SKILL.md", b"---\ndescription: Mine.\n---")])
    assert own.display_name == "mine"
    listed = [skill.id for skill in api.beta.skills.list(limit=2)]
    assert listed == [own.id, "xlsx", "pptx", "pdf", "docx"]
    assert [skill.id for skill in api.beta.skills.list(source="custom")] == [own.id]
    assert api.beta.skills.versions.retrieve("latest", skill_id="pdf").name == "pdf"
    assert "read-only" in refused(api.beta.skills.delete, "pdf")[1]
    assert refused(api.beta.skills.list, limit=0) == (400, "limit must be between 1 and 1000")
    assert refused(api.beta.skills.list, page="x") == (400, "page is not a valid page token.")


def test_older_sdks_get_numbered_versions_and_delete_them_first(api):
    api.http.headers.update(LEGACY)
    files = [("files[]", file) for file in FILES]
    skill = api.http.post("/v1/skills", files=files, data={"display_title": "Hi"}).json()
    assert (skill["display_title"], skill["source"]) == ("Hi", "custom")
    path, number = f"/v1/skills/{skill['id']}", skill["latest_version"]
    page = api.http.get(f"{path}/versions").json()
    assert (page["data"][0]["version"], page["has_more"]) == (number, False)
    assert "existing versions" in refused(api.http.delete, path)[1]
    assert api.http.delete(f"{path}/versions/{number}").json()["id"] == number
    assert api.http.delete(path).json() == {"id": skill["id"], "type": "skill_deleted"}


def test_a_bad_bundle_is_refused_and_stores_nothing(api):
    def edited(old, new):
        return [("any/SKILL.md", SKILL_MD.replace(old, new))]

    for files, expected in [
        ([("SKILL.md", SKILL_MD)], "exactly in the top-level folder"),
        ([*FILES, ("other/a", b"")], "exactly in the top-level folder"),
        ([*FILES, FILES[1]], "given twice"),
        (edited(b"---\nname", b"name"), "must start with YAML frontmatter"),
        (edited(b"Says", b"[Says"), "not valid YAML"),
        (edited(b"greeting", b"Greeting"), "lowercase letters"),
        (edited(b"greeting", b"claude-hi"), 'reserved word "claude"'),
        (edited(b"Says hello.", b""), "1 to 1024"),
        (edited(b"hello", b"<b>hello</b>"), "XML tags"),
        ([("skill.zip", b"PK broken")], "not a valid zip"),
        (zipped([*FILES, ("any/../../up", b"")]), "not a plain relative path"),
        (zipped([*FILES, ("any/big", bytes(30 * 2**20))]), "under 30 MB unpacked"),
        (zipped(FILES, zipfile.ZIP_BZIP2), "stored or deflated"),
    ]:
        status, message = refused(api.beta.skills.create, files=files)
        assert (status, expected in message) == (400, True), message
    assert list(api.beta.skills.list(source="custom")) == []
