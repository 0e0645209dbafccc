"""Traces of the real service, against the same sessions played here."""

import json

import pytest

from tests.harness.api import read_until
from tests.harness.events import CUSTOM_TOOL, END, RUN, THREAD_IDLE, allow, message, result, types
from tests.harness.outside import recording

# What the service has added since the older traces were recorded.
SINCE_JULY = {
    "agent.custom_tool_use": {"evaluated_permission", "evaluation", "evaluation.type"},
    "agent.mcp_tool_use": {"evaluation", "evaluation.type"},
    END: {"model_usage.speed"},
    THREAD_IDLE: {"stop_details"},
    "session.status_idle": {"stop_details"},
}
EXA = {
    "mcp_servers": [{"type": "url", "name": "exa", "url": "https://mcp.example.com"}],
    "tools": [{"type": "mcp_toolset", "mcp_server_name": "exa"}],
}


def lines(name):
    return [json.loads(line) for line in recording(name).read_text().splitlines()]


def keys(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in keys(item, prefix)}
    if not isinstance(value, dict) or prefix == "input.":
        return set()
    return {path for k, v in value.items() for path in (prefix + k, *keys(v, f"{prefix}{k}."))}


def play(api, script, fields, answer=None):
    api.load(f"agents: {{'*': {{script: {script}}}}}")
    session = api.session(api.agent(**fields).id)
    with api.sessions.events.stream(session.id) as stream:
        api.send(session, message())
        events = read_until(stream)
        if answer:
            api.send(session, answer(*events[-1]["stop_reason"]["event_ids"]))
            events += read_until(stream)
    return events


def without_usage(events):
    return [event for event in events if event["type"] != "session.usage"]


def test_the_newest_trace_has_exactly_our_order_and_keys(api):
    recorded, ours = lines("bash-turn-2026-11.jsonl"), play(api, "[tool: bash, say: x]", {})
    assert [(e["type"], keys(e)) for e in ours] == [(e["type"], keys(e)) for e in recorded]


@pytest.mark.parametrize(
    ("name", "script", "fields", "answer"),
    [
        ("custom-tool-2026-07", "[tool: lookup, say: x]", {"tools": [CUSTOM_TOOL]}, result),
        (
            "mcp-confirm-allow-2026-07",
            "[think, tool: {name: t, server: exa}, think, say: x]",
            EXA,
            allow,
        ),
    ],
)
def test_a_july_trace_has_our_order_and_keys_but_for_later_additions(
    api, name, script, fields, answer
):
    recorded, ours = lines(f"{name}.jsonl"), without_usage(play(api, script, fields, answer))
    expected = [(e["type"], keys(e) | SINCE_JULY.get(e["type"], set())) for e in recorded]
    assert [(event["type"], keys(event)) for event in ours] == expected


def test_parallel_calls_come_in_the_recorded_order(api):
    recorded = types(lines("reduced/parallel-tools-2026-06.jsonl"))
    assert (
        types(without_usage(play(api, "[think, tool: [read, read], say: x]", {}))) == RUN + recorded
    )


def test_a_childs_question_comes_in_the_recorded_order_but_before_its_idle(api):
    recorded = types(lines("reduced/delegate-child-ask-2026-06.primary.jsonl"))
    api.load(f"""
        timing: {{child_grace: 1ms}}
        agents:
          lead: {{id: lead, script: [think, delegate: {{agent: c, task: x, wait: false}}, say: x]}}
          c: {{config: {EXA}, script: [tool: {{name: t, server: exa}}]}}
    """)
    session = api.session("lead")
    with api.sessions.events.stream(session.id) as stream:
        api.send(session, message())
        ours = types(without_usage(read_until(stream)))
    *start, idle, call, last = recorded
    assert ours == [*start, call, idle, last]


def test_the_newest_http_exchanges_get_replies_with_the_recorded_keys_and_headers(api):
    exchanges = lines("http/lifecycle-2026-11.jsonl")
    ours = {exchanges[0]["response"]["data"][0]["id"]: api.environment.id}
    api.beta.environments.create(name="second")
    api.load("timing: instant\nagents: {'*': {script: []}}")
    for exchange in exchanges:
        request = json.dumps([exchange["path"], exchange["request"]])
        for recorded_id, our_id in ours.items():
            request = request.replace(recorded_id, our_id)
        path, body = json.loads(request)
        with api.http.stream(exchange["method"], path, json=body) as response:
            edge = {"content-security-policy", "x-robots-tag"}
            assert response.status_code == exchange["status"]
            assert set(exchange["headers"]) - edge <= set(response.headers), path
            if isinstance(recorded := exchange["response"], dict):
                reply = json.loads(response.read())
                ours[recorded.get("id", "-none-")] = reply.get("id", "")
                assert keys(reply) - {"async_tools", "async_tools.type"} == keys(recorded), path
