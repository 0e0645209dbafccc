// Draws the page whenever the state changes.

import { callCards } from "./calls.js";
import { composer, focusComposer } from "./composer.js";
import { detail } from "./detail.js";
import { drawDialog } from "./dialog.js";
import { byId, patch } from "./dom.js";
import { faults } from "./faults.js";
import { follow } from "./feed.js";
import { filterBar } from "./filters.js";
import { holds } from "./holds.js";
import { emptyState, notices } from "./notices.js";
import { byHand, playCards } from "./play.js";
import { problems } from "./problems.js";
import { sessionHeading, sessionList } from "./sessions.js";
import { startForm } from "./start.js";
import { changed, onChange, state } from "./state.js";
import { steadily } from "./steady.js";
import { threadList } from "./threads.js";
import { drawTimeline } from "./timeline.js";
import { topBar } from "./top.js";

function draw() {
  const { world, session } = state;
  const waiting = session ? [...callCards(), ...playCards()] : [];
  const regions = {
    top: topBar(),
    notices: notices(),
    world: world && [startForm(), sessionList(), byHand(), holds(), faults()],
    empty: state.name && !session && emptyState(),
    heading: session && sessionHeading(),
    filters: session && filterBar(),
    detail: detail(),
    compose: session && composer(),
    waiting,
    panels: world && [problems(), session && threadList()],
  };
  for (const [id, content] of Object.entries(regions)) patch(byId(id), content);
  document.body.dataset.drawer = state.drawer ?? "";
  const title = session ? session.title || session.agent_name : "Managed Agents emulator";
  document.title = `${waiting.length ? `(${waiting.length}) ` : ""}${title} · Inspector`;
  drawTimeline();
  drawDialog();
  focusComposer();
}

// Drawing can move the focus, whose handlers may change the state: that waits for the next round.
let [isDrawing, isStale] = [false, false];
onChange(() => {
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  try {
    while (isStale) {
      isStale = false;
      steadily(draw);
    }
  } finally {
    isDrawing = false;
  }
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && state.drawer) changed({ drawer: null });
  if (event.key === "/" && state.session && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    byId("search").focus();
  }
});

changed();
follow();
