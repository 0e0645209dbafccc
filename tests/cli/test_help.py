import json
import re
import tomllib

import click
import pytest

from emulator.cli.commands import main
from tests.harness.api import ROOT
from tests.harness.commands import invoke


def test_the_list_of_commands_has_each_summary_whole():
    listed = invoke("--help").output.partition("Commands:\n")[2].splitlines()
    summaries = {name: command.help.splitlines()[0] for name, command in main.commands.items()}
    assert dict(line.split(maxsplit=1) for line in listed) == summaries


@pytest.mark.parametrize("command", main.commands.values(), ids=lambda command: command.name)
def test_every_option_is_explained_in_sentences(command):
    options = [each for each in command.params if isinstance(each, click.Option)]
    assert [each.name for each in options if not re.fullmatch(r"[A-Z].*\.", each.help or "")] == []


def test_both_packages_and_the_changelog_have_one_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert json.loads((ROOT / "js/package.json").read_text())["version"] == version
    assert re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.M)[1] == version
