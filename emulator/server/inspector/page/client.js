// The server. Looking uses the feed alone; acting on a session uses the API, as any client would.

import { parseExactly } from "./numbers.js";

const API_HEADERS = {
  "anthropic-beta": "managed-agents-2026-04-01",
  "anthropic-version": "2023-06-01",
  "content-type": "application/json",
  "x-emulator-inspector": "true",
};

// Another world wakes no waiting request, so this is how late its activity may show.
const FEED_SECONDS = 1;

const query = (keys) => new URLSearchParams(Object.entries(keys).filter(([, value]) => value));

/** Takes the place of the browser's own error, whose words say nothing. */
export class NoAnswer extends Error {
  at = new Date().toISOString();
  message = "The connection was dropped";
}

async function requestText(path, init) {
  const lost = () => Promise.reject(new NoAnswer());
  const response = await fetch(path, init).catch(lost);
  const body = await response.text().catch(lost);
  if (!response.ok) throw new Error(JSON.parse(body).error.message.replace(/^emulator: /, ""));
  return body;
}

const request = async (path, init) => parseExactly(await requestText(path, init));

export const fetchFeed = ({ requestsAfter, ...keys }, signal) =>
  request(
    `/_emulator/inspector/feed?${query({ ...keys, requests_after: requestsAfter, timeout: FEED_SECONDS })}`,
    { signal },
  );

const text = (words) => [{ type: "text", text: words }];

/** What can be done in a world, and to one of its sessions. */
export function actions(world, sessionId) {
  const headers = { ...API_HEADERS, "x-api-key": world };
  const call = (method, path, body) =>
    request(path, { method, headers, body: JSON.stringify(body) });
  const control = (method, parts, body) =>
    call(method, `/_emulator/${parts.map(encodeURIComponent).join("/")}`, body);

  /** A fault looks like the service's own failure. Only the journal knows better. */
  async function api(path, body = {}) {
    try {
      return await call("POST", path, body);
    } catch (refusal) {
      const entry = await call("GET", `/_emulator/inspector/last-post?${query({ path })}`);
      throw Object.assign(refusal, entry.fault && { fault: entry.fault, applied: entry.applied });
    }
  }
  const session = `/v1/sessions/${sessionId}`;
  const send = (event) => api(`${session}/events`, { events: [event] });

  return {
    sessionId,
    activate: (scenario) => control("POST", ["scenarios", scenario, "activate"]),
    start: async (choice) =>
      api("/v1/sessions", await control("POST", ["inspector", "prepare"], choice)),
    exportScenario: () => control("GET", ["inspector", "sessions", sessionId, "scenario"]),
    exportReport: () => requestText("/_emulator/report.html?scope=world", { headers }),

    // Without a session, these two reach the whole world.
    hold: (name, verb) => control("POST", ["holds", name, verb], { session: sessionId }),
    addFault: (fault) => control("POST", ["faults"], { ...fault, session: sessionId }),
    clearFaults: () => control("DELETE", ["faults"]),

    playByHand: (name) => control("POST", ["agents"], { name, by_hand: true }),
    stopPlaying: (name) => control("DELETE", ["agents", name]),
    step: (turnId, step) =>
      control("POST", ["turns", turnId, "steps"], {
        steps: [step],
        at: "<inspector>",
        timeout: 0,
      }),
    standBy: (seconds) => control("POST", ["debugging"], { seconds }),
    endTurn: (turnId) => control("POST", ["turns", turnId, "end"], {}),

    message: (words) => send({ type: "user.message", content: text(words) }),
    interrupt: (threadId) => send({ type: "user.interrupt", session_thread_id: threadId }),
    confirm: (callId, result, reason) =>
      send({
        type: "user.tool_confirmation",
        tool_use_id: callId,
        result,
        deny_message: reason || undefined,
      }),
    answer: ({ id, needs }, words, isError) =>
      send({
        type: needs,
        [needs === "user.tool_result" ? "tool_use_id" : "custom_tool_use_id"]: id,
        content: words ? text(words) : undefined,
        is_error: isError,
      }),
    archive: (threadId) => api(`${session}${threadId ? `/threads/${threadId}` : ""}/archive`),
  };
}
