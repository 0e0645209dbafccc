import pytest

from emulator.engine.files import FileSystem, ToolError


@pytest.fixture
def files():
    files = FileSystem()
    files.run("write", {"file_path": "a.py", "content": "one\ntwo\ntwo"})
    files.run("write", {"file_path": "/workspace/src/b.py", "content": "three"})
    files.run("write", {"file_path": "/tmp/c.py", "content": "three"})
    return files


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("read", {"file_path": "/workspace/src/../a.py"}, "one\ntwo\ntwo"),
        ("read", {"path": "a.py", "view_range": [1, 2]}, "one\ntwo"),
        ("glob", {"pattern": "*.py"}, "/workspace/a.py"),
        ("glob", {"pattern": "**/*.py"}, "/workspace/a.py\n/workspace/src/b.py"),
        ("glob", {"pattern": "*", "path": "/tmp"}, "/tmp/c.py"),
        ("glob", {"pattern": "*.md"}, "no matches"),
        ("grep", {"pattern": "^th|on"}, "/workspace/a.py:1:one\n/workspace/src/b.py:1:three"),
    ],
)
def test_a_tool_reads_what_was_written(files, tool, arguments, expected):
    assert files.run(tool, arguments) == expected


def test_write_answers_as_the_cloud_does(files):
    assert files.run("write", {"file_path": "d", "content": ""}) == "File created: /workspace/d"


def test_any_other_tool_says_ok_and_touches_nothing(files):
    assert files.run("bash", {"command": "rm a.py"}) == "ok"
    assert files.run("glob", {"pattern": "*.py"}) == "/workspace/a.py"


def test_edit_replaces_text(files):
    files.run(
        "edit", {"file_path": "a.py", "old_string": "two", "new_string": "2", "replace_all": True}
    )
    assert files.run("read", {"file_path": "a.py"}) == "one\n2\n2"


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("read", {"file_path": "gone"}, "read: /workspace/gone: no such file"),
        ("read", {}, "file_path is required"),
        ("edit", {"file_path": "a.py", "old_string": "two", "new_string": ""}, "appears 2 times"),
        ("edit", {"file_path": "a.py", "old_string": "six", "new_string": ""}, "not found"),
        ("grep", {"pattern": "("}, "invalid regex"),
    ],
)
def test_a_bad_call_is_an_error_result(files, tool, arguments, expected):
    with pytest.raises(ToolError, match=expected):
        files.run(tool, arguments)
