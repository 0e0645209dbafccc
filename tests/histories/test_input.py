"""The forms that a history can come in, and those that are refused."""

import json

import pytest

from tests.harness.commands import invoke
from tests.harness.events import RECEIVED
from tests.harness.importing import histories, imported, json_lines, run_import
from tests.harness.rig import Rig

TEAM = """
    agents:
      lead: {script: [tool: bash, delegate: {a: x}, say: Grüße]}
      a: {script: [think, tool: bash, say: Looking., tool: bash, report: Fine.]}
"""
MCP_CALL = '\n{"type": "agent.mcp_tool_use", "id": "x", "name": "t", %s}'
PREVIEW = {"type": "event_delta", "event_id": "sevt_1", "delta": {}}


@pytest.fixture(scope="module")
def team():
    return histories(Rig(TEAM))


def page(events):
    return json.dumps({"data": events, "next_page": None}, indent=2)


def sse(events):
    frames = (f"event: {e['type']}\r\ndata: {json.dumps(e)}\r\n\r\n" for e in [PREVIEW, *events])
    return ": connected\r\n\r\nevent: ping\r\ndata: {}\r\n\r\n" + "".join(frames)


FORMS = {
    "an array": lambda events: [json.dumps(events, indent="\t")],
    "pages in one file": lambda events: [page(events[:5]) + page(events[5:])],
    "an array of pages": lambda events: [f"[{page(events[:5])}, {page(events[5:])}]"],
    "pages in files of their own": lambda events: [page(events[5:]), page(events[:5])],
    "newest first": lambda events: [page(events[::-1])],
    "a stream with previews": lambda events: [sse(events)],
    "a stream and an overlapping list": lambda events: [sse(events[3:]), events],
    "nulls": lambda events: [[{"session_thread_id": None, "input": None} | e for e in events]],
    "UTF-16": lambda events: [json.dumps(events, ensure_ascii=False).encode("utf-16")],
    "a BOM": lambda events: [json_lines(events).encode("utf-8-sig")],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_scenario(team, tmp_path, form):
    files = [content for events in team for content in FORMS[form](events)]
    assert imported(tmp_path, *files) == imported(tmp_path, *team)


def test_a_task_may_name_the_coordinator_as_it_does_on_the_service(team, tmp_path):
    primary, child = team
    named = [e | {"from_agent_name": "lead"} if e["type"] == RECEIVED else e for e in child]
    assert imported(tmp_path, named[:3], named[3:], primary) == imported(tmp_path, *team)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "1: holds no events"),
        ('{"type": "session", "id": "sesn_1"}', "1: holds no events"),
        ('{"type": "agent.thinking"}\n{"type": "agent.mes', "2: not JSON: Unterminated string"),
        ('{"data": [\n{"type": "agent.thinking"},\n7]}', "3: expected an event"),
        ('[\n{"type": "agent.tool_use", "id": "x"}]', '2: this agent.tool_use has no "name"'),
        ('{"type": "agent.message", "content": "Hi"}', '1: "content" of this agent.message: '),
        ('{"type": "user.message", "processed_at": "noon"}', '1: "processed_at" of this'),
        (": connected\n\ndata: {\n\n", "3: not JSON"),
        ("event: message\nHTTP/1.1 200\n", "2: not a line of a server-sent event"),
        (b'\n{"type": "\xe9"}', "2: not UTF-8"),
        ("[" * 100_000, "1: nested too deeply"),
        ('{"type": "agent.custom_tool_use", "id": "x", "name": "a b"}', "1: no agent can have the"),
        (MCP_CALL % '"mcp_server_name": " "', '2: no agent can have the tool "t": expected a name'),
        (MCP_CALL % '"mcp_server_name": "s", "evaluated_permission": ""', '2: "evaluated_permi'),
        (json.dumps({"type": "user.message", "agent_name": "x" * 257}), '1: "agent_name" of this'),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_is_refused_with_its_line(tmp_path, content, problem):
    outcome = run_import(tmp_path, content)
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert f"0.json:{problem}" in outcome.stderr


def test_a_session_that_no_scenario_has_room_for_is_refused(tmp_path):
    calls = [{"type": "agent.custom_tool_use", "id": f"{n}", "name": f"t{n}"} for n in range(257)]
    outcome = run_import(tmp_path, calls)
    assert "0.json: the scenario would be unsound: " in outcome.stderr
    assert "257 tools exceed the maximum" in outcome.stderr


def test_a_missing_file_is_refused(tmp_path):
    assert "none.json: cannot be read" in invoke("import", tmp_path / "none.json").stderr


def test_histories_that_are_not_of_one_session_are_refused(team, tmp_path):
    (primary, child), (other, stranger) = team, histories(Rig(TEAM))
    assert "give the session's own as well" in run_import(tmp_path, child).stderr
    assert "does not mention the thread" in run_import(tmp_path, primary, stranger).stderr
    assert "give one session" in run_import(tmp_path, primary, other).stderr
    assert "give each thread its own file" in run_import(tmp_path, primary + child).stderr
