// The faults that are armed, and the dialog that injects one.

import { closeDialog, dialogFoot, dialogTitle, openDialog } from "./dialog.js";
import { el } from "./dom.js";
import { sessionDrafts, worldDrafts } from "./drafts.js";
import { placeOf } from "./names.js";
import { report, state } from "./state.js";
import {
  button,
  count,
  form,
  heading,
  labelled,
  options,
  quiet,
  refusalOf,
  submit,
} from "./widgets.js";

const REQUEST_EFFECTS = {
  "500 Internal server error": { status: 500 },
  "529 Overloaded": { status: 529 },
  "429 Rate limited": { status: 429 },
  "401 Authentication failed": { status: 401 },
  "The connection drops": { drop: true },
  "The reply is 5 s late": { delay: 5 },
};
const CUTS = [
  ["eof", "It ends cleanly"],
  ["reset", "The connection is reset"],
  ["error", "It sends an error"],
  ["stall", "It stalls"],
];

export function faults() {
  const drafts = worldDrafts("faults");
  const armed = state.world.faults;
  if (report && armed.length === 0) return null;
  const items = armed.map(({ target, keys, origin, is_of_session: isOfSession, ...fault }) =>
    el(
      "li",
      {},
      el(
        "div",
        { class: "line" },
        el("code", {}, target),
        el("span", { class: fault.is_live ? "caution" : "quiet" }, progressOf(fault)),
      ),
      quiet(
        Object.entries(keys)
          .map(([key, value]) => (value === true ? key : `${key} ${value}`))
          .join(", "),
      ),
      origin
        ? placeOf(origin)
        : quiet(`Injected into ${isOfSession ? "this session" : "all sessions"}`),
    ),
  );
  return el(
    "div",
    { class: "section", key: "faults", id: "faults" },
    heading(
      "Faults",
      armed.length,
      armed.length > 0 &&
        button("Clear", () => drafts.attempt("clear", (to) => to.clearFaults()), {
          subject: "all faults of this world",
        }),
      button("Inject", () => openDialog(injection()), { subject: "a fault" }),
    ),
    items.length > 0 && el("ul", {}, items),
    refusalOf(drafts),
  );
}

function progressOf({ struck, limit, is_live: isLive }) {
  if (!struck) return isLive ? "armed" : "spent";
  return limit ? `struck ${struck} of ${limit}` : `struck ${count(struck, "time")}`;
}

/** The dialog keeps to the session that was on screen when it opened. */
function injection() {
  const drafts = worldDrafts("injection");
  const session = state.session?.is_over === false && state.session;
  const ofSession = session && sessionDrafts("injection");
  const { routes, event_types: eventTypes } = state.world.menus;
  const children = (session?.threads ?? []).filter((each) => each.is_public && !each.is_primary);
  const streams = [
    ["primary", "The primary's"],
    ["*", "Any thread's"],
    ...new Set(children.map((thread) => thread.name)),
  ];

  return () => {
    const menu = (label, name, choices, first) => {
      const values = choices.map((choice) => [choice].flat()[0]);
      const value = values.includes(drafts.get(name)) ? drafts.get(name) : (first ?? values[0]);
      return {
        value,
        view: labelled(label, el("select", { ...drafts.field(name), value }, options(choices))),
      };
    };
    const kind = menu("On", "kind", [
      ["request", "A request"],
      ["stream", "A stream"],
    ]);
    const scope = menu("In", "scope", [
      ["world", "All sessions"],
      ...(session ? [["session", "This session"]] : []),
    ]);
    const route = menu("Route", "route", [["*", "Any"], ...routes], "sessions.events.send");
    const effect = menu("Effect", "effect", Object.keys(REQUEST_EFFECTS));
    const stream = menu("Stream", "stream", streams);
    const after = menu("When", "after", [
      ["", "At once"],
      ...eventTypes.map((type) => [type, `After ${type}`]),
    ]);
    const cut = menu("Effect", "cut", CUTS);

    const isRequest = kind.value === "request";
    const canBeApplied = isRequest && !REQUEST_EFFECTS[effect.value].delay;
    const fault = isRequest
      ? {
          request: route.value,
          ...REQUEST_EFFECTS[effect.value],
          applied: canBeApplied && drafts.get("applied", false),
        }
      : { stream: stream.value, cut: cut.value, after: after.value || undefined };
    const owner = scope.value === "session" ? ofSession : drafts;
    const inject = () =>
      owner.attempt(
        "inject",
        (to) => to.addFault({ ...fault, times: Number(drafts.get("times", "1")) }),
        closeDialog,
      );
    return form(
      {},
      inject,
      dialogTitle("Inject a fault"),
      [kind, ...(isRequest ? [route, effect] : [stream, after, cut]), scope].map(
        ({ view }) => view,
      ),
      labelled(
        "Times",
        el("input", { ...drafts.field("times", "1"), type: "number", min: 1, required: true }),
      ),
      canBeApplied &&
        el(
          "label",
          {},
          el("input", drafts.checkbox("applied")),
          "The request takes effect, and only its reply is lost",
        ),
      refusalOf(owner),
      dialogFoot("Cancel", submit("Inject", { class: "primary" })),
    );
  };
}
