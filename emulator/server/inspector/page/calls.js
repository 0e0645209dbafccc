// The calls that wait for the client's answer.

import { el } from "./dom.js";
import { sessionDrafts } from "./drafts.js";
import { fieldsOf, foldedFields } from "./fields.js";
import { report, state } from "./state.js";
import { toolOf } from "./summary.js";
import { button, form, line, quiet, submit, textBox } from "./widgets.js";

export const callCards = () =>
  state.session.threads.flatMap(({ calls, label }) => calls.map((call) => card(call, label)));

function card(call, label) {
  const { id, input, needs } = call;
  const tool = toolOf(call);
  const drafts = sessionDrafts();
  const [subject, key] = [`${tool} for ${label}`, `${id} ${needs}`];
  const answer = (action) => () => drafts.attempt(key, (to) => action(to, drafts.get(key)));
  const box = (prompt) =>
    textBox(`${prompt}: ${subject}`, { ...drafts.field(key), placeholder: prompt });

  // Enter in the box does what the box is for.
  const [asks, onEnter, controls] =
    needs === "user.tool_confirmation"
      ? [
          " asks to run ",
          answer((to, reason) => to.confirm(id, "deny", reason)),
          [
            box("Reason to deny"),
            submit("Deny", { subject }),
            button(
              "Allow",
              answer((to) => to.confirm(id, "allow")),
              { subject, class: "primary" },
            ),
          ],
        ]
      : [
          " needs the result of ",
          answer((to, result) => to.answer(call, result, false)),
          [
            box("Result"),
            button(
              "Fail",
              answer((to, result) => to.answer(call, result, true)),
              { subject },
            ),
            submit("Answer", { subject, class: "primary" }),
          ],
        ];
  return form(
    { key, class: "card warning" },
    onEnter,
    el("p", {}, el("strong", {}, label), asks, el("code", {}, tool)),
    foldedFields(fieldsOf(input), drafts, id),
    report ? quiet("It got no answer.") : line(controls),
  );
}
