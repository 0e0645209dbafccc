// Playing agents by hand: marking them, and a card for each turn that waits for its next step.

import { actions } from "./client.js";
import { askFirst } from "./dialog.js";
import { el } from "./dom.js";
import { sessionDrafts, worldDrafts } from "./drafts.js";
import { foldedFields } from "./fields.js";
import { chosenScenario } from "./start.js";
import { state, threadById } from "./state.js";
import { stepsFor } from "./steps.js";
import { textOf } from "./summary.js";
import { button, count, form, heading, quiet, refusalOf, submit, toggle } from "./widgets.js";

const LEASE_SECONDS = 5;
const PARTING_REPORT = 'reports what it last said, or else "Done."';

export function byHand() {
  const drafts = worldDrafts("by hand");
  const openTurns = new Map(state.world.by_hand.map(({ name, turns }) => [name, turns]));
  const marked = [...openTurns.keys()];
  const scenario = chosenScenario();
  const playable = (state.session?.threads ?? []).filter((thread) => thread.can_be_played);
  const onScreen = playable.map((thread) => thread.name);
  const names = new Set([...scenario.entries, ...onScreen, ...marked].sort());
  const switches = [...names].map((name) => {
    const isFixed = scenario.outside.includes(name) && !marked.includes(name);
    const label = name === "*" ? "any agent" : name;
    const stop = () => drafts.attempt(name, (to) => to.stopPlaying(name));
    const flip = () =>
      openTurns.has(name)
        ? stopPlaying(label, openTurns.get(name), stop)
        : drafts.attempt(name, (to) => to.playByHand(name));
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

/** `sessions` has an id for each of the agent's open turns. */
function stopPlaying(label, sessions, stop) {
  if (sessions.length === 0) return stop();
  const turns = `${count(sessions.length, "open turn")} in ${count(new Set(sessions).size, "session")}`;
  const consequence = `This ends ${turns}. A member that has not reported ${PARTING_REPORT}`;
  askFirst(`Stop playing ${label}?`, consequence, "Stop playing", stop);
}

export const playCards = () => state.session.turns.map(card);

function card(turn) {
  const { label } = threadById(turn.thread_id);
  const drafts = sessionDrafts(turn.id);
  const steps = stepsFor(turn, drafts, label);
  const chosen = steps[drafts.get("step")] ? drafts.get("step") : Object.keys(steps)[0];
  const { fields, step, onceTaken, endsTurn } = steps[chosen];
  const take = () => drafts.attempt("step", (to) => to.step(turn.id, step()), onceTaken);
  const end = () => drafts.attempt("step", (to) => to.endTurn(turn.id));
  const askingIfTextIsLost = (action, sent) => () => {
    const lost = Object.keys(steps).filter((name) => name !== sent && steps[name].unsent);
    if (lost.length === 0) return action();
    const consequence = `What you typed under ${lost.join(" and ")} has not been sent, and will be lost.`;
    askFirst(`End the turn of ${label}?`, consequence, "End turn", action);
  };
  const tabs = Object.keys(steps).map((name) =>
    toggle(name, name === chosen, () => drafts.set("step", name), {
      "aria-label": `Step of ${label}: ${name}`,
    }),
  );
  return form(
    { key: turn.id, class: "card play" },
    endsTurn ? askingIfTextIsLost(take, chosen) : take,
    el("p", {}, "You play ", el("strong", {}, label)),
    foldedFields(seen(turn), drafts, "seen"),
    el("div", { class: "tabs" }, tabs),
    el("div", { class: "fields", key: chosen }, fields),
    refusalOf(drafts),
    !turn.is_primary && quiet(`If it has told nothing, End turn ${PARTING_REPORT}`),
    el(
      "div",
      { class: "actions" },
      button("End turn", askingIfTextIsLost(end), { subject: `as ${label}` }),
      submit(chosen, { subject: `as ${label}`, class: "primary" }),
    ),
  );
}

/** What the agent knows: its message, and what its calls and tasks have brought back. */
function seen({ message, results, reports, unread }) {
  const outcome = ({ denied, is_error: isError }) =>
    denied ? " (denied)" : isError ? " (error)" : "";
  return [
    ["message", message],
    ...results.map((result) => [result.name + outcome(result), textOf(result.content)]),
    ...Object.entries(reports).flatMap(([name, copies]) => {
      const read = copies.filter(Boolean).map((report) => report.text || report.ending);
      const arrived = unread.filter((each) => each === name).map(() => "arrived; Wait reads it");
      const missing = copies.slice(read.length + arrived.length).map(() => "not in yet");
      return [...read, ...arrived, ...missing].map((text) => [name, text]);
    }),
  ];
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
