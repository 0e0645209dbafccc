// The small parts that the views share.

import { NoAnswer } from "./client.js";
import { el } from "./dom.js";
import { report, state } from "./state.js";

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Made once, since that takes far longer than using one.
const CLOCK = { hourCycle: "h23", hour: "2-digit", minute: "2-digit", second: "2-digit" };
const timeIn = (format) => (at) => (Date.parse(at) ? format.format(Date.parse(at)) : "");

export const clockTime = timeIn(new Intl.DateTimeFormat([], CLOCK));

export const exactTime = timeIn(
  new Intl.DateTimeFormat([], { ...CLOCK, fractionalSecondDigits: 3 }),
);

export const shortId = (id) => `…${id.slice(-6)}`;

export const quiet = (...parts) => parts.some(Boolean) && el("p", { class: "quiet" }, parts);

export const status = (word) => el("span", { class: `status ${word}` }, word);

export const line = (...parts) => el("div", { class: "line" }, parts);

export const json = (value) => el("pre", {}, JSON.stringify(value, null, 2));

export const heading = (title, number, ...more) =>
  el(
    "div",
    { class: "title" },
    el("h2", {}, title),
    number > 0 && el("span", { class: "count" }, number),
    more,
  );

/** Its label and `subject` are its identity, so that a button never turns into another. */
function anyButton(label, onclick, { subject, ...attributes } = {}) {
  const name = subject && `${label} ${subject}`;
  const own = { key: name ?? label, type: "button", "aria-label": name, onclick };
  return el("button", { ...own, ...attributes }, label);
}

/** A button that acts. A report has no server to act on, and so has none. */
export const button = (label, onclick, attributes) =>
  !report && anyButton(label, onclick, attributes);

export const submit = (label, attributes) => button(label, null, { ...attributes, type: "submit" });

/** A button that only changes the view, and so may be pressed at any pace. */
export const link = (label, onclick, attributes) =>
  anyButton(label, onclick, { class: "link", "data-harmless": true, ...attributes });

export const toggle = (label, isOn, onclick, attributes) =>
  link(label, onclick, { class: "toggle", "aria-pressed": String(Boolean(isOn)), ...attributes });

export function form(attributes, send, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    send();
  };
  return el("form", { ...attributes, onsubmit }, children);
}

/** A choice is a value, or a pair of a value and its label. */
export const options = (choices) =>
  choices.map((choice) => {
    const [value, label] = Array.isArray(choice) ? choice : [choice, choice];
    return el("option", { key: value, value }, label);
  });

export function labelled(label, control) {
  const id = `field-${label}`;
  const named = { ...control, attributes: { ...control.attributes, id } };
  return el("div", { class: "labelled", key: label }, el("label", { for: id }, label), named);
}

/** Enter presses its form's submit button, and Shift and Enter breaks the line. */
export function textBox(label, attributes) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.querySelector("[type=submit]").click();
  };
  return el("textarea", {
    rows: 1,
    "aria-label": label,
    placeholder: label,
    onkeydown,
    ...attributes,
  });
}

export function disclosure(drafts, label, ...children) {
  const isOpen = drafts.get(label.key, false);
  const flip = () => drafts.set(label.key, !isOpen);
  const attributes = { key: label.key, class: "disclosure", "aria-expanded": String(isOpen) };
  return [link(label.text, flip, attributes), isOpen && children];
}

const unanswered = ({ at }) =>
  `The server did not answer this at ${clockTime(at)}, and the page will not send it again. ` +
  (state.outage ? "Try again when the server is back." : "The server is back, so try again.");

/** How the last action on these drafts failed. */
export function refusalOf(drafts) {
  const { refusal } = drafts;
  if (!refusal) return null;
  const effect = refusal.applied
    ? "took effect all the same, so do not repeat it"
    : "had no effect";
  const words = refusal.fault
    ? [el("strong", {}, `${refusal.fault}. `), `${refusal.message}. The request ${effect}.`]
    : refusal instanceof NoAnswer
      ? unanswered(refusal)
      : refusal.message;
  return el(
    "div",
    { class: `notice ${refusal.fault ? "warning" : "error"}`, role: "alert" },
    el("p", {}, words),
    link("Dismiss", () => drafts.dismiss()),
  );
}
