// The timeline. Only the rows in view are in the document, so its length does not matter.

import { byId, el, list } from "./dom.js";
import { History } from "./history.js";
import { drawLanes, ROW_HEIGHT } from "./lanes.js";

const LANE_WIDTH = { least: 18, most: 76, forLevelNames: 60 };
const LANES_SHARE = 0.45;
const MARGIN = 10;
const SPARE_ROWS = 8;

export class Timeline {
  history = new History();
  #view = byId("timeline");
  #threads = [];
  #shown = [];
  #selected = null;
  #verbose = false;
  #onSelect;

  constructor(onSelect) {
    this.#onSelect = onSelect;
    this.#view.addEventListener("scroll", () => this.#draw());
    this.#view.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.#draw()).observe(this.#view);
  }

  clear() {
    this.history = new History();
    this.#layOut();
    this.select(null);
  }

  update(threads, rows) {
    this.#threads = threads;
    for (const row of rows) this.history.add(row);
    this.#layOut();
  }

  set verbose(verbose) {
    const anchor = this.#selected ?? this.#shown[Math.ceil(this.#view.scrollTop / ROW_HEIGHT)];
    this.#verbose = verbose;
    if (!this.#layOut() && anchor) this.#view.scrollTop = anchor.line * ROW_HEIGHT;
  }

  select(row) {
    this.#selected = row;
    if (row) {
      const top = row.line * ROW_HEIGHT;
      const least = top + ROW_HEIGHT - this.#room;
      this.#view.scrollTop = Math.min(Math.max(this.#view.scrollTop, least), top);
    }
    this.#draw();
    this.#onSelect(row);
  }

  get #room() {
    return this.#view.clientHeight - byId("lane-names").offsetHeight;
  }

  /** Number the rows. A view that was at the end stays there, and then this returns true. */
  #layOut() {
    const view = this.#view;
    const atEnd = view.scrollHeight - view.scrollTop - view.clientHeight < ROW_HEIGHT;
    this.#shown = [];
    for (const row of this.history.rows) {
      const hidden = row.routine && !this.#verbose;
      row.line = hidden ? this.#shown.length - 0.5 : this.#shown.push(row) - 1;
    }
    byId("track").style.height = `${(this.#shown.length + 0.5) * ROW_HEIGHT}px`;
    this.#drawNames();
    if (atEnd) view.scrollTop = view.scrollHeight;
    this.#draw();
    return atEnd;
  }

  /** Returns the width of a lane. */
  #drawNames() {
    const even = Math.floor((this.#view.clientWidth * LANES_SHARE) / (this.#threads.length || 1));
    const width = Math.min(Math.max(even, LANE_WIDTH.least), LANE_WIDTH.most);
    this.#view.style.setProperty("--lane", `${width}px`);
    this.#view.style.setProperty("--lanes", `${width * this.#threads.length + 2 * MARGIN}px`);
    byId("lane-names").classList.toggle("narrow", width < LANE_WIDTH.forLevelNames);
    const names = this.#threads.map(({ id, label, status }) => ({ id, label, status }));
    list(byId("lane-names"), names, ({ label, status }) =>
      el("div", { class: `status ${status}`, title: `${label}: ${status}` }, el("span", {}, label)),
    );
    return width;
  }

  #draw() {
    const width = this.#drawNames();
    const [threads, shown, selected] = [this.#threads, this.#shown, this.#selected];
    const lanes = new Map(threads.map((thread, index) => [thread.id, index]));
    const x = (id) => MARGIN + (lanes.get(id) + 0.5) * width;
    const first = Math.max(Math.floor(this.#view.scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const end = first + Math.ceil(this.#room / ROW_HEIGHT) + 2 * SPARE_ROWS;

    const items = shown.slice(first, end).map((row) => ({
      line: row.line,
      position: row.position,
      label: threads[lanes.get(row.thread_id)].label,
      mark: row === selected ? "selected" : selected?.related.includes(row) ? "related" : "",
    }));
    list(byId("rows"), items, (item) => this.#row(shown[item.line], item));
    const drawing = byId("lanes");
    drawing.style.top = `${first * ROW_HEIGHT}px`;
    drawing.replaceChildren(
      ...drawLanes({ history: this.history, shown, threads, x, width, first, end, selected }),
    );
    drawing.style.height = `${(end - first) * ROW_HEIGHT}px`;
    this.#view.setAttribute("aria-activedescendant", selected ? `row-${selected.position}` : "");
  }

  #row(row, { label, mark }) {
    const attributes = {
      id: `row-${row.position}`,
      role: "option",
      "aria-selected": mark === "selected",
      class: `row is-${row.kind} ${mark}`,
      style: `top: ${row.line * ROW_HEIGHT}px`,
      click: () => this.select(row === this.#selected ? null : row),
    };
    return el(
      "div",
      attributes,
      el("span", { class: "who" }, label),
      el("span", { class: "type" }, row.event.type),
      el("span", { class: "summary", title: row.summary }, row.summary),
    );
  }

  #press(event) {
    const page = Math.floor(this.#room / ROW_HEIGHT);
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page };
    const step = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    const selected = this.#selected;
    if (step) {
      const from = selected?.line ?? Math.floor(this.#view.scrollTop / ROW_HEIGHT) - 1;
      const line = Math.min(Math.max(Math.round(from + step), 0), this.#shown.length - 1);
      this.select(this.#shown[line] ?? null);
    } else if (event.key === "Enter") this.select(selected?.related[0] ?? selected);
    else if (event.key === "Escape") this.select(null);
    else return;
    event.preventDefault();
  }
}
