"""A reader follows the tutorial from top to bottom, and sees what the page says."""

import re
import shlex
import sys
import tomllib
from operator import attrgetter

import pytest
from ruamel.yaml import YAML

from tests.docs.examples import of_kind
from tests.docs.quoted_output import AUDIT_VARIABLES, assert_quoted
from tests.harness.api import ROOT
from tests.harness.projects import ALONE

BLOCKS = sorted(of_kind("tutorial"), key=attrgetter("line"))
WORKFLOW = ".github/workflows/test.yml"


class Reader:
    def __init__(self, shell, pytester):
        self.shell, self.pytester, self.folder = shell, pytester, shell.folder
        self.statuses, self.output = [], ""

    def follow(self, block):
        actions = {
            "python": self.save,
            "yaml": self.save,
            "diff": self.edit,
            "sh": self.type,
            "text": lambda quoted: assert_quoted(quoted, self.output),
        }
        actions[block.language](block.text)

    def save(self, text):
        name, is_continued = re.match(r"# ([\w./]+)(, continued)?\n", text).groups()
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text((path.read_text() if is_continued else "") + text)

    def edit(self, diff):
        heading, *lines = diff.splitlines(keepends=True)
        path = self.folder / heading.removeprefix("---").strip()
        old, new = ("".join(line[1:] for line in lines if line[0] != mark) for mark in "+-")
        assert path.read_text().count(old) == 1
        path.write_text(path.read_text().replace(old, new))

    def type(self, commands):
        for command in commands.splitlines():
            program, *arguments = shlex.split(command)
            if program == "pip":
                assert_installed(*arguments)
            elif program == "pytest":  # In this process, which has imported most of it already.
                outcome = self.pytester.runpytest(*ALONE, *arguments)
                self.output = outcome.stdout.str()
                self.statuses.append((program, outcome.ret))
            else:
                command = command.replace("path/to/this/clone", shlex.quote(str(ROOT)))
                self.output = self.shell.run(f"{command} || echo status $?", **AUDIT_VARIABLES)
                status = re.search(r"status (\d+)\n\Z", self.output)
                self.statuses.append((program, int(status[1]) if status else 0))


def assert_installed(action, source, *packages):
    """`.ci/installs` runs pip itself, on a path and on a git URL."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    tested = {re.split("[=>]", each)[0] for each in project["optional-dependencies"]["test"]}
    assert (action, source in ("path/to/this/clone", "git+GIT_URL")) == ("install", True)
    assert set(packages) <= tested


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_every_step_does_what_the_page_says(shell, pytester, monkeypatch):
    monkeypatch.delitem(sys.modules, "help_desk", raising=False)  # That of examples/python.
    monkeypatch.chdir(shell.folder)
    reader = Reader(shell, pytester)
    for block in BLOCKS:
        reader.follow(block)
    workflow = YAML(typ="safe", pure=True).load(shell.folder / WORKFLOW)
    *steps, upload = workflow["jobs"]["test"]["steps"]
    reader.type("\n".join(step["run"] for step in steps if "run" in step))

    assert reader.statuses == [
        ("cp", 0),
        ("agents-emulator", 1),  # The audit has findings.
        ("agents-emulator", 0),  # The replay passes after the fix.
        ("pytest", 0),
        ("pytest", 1),  # The script has no branch for a denial.
        ("pytest", 0),
        ("pytest", 0),
        ("agents-emulator", 0),  # The other findings are known.
    ]
    uploaded = (shell.folder / upload["with"]["path"]).iterdir()
    assert sorted(each.name for each in uploaded) == ["audit.html", "junit.xml"]


def test_the_workflow_accepts_the_listed_findings_but_the_one_that_was_fixed():
    page = "".join(block.text for block in BLOCKS)
    fixed, *others = re.findall(r"^  ([0-9a-f]{6}) \w+: when", page, re.M)
    assert re.findall(r"^Finding (\w+)", page, re.M) == [fixed]
    assert re.findall(r"--known (\w+)", page) == others
