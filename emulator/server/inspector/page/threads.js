// The session's threads: what each waits for, and what can be done to it.

import { adjust, view } from "./address.js";
import { askFirst } from "./dialog.js";
import { el } from "./dom.js";
import { sessionDrafts } from "./drafts.js";
import { name, placeOf, splitLabels } from "./names.js";
import { state } from "./state.js";
import { button, heading, line, link, quiet, status } from "./widgets.js";

// What the server gives as the line of a step that no script has.
const IMPROVISED = "<improvised>";

export function threadList() {
  const { threads } = state.session;
  const labels = splitLabels(threads);
  const items = threads.map((thread) => threadItem(thread, labels.get(thread.id)));
  return el(
    "div",
    { class: "section", key: "threads" },
    heading("Threads", threads.length),
    el("ul", { id: "threads" }, items),
  );
}

function threadItem(thread, splitLabel) {
  const { id, label, hold } = thread;
  const drafts = sessionDrafts();
  const act = (action) => () => drafts.attempt(id, action);
  const archive = () =>
    askFirst(
      `Archive ${label}?`,
      "The thread ends, and its open calls get no result. This cannot be undone.",
      "Archive",
      act((to) => to.archive(id)),
    );
  const isShownAlone = view.thread === id;
  const filter = link(name(splitLabel), () => adjust({ thread: isShownAlone ? null : id }), {
    key: "filter",
    class: "thread-name",
    "aria-label": `Show only ${label}`,
    "aria-pressed": String(isShownAlone),
  });
  const controls = [
    hold &&
      button(
        "Release",
        act((to) => to.hold(hold, "release")),
        { subject: label, title: `Opens the hold "${hold}" for this session` },
      ),
    thread.can_be_interrupted &&
      button(
        "Interrupt",
        act((to) => to.interrupt(id)),
        { subject: label },
      ),
    thread.can_be_archived && button("Archive", archive, { subject: label }),
  ].filter(Boolean);
  const isPlayed = state.session.turns.some((turn) => turn.thread_id === id);
  const awaited = isPlayed ? ["your next step"] : thread.waits_for;
  const waits = awaited.map((what) =>
    el("p", {}, `Waits for ${what.replace(`, ${IMPROVISED})`, ")")}`),
  );
  const buttons = controls.length > 0 && el("div", { class: "actions" }, controls);
  return el(
    "li",
    { key: id, class: "thread" },
    line(filter, status(thread.status), !thread.line && buttons),
    waits,
    thread.line && line(stepOf(thread), buttons),
  );
}

const stepOf = (thread) =>
  thread.line === IMPROVISED ? quiet("Improvises, with no script") : placeOf(thread.line);
