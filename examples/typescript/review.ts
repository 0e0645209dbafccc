import Anthropic from "@anthropic-ai/sdk";
import { type Event, Progress, textOf } from "./progress.js";

type Outgoing = Anthropic.Beta.Sessions.BetaManagedAgentsEventParams;

const OWNERS: Record<string, string> = { "login.py": "the accounts team" };
const STOP = "Stop the workflow runs.";

const client = new Anthropic();

/** There are no heartbeats, so a stream that is silent for this long may be dead. */
const QUIET_SECONDS = 30;

/** There will be no verdict. Nothing has been left running. */
export class ReviewFailed extends Error {}

/** Has a team review a change, asks `approve` about each of its calls, and returns the verdict. */
export async function review(change: string, approve: () => boolean, { asyncTools = false } = {}) {
  const { sessions } = client.beta;
  const { id } = await sessions.create({
    agent: "agent_lead",
    environment_id: "env_team",
    async_tools: { type: asyncTools ? "enabled" : "disabled" },
  });
  await ask(id, change);

  const progress = new Progress();
  let hasAskedToStop = false;
  for await (const event of follow(id)) {
    progress.note(event);
    if (progress.failure && !progress.needsMoreThanAnInterrupt) {
      // Whoever still works costs money. A session that has terminated refuses this.
      await sessions.events.send(id, { events: [{ type: "user.interrupt" }] }).catch(() => {});
      throw new ReviewFailed(progress.failure);
    }
    // A call is answered as it arrives: no idle may come for it, or several may.
    // If its thread or the session has ended meanwhile, the events will say why.
    for (const answer of answersTo(event, approve)) {
      await isAccepted(sendOnce(id, answer, (sent) => callIdOf(sent) === event.id));
    }
    if (progress.isOver && !progress.failure) break;
    if (progress.failure && !hasAskedToStop) {
      // Only the agent can stop a workflow run. While a call is open, the message may be refused.
      hasAskedToStop = progress.hasUnreadMessage = await isAccepted(ask(id, STOP));
    }
  }
  return progress.verdict;
}

function answersTo(call: Event, approve: () => boolean): Outgoing[] {
  const isCustom = call.type === "agent.custom_tool_use";
  if (!isCustom && call.type !== "agent.tool_use" && call.type !== "agent.mcp_tool_use") return [];
  const answers: Outgoing[] = [];
  let permission = call.evaluated_permission;
  if (permission === "ask") {
    permission = approve() ? "allow" : "deny";
    answers.push({ type: "user.tool_confirmation", tool_use_id: call.id, result: permission });
  }
  if (isCustom && permission === "allow") {
    const content = [{ type: "text" as const, text: OWNERS[String(call.input.path)] ?? "nobody" }];
    answers.push({ type: "user.custom_tool_result", custom_tool_use_id: call.id, content });
  }
  return answers;
}

function callIdOf(answer: Event) {
  if (answer.type === "user.custom_tool_result") return answer.custom_tool_use_id;
  return answer.type === "user.tool_confirmation" ? answer.tool_use_id : undefined;
}

async function isAccepted(request: Promise<unknown>) {
  try {
    await request;
    return true;
  } catch (error) {
    if (error instanceof Anthropic.BadRequestError) return false;
    throw error;
  }
}

function ask(id: string, text: string) {
  const isIt = (sent: Event) => sent.type === "user.message" && textOf(sent) === text;
  return sendOnce(id, { type: "user.message", content: [{ type: "text", text }] }, isIt);
}

/** The SDK would retry a send whose reply was lost. The history says whether it arrived. */
async function sendOnce(id: string, event: Outgoing, isIt: (sent: Event) => boolean) {
  const { events } = client.beta.sessions;
  for (let failures = 0; ; failures++) {
    try {
      await events.send(id, { events: [event] }, { maxRetries: 0 });
      return;
    } catch (error) {
      if (!isTransient(error) || failures === 10) throw error;
    }
    await backOff(failures);
    for await (const sent of events.list(id, { types: [event.type] })) if (isIt(sent)) return;
  }
}

/** The session's events, each once and in order, whatever happens to the connection. */
async function* follow(id: string): AsyncGenerator<Event> {
  const { events } = client.beta.sessions;
  const seen = new Set<string>();
  // An event without a time is still queued, and will come again.
  const isNew = (event: Event) =>
    Boolean(event.processed_at) && !seen.has(event.id) && Boolean(seen.add(event.id));

  for (let failures = 0; ; failures++) {
    const connection = new AbortController();
    const timer = setTimeout(() => connection.abort(), QUIET_SECONDS * 1000);
    try {
      // The header lets the emulator stand in for the timer, so that no test has to wait for it.
      const headers = { "x-stainless-read-timeout": String(QUIET_SECONDS) };
      const stream = await events.stream(id, {}, { signal: connection.signal, headers });
      // Streams never replay, so the history is read once the stream is open.
      for await (const event of events.list(id)) if (isNew(event)) yield event;
      for await (const event of stream) {
        timer.refresh();
        failures = 0;
        if ("id" in event && isNew(event)) yield event;
      }
    } catch (error) {
      if (!isTransient(error)) throw error;
    } finally {
      clearTimeout(timer);
      connection.abort();
    }
    await backOff(failures);
  }
}

function isTransient(error: unknown) {
  const status = error instanceof Anthropic.APIError ? error.status : undefined;
  return status === undefined || status === 429 || status >= 500;
}

function backOff(failures: number) {
  return new Promise((resolve) => setTimeout(resolve, Math.min(2 ** failures, 5000)));
}
