"""An ordinary FastAPI service: an agent works on tickets, and a person approves its commands."""

from contextlib import asynccontextmanager
from typing import Literal

import anthropic
from fastapi import FastAPI, HTTPException, Request
from pydantic import BaseModel
from standardwebhooks import WebhookVerificationError

client = anthropic.AsyncAnthropic()
sessions = client.beta.sessions

TOOLS = {
    "type": "agent_toolset_20260401",
    "configs": [{"name": "bash", "permission_policy": {"type": "always_ask"}}],
}


@asynccontextmanager
async def lifespan(app):
    agent = await client.beta.agents.create(name="support", model="claude-opus-5", tools=[TOOLS])
    environment = await client.beta.environments.create(name="help-desk")
    app.state.agent_id, app.state.environment_id = agent.id, environment.id
    app.state.inbox = set()
    yield
    await client.beta.agents.archive(agent.id)


app = FastAPI(lifespan=lifespan)


class Question(BaseModel):
    text: str


class Decision(BaseModel):
    result: Literal["allow", "deny"]


class Ticket(BaseModel):
    id: str
    answer: str | None = None
    approvals: dict[str, str] = {}
    """The commands that wait for a decision, by the id of the call."""


@app.post("/tickets")
async def open_ticket(question: Question) -> Ticket:
    session = await sessions.create(
        agent=app.state.agent_id, environment_id=app.state.environment_id
    )
    content = [{"type": "text", "text": question.text}]
    return await work(session.id, {"type": "user.message", "content": content})


@app.post("/tickets/{ticket_id}/approvals/{call_id}")
async def decide(ticket_id: str, call_id: str, decision: Decision) -> Ticket:
    reply = {"type": "user.tool_confirmation", "tool_use_id": call_id, "result": decision.result}
    return await work(ticket_id, reply)


@app.post("/tickets/{ticket_id}/stop")
async def stop(ticket_id: str) -> None:
    await sessions.events.send(ticket_id, events=[{"type": "user.interrupt"}])


@app.post("/webhook")
async def hear(request: Request) -> None:
    body = (await request.body()).decode()
    try:
        event = client.beta.webhooks.unwrap(body, headers=request.headers)
    except WebhookVerificationError:
        raise HTTPException(400, "bad signature") from None
    if event.data.type == "session.status_idled":
        app.state.inbox.add(event.data.id)


@app.get("/inbox")
async def inbox() -> list[str]:
    """The tickets that have come to rest, and that a person should look at."""
    return sorted(app.state.inbox)


async def work(ticket_id, sent):
    """Send the event, and read until the agent has answered or needs a decision."""
    ticket = Ticket(id=ticket_id)
    async with await sessions.events.stream(ticket_id) as stream:
        await sessions.events.send(ticket_id, events=[sent])
        async for event in stream:
            if event.type == "agent.tool_use" and event.evaluated_permission == "ask":
                ticket.approvals[event.id] = event.input["command"]
            elif event.type == "agent.message":
                ticket.answer = "".join(block.text for block in event.content)
            elif event.type == "session.status_idle":
                return ticket
    raise HTTPException(502, "the session's events ended early")
