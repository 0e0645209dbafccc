import Anthropic from "@anthropic-ai/sdk";

type Event = Anthropic.Beta.Sessions.BetaManagedAgentsSessionEvent;

const client = new Anthropic();

/** There are no heartbeats, so a stream that is silent for this long may be dead. */
const QUIET_SECONDS = 30;

/** There will be no verdict. Nothing has been left running. */
export class ReviewFailed extends Error {}

/** Has a team review a change, asks `approve` about each of its calls, and returns the verdict. */
export async function review(change: string, approve: () => boolean) {
  const { sessions } = client.beta;
  const { id } = await sessions.create({ agent: "agent_lead", environment_id: "env_team" });
  await ask(id, change);

  let verdict = "";
  const busy = new Set<string>(); // The session can idle early, while a child still works.
  for await (const event of follow(id)) {
    const failure = failureIn(event);
    if (failure) {
      // Whoever still works costs money. A session that has terminated refuses this.
      await sessions.events.send(id, { events: [{ type: "user.interrupt" }] }).catch(() => {});
      throw new ReviewFailed(failure);
    }
    if (event.type === "agent.tool_use" && event.evaluated_permission === "ask") {
      const result = approve() ? "allow" : "deny";
      await sessions.events
        .send(id, { events: [{ type: "user.tool_confirmation", tool_use_id: event.id, result }] })
        .catch((error) => {
          // The session has ended meanwhile, and its events will say why.
          if (!(error instanceof Anthropic.BadRequestError)) throw error;
        });
    } else if (event.type === "agent.message") {
      verdict = textOf(event);
    } else if (event.type === "agent.thread_message_sent") {
      busy.add(event.to_session_thread_id);
    } else if (event.type === "session.thread_status_running") {
      busy.add(event.session_thread_id);
    } else if (event.type === "session.thread_status_idle") {
      // A child is not done when it reports, but when it idles.
      if (event.stop_reason.type === "end_turn") busy.delete(event.session_thread_id);
    } else if (event.type === "session.status_idle" && event.stop_reason.type === "end_turn") {
      if (busy.size === 0) break;
    }
  }
  return verdict;
}

/** Why the coordinator, or anyone whom it asked, has failed, if that is what the event means. */
function failureIn(event: Event): string | undefined {
  if (event.type === "session.status_terminated" || event.type === "session.deleted") {
    return `the session is gone: ${event.type}`;
  }
  if (event.type === "session.status_idle" || event.type === "session.thread_status_idle") {
    const reason = event.stop_reason.type;
    if (reason !== "end_turn" && reason !== "requires_action") return `a turn ended with ${reason}`;
  }
  // The notice of a failure arrives like a report, and may be the only sign of it.
  if (event.type === "agent.thread_message_received") {
    const text = textOf(event);
    if (text.startsWith(`[child ${event.from_session_thread_id} failed`)) return text;
  }
  return undefined;
}

/** The SDK would retry a send whose reply was lost. The history says whether it arrived. */
async function ask(id: string, text: string) {
  const { events } = client.beta.sessions;
  for (let failures = 0; ; failures++) {
    try {
      const content = [{ type: "text" as const, text }];
      await events.send(id, { events: [{ type: "user.message", content }] }, { maxRetries: 0 });
      return;
    } catch (error) {
      if (!isTransient(error) || failures === 10) throw error;
    }
    await backOff(failures);
    if ((await events.list(id, { types: ["user.message"] })).data.length > 0) return;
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

function textOf(event: { content: { type: string; text?: string }[] }) {
  return event.content.map((block) => block.text ?? "").join("");
}
