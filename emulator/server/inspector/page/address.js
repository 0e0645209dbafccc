// The view, which the address holds after its "#" so that it can be reloaded and shared.

import { changed, state } from "./state.js";

// Safari refuses more than 100 changes of the address in ten seconds. Only a long burst, such as a
// held key, is slowed for that, since a reload loses whatever the address does not have yet.
const BURST = 25;
const REGAIN_EVERY_MS = 150;

const read = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Its keys are finding, world, session, event, search, thread, type, routine, requests, raw and folded. */
export let view = read();
let writesLeft = BURST;
let isAddressBehind = false;

export const NO_FILTERS = { search: null, thread: null, type: null };

/** Change part of the view. A row or a filter is about one session, so that is named too. */
export function adjust(change) {
  const isOfSession = change.event || Object.keys(NO_FILTERS).some((key) => change[key]);
  const place = isOfSession ? placeOnScreen() : {};
  view = stated({ ...view, ...place, ...change });
  write();
  changed();
}

/**
 * Show another world or session. The browser's Back button returns from it. A search goes along
 * only to a session that is named, since it would hide the rows of one that is yet to come.
 */
export function go(place) {
  const left = place.session ? { thread: null } : NO_FILTERS;
  view = stated({ ...view, session: null, event: null, ...left, ...place });
  history.pushState(null, "", address());
  changed({ drawer: null, lostSession: null, freshStart: null });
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
  isAddressBehind = writesLeft === 0;
  if (isAddressBehind) return;
  if (writesLeft-- === BURST) setTimeout(regainWrite, REGAIN_EVERY_MS);
  history.replaceState(null, "", address());
}

function regainWrite() {
  if (++writesLeft < BURST) setTimeout(regainWrite, REGAIN_EVERY_MS);
  if (isAddressBehind) write();
}

addEventListener("popstate", () => {
  view = read();
  changed({ lostSession: null, freshStart: null });
});
