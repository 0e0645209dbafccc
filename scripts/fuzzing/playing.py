"""A short session with a loaded scenario, by a client that does a little of everything."""

from random import Random
from urllib.parse import quote

from emulator.base.wire import Json, text_blocks
from emulator.engine.state import Call, Session
from emulator.scenario.model import Scenario
from fuzzing.client import Client

_MESSAGES = ["Go", "break", "Read a.txt, please", "\0<<message>>\n"]
_OUTCOME = {
    "type": "user.define_outcome",
    "description": "A haiku",
    "rubric": {"type": "text", "content": "It is short."},
}


async def play(client: Client, scenario: Scenario, random: Random) -> Session | None:
    """None if the session was refused."""
    if not (session := await _start(client, scenario, random)):
        return None
    path = f"/v1/sessions/{session.id}"
    for turn in range(random.randint(3, 8)):
        thread_id = random.choice(list(session.threads))
        move = random.choice(["go on"] * 5 + ["send", "send", "interrupt", "archive", "stream"])
        if move == "send" or not turn:
            message = {"type": "user.message", "content": text_blocks(random.choice(_MESSAGES))}
            event: Json = _OUTCOME if random.random() < 0.2 else message
            await client.post(f"{path}/events", {"events": [event]})
        elif move == "interrupt":
            event = {
                "type": "user.interrupt",
                "session_thread_id": random.choice([None, thread_id]),
            }
            await client.post(f"{path}/events", {"events": [event]})
        elif move == "archive":
            await client.post(f"{path}/threads/{thread_id}/archive")
        elif move == "stream":
            await client.get(f"{path}/events/stream?event_deltas[]=agent.message")
        elif answers := [answer(call, random) for call in session.open_calls]:
            await client.post(f"{path}/events", {"events": answers})
        elif holds := sorted(client.world.runtime.held):
            name = quote(random.choice(holds), safe="", errors="replace")
            await client.post(f"/_emulator/holds/{name}/release")
        else:
            await client.post("/_emulator/clock/advance", {"seconds": random.choice([2, 10**5])})
        await client.get("/_emulator/diagnosis")
    for view in ("", "/events", "/threads"):
        await client.get(path + view)
    for view in ("report", "files", "inspector/feed?world=emu-fuzz"):
        await client.get(f"/_emulator/{view}")
    return session


def answer(call: Call, random: Random) -> Json:
    if call.lacks_confirmation:
        result = random.choice(["allow", "allow", "deny"])
        return {"type": "user.tool_confirmation", "tool_use_id": call.id, "result": result}
    kind = "custom_tool" if call.kind == "custom" else "tool"
    result_keys = {"content": text_blocks("42"), "is_error": random.random() < 0.2}
    return {"type": f"user.{kind}_result", f"{kind}_use_id": call.id, **result_keys}


async def _start(client: Client, scenario: Scenario, random: Random) -> Session | None:
    world = client.world
    if not list(world.account.environments):
        await client.post("/v1/environments", {"name": "plain"})
    first = next(iter(scenario.document.agents), "")
    if not (agents := [a for a in world.account.agents if a.versions[-1]["name"] == first]):
        tools = [{"type": "agent_toolset_20260401"}]
        await client.post("/v1/agents", {"name": first, "model": "claude-opus-5", "tools": tools})
    agents, environments = agents or list(world.account.agents), list(world.account.environments)
    if not (agents and environments):
        return None
    body: Json = {"agent": agents[0].id, "environment_id": environments[0].id}
    if random.random() < 0.2:
        body["budget"] = {"type": "limit", "max_list_cost": {"amount": "100", "currency": "USD"}}
    if random.random() < 0.2:
        body["async_tools"] = {"type": "enabled"}
    await client.post("/v1/sessions", body)
    return next((record.session for record in world.sessions), None)
