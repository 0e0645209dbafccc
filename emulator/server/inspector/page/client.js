// The server. Looking uses the feed alone; acting uses the API, as any other client would.

const API_HEADERS = {
  "anthropic-beta": "managed-agents-2026-04-01",
  "anthropic-version": "2023-06-01",
};
// A new world wakes no waiting request, so this is how late it may appear.
const FEED_SECONDS = 2;

async function request(path, init) {
  const response = await fetch(path, init);
  const body = await response.json();
  if (!response.ok) throw new Error(body.error.message);
  return body;
}

export function feed(query, signal) {
  const stated = Object.entries({ ...query, timeout: FEED_SECONDS }).filter(([, value]) => value);
  return request(`/_emulator/inspector/feed?${new URLSearchParams(stated)}`, { signal });
}

const text = (words) => [{ type: "text", text: words }];

/** What can be done in a world, and to one of its sessions. */
export function actions(world, sessionId) {
  const headers = { ...API_HEADERS, "content-type": "application/json", "x-api-key": world };
  const post = (path, body = {}) =>
    request(path, { method: "POST", headers, body: JSON.stringify(body) });
  const control = (kind, name, verb) =>
    post(`/_emulator/${kind}/${encodeURIComponent(name)}/${verb}`);
  const session = `/v1/sessions/${sessionId}`;
  const send = (event) => post(`${session}/events`, { events: [event] });

  return {
    activate: (scenario) => control("scenarios", scenario, "activate"),
    release: (hold) => control("holds", hold, "release"),
    close: (hold) => control("holds", hold, "close"),
    async start(agent, environmentId) {
      const id = environmentId ?? (await post("/v1/environments", { name: "inspector" })).id;
      return post("/v1/sessions", { agent, environment_id: id });
    },
    message: (words) => send({ type: "user.message", content: text(words) }),
    interrupt: (threadId) => send({ type: "user.interrupt", session_thread_id: threadId }),
    confirm: (callId, result, reason) =>
      send({
        type: "user.tool_confirmation",
        tool_use_id: callId,
        result,
        deny_message: reason || undefined,
      }),
    answer: (callId, words, isError) =>
      send({
        type: "user.custom_tool_result",
        custom_tool_use_id: callId,
        content: words ? text(words) : undefined,
        is_error: isError,
      }),
    archive: (threadId) => post(`${session}${threadId ? `/threads/${threadId}` : ""}/archive`),
  };
}
