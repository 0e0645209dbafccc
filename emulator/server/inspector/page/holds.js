// The holds, as they stand for the whole world. A thread's own Release is for its session alone.

import { el } from "./dom.js";
import { worldDrafts } from "./drafts.js";
import { state } from "./state.js";
import { button, heading, quiet, refusalOf } from "./widgets.js";

export function holds() {
  const drafts = worldDrafts("holds");
  const items = state.world.holds.map(({ name, is_open: isOpen, threads }) => {
    const [label, verb] = isOpen && !threads ? ["Close", "close"] : ["Release", "release"];
    return el(
      "li",
      { key: name, class: "line" },
      el("strong", { title: name }, name),
      quiet(threads ? `${threads} held` : isOpen && "open"),
      button(label, () => drafts.attempt(name, (to) => to.hold(name, verb)), {
        subject: `${name} in all sessions`,
      }),
    );
  });
  return (
    items.length > 0 &&
    el(
      "div",
      { class: "section", key: "holds" },
      heading("Holds, in all sessions"),
      el("ul", {}, items),
      refusalOf(drafts),
    )
  );
}
