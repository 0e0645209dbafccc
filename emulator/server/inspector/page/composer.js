// The message box, and how the last action on the session failed.

import { byId, el } from "./dom.js";
import { sessionDrafts } from "./drafts.js";
import { report, state } from "./state.js";
import { summaryOf } from "./summary.js";
import { form, quiet, refusalOf, submit, textBox } from "./widgets.js";

export function composer() {
  const { session } = state;
  if (report) return session.queued.map(queued);
  const drafts = sessionDrafts();
  if (session.is_over)
    return [
      refusalOf(drafts),
      quiet(`This session is ${session.status}, and takes no more events.`),
    ];
  const send = () => {
    const words = drafts.get("message");
    if (!words.trim()) return;
    drafts.attempt(
      "message",
      (to) => to.message(words),
      () => drafts.forget("message", words),
    );
  };
  return [
    refusalOf(drafts),
    session.queued.map(queued),
    form(
      { class: "line" },
      send,
      textBox("Message", {
        ...drafts.field("message"),
        id: "message",
        placeholder: `Message ${session.agent_name}`,
      }),
      submit("Send", { class: "primary", disabled: Boolean(session.refuses_messages) }),
    ),
    drafts.get("message") &&
      quiet(session.refuses_messages && `The API would refuse it now. ${session.refuses_messages}`),
  ];
}

/** An event that the primary has yet to read: the client's, or a report at the budget. */
function queued(event) {
  const { about, text } = summaryOf({ event });
  return el(
    "p",
    { key: event.id, class: "queued" },
    el("strong", {}, "Queued "),
    el("code", {}, event.type),
    ` ${about} ${text}`,
  );
}

export function focusComposer() {
  if (!state.session || state.session.id !== state.wantsMessageFor) return;
  state.wantsMessageFor = null;
  byId("message")?.focus();
}
