// What the page knows. Whoever changes it calls `changed`, and the page is drawn again.

import { History } from "./history.js";

export const state = {
  /** The feed's latest answer: the world's `name`, the `world` and the `session` on screen. */
  name: null,
  world: null,
  session: null,
  worlds: [],
  saves: [],
  /** The rows of the session's events, and by number those of the world's requests. */
  history: new History(),
  requests: new Map(),
  /** Why the feed fails, while it does. */
  outage: null,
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

export const threadById = (id) => state.session?.threads.find((thread) => thread.id === id);
