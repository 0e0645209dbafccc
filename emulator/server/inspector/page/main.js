// Draws the page whenever the state changes.

import { callCards } from "./calls.js";
import { composer, focusComposer } from "./composer.js";
import { detail } from "./detail.js";
import { drawDialog } from "./dialog.js";
import { byId, patch } from "./dom.js";
import { drawDrawer } from "./drawers.js";
import { faults } from "./faults.js";
import { follow } from "./feed.js";
import { filterBar } from "./filters.js";
import { holds } from "./holds.js";
import { emptyState, notices } from "./notices.js";
import { byHand, playCards } from "./play.js";
import { problems } from "./problems.js";
import { browse, findingList, findingText } from "./report.js";
import { sessionHeading, sessionList } from "./sessions.js";
import { startForm } from "./start.js";
import { changed, onChange, report, state } from "./state.js";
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
    world: report
      ? [findingList(), world && [sessionList(), holds(), faults()]]
      : world && [startForm(), sessionList(), byHand(), holds(), faults()],
    finding: state.finding && findingText(),
    empty: (report || state.name) && !session && emptyState(),
    heading: session && sessionHeading(),
    filters: session && filterBar(),
    detail: detail(),
    compose: session && composer(),
    waiting,
    panels: world && [problems(), session && threadList()],
  };
  for (const [id, content] of Object.entries(regions)) patch(byId(id), content);
  const title = session ? session.title || session.agent_name : "Managed Agents emulator";
  document.title = report
    ? `${report.title} · Report`
    : `${waiting.length ? `(${waiting.length}) ` : ""}${title} · Inspector`;
  drawDrawer();
  drawTimeline();
  drawDialog();
  focusComposer();
}

if (report) browse(); // Before the next listener, which draws what this one has put in the state.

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
  if (event.key === "/" && state.session && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    changed({ drawer: null });
    byId("search").focus();
  }
});

changed();
if (!report) follow();
