"""Builds a team, approves a child's call and prints the answer. Runs on any SDK with threads."""

import anthropic

beta = anthropic.Anthropic().beta
ask = {
    "type": "agent_toolset_20260401",
    "default_config": {"permission_policy": {"type": "always_ask"}},
}
members = [
    beta.agents.create(name=n, model="claude-opus-5", tools=[ask]).id
    for n in ("reviewer", "tester")
]
lead = beta.agents.create(
    name="lead", model="claude-opus-5", multiagent={"type": "coordinator", "agents": members}
)
session = beta.sessions.create(agent=lead.id, environment_id=beta.environments.create(name="e").id)

print(anthropic.__version__)
with beta.sessions.events.stream(session.id) as stream:
    content = [{"type": "text", "text": "the fix"}]
    beta.sessions.events.send(session.id, events=[{"type": "user.message", "content": content}])
    for event in stream:
        if event.type == "agent.tool_use":
            answer = {"type": "user.tool_confirmation", "tool_use_id": event.id, "result": "allow"}
            beta.sessions.events.send(session.id, events=[answer])
        elif event.type == "agent.message":
            print(event.content[0].text)
        elif event.type == "session.status_idle" and event.stop_reason.type == "end_turn":
            break

for thread in list(beta.sessions.threads.list(session.id))[1:]:
    print(thread.agent.name, beta.sessions.threads.archive(thread.id, session_id=session.id).status)
