// Playing agents by hand: marking them, and a card for each turn that waits for its next step.

import { actions } from "./client.js";
import { el } from "./dom.js";
import { sessionDrafts, worldDrafts } from "./drafts.js";
import { chosenScenario } from "./start.js";
import { state, threadById } from "./state.js";
import { stepsFor } from "./steps.js";
import { button, form, heading, refusalOf, submit, toggle } from "./widgets.js";

const LEASE_SECONDS = 5;

export function byHand() {
  const drafts = worldDrafts("by hand");
  const { by_hand: marked } = state.world;
  const scenario = chosenScenario();
  const playable = (state.session?.threads ?? []).filter((thread) => thread.can_be_played);
  const onScreen = playable.map((thread) => thread.name);
  const names = new Set([...scenario.entries, ...onScreen, ...marked].sort());
  const switches = [...names].map((name) => {
    const isFixed = scenario.outside.includes(name) && !marked.includes(name);
    const flip = () =>
      drafts.attempt(name, (to) =>
        marked.includes(name) ? to.stopPlaying(name) : to.playByHand(name),
      );
    const label = name === "*" ? "any agent" : name;
    return button(label, flip, {
      class: "toggle",
      "aria-label": `Play ${label} by hand`,
      "aria-pressed": String(isFixed || marked.includes(name)),
      disabled: isFixed,
      title: isFixed && "Its entry says outside: true",
    });
  });
  return el(
    "div",
    { class: "section", key: "by hand" },
    heading("Play by hand"),
    el("div", { class: "choices" }, switches),
    refusalOf(drafts),
  );
}

export const playCards = () => state.session.turns.map(card);

function card(turn) {
  const { label } = threadById(turn.thread_id);
  const drafts = sessionDrafts(turn.id);
  const steps = stepsFor(turn, drafts, label);
  const chosen = steps[drafts.get("step")] ? drafts.get("step") : Object.keys(steps)[0];
  const { fields, step, onceTaken } = steps[chosen];
  const tabs = Object.keys(steps).map((name) =>
    toggle(name, name === chosen, () => drafts.set("step", name), {
      "aria-label": `Step of ${label}: ${name}`,
    }),
  );
  return form(
    { key: turn.id, class: "card play" },
    () => drafts.attempt("step", (to) => to.step(turn.id, step()), onceTaken),
    el("p", {}, "You play ", el("strong", {}, label)),
    seen(turn),
    el("div", { class: "tabs" }, tabs),
    el("div", { class: "fields", key: chosen }, fields),
    refusalOf(drafts),
    el(
      "div",
      { class: "actions" },
      button("End turn", () => drafts.attempt("step", (to) => to.endTurn(turn.id)), {
        subject: `as ${label}`,
      }),
      submit(chosen, { subject: `as ${label}`, class: "primary" }),
    ),
  );
}

/** What the agent knows: its message, and what its calls and tasks have brought back. */
function seen({ message, results, reports }) {
  const outcome = ({ denied, is_error: isError }) =>
    denied ? " (denied)" : isError ? " (error)" : "";
  const entries = [
    ["message", message],
    ...results.map((result) => [result.name + outcome(result), result.text]),
    ...Object.entries(reports).flatMap(([name, copies]) =>
      copies.map((report) => [name, report ? report.text || report.ending : "not in yet"]),
    ),
  ];
  return el(
    "dl",
    {},
    entries.map(([source, text]) => [el("dt", {}, source), el("dd", {}, text)]),
  );
}

// A person takes their time, which must not count as a session that is stuck.
setInterval(
  () => {
    if (state.session?.turns.length)
      actions(state.name)
        .standBy(LEASE_SECONDS)
        .catch(() => {});
  },
  (LEASE_SECONDS * 1000) / 5,
);
