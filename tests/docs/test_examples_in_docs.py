"""The examples in the README and the manual work as they are printed."""

import re
import shlex
import shutil
import sys

import click
import pytest
from ruamel.yaml import YAML

from emulator.cli import main
from emulator.world.startup import read_scenarios
from tests.harness.api import ROOT, SCENARIOS
from tests.harness.commands import invoke
from tests.harness.outside import program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# The application that the page on webhooks imagines.
APP = """
import http.server, threading, pytest

class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(204)
        self.end_headers()

@pytest.fixture
def app(emulator):
    def start_session():
        beta, ask = emulator.client.beta, {"type": "text", "text": "Hi"}
        beta.sessions.create(
            agent=beta.agents.create(name="a", model="claude-opus-5").id,
            environment_id=beta.environments.create(name="e").id,
            initial_events=[{"type": "user.message", "content": [ask]}],
        )

    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as app:
        app.url, app.start_session = f"http://127.0.0.1:{app.server_port}", start_session
        threading.Thread(target=app.serve_forever, args=[0.01]).start()
        yield app
        app.shutdown()
"""


def blocks(language):
    return [
        (f"{page.stem.replace('-', '_')}_{index}", block)
        for page in PAGES
        for index, block in enumerate(
            re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)
        )
    ]


def test_the_python_examples_pass(pytester):
    shutil.copytree(SCENARIOS, pytester.path / "scenarios")
    pytester.makeconftest(APP)
    pytester.makeini("[pytest]\nasyncio_default_fixture_loop_scope = function")
    pytester.makefile(".yaml", review=dict(blocks("yaml"))["README_0"])
    examples = dict(blocks("python"))
    del examples["importing_0"]  # It is no test, and the importer's own tests run it.
    pytester.makepyfile(**{f"test_{name}": block for name, block in examples.items()})
    outcome = pytester.runpytest()
    assert outcome.ret == 0
    assert outcome.parseoutcomes()["passed"] >= len(examples)


@pytest.mark.parametrize(("name", "block"), blocks("yaml"), ids=dict(blocks("yaml")))
def test_a_yaml_example_parses_and_if_it_is_a_scenario_is_sound(tmp_path, name, block):
    keys = set(YAML(typ="safe", pure=True).load(block) or ())
    if keys - {"services", "steps"}:
        base = "" if keys & {"agents", "extends"} else "extends: team\n"
        (tmp_path / "example.yaml").write_text(base + block)
        report = read_scenarios([SCENARIOS / "team.yaml", tmp_path])
        assert (report.errors, report.warnings) == ([], [])


def test_every_command_line_is_one_that_the_command_accepts():
    lines = [line for _, block in blocks("sh") for line in block.splitlines()]
    commands = [
        shlex.split(line.partition(" > ")[0])
        for line in lines
        if line.startswith("agents-emulator ")
    ]
    assert commands
    for _, name, *arguments in commands:
        main.commands[name].make_context(name, arguments, click.Context(main))


@pytest.mark.skipif(sys.platform == "win32", reason="it is a shell script")
def test_the_control_api_example_runs():
    program("curl")
    assert (
        invoke("run", "--", program("bash"), "-ec", dict(blocks("sh"))["control_api_0"]).exit_code
        == 0
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
