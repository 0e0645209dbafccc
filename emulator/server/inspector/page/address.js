// The view, which the address holds after its "#" so that it can be reloaded and shared.

import { changed, state } from "./state.js";

// Safari refuses to change the address more than a few times a second.
const WRITE_EVERY_MS = 150;

const read = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Its keys are world, session, event, search, thread, type, routine, requests and raw. */
export let view = read();
let cooldown = null;

/** Change part of the view. What names a row or a thread needs its session named too. */
export function adjust(change) {
  const place = change.event || change.thread ? placeOnScreen() : {};
  view = stated({ ...view, ...place, ...change });
  if (!cooldown) write();
  changed();
}

/** Show another world or session. The browser's Back button returns from it. */
export function go(place) {
  view = stated({ ...view, session: null, event: null, thread: null, ...place });
  history.pushState(null, "", address());
  changed({ drawer: null, lostSession: null });
}

/** Stop following the newest session, so that it cannot take this one from under the user. */
export function stay() {
  if (!view.session) adjust(placeOnScreen());
}

const placeOnScreen = () => ({ world: state.name, session: state.session?.id });

const address = () => `#${new URLSearchParams(view)}`;

function stated(keys) {
  return Object.fromEntries(Object.entries(keys).filter(([, value]) => value));
}

function write() {
  const written = view;
  history.replaceState(null, "", address());
  cooldown = setTimeout(() => {
    cooldown = null;
    if (view !== written) write();
  }, WRITE_EVERY_MS);
}

addEventListener("popstate", () => {
  view = read();
  changed({ lostSession: null });
});
