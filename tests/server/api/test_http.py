import json
import re

import httpx
import pytest

from emulator.base.clock import format_time, parse_time
from tests.harness.api import HEADERS, MODEL, refused
from tests.harness.events import message

KEY = {"x-api-key": "any"}
BETA = HEADERS["anthropic-beta"]


def get(api, headers, path="/v1/agents"):
    request = httpx.Request("GET", api.url + path, headers=headers)
    return api.http.send(request)


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/v1/agents?beta=true", {**KEY, **HEADERS, "anthropic-version": "2023-06-01"}),
        ("/v1/agents", {"authorization": "Bearer any", **HEADERS}),
        (
            "/v1/agents",
            {**KEY, **HEADERS, "anthropic-beta": f"{BETA}, files-api-2025-04-14,{BETA}"},
        ),
    ],
)
def test_every_sdk_generation_is_understood(api, path, headers):
    assert get(api, headers, path).status_code == 200


@pytest.mark.parametrize(
    ("path", "headers", "status", "text"),
    [
        ("/v1/nothing", {}, 404, "Not found"),
        ("/v1/agents", {}, 401, "Authentication failed"),
        ("/v1/agents", KEY, 404, "not found"),
        (
            "/v1/agents",
            {**KEY, "anthropic-beta": BETA},
            400,
            "anthropic-version: header is required",
        ),
        (
            "/v1/agents",
            {**KEY, **HEADERS, "anthropic-beta": f"{BETA},made-up-2026-01-01"},
            400,
            "Unexpected value(s) `made-up-2026-01-01` for the `anthropic-beta` header.",
        ),
    ],
)
def test_route_key_beta_and_version_are_checked_in_that_order(api, path, headers, status, text):
    response = get(api, headers, path)
    body = response.json()
    assert (response.status_code, body["error"]["message"].splitlines()[0]) == (status, text)
    assert (body["type"], body["request_id"]) == ("error", response.headers["request-id"])


def test_headers_that_one_route_accepts_are_checked_again_for_another(api):
    headers = {**KEY, **HEADERS, "anthropic-beta": "files-api-2025-04-14"}
    assert get(api, headers, "/v1/files").status_code == 200
    assert get(api, headers, "/v1/agents").status_code == 404


def test_of_repeated_headers_every_beta_counts_and_the_first_key(api):
    agent = api.agent()
    first = [("x-api-key", api.key), ("anthropic-beta", "files-api-2025-04-14")]
    assert get(api, [*first, *KEY.items(), *HEADERS.items()]).json()["data"][0]["id"] == agent.id


def test_no_header_of_a_reply_comes_twice(api):
    api.control("faults", json={"request": "agents.create", "status": 429})
    bodies = [{"name": "a", "model": MODEL}] * 2 + [{}]
    responses = [api.http.post("/v1/agents", json=body) for body in bodies]
    assert [response.status_code for response in responses] == [429, 200, 400]
    for response in responses:
        assert len(response.headers.raw) == len(set(response.headers))


@pytest.mark.parametrize("time", ["00:00.000000", "00:00.000001", "00:09.100000", "59:59.999999"])
def test_a_timestamp_keeps_its_zeros(time):
    stamp = f"2027-01-01T00:{time}Z"
    assert format_time(parse_time(stamp)) == stamp


def test_json_replies_name_the_account_and_streams_do_not(api):
    assert api.http.get("/v1/agents").headers["anthropic-workspace-id"].startswith("wrkspc_")
    with api.http.stream("GET", f"/v1/sessions/{api.session().id}/events/stream") as stream:
        assert stream.headers["content-type"] == "text/event-stream"
        assert stream.headers["request-id"].startswith("req_")
        assert "anthropic-organization-id" not in stream.headers


@pytest.mark.parametrize("value", [2**70, "é\u2028", json.loads("[" * 150 + "]" * 150), 1e-7])
def test_any_json_value_comes_back_whole_and_in_ascii(api, value):
    tool = {"type": "custom", "name": "n", "description": "d", "input_schema": {"default": value}}
    reply = api.http.post("/v1/agents", json={"name": "a", "model": MODEL, "tools": [tool]})
    assert reply.json()["tools"][0]["input_schema"]["default"] == value
    assert reply.content.isascii()


def test_frames_are_named_message_and_hold_compact_sorted_json(api):
    session = api.session(initial_events=[message("a\u2028b\n")])
    with api.http.stream("GET", f"/v1/sessions/{session.id}/events/stream") as stream:
        api.sessions.archive(session.id)
        opening, *frames, rest = stream.read().decode().split("\n\n")
    assert (opening, len(frames), rest) == (": connected", 10, "")
    for frame in frames:
        name, data = frame.splitlines()
        event = json.loads(data.removeprefix("data: "))
        assert name == "event: message"
        assert data == "data: " + json.dumps(event, sort_keys=True, separators=(",", ":"))
        assert re.fullmatch(r"sevt_01[1-9A-HJ-NP-Za-km-z]{22}", event["id"])
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", event["processed_at"])


def test_a_route_that_the_emulator_lacks_says_so(api):
    status, text = refused(api.client.messages.count_tokens, model=MODEL, messages=[])
    assert status == 404
    assert (
        "emulator: POST /v1/messages/count_tokens is not a route that the emulator serves" in text
    )
    thread = f"/v1/sessions/sesn_01{'x' * 22}/threads/sthr_01{'x' * 22}"
    assert refused(api.http.get, f"{thread}/events/stream")[0] == 404
    assert refused(api.http.put, "/v1/agents") == (405, "Method Not Allowed")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("statuses=idle", 'did you mean the query key "statuses[]"?'),
        ("statuses[]=asleep", 'statuses[][0]: "asleep" is not a valid value'),
        ("limit=1.5", "limit: must be an integer"),
        ("limit=1&limit=2", "limit: may be given only once"),
        ("include_archived=yes", "must be true or false"),
        ("created_at[gt]=yesterday", "must be an RFC 3339 timestamp"),
    ],
)
def test_queries_are_strict(api, query, expected):
    status, text = refused(api.http.get, f"/v1/sessions?{query}")
    assert status == 400
    assert expected in text


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (message(""), "events.0.user_message.content.0.text: value is required"),
        ({"type": "user.message"}, "events.0.user_message.content: Field required"),
        (
            {"type": "user.shout"},
            'Failed to parse request: events[0].type: "user.shout" is not a valid value',
        ),
        (
            {**message(), "session_thread_id": "x"},
            'Failed to parse request body: unknown field "session_thread_id"',
        ),
        (
            {**message(), "content": "Hi"},
            "Failed to parse request: events[0].content: must be an array (got string)",
        ),
        (
            message(1),
            "Failed to parse request: events[0].content[0].text: must be a string (got number)",
        ),
        (
            {**message(), "content": [{"type": "redacted"}]},
            'Failed to parse request: events[0].content[0].type: "redacted" is not a valid value',
        ),
    ],
)
def test_bodies_are_strict_at_every_depth(api, event, expected):
    status, text = refused(api.send, api.session(), event)
    assert (status, text.splitlines()[0]) == (400, expected)


SCHEMA = (
    b'{"name":"a","model":"claude-opus-5","tools":[{"type":"custom","name":"t","description":"d",'
)


@pytest.mark.parametrize(
    "body",
    [
        *[b"", b"{", b"[]", b"null", b"\xff", b"[" * 5000, b'{"name": NaN}'],
        b'{"name": "\\ud800", "model": "claude-opus-5"}',
        SCHEMA + b'"input_schema":{"n":1e999}}]}',
        b'{"name":"a","model":"claude-opus-5","tools":[{"type":{"a":[1]}}]}',
    ],
    ids=lambda body: repr(body[-24:]),
)
def test_a_malformed_body_is_a_400(api, body):
    assert refused(api.http.post, "/v1/agents", content=body)[0] == 400


def test_an_action_takes_no_fields(api):
    assert refused(api.http.post, f"/v1/agents/{api.agent().id}/archive", json={"why": 1})[0] == 400


def test_a_body_over_32_mb_is_too_large(api):
    response = api.http.post("/v1/agents", content=b" " * (32 * 2**20 + 1))
    assert (response.status_code, response.json()["error"]["type"]) == (413, "request_too_large")
