// The drawing beside the rows: a lane for each thread, its name, and the arrows between lanes.

import { el } from "./dom.js";
import { name } from "./names.js";

const MARGIN = 10;
const WIDTH = { most: 72, forLevelNames: 56, forNames: 10 };
const SHARE = { few: 0.3, many: 0.44, cramped: 0.26 };
const CRAMPED_PX = 520;

/** Where the threads' lanes go in a timeline of this width. */
export function layOutLanes(threads, room) {
  const fitsLevel = threads.length * WIDTH.forLevelNames <= room * SHARE.many;
  const share = room < CRAMPED_PX ? SHARE.cramped : fitsLevel ? SHARE.few : SHARE.many;
  const even = (room * share) / (threads.length || 1);
  const isLevel = fitsLevel && room >= CRAMPED_PX;
  const width = isLevel
    ? Math.min(Math.max(even, WIDTH.forLevelNames), WIDTH.most)
    : Math.min(even, 22);
  const middles = new Map(threads.map(({ id }, index) => [id, MARGIN + (index + 0.5) * width]));
  const hasNames = width >= WIDTH.forNames && room >= CRAMPED_PX; // Each row names its thread too.
  return { threads, middles, width, isLevel, hasNames, total: width * threads.length + 2 * MARGIN };
}

/** Narrow lanes that share a stem have it written once, above what tells them apart. */
export function laneNames({ threads, width, isLevel, hasNames }, labels) {
  if (!hasNames) return null;
  const lane = ({ id, label, status }, text) =>
    el("div", { key: id, class: `lane-name ${status}`, title: `${label}: ${status}` }, text);
  if (isLevel) return threads.map((thread) => lane(thread, name(labels.get(thread.id))));

  const groups = [];
  for (const thread of threads) {
    const { stem } = labels.get(thread.id);
    if (stem && groups.at(-1)?.stem === stem) groups.at(-1).members.push(thread);
    else groups.push({ stem, members: [thread] });
  }
  const upright = (text) => el("span", { class: /^\d\d?$/.test(text) ? "number" : "turned" }, text);
  return groups.map(({ stem, members }) =>
    members.length === 1
      ? lane(members[0], el("span", { class: "turned" }, name(labels.get(members[0].id))))
      : el(
          "div",
          { class: "lane-group", style: `width: ${width * members.length}px` },
          el("p", { title: stem }, stem),
          el(
            "div",
            {},
            members.map((thread) => lane(thread, upright(labels.get(thread.id).rest))),
          ),
        ),
  );
}

/** For the shown rows from `first` to before `end`. */
export function drawLanes({ history, shown, lanes, rowHeight, first, end, selected }) {
  const x = (id) => lanes.middles.get(id);
  // Clamped just outside the view, since a line may be a million pixels long.
  const y = (line) => (Math.min(Math.max(line, first - 2), end + 2) - first + 0.5) * rowHeight;
  const inView = (from, to) => from < end && to >= first - 1;
  const now = shown.length - 0.25;
  const radius = Math.min(Math.max(lanes.width / 2.5, 3), 4.5);
  const upright = (kind, thread, from, to) =>
    x(thread) &&
    inView(from, to) &&
    el("path", { class: kind, d: `M${x(thread)} ${y(from)}V${y(to)}` });

  const lines = lanes.threads.map(({ id }) =>
    upright(
      "lane",
      id,
      history.births.get(id)?.line ?? -1,
      history.deaths.get(id)?.line ?? end + 2,
    ),
  );
  const runs = history.runs.map(({ first: began, last }) =>
    upright("run", began.thread_id, began.line, last?.line ?? now),
  );
  const arrows = history.messages.map((halves) => {
    const [sent, received] = halves;
    const isShown = halves.every((row) => shown[row.line] === row);
    if (!isShown || !inView(sent.line, received.line)) return null;
    const [from, to] = halves.map((row) => [x(row.thread_id), y(row.line)]);
    const d = arrow(from, to, Math.min(lanes.width * 0.55, 18));
    return el("path", { class: `arrow ${halves.includes(selected) ? "chosen" : ""}`, d });
  });
  const dots = shown.slice(first, end).map((row) => {
    const [cx, cy, kind] = [x(row.thread_id), y(row.line), `is-${row.kind}`];
    if (!row.thread_id) return el("path", { class: `dot ${kind}`, d: `M2 ${cy - 5}l7 5l-7 5z` });
    const primary = row.cross_posted && lanes.threads[0].is_primary && x(lanes.threads[0].id);
    return [
      primary &&
        row.kind !== "status" &&
        el("path", { class: `cross-post ${kind}`, d: `M${primary} ${cy}H${cx}` }),
      primary && el("circle", { class: `copy ${kind}`, cx: primary, cy, r: radius - 1 }),
      el("circle", { class: `dot ${kind}`, cx, cy, r: radius + 0.5 }),
    ];
  });
  const style = `top: ${first * rowHeight}px; height: ${(end - first) * rowHeight}px`;
  const layers = [lines, runs, arrows, dots].map((shapes) => el("g", {}, shapes));
  return el(
    "svg",
    {
      id: "lanes",
      class: lanes.isLevel ? "" : "dense",
      key: "lanes",
      "aria-hidden": "true",
      style,
    },
    layers,
  );
}

/** Across to the receiver's lane, down beside it for as long as the message waits, and in. */
function arrow([x1, y1], [x2, y2], gap) {
  const way = Math.sign(x2 - x1) || 1;
  const beside = x2 - way * gap;
  if (gap < 14) return `M${x1} ${y1}H${beside}V${y2}H${x2}`; // There is no room for a head.
  const [tip, head] = [x2 - way * 6, gap / 4];
  return (
    `M${x1} ${y1}H${beside - way * 5}q${way * 5} 0 ${way * 5} 5V${y2 - 3}q0 3 ${way * 3} 3H${tip}` +
    `m${-way * head} ${-head}l${way * head} ${head}l${-way * head} ${head}`
  );
}
