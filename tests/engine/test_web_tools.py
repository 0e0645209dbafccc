"""What `web_fetch` may reach, and who has the web tools."""

import pytest

from emulator.schema.environments import EnvironmentUpdate
from emulator.schema.parsing import parse
from tests.harness.events import ASKING_TOOLSET, TOOLSET, message, outcome, text

REFUSED = (True, "Web fetch error: url_not_allowed")
FETCHED = (False, "ok")
LISTS = ("allowed_domains", "blocked_domains")


def fetch(rig, url, lists=(), hosts=None, more=""):
    config = {"tools": [TOOLSET | {"configs": [{"name": "web_fetch", **dict(lists)}]}]}
    call = f"{{name: web_fetch, input: {{url: '{url}'}}{more}}}"
    session = rig(f"agents: {{a: {{config: {config}, script: [tool: {call}]}}}}", send=None)
    if hosts is not None:
        limited = {"type": "cloud", "networking": {"type": "limited", "allowed_hosts": hosts}}
        environments = session.world.account.environments
        environments.update(environments.get("env"), parse(EnvironmentUpdate, {"config": limited}))
    session.send(message())
    (result,) = session.events(type="agent.tool_result")
    return result["is_error"], text(result)


@pytest.mark.parametrize(
    ("url", "is_listed"),
    [
        ("https://example.com/a", True),
        ("https://Docs.Example.com.:8443/a", True),
        ("example.com/a", True),
        ("https://badexample.com", False),
        ("https://example.com@other.org", False),
        ("https://[broken", False),
    ],
)
def test_a_list_of_domains_covers_them_and_their_subdomains(rig, url, is_listed):
    results = [fetch(rig, url, {key: ["example.com"]}) for key in LISTS]
    assert results == ([FETCHED, REFUSED] if is_listed else [REFUSED, FETCHED])


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [([], REFUSED), (["example.com"], REFUSED), (["*.example.com"], FETCHED), (None, FETCHED)],
)
def test_a_limited_environment_allows_only_its_hosts(rig, hosts, expected):
    assert fetch(rig, "https://docs.example.com", hosts=hosts) == expected


def test_a_scripted_result_stands_whatever_the_url(rig):
    assert fetch(rig, "https://example.com", hosts=[], more=", result: A page") == (False, "A page")


@pytest.mark.parametrize("tool", ["web_fetch", "web_search"])
def test_the_grader_has_no_web_tools(rig, tool):
    grade = f"{{result: satisfied, grader: [tool: {{name: {tool}, as: x}}], script: [say: <<x>>]}}"
    config = {"tools": [ASKING_TOOLSET]}
    session = rig(f"agents: {{a: {{config: {config}, script: [], grades: [{grade}]}}}}", send=None)
    session.send(outcome())
    assert session.said()[-1].startswith(f"{tool} is not an available tool.")
    assert session.session.usage.web_searches == 0
