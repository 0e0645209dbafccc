// Keeps the state up to date with the world and the session that the address names.

import { adjust, NO_FILTERS, view } from "./address.js";
import { fetchFeed } from "./client.js";
import { History } from "./history.js";
import { requestRow } from "./requests.js";
import { changed, identityOf, onChange, state } from "./state.js";
import { clockTime } from "./widgets.js";

const BETWEEN_REQUESTS_MS = 40;
const RETRY_MS = 500;
const REQUESTS_KEPT = 5000;

let version = null;
let requestsAfter = 0;
let waiting = null;

export async function follow() {
  onChange(() => {
    if (waiting && (waiting.world !== view.world || waiting.session !== view.session)) {
      waiting.controller.abort();
    }
  });
  for (;;) {
    const { world, session } = view;
    const query = { world, session, version, after: state.history.position, requestsAfter };
    waiting = { world, session, controller: new AbortController() };
    const news = await fetchFeed(query, waiting.controller.signal).catch((error) => error);
    if (waiting.controller.signal.aborted) continue;
    waiting = null;
    if (news instanceof Error) changed({ outage: news });
    else take(news);
    await new Promise((wake) => setTimeout(wake, state.outage ? RETRY_MS : BETWEEN_REQUESTS_MS));
  }
}

function take({ rows, requests, ...news }) {
  if (news.version === version && !rows.length && !state.outage) return;
  const isOtherWorld = news.world?.identity !== state.world?.identity;
  const isOtherSession = identityOf(news.session) !== identityOf(state.session);
  // What came then follows on from what the page has of another world or session.
  const missesStart = (isOtherWorld && requestsAfter) || (isOtherSession && state.history.position);
  if (isOtherWorld) [state.requests, requestsAfter] = [new Map(), 0];
  if (isOtherSession) state.history = new History();
  version = missesStart ? null : news.version;
  if (missesStart) return;

  for (const row of rows) state.history.add(row);
  if (requests.length) keep(requests);
  // Those that are still waiting for their answers come again.
  const [firstUnanswered] = news.world?.unanswered ?? [];
  requestsAfter = firstUnanswered
    ? firstUnanswered - 1
    : Math.max(requests.at(-1)?.number ?? 0, requestsAfter);
  const noticed = { activeWorld: activeWorld(news), freshStart: freshStart(news), outage: null };
  Object.assign(state, noticed, news);
  if (view.session && view.session !== news.session?.id) {
    state.lostSession = view.session;
    adjust({ session: null, event: null, ...NO_FILTERS });
  } else changed();
}

function keep(requests) {
  const added = requests.map((request) => [request.number, requestRow(request)]);
  const all = [...new Map([...state.requests, ...added])].sort(([a], [b]) => a - b);
  state.requests = new Map(all.slice(-REQUESTS_KEPT));
}

function freshStart({ name, server, world }) {
  const now = clockTime(new Date().toISOString());
  if (state.server && server !== state.server) return `The server restarted at ${now}.`;
  const isReplaced = name === state.name && state.world && state.world.identity !== world?.identity;
  if (!isReplaced) return state.freshStart;
  return `The world ${name} was reset or freed at ${now}.`; // To the server, those are one thing.
}

function activeWorld({ name, worlds }) {
  if (!state.name) {
    const latest = worlds.reduce((a, b) => (b.last_session_at > a.last_session_at ? b : a));
    return latest.name !== name && latest.sessions > 0 ? latest.name : null;
  }
  if (name !== state.name) return null;
  const before = new Map(state.worlds.map((world) => [world.name, world.requests]));
  const others = worlds.filter((world) => world.name !== name);
  const called = others.find((world) => world.requests > (before.get(world.name) ?? 0));
  return (called ?? others.find((world) => world.name === state.activeWorld))?.name ?? null;
}
