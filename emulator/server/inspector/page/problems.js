// Refused requests, cut streams, errors and warnings. Those of other sessions are folded away.

import { adjust, go } from "./address.js";
import { el } from "./dom.js";
import { worldDrafts } from "./drafts.js";
import { outcomeOf, reasonOf } from "./requests.js";
import { changed, otherRows, report, state } from "./state.js";
import { button, disclosure, heading, line, link, shortId } from "./widgets.js";

const SHOWN = 50;

/** The page only hides them. The server keeps them for its verdict. */
const cleared = new Set();

/** A request that is refused again has another row, and so comes back. */
const identityOf = ({ code, message, session_id: sessionId, row }) =>
  JSON.stringify([state.world.identity, code, message, sessionId, row]);

function gathered() {
  const { findings, sessions } = state.world;
  const known = new Set(sessions.map(({ id }) => id));
  const all = [...refusals(), ...findings.toReversed()].filter(
    (each) => !cleared.has(identityOf(each)),
  );
  // A refused request may name a session that never was.
  const isElsewhere = ({ session_id: id, row }) =>
    id !== state.session?.id && (row ? known.has(id) : Boolean(id));
  const mayPass = (problem) => problem.is_provisional && !report; // In a report, nothing goes on.
  return {
    here: all.filter((each) => !isElsewhere(each) && !mayPass(each)),
    provisional: all.filter((each) => !isElsewhere(each) && mayPass(each)),
    elsewhere: all.filter(isElsewhere),
  };
}

/** The newest first. A client that retries gets one card. */
function refusals() {
  const cards = new Map();
  for (const { key, kind, type, request, note, sessionId } of otherRows().reverse()) {
    if (kind !== "fault" && kind !== "refused") continue;
    const [code, message] = note
      ? [type, note]
      : [`${outcomeOf(request)} ${type}`, reasonOf(request)];
    const same = JSON.stringify([code, message, sessionId]);
    const level = kind === "fault" ? "warning" : "error";
    if (!cards.has(same))
      cards.set(same, { code, message, level, session_id: sessionId, row: key, times: 0 });
    cards.get(same).times += 1;
  }
  return cards.values();
}

export const problemCount = () => gathered().here.length;

export function problems() {
  const { here, provisional, elsewhere } = gathered();
  if (here.length + provisional.length + elsewhere.length === 0) return null;
  const clear = () => {
    for (const problem of here) cleared.add(identityOf(problem));
    changed();
  };
  const folded = (key, text, items, draw) =>
    items.length > 0 &&
    disclosure(
      worldDrafts("problems"),
      { key, text: `${text} (${items.length})` },
      list(key, items, draw),
    );
  return el(
    "div",
    { class: "section", key: "problems", id: "problems" },
    heading(
      "Problems",
      here.length,
      here.length > 0 && button("Clear", clear, { subject: "these problems" }),
    ),
    here.length > 0 && list("here", here, cardHere),
    folded("provisional", "Warnings if it ended now", provisional, cardHere),
    folded("elsewhere", "In other sessions", elsewhere, cardElsewhere),
  );
}

const list = (key, items, draw) =>
  el(
    "ul",
    { key },
    items.slice(0, SHOWN).map(draw),
    items.length > SHOWN && el("li", { class: "quiet" }, `and ${items.length - SHOWN} older ones`),
  );

function cardHere(problem) {
  const show = () => {
    adjust({ event: problem.row });
    changed({ drawer: null });
  };
  return card(problem, problem.row && link("Details", show, { subject: `of ${problem.code}` }));
}

function cardElsewhere(problem) {
  const place = { world: state.name, session: problem.session_id, event: problem.row };
  return card(
    problem,
    link(shortId(problem.session_id), () => go(place)),
  );
}

const card = ({ code, message, level, times, session_id: sessionId }, control) =>
  el(
    "li",
    { key: JSON.stringify([code, message, sessionId]), class: `card ${level}` },
    line(
      el("strong", {}, code),
      times > 1 && el("span", { class: "count" }, `${times} times`),
      control,
    ),
    el("p", {}, message),
  );
