"""A correct client, unless its arguments name bugs. It starts in milliseconds, having no SDK."""

import http.client
import itertools
import json
import os
import sys
import time
from contextlib import suppress

BUGS = set(sys.argv[1:])
HEADERS = {
    "x-api-key": os.environ["ANTHROPIC_API_KEY"],
    "anthropic-version": "2023-06-01",
    "anthropic-beta": "managed-agents-2026-04-01",
    "x-stainless-read-timeout": "600" if "waits_minutes" in BUGS else "30",
}
TOOL = {"type": "custom", "name": "count", "description": "x", "input_schema": {"type": "object"}}
AUTO = {"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "auto"}}}
COUNTER = itertools.count()


def attempt(method, path, body=None):
    """The response, or None if it is worth another try."""
    connection = http.client.HTTPConnection(os.environ["ANTHROPIC_BASE_URL"][len("http://") :])
    try:
        connection.request(method, f"/v1/{path}", body and json.dumps(body), HEADERS)
        response = connection.getresponse()
    except (OSError, http.client.HTTPException):
        return None
    return None if response.status == 429 or response.status >= 500 else response


def call(method, path, body=None):
    return next(filter(None, (attempt(method, path, body) for _ in range(5))))


def create(kind, **body):
    return json.load(call("POST", kind, body))["id"]


def history():
    page, events = "", []
    while True:
        listed = json.load(call("GET", f"{SESSION}/events{page}"))
        events += listed["data"]
        if not listed.get("next_page"):
            return events
        page = f"?page={listed['next_page']}"


def frames(stream):
    with suppress(OSError, http.client.HTTPException):
        yield from (json.loads(line[6:]) for line in stream if line.startswith(b"data: "))


def ask(text):
    message = {"type": "user.message", "content": [{"type": "text", "text": text}]}
    while not attempt("POST", f"{SESSION}/events", {"events": [message]}):
        if "asks_again" not in BUGS and any(e["type"] == "user.message" for e in history()):
            return


def events():
    seen = set()
    for connection in itertools.count():
        stream = call("GET", f"{SESSION}/events/stream")
        if connection == 0:
            ask(sys.stdin.read() or "Count the stock.")
        else:
            print(f"{time.strftime('%X')} reconnecting to {SESSION}")
            seen = set() if "forgets_what_it_saw" in BUGS else seen
        for event in itertools.chain(history() if connection else (), frames(stream)):
            if event.get("processed_at") and event["id"] not in seen:
                seen.add(event["id"])
                yield event
        if "never_reconnects" in BUGS:
            return


def answer(event):
    def result():
        content = [{"type": "text", "text": f"{next(COUNTER)} at {time.strftime('%X')}"}]
        keys = {"custom_tool_use_id": event["id"], "content": content}
        return {"events": [{"type": "user.custom_tool_result", **keys}]}

    if "retries_the_tool" not in BUGS:
        call("POST", f"{SESSION}/events", result())
        return
    while not attempt("POST", f"{SESSION}/events", result()):
        pass


def follow():
    """True if the turn has ended well."""
    for event in events():
        if event["type"] == "agent.custom_tool_use":
            answer(event)
        elif event.get("evaluated_permission") == "ask" and "never_approves" not in BUGS:
            allow = {
                "type": "user.tool_confirmation",
                "tool_use_id": event["id"],
                "result": "allow",
            }
            call("POST", f"{SESSION}/events", {"events": [allow]})
        elif event["type"] == "agent.message":
            blocks = event["content"][: 1 if "reads_one_block" in BUGS else None]
            print(time.strftime("%X"), "".join(block["text"] for block in blocks))
        elif event["type"] == "session.status_terminated":
            return False
        elif event["type"] == "session.status_idle" and "event_ids" not in event["stop_reason"]:
            return event["stop_reason"]["type"] == "end_turn"
    return True


# A session that waits for a tool would refuse the message that comes again.
TOOLS = [] if "asks_again" in BUGS else [TOOL, AUTO]
AGENT = create("agents", name="clerk", model="claude-sonnet-5", tools=TOOLS)
ENVIRONMENT = create("environments", name="shop")
if "has_configured_ids" in BUGS:
    AGENT, ENVIRONMENT = "agent_01Prod", "env_01Prod"
SESSION = "sessions/" + create("sessions", agent=AGENT, environment_id=ENVIRONMENT)
has_ended_well = follow()
if "never_reconnects" not in BUGS and (has_ended_well or "leaks_on_failure" not in BUGS):
    while call("POST", f"{SESSION}/archive").status == 400:  # The status may lag.
        pass
if not (has_ended_well or "ignores_failure" in BUGS):
    sys.exit("The turn failed.")
