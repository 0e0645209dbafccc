// Follows the feed, and wires the controls. The address after "#" names the world and session.

import { actions, feed } from "./client.js";
import { byId, options } from "./dom.js";
import * as panels from "./panels.js";
import { Timeline } from "./timeline.js";

const BETWEEN_REQUESTS_MS = 50;
const RETRY_MS = 1000;

const timeline = new Timeline((row) => panels.showEvent(row, (other) => timeline.select(other)));
const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
let state = {};
let waiting = new AbortController();

function go(change) {
  const stated = Object.entries({ ...place(), ...change }).filter(([, value]) => value);
  location.hash = new URLSearchParams(stated);
}

async function follow() {
  for (;;) {
    let pause = BETWEEN_REQUESTS_MS;
    waiting = new AbortController();
    try {
      const query = { ...place(), after: timeline.history.position, version: state.version };
      show(await feed(query, waiting.signal));
      setStatus("connection", "live", "running");
    } catch (error) {
      if (error.name === "AbortError") continue;
      setStatus("connection", `no connection: ${error.message}`, "terminated");
      pause = RETRY_MS;
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

function show(next) {
  // With a seed, a world that was reset gives the same id to another session.
  const identity = ({ session }) => `${session?.id} ${session?.created_at}`;
  if (identity(next) !== identity(state) && timeline.history.position) {
    timeline.clear();
    next = { ...next, rows: [], version: null }; // They followed on from the other session's.
  }
  state = next;
  const { world, session } = state;
  const threads = session?.threads ?? [];
  const pairs = (names) => names.map((name) => [name, name]);

  options(byId("world"), pairs([...new Set([...state.worlds, state.name])]), state.name);
  const scenarios = world?.scenarios ?? [];
  options(byId("scenario"), pairs([...scenarios].sort()), scenarios.at(-1));
  options(byId("agent"), world?.agents.map(({ id, name }) => [id, name]) ?? []);
  byId("start").hidden = !world?.agents.length;
  byId("follow").checked = !place().session;
  panels.showSessions(world?.sessions ?? [], session?.id, (id) => go({ session: id }));
  panels.showHolds(world?.holds ?? [], act);
  panels.showFindings(world, threads);
  panels.showQueue(session?.queued ?? []);
  panels.showCalls(threads, act);
  panels.showThreads(threads, act);

  byId("empty").hidden = Boolean(session);
  byId("session").hidden = !session;
  timeline.update(threads, state.rows);
  if (!session) return;
  const count = timeline.history.rows.length.toLocaleString("en");
  byId("title").textContent = session.title || session.agent_name;
  byId("subtitle").textContent = `${count} events · ${session.scenario} · ${session.id}`;
  setStatus("status", session.status, session.status);
  const over = ["terminated", "deleted"].includes(session.status);
  for (const control of [byId("interrupt"), byId("archive"), ...byId("compose").elements]) {
    control.disabled = over;
  }
}

function setStatus(id, text, kind) {
  if (byId(id).textContent !== text) byId(id).textContent = text; // Or it is announced again.
  byId(id).className = `status ${kind}`;
}

async function act(action) {
  try {
    await action(actions(state.name, state.session?.id));
    byId("refusal").hidden = true;
  } catch (error) {
    byId("refusal-text").textContent = error.message;
    byId("refusal").hidden = false;
  }
}

function on(id, type, listener) {
  byId(id).addEventListener(type, (event) => {
    if (type === "submit") event.preventDefault();
    listener(event.target);
  });
}

on("world", "change", ({ value }) => go({ world: value, session: null }));
on("scenario", "change", ({ value }) => act((to) => to.activate(value)));
on("follow", "change", ({ checked }) => go({ session: checked ? null : state.session?.id }));
on("verbose", "change", ({ checked }) => (timeline.verbose = checked));
on("interrupt", "click", () => act((to) => to.interrupt()));
on("archive", "click", () => act((to) => to.archive()));
on("dismiss", "click", () => (byId("refusal").hidden = true));
// A newer session must not take over a message that is being typed.
on("message", "input", () => go({ session: state.session.id }));
on("start", "submit", () =>
  act(async (to) => {
    const session = await to.start(byId("agent").value, state.world.environment_id);
    go({ session: session.id });
  }),
);
on("compose", "submit", (form) =>
  act(async (to) => {
    await to.message(byId("message").value);
    form.reset();
  }),
);
addEventListener("hashchange", () => {
  state.version = null;
  waiting.abort();
});
follow();
