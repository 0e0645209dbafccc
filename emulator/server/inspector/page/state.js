// What the page knows. Whoever changes it calls `changed`, and the page is drawn again.

import { byId } from "./dom.js";
import { History } from "./history.js";
import { parseExactly } from "./numbers.js";
import { withCuts } from "./requests.js";

/** If the page is a saved report, all that it holds. It then has no server. */
export const report = byId("report") && parseExactly(byId("report").textContent);

export const state = {
  /** The feed's latest answer: the world's `name`, the `world` and the `session` on screen. */
  name: null,
  server: null,
  world: null,
  session: null,
  worlds: [],
  saves: [],
  /** The rows of the session's events, and by number those of the world's requests. */
  history: new History(),
  requests: new Map(),
  /** In a report, the finding whose run is on screen. */
  finding: null,
  /** The row that marks the first choice of that run. */
  choice: null,
  /** The error of the feed, while it fails. */
  outage: null,
  /** The words for a restart or a reset that the page has seen. */
  freshStart: null,
  /** The id of a session that the address named, and that the server does not have. */
  lostSession: null,
  /** The name of another world, if it has had the latest activity. */
  activeWorld: null,
  /** In a narrow window, the region that covers the timeline: "world" or "panels". */
  drawer: null,
  /** The id of a session that the user has just started. Its message box takes the focus. */
  wantsMessageFor: null,
  /** The view of the open dialog. */
  dialog: null,
};

const listeners = [];

export const onChange = (listener) => listeners.push(listener);

export function changed(change) {
  Object.assign(state, change);
  for (const listener of listeners) listener();
}

/** With a seed, a world that was reset gives the same id to another session. */
export const identityOf = (session) => session && `${session.id} ${session.created_at}`;

/** The world's rows that are no event. */
export const otherRows = () => [state.choice, ...withCuts(state.requests)].filter(Boolean);

export const threadById = (id) => state.session?.threads.find((thread) => thread.id === id);
