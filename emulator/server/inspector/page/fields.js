// Named values, for a card or the detail.

import { el } from "./dom.js";
import { count, link } from "./widgets.js";

const FOLD = { lines: 5, characters: 240 };

/**
 * Pairs of a name and a text: strings as they read, and anything else as JSON. The long ones come
 * last, so that a file's content cannot push its path out of sight.
 */
export function fieldsOf(object) {
  const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
  const entries = Object.entries(object ?? {}).filter(([, value]) => value !== undefined);
  const size = ([, text]) => (text.length > 80 || text.includes("\n") ? text.length : 0);
  return entries.map(([key, value]) => [key, shown(value)]).sort((a, b) => size(a) - size(b));
}

/** Every name shows. A long text is folded, and says how much more it has. */
export function foldedFields(pairs, drafts, owner) {
  const items = pairs.map(([name, text], index) => {
    const key = `${owner} field ${index}`;
    const start = text.slice(0, FOLD.characters).split("\n", FOLD.lines).join("\n").trimEnd();
    const rest = text.slice(start.length).trimEnd();
    const isOpen = drafts.get(key, false);
    const lines = rest.split("\n").length - 1;
    const more = lines > 0 ? count(lines, "more line") : count(rest.length, "more character");
    const flip = link(isOpen ? "Show less" : `Show ${more}`, () => drafts.set(key, !isOpen), {
      key,
      subject: `of ${name}`,
    });
    return [el("dt", {}, name), el("dd", {}, rest && !isOpen ? `${start}…` : text, rest && flip)];
  });
  return items.length > 0 && el("dl", {}, items);
}
