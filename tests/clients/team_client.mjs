// Builds a team, approves a child's call and prints the answer.
import Anthropic from "@anthropic-ai/sdk";

const { beta } = new Anthropic();
const model = "claude-opus-5";
const tools = [
  { type: "agent_toolset_20260401", default_config: { permission_policy: { type: "always_ask" } } },
];
const agents = [];
for (const name of ["reviewer", "tester"]) {
  agents.push((await beta.agents.create({ name, model, tools })).id);
}
const multiagent = { type: "coordinator", agents };
const lead = await beta.agents.create({ name: "lead", model, multiagent });
const environment = await beta.environments.create({ name: "e" });
const session = await beta.sessions.create({ agent: lead.id, environment_id: environment.id });
const send = (event) => beta.sessions.events.send(session.id, { events: [event] });

const stream = await beta.sessions.events.stream(session.id);
await send({ type: "user.message", content: [{ type: "text", text: "the fix" }] });
for await (const event of stream) {
  if (event.type === "agent.tool_use") {
    await send({ type: "user.tool_confirmation", tool_use_id: event.id, result: "allow" });
  } else if (event.type === "agent.message") {
    console.log(event.content[0].text);
  } else if (event.type === "session.status_idle" && event.stop_reason.type === "end_turn") {
    break;
  }
}

for await (const thread of beta.sessions.threads.list(session.id, { statuses: ["idle"] })) {
  if (thread.parent_thread_id) {
    const archived = await beta.sessions.threads.archive(thread.id, { session_id: session.id });
    console.log(thread.agent.name, archived.status);
  }
}
