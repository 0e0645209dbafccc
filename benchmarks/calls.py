"""The requests that the measures make, for the agent and the fixture in `inputs`."""

import json
from typing import Any

from benchmarks.load import request

EVENTS_PER_TURN = 30
END_OF_TURN = b'"type":"session.status_idle"'
MESSAGE: Any = {"type": "user.message", "content": [{"type": "text", "text": "Go"}]}


def create_session(key: str = "bench", *, with_turn: bool = False) -> bytes:
    body = {"agent": "agent_worker", "environment_id": "env_bench"}
    return request("POST", "/v1/sessions", body | {"initial_events": [MESSAGE] * with_turn}, key)


def read_session(session_id: str) -> bytes:
    return request("GET", f"/v1/sessions/{session_id}")


def send(session_id: str) -> bytes:
    return request("POST", f"/v1/sessions/{session_id}/events", {"events": [MESSAGE]})


def stream(session_id: str, query: str = "") -> bytes:
    return request("GET", f"/v1/sessions/{session_id}/events/stream{query}")


def aimock_message(text: str = "Go", *, stream: bool = False) -> bytes:
    messages = [{"role": "user", "content": text}]
    body = {"model": "claude-sonnet-4-6", "max_tokens": 100, "messages": messages, "stream": stream}
    return request("POST", "/v1/messages", body)


def events_in(frames: bytes) -> list[Any]:
    lines = frames.splitlines()
    return [json.loads(line.removeprefix(b"data:")) for line in lines if line.startswith(b"data:")]
