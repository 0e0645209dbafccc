"""A short program of the kind that a quick start leads to. It works, until something goes wrong.

agents-emulator audit -- python examples/python/naive.py
"""

import itertools

from anthropic import Anthropic

TICKETS = itertools.count(101)
OPEN_TICKET = {
    "type": "custom",
    "name": "open_ticket",
    "description": "Opens a ticket, and returns its number.",
    "input_schema": {"type": "object", "properties": {"title": {"type": "string"}}},
}

beta = Anthropic().beta
model = "claude-sonnet-5"
reviewer = beta.agents.create(name="reviewer", model=model, tools=[OPEN_TICKET])
tester = beta.agents.create(name="tester", model=model)
roster = {"type": "coordinator", "agents": [reviewer.id, tester.id]}
lead = beta.agents.create(name="lead", model=model, multiagent=roster)
environment = beta.environments.create(name="reviews")
session = beta.sessions.create(agent=lead.id, environment_id=environment.id)


def send(event_type, text, **fields):
    event = {"type": event_type, "content": [{"type": "text", "text": text}], **fields}
    beta.sessions.events.send(session.id, events=[event])


with beta.sessions.events.stream(session.id) as stream:
    send("user.message", "Review the login fix.")
    for event in stream:
        if event.type == "agent.custom_tool_use":
            send("user.custom_tool_result", f"Ticket {next(TICKETS)}", custom_tool_use_id=event.id)
        elif event.type == "agent.message":
            print(event.content[0].text)
        elif event.type == "session.status_idle" and event.stop_reason.type != "requires_action":
            break

beta.sessions.archive(session.id)
