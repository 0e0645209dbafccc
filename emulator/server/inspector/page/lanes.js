// The drawing beside the rows: a lane for each thread, and the arrows between them.

import { svg } from "./dom.js";

export const ROW_HEIGHT = 26;

/**
 * The shapes for the shown rows from `first` to before `end`. `x` gives the middle of a thread's
 * lane. Each row has a `line`: for a hidden one, that is half way between its shown neighbours.
 */
export function drawLanes({ history, shown, threads, x, width, first, end, selected }) {
  // Clamped just outside the view, since a line may be a million pixels long.
  const y = (line) => (Math.min(Math.max(line, first - 2), end + 2) - first + 0.5) * ROW_HEIGHT;
  const inView = (from, to) => from < end && to >= first - 1;
  const now = shown.length - 0.25;
  const upright = (name, thread, from, to) =>
    svg("path", { class: name, d: `M${x(thread)} ${y(from)}V${y(to)}` });
  const shapes = [];

  for (const { id } of threads) {
    const from = history.births.get(id)?.line ?? -1;
    const to = history.deaths.get(id)?.line ?? end + 2;
    if (inView(from, to)) shapes.push(upright("lane", id, from, to));
  }
  for (const { first: began, last } of history.runs) {
    const to = last?.line ?? now;
    if (inView(began.line, to)) shapes.push(upright("run", began.thread_id, began.line, to));
  }
  for (const [sent, received] of history.messages) {
    if (!inView(sent.line, received.line)) continue;
    const ends = [sent, received].map((row) => [x(row.thread_id), y(row.line)]);
    const d = arrow(...ends, Math.min(width * 0.55, 18));
    const chosen = selected === sent || selected === received;
    shapes.push(svg("path", { class: `arrow ${chosen ? "chosen" : ""}`, d }));
  }
  for (const row of shown.slice(first, end)) {
    const [cx, cy] = [x(row.thread_id), y(row.line)];
    if (row.cross_posted) {
      const primary = x(threads[0].id);
      if (row.kind !== "status") {
        shapes.push(svg("path", { class: `link is-${row.kind}`, d: `M${primary} ${cy}H${cx}` }));
      }
      shapes.push(svg("circle", { class: `copy is-${row.kind}`, cx: primary, cy, r: 3.5 }));
    }
    shapes.push(svg("circle", { class: `dot is-${row.kind}`, cx, cy, r: 5 }));
  }
  return shapes;
}

/** Across to the receiver's lane, down beside it for as long as the message waits, and in. */
function arrow([x1, y1], [x2, y2], gap) {
  const way = Math.sign(x2 - x1) || 1;
  const beside = x2 - way * gap;
  const [tip, head] = [x2 - way * 6, gap / 4 + 0.5];
  return (
    `M${x1} ${y1}H${beside - way * 5}q${way * 5} 0 ${way * 5} 5V${y2 - 3}q0 3 ${way * 3} 3H${tip}` +
    `m${-way * head} ${-head}l${way * head} ${head}l${-way * head} ${head}`
  );
}
