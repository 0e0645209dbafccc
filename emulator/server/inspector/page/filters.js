// Which rows the view asks for, and the bar that chooses them.

import { adjust, NO_FILTERS, view } from "./address.js";
import { byId, el } from "./dom.js";
import { hasFailed, interleave } from "./requests.js";
import { otherRows, state } from "./state.js";
import { actorOf, summaryOf } from "./summary.js";
import { link, options, toggle } from "./widgets.js";

const GROUPS = {
  messages: ["Messages", (row) => /[._]message(_|$)/.test(row.type) && !row.request],
  tools: ["Calls and results", (row) => row.call],
  problems: [
    "Errors and refusals",
    (row) => ["error", "fault", "refused"].includes(row.kind) || row.event?.is_error,
  ],
  requests: ["Requests", (row) => row.request],
};

const folded = (text) => text.normalize("NFC").toLowerCase();

export const searchWords = () =>
  folded(view.search ?? "")
    .split(/\s+/)
    .filter(Boolean);

/** It changes whenever the user asks for other rows. */
export const filterKey = () =>
  JSON.stringify([view.search, view.thread, view.type, view.routine, view.requests]);

let last = { inputs: [] };

/**
 * The rows to show. Every row gets a `line`: for a hidden one, that is half way between its shown
 * neighbours, where the lanes still have to bend.
 */
export function shownRows() {
  const { history, requests, session } = state;
  const inputs = [history, history.rows.length, requests, session?.id, filterKey()];
  if (inputs.some((input, index) => input !== last.inputs[index])) {
    const own = otherRows().filter((row) => session && row.sessionId === session.id);
    const isWanted = wanted();
    last = { inputs, rows: [] };
    for (const row of interleave(history.rows, own)) {
      row.line = isWanted(row) ? last.rows.push(row) - 1 : last.rows.length - 0.5;
    }
  }
  return last.rows;
}

/** A search or a type looks through the rows that are otherwise left out too. */
function wanted() {
  const words = searchWords();
  const { thread, type } = view;
  const isOfType = Object.hasOwn(GROUPS, type)
    ? GROUPS[type][1]
    : (row) => !type || row.type === type;
  const isUsual = (row) =>
    row.request ? view.requests || hasFailed(row.request) : view.routine || !row.routine;
  return (row) =>
    (words.length > 0 || type || isUsual(row)) &&
    isOfType(row) &&
    (!thread || concerns(row, thread)) &&
    words.every((word) => searchTextOf(row).includes(word));
}

const concerns = (row, threadId) =>
  row.request ? row.request.path.includes(threadId) : row.thread_id === threadId;

function searchTextOf(row) {
  const values = (value) =>
    value && typeof value === "object" ? Object.values(value).flatMap(values) : [value];
  const threads = state.session.threads.length; // A new thread can renumber the others' labels.
  if (row.searched?.threads !== threads) {
    const parts = [actorOf(row), row.type, summaryOf(row), row.event ?? row.request];
    row.searched = { threads, text: folded(values(parts).join("\n")) };
  }
  return row.searched.text;
}

export const isFiltered = () => Boolean(view.search || view.thread || view.type);

const clearFilters = () => adjust(NO_FILTERS);

function goToFirstResult(event) {
  const [first] = shownRows();
  if (event.key !== "Enter" || event.isComposing || !first) return;
  adjust({ event: first.key });
  byId("timeline").focus();
}

export function filterBar() {
  const edits = (key, label) => ({
    key,
    "aria-label": label,
    value: view[key] ?? "",
    oninput: ({ target }) => adjust({ [key]: target.value }),
  });
  const flips = (key, label, title) =>
    toggle(label, view[key], () => adjust({ [key]: view[key] ? null : "1" }), { title });
  const threads = state.session.threads.map(({ id, label }) => [id, label]);
  const groups = Object.entries(GROUPS).map(([key, [label]]) => [key, label]);
  const types = new Set(state.history.types);
  if (view.type && !Object.hasOwn(GROUPS, view.type)) types.add(view.type);
  return [
    el("input", {
      ...edits("search", "Search"),
      id: "search",
      type: "search",
      placeholder: "Search ( / )",
      autocomplete: "off",
      onkeydown: goToFirstResult,
    }),
    el("select", edits("thread", "Thread"), options([["", "All threads"], ...threads])),
    el(
      "select",
      edits("type", "Type"),
      options([["", "All types"], ...groups]),
      el("optgroup", { label: "Events" }, options([...types].sort())),
    ),
    isFiltered()
      ? link(`${shownRows().length.toLocaleString("en")} found · Clear`, clearFilters, {
          key: "clear",
        })
      : null,
    !view.search &&
      !view.type && [
        flips("requests", "Requests", "Also the requests that succeeded"),
        flips(
          "routine",
          "Statuses",
          "Also model spans, heartbeats, usage and routine status events",
        ),
      ],
  ];
}
