// One row of the timeline.

import { el } from "./dom.js";
import { searchWords } from "./filters.js";
import { name } from "./names.js";
import { actorOf, summaryOf } from "./summary.js";

// More than any row shows, and little enough to lay out.
const LONGEST = 400;
const BEFORE_MATCH = 12;

/** What comes before the part of a type that a narrow row keeps. */
const FAMILY =
  /^(agent\.(thread_message_)?|session\.(thread_(status_)?)?|user\.tool_|workflow_run\.(status_)?|span\.|sessions\.(?=.*\.))/;

export function rowView(row, label, attributes) {
  const { about, text } = summaryOf(row);
  return el(
    "div",
    attributes,
    name(label ?? { label: actorOf(row), rest: actorOf(row) }),
    typeView(row.type),
    el(
      "span",
      { class: "summary" },
      about && [el("span", { class: "about" }, marked(about)), " "],
      marked(aroundMatch(text)),
    ),
  );
}

/** The message that a thread is writing, which is no event yet. Its end is what is new. */
export const previewView = (text, label, attributes) =>
  el(
    "div",
    attributes,
    name(label),
    typeView("writing…"),
    el("span", { class: "summary" }, el("span", {}, text.slice(-LONGEST))),
  );

function typeView(type) {
  const family = type.match(FAMILY)?.[0] ?? "";
  return el(
    "span",
    { class: "type", title: type },
    el("span", { class: "family" }, family),
    type.slice(family.length),
  );
}

function matcher() {
  const escaped = searchWords().map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return escaped.length > 0 ? new RegExp(`(${escaped.join("|")})`, "iu") : null;
}

function aroundMatch(text) {
  const at = matcher() ? text.normalize("NFC").search(matcher()) : 0;
  if (at <= 2 * BEFORE_MATCH) return text.slice(0, LONGEST);
  return `…${text.normalize("NFC").slice(at - BEFORE_MATCH, at + LONGEST)}`;
}

/** The text, with what the search has found in it marked. */
export function marked(text) {
  if (!matcher()) return text;
  const parts = text.normalize("NFC").split(matcher());
  return parts.map((part, index) => (index % 2 ? el("mark", {}, part) : part));
}
