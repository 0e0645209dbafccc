// In a narrow window, a side region is a drawer that covers the timeline.

import { byId } from "./dom.js";
import { changed, state } from "./state.js";

const main = document.querySelector("main");
const toggleOf = (drawer) => byId("top").querySelector(`.opens-${drawer}`);

let open = null;

/** The focus goes into a drawer and back, and what a drawer covers cannot take it. */
export function drawDrawer() {
  const [before, hadFocus] = [open, byId(open)?.contains(document.activeElement)];
  open = state.drawer;
  document.body.dataset.drawer = open ?? "";
  main.inert = Boolean(open);
  if (open && open !== before) byId(open).focus();
  else if (!open && hadFocus) toggleOf(before).focus();
}

function close() {
  if (state.drawer) changed({ drawer: null });
}

addEventListener("keydown", ({ key }) => key === "Escape" && close());

// A click on an inert region goes to the body.
addEventListener("click", ({ target }) => target === document.body && close());

addEventListener("resize", () => open && !toggleOf(open).checkVisibility() && close());
