import type Anthropic from "@anthropic-ai/sdk";

/** Has a team review a change, asks `approve` about each of its calls, and returns the verdict. */
export async function review(client: Anthropic, change: string, approve: () => boolean) {
  const { sessions } = client.beta;
  const { id } = await sessions.create({ agent: "agent_lead", environment_id: "env_team" });
  const stream = await sessions.events.stream(id); // Before the send: streams never replay.
  await sessions.events.send(id, {
    events: [{ type: "user.message", content: [{ type: "text", text: change }] }],
  });

  let verdict = "";
  const owingReports = new Set<string>(); // The session can idle early, while a child still works.
  for await (const event of stream) {
    if (event.type === "agent.tool_use" && event.evaluated_permission === "ask") {
      const result = approve() ? "allow" : "deny";
      await sessions.events.send(id, {
        events: [{ type: "user.tool_confirmation", tool_use_id: event.id, result }],
      });
    } else if (event.type === "agent.message") {
      verdict = event.content.map((block) => (block.type === "text" ? block.text : "")).join("");
    } else if (event.type === "agent.thread_message_sent") {
      owingReports.add(event.to_session_thread_id);
    } else if (event.type === "agent.thread_message_received") {
      owingReports.delete(event.from_session_thread_id);
    } else if (event.type === "session.status_idle" && event.stop_reason.type === "end_turn") {
      if (owingReports.size === 0) return verdict;
    }
  }
  throw new Error("the stream ended before the review did");
}
