"""The Python and TypeScript handles keep up with the control API, and with each other."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from emulator import Emulator, Turn
from emulator.server.app import App
from emulator.server.control import dispatch
from emulator.server.serving import Server
from emulator.server.web.routing import Route
from emulator.world.world import Setup
from tests.harness.api import HEADERS, SCENARIOS
from tests.harness.events import message
from tests.harness.outside import npm_package, program

NO_MEMBER_NEEDED = {
    "judgement": "The fixture calls it at the end of a test.",
    "explorations.delete": "A runner calls it when an exploration is interrupted.",
    "report.of_test": "A runner calls it for a failed test.",
    "scenarios.load": "It is `load` for curl, without the names of files.",
    "world.keep": "The fixture and the test kits call it, when a wider setup ends.",
    "agents.list": "It is for a person who plays an agent in the inspector.",
    "turns.list": "It is for that person too. A function is handed its turns.",
}
NO_PYTHON_MEMBER_NEEDED = {
    "world.current": "A test's world is the default one of the fixture's server.",
    "report.html": "The command `verdict` and the inspector save it.",
    "scenarios.prepare_bundles": "Python reads scenario files itself.",
    **dict.fromkeys(
        (f"explorations.{each}" for each in ("create", "begin", "retrieve", "stop", "end")),
        "The marker `explore` calls it.",
    ),
}
ADVICE = "give each route that is left a member in both handles, and a stop on the tour"

SCENARIO = {
    "timing": "instant",
    "environments": [{"id": "env", "config": {"type": "self_hosted"}}],
    "agents": {"lead": {"id": "lead", "script": ["think"]}},
}
SESSION = {"agent": "lead", "environment_id": "env", "initial_events": [message()]}


def tour(url):
    """Each stop is a member, its arguments and its keywords. Those in capitals are written out."""
    looks = ["thread", "threads", "events", "sent", "requests", "timeline", "files", "diagnosis"]
    return [
        ("push", [str(SCENARIOS / "team.yaml")], {}),
        ("push", [{"name": "pushed", "extends": "team"}], {}),
        ("load", [SCENARIO], {}),
        ("activate", ["scenario"], {}),
        ("configure", [], {"seed": 1}),
        ("fault", [], {"request": "sessions.delete", "status": 500}),
        ("clear_faults", [], {}),
        ("environment_key", ["env"], {}),
        ("AGENT", [], {}),
        ("SESSION", [], {}),
        ("wait_held", ["gate"], {}),
        ("release", ["gate"], {}),
        ("close_hold", ["gate"], {}),
        ("wait_for", ["session.status_idle"], {}),
        ("wait_for_request", ["sessions.create"], {}),
        ("advance", [1], {}),
        *((name, [], {}) for name in [*looks, "report", "verdict", "worlds"]),
        ("webhook", [f"{url}/no-receiver"], {}),
        ("send_webhook", ["agent.deleted", "lead"], {}),
        ("webhooks", [], {}),
        ("unload", ["scenario"], {}),
        ("reset", [], {}),
    ]


@pytest.fixture
def watched(monkeypatch):
    """The URL of a server, and the control routes that have not been called on it."""
    # The inspector's own routes serve its page.
    every = (route for router in dispatch.routers() for route in router.routes)
    routes = (r for r in every if ".inspector." not in r.handler.__module__)
    uncalled, call = {route.name for route in routes}, Route.call

    def noting(route, request, body, *arguments, **keywords):
        if route.path.startswith(dispatch.PREFIX):
            uncalled.discard(route.name)
        if route.name == "turns.steps":  # Or only a step of ten seconds would be waited for again.
            body = json.dumps(json.loads(body) | {"timeout": 0}).encode()
        return call(route, request, body, *arguments, **keywords)

    monkeypatch.setattr(Route, "call", noting)
    with Server(App(Setup())) as server:
        yield server.url, uncalled


def test_the_python_handle_has_a_member_for_every_control_route(watched, monkeypatch):
    url, uncalled = watched
    monkeypatch.setitem(sys.modules, "pydevd", sys)  # As under a debugger, which has a route.
    with Emulator.connect(url) as emulator:
        written_out = {
            "AGENT": lambda: emulator.agent("lead")(lambda turn: turn.hold("gate")),
            "SESSION": lambda: emulator.client.beta.sessions.create(**SESSION),
        }
        for name, arguments, keywords in tour(url):
            (written_out.get(name) or getattr(emulator, name))(*arguments, **keywords)
    assert uncalled == {*NO_MEMBER_NEEDED, *NO_PYTHON_MEMBER_NEEDED}, ADVICE


def test_the_typescript_handle_has_one_too_and_all_the_members_of_pythons(watched, tmp_path):
    url, uncalled = watched
    script = Path(__file__).with_name("tour.cjs")
    given = {"url": url, "tour": tour(url), "session": SESSION, "headers": HEADERS}
    command = [program("node"), script, npm_package(), json.dumps(given)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert uncalled == {*NO_MEMBER_NEEDED}, ADVICE

    seen = json.loads(done.stdout)
    with Emulator.connect(url, "any") as emulator:
        assert seen["env"] == emulator.env
        assert members(emulator) - {*seen["handle"]} == {"connect"}  # It is static there.
    assert members(Turn(None, defaultdict(str))) == {*seen["turn"]}


UNNAMED = {"agents": {"lead": {"script": ["think"]}}}
NAMINGS = [
    ([UNNAMED], ["scenario"]),
    ([UNNAMED, UNNAMED, UNNAMED], ["scenario-1", "scenario-2", "scenario"]),
    (["other.json", UNNAMED, UNNAMED], ["other", "scenario-1", "scenario"]),
    ([UNNAMED, "other.json", UNNAMED], ["scenario-1", "other", "scenario"]),
    ([UNNAMED, UNNAMED | {"name": "own"}], ["scenario", "own"]),
    ([UNNAMED, {"extends": "scenario"}], ["scenario", "scenario"]),
    (["scenario.json", UNNAMED, UNNAMED], ["scenario", "scenario-1", "scenario-2"]),
    (["scenario.json", {"extends": "scenario"}], ["scenario", "scenario"]),
]
PUSH_EACH = """
const [, folder, url, cases] = process.argv;
require(folder).Emulator.connect(url).then(async (emulator) => {
  for (const scenarios of JSON.parse(cases)) await emulator.push(scenarios);
});
"""


def test_both_handles_give_the_same_names_to_scenarios_without_one(tmp_path, monkeypatch):
    node, package, pushed, call = program("node"), npm_package(), [], Route.call

    def noting(route, request, body, *arguments, **keywords):
        if route.path.endswith("/push"):
            firsts = (bundle["sources"][0] for bundle in json.loads(body)["bundles"])
            pushed.append([each["name"] for each in firsts])
        return call(route, request, body, *arguments, **keywords)

    monkeypatch.setattr(Route, "call", noting)
    monkeypatch.chdir(tmp_path)
    for name in ("other.json", "scenario.json"):
        Path(name).write_text(json.dumps(UNNAMED))
    cases, names = map(list, zip(*NAMINGS, strict=True))
    with Server(App(Setup())) as server, Emulator.connect(server.url) as emulator:
        for scenarios in cases:
            emulator.push(*scenarios)
        subprocess.run([node, "-e", PUSH_EACH, package, server.url, json.dumps(cases)], check=True)
    assert pushed == names + names


def members(instance):
    """In camel case. All methods are async in TypeScript, so it needs no second set."""
    names = (name for name in dir(instance) if not name.startswith(("_", "async_")))
    return {re.sub("_(.)", lambda match: match[1].upper(), name) for name in names}
