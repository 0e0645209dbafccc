"""A client with no YAML parser sends a scenario with all that it needs."""

import base64
import errno
from pathlib import Path

import httpx
import pytest

from tests.harness.folders import saying, with_config, write_files


@pytest.fixture
def post(api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with httpx.Client(base_url=f"{api.url}/_emulator", headers={"x-api-key": api.key}) as client:
        yield lambda path, body: client.post(path, json=body).json()


def look(path):
    try:
        if path.is_dir():
            return {"entries": [each.name + "/" * each.is_dir() for each in path.iterdir()]}
        return {"base64": base64.b64encode(path.read_bytes()).decode()}
    except OSError as error:
        return {"error": errno.errorcode[error.errno]}


def prepare(post, **body):
    """The last answer, and the paths that were sent."""
    files = {}
    while (answer := post("bundles/prepare", body | {"files": files})).get("needs"):
        files |= {path: look(Path(path)) for path in answer["needs"]}
    return answer, sorted(files)


FILES = {
    "agents/fixer.yaml": "name: Fixer",
    "s/base.yaml": with_config("../agents/fixer.yaml"),
    "s/own.yaml": "extends: base",
    "s/more/other.yaml": saying("x"),
    "s/node_modules/a/package.json": "{}",
}


def test_a_file_is_sent_with_its_base_and_its_config_and_nothing_else(api, post):
    write_files(Path(), FILES)
    Path("agents/fixer.yaml").write_text("name: Fixér", "utf-16")
    answer, sent = prepare(post, paths=["s/own.yaml"])
    assert sent == ["s", "s/../agents/fixer.yaml", "s/base.yaml", "s/own.yaml"]
    assert [post("bundles", each)["name"] for each in answer["bundles"]] == ["own"]
    assert api.beta.agents.retrieve("agent_fixer").name == "Fixér"


def test_a_folder_is_searched_as_on_the_servers_own_disk(post):
    write_files(Path(), FILES)
    answer, sent = prepare(post, paths=["./s/"], exclude=["own.*"])
    assert [post("bundles", each)["name"] for each in answer["bundles"]] == ["base", "other"]
    assert not any("node_modules" in path for path in sent)


def test_an_object_can_name_a_config_file(api, post):
    write_files(Path(), FILES)
    entry = {"id": "agent_fixer", "config": "agents/fixer.yaml", "script": []}
    answer, _ = prepare(post, scenario={"agents": {"fixer": entry}})
    post("bundles", *answer["bundles"])
    assert api.beta.agents.retrieve("agent_fixer").name == "Fixer"


def test_a_missing_file_gets_the_same_message_as_from_check(post):
    write_files(Path(), FILES)
    answer, _ = prepare(post, paths=["s/onw.yaml"])
    assert 's/onw.yaml: no such file; did you mean "own.yaml"?' in answer["error"]["message"]


def test_the_server_does_not_open_a_config_file_that_was_not_sent(post):
    write_files(Path(), FILES)
    source = {"file": "fix.yaml", "name": "fix", "content": with_config("agents/fixer.yaml")}
    message = post("bundles", {"sources": [source]})["error"]["message"]
    assert 'fix.yaml:4: the config file "agents/fixer.yaml" is missing' in message


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({}, 'give either "paths" or "scenario"'),
        ({"paths": ["a"], "files": {"a": {}}}, 'give one of "base64", "entries" and "error"'),
        ({"paths": ["a"], "files": {"a": {"base64": "a"}}}, "base64"),
        ({"paths": ["a"], "files": {"a": {"entries": ["b/c"]}}}, "entries[0]"),
        ({"paths": ["a"], "files": {"a": {"entries": ["./", "../"]}}}, "found no .yaml"),
    ],
)
def test_a_bad_request_names_its_cause(post, body, expected):
    assert expected in post("bundles/prepare", body)["error"]["message"]
