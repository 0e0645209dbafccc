// Names that stay apart when there is no room for all of them.

import { el } from "./dom.js";

const WORDS = /[^\s_./-]*?(?:[\s_./-]+|\D(?=\d+$)|$)/gu;

/** By thread id, the `stem` that its label shares with another's, and the `rest`. */
export function splitLabels(threads) {
  const users = new Map();
  const stems = threads.map(({ label }) => stemsOf(label));
  for (const stem of stems.flat()) users.set(stem, (users.get(stem) ?? 0) + 1);
  return new Map(
    threads.map(({ id, label }, index) => {
      const stem = stems[index].findLast((each) => users.get(each) > 1) ?? "";
      return [id, { label, stem, rest: label.slice(stem.length) }];
    }),
  );
}

/** Its beginnings that end between two words. */
function stemsOf(label) {
  const starts = [...label.matchAll(WORDS)].map((word) => word.index);
  return starts.filter((at) => 0 < at && at < label.length).map((at) => label.slice(0, at));
}

/** Where it is too long, the shared stem gives way first. */
export const name = ({ label, stem, rest }) =>
  el(
    "span",
    { class: "name", title: label },
    stem && el("span", { class: "stem" }, stem),
    el("span", { class: "rest" }, rest),
  );

/** A file's name and a line in it. Where it is too long, the line's number stays. */
export function placeOf(fileAndLine) {
  const [, stem, rest] = fileAndLine.match(/([^/]*?)(:\d+|)$/);
  return el("div", { class: "quiet" }, name({ label: fileAndLine, stem, rest }));
}
