// The timeline. Only the rows in view are in the document, so its length does not matter.

import { adjust, view } from "./address.js";
import { selectedRow } from "./detail.js";
import { byId, el, patch } from "./dom.js";
import { filterKey, isFiltered, shownRows } from "./filters.js";
import { drawLanes, laneNames, layOutLanes } from "./lanes.js";
import { splitLabels } from "./names.js";
import { previewView, rowView } from "./rows.js";
import { state } from "./state.js";
import { count, link } from "./widgets.js";

// By the room that the lanes leave for text: whole types, short types, or two lines a row.
const FORMS = [
  { name: "wide", least: 580, rowHeight: 26 },
  { name: "short", least: 440, rowHeight: 26 },
  { name: "stacked", least: -Infinity, rowHeight: 42 },
];
const SPARE_ROWS = 6;

const [timeline, names, track, news] = ["timeline", "lane-names", "track", "news"].map(byId);
let layout = null;
let followsEnd = true;
let scrolledTo = 0;
let isSelectionInView = false;
/** The line from which rows have come below the view, and have not been seen since. */
let unseenFrom = Infinity;

export function drawTimeline() {
  timeline.hidden = !state.session;
  if (!state.session) return patch(news);
  const before = layout;
  const anchor = before?.shown[Math.ceil(timeline.scrollTop / before.rowHeight)];
  layout = layOut();
  const { shown, selected, rowHeight, history, filters, width } = layout;

  if (history !== before?.history) followsEnd = true;
  else if (anchor && !followsEnd && anchor.line !== before.shown.indexOf(anchor)) {
    scrollTo(anchor.line * rowHeight);
  }
  const isSameList = history === before?.history && filters === before.filters;
  unseenFrom = isSameList ? Math.min(unseenFrom, before.shown.length) : Infinity;
  const isNewSight =
    !isSameList || selected?.key !== before.selected?.key || width !== before.width;
  if (selected?.kind === "choice" && shown[selected.line] && isNewSight) showWhatFollows(selected);
  else if (shown[selected?.line] && (isNewSight || isSelectionInView)) reveal(selected);
  else if (followsEnd && !shown[selected?.line]) scrollTo(timeline.scrollHeight);
  drawRows();
}

function layOut() {
  const { history, session } = state;
  const labels = splitLabels(session.threads);
  const threads = session.threads.filter(({ id }) => !view.thread || id === view.thread);
  const width = timeline.clientWidth;
  const lanes = layOutLanes(threads, width);
  const { name, rowHeight } = FORMS.find(({ least }) => width - lanes.total >= least);
  const shown = shownRows();
  const writers = view.search || view.type ? [] : threads.filter((each) => each.preview !== null);
  // With room to spare, since many letters are wider than the unit `ch`.
  const longest = Math.max(8, ...threads.map(({ label }) => label.length + 1));

  timeline.className = name;
  timeline.style.cssText = `--lane: ${lanes.width}px; --lanes: ${lanes.total}px; --row: ${rowHeight}px; --longest: ${longest}ch`;
  track.style.height = `${(shown.length + writers.length + 0.4) * rowHeight}px`;
  patch(names, laneNames(lanes, labels));
  const [filters, selected] = [filterKey(), selectedRow()];
  return { filters, history, labels, lanes, rowHeight, selected, shown, width, writers };
}

function drawRows() {
  const { labels, rowHeight, shown, writers, selected } = layout;
  const first = Math.max(Math.floor(timeline.scrollTop / rowHeight) - SPARE_ROWS, 0);
  const end = first + Math.ceil(room() / rowHeight) + 2 * SPARE_ROWS;
  const at = (line) => `top: ${line * rowHeight}px`;

  const rows = shown.slice(first, end).map((row) => {
    const mark = row === selected ? "selected" : selected?.related.includes(row) ? "related" : "";
    return rowView(row, labels.get(row.thread_id), {
      key: row.key,
      id: `row-${row.key}`,
      role: "option",
      "aria-selected": String(row === selected),
      class: `row is-${row.kind} ${mark}`,
      style: at(row.line),
      onclick: ({ detail: clicks }) => clicks < 2 && select(row === selected ? null : row),
    });
  });
  const previews = writers.map(({ id, preview }, index) =>
    previewView(preview, labels.get(id), {
      key: id,
      class: "row preview is-agent",
      style: at(shown.length + index),
    }),
  );
  const nothing = isFiltered() ? "No row matches." : "Nothing has happened yet.";
  patch(
    track,
    rows,
    previews,
    rows.length + previews.length > 0
      ? drawLanes({ ...layout, first, end })
      : el("p", { class: "nothing" }, nothing),
  );
  timeline.setAttribute(
    "aria-activedescendant",
    shown[selected?.line] ? `row-${selected.key}` : "",
  );
  const top = timeline.scrollTop / rowHeight;
  const bottom = top + room() / rowHeight;
  isSelectionInView = selected?.line > top - 0.1 && selected.line + 1 < bottom + 0.1;
  announceRowsBelow(Math.round(bottom));
}

function announceRowsBelow(line) {
  unseenFrom = Math.max(unseenFrom, line);
  const unseen = layout.shown.length - unseenFrom;
  const show = () => {
    select(null);
    timeline.scrollTop = timeline.scrollHeight;
    timeline.focus();
  };
  patch(
    news,
    unseen > 0 && link(count(unseen, "new row"), show, { key: "show", class: "primary" }),
  );
}

const room = () => timeline.clientHeight - names.offsetHeight;

const isAtEnd = () =>
  timeline.scrollHeight - timeline.scrollTop - timeline.clientHeight < layout.rowHeight;

const select = (row) => adjust({ event: row?.key });

function scrollTo(top) {
  timeline.scrollTop = top;
  scrolledTo = timeline.scrollTop;
}

function reveal(row) {
  const top = row.line * layout.rowHeight;
  scrollTo(Math.min(Math.max(timeline.scrollTop, top + layout.rowHeight - room()), top));
  followsEnd = isAtEnd();
}

/** A finding's first choice matters for what it led to, so it goes near the top. */
function showWhatFollows(row) {
  scrollTo((row.line - Math.floor(room() / 3 / layout.rowHeight)) * layout.rowHeight);
  followsEnd = false;
}

timeline.addEventListener("scroll", () => {
  if (timeline.scrollTop !== scrolledTo) followsEnd = isAtEnd(); // It was the user who scrolled.
  scrolledTo = timeline.scrollTop;
  drawRows();
});

timeline.addEventListener("keydown", (event) => {
  const { shown, selected, rowHeight } = layout;
  const page = Math.floor(room() / rowHeight);
  const steps = {
    ArrowUp: -1,
    ArrowDown: 1,
    PageUp: -page,
    PageDown: page,
    Home: -Infinity,
    End: Infinity,
  };
  if (event.key in steps) {
    const step = steps[event.key];
    const from = selected?.line ?? Math.floor(timeline.scrollTop / rowHeight) - 1;
    const line = step > 0 ? Math.floor(from + step) : Math.ceil(from + step);
    select(shown[Math.min(Math.max(line, 0), shown.length - 1)]);
  } else if (event.key === "Enter") select(selected?.related[0] ?? selected);
  else if (event.key === "Escape") select(null);
  else return;
  event.preventDefault();
});

new ResizeObserver(drawTimeline).observe(timeline);
