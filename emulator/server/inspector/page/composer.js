// The message box, and how the last action on the session failed.

import { byId, el } from "./dom.js";
import { sessionDrafts } from "./drafts.js";
import { state } from "./state.js";
import { summaryOf } from "./summary.js";
import { form, quiet, refusalOf, submit, textBox } from "./widgets.js";

export function composer() {
  const { session } = state;
  const drafts = sessionDrafts();
  if (session.is_over)
    return [
      refusalOf(drafts),
      quiet(`This session is ${session.status}, and takes no more events.`),
    ];
  const send = () => {
    const words = drafts.get("message");
    if (!words.trim() || session.refuses_messages) return;
    drafts.attempt(
      "message",
      (to) => to.message(words),
      () => drafts.forget("message", words),
    );
  };
  return [
    refusalOf(drafts),
    session.queued.map((event) =>
      el(
        "p",
        { key: event.id, class: "queued" },
        el("strong", {}, "Queued "),
        el("code", {}, event.type),
        " ",
        summaryOf({ event }).text,
      ),
    ),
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

export function focusComposer() {
  if (!state.session || state.session.id !== state.wantsMessageFor) return;
  state.wantsMessageFor = null;
  byId("message")?.focus();
}
