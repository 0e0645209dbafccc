// The selected row, laid out for reading.

import { adjust, view } from "./address.js";
import { byId, el } from "./dom.js";
import { fieldsOf } from "./fields.js";
import { outcomeOf, reasonOf } from "./requests.js";
import { marked } from "./rows.js";
import { otherRows, state, threadById } from "./state.js";
import { actorOf, asText, ownFields, peerOf, summaryOf, textOf, toolOf } from "./summary.js";
import { exactTime, json, link, quiet, toggle } from "./widgets.js";

export function selectedRow() {
  if (!view.event) return null;
  const isSelected = (row) => row.key === view.event;
  return otherRows().find(isSelected) ?? state.history.rows.find(isSelected);
}

export function detail() {
  const row = selectedRow();
  if (!row || row.kind === "choice") return null; // The finding above the timeline is its detail.
  const { event, request } = row;
  const when = exactTime(event?.processed_at);
  const facts = [actorOf(row), request && outcomeOf(request), event && peerOf(event), when];
  const links = row.related.map((other) => link(`Go to ${other.type}`, () => returnTo(other)));
  return [
    el(
      "div",
      { class: `detail-head is-${row.kind}` },
      el("h2", {}, row.type),
      el("span", { class: "facts" }, facts.filter(Boolean).join(" · ")),
      !row.note && toggle("JSON", view.raw, () => adjust({ raw: view.raw ? null : "1" })),
      link("Close", () => returnTo(null), { subject: "the detail" }),
    ),
    el(
      "div",
      { class: "detail-body", key: row.key },
      body(row),
      el("div", { class: "detail-foot" }, event && audience(row), links),
    ),
  ];
}

function body(row) {
  if (row.note) return prose(row.note);
  if (view.raw) return raw(row);
  if (row.request) return ofRequest(row.request);
  return row.call ? ofCall(row.call) : ofEvent(row);
}

const audience = (row) => [
  el("code", {}, asText(row.event.id)),
  row.cross_posted && quiet("Also on the primary stream"),
  !row.cross_posted && !threadById(row.thread_id).is_public && quiet("No client sees it"),
];

function returnTo(row) {
  adjust({ event: row?.key });
  byId("timeline").focus();
}

function raw({ event, request, cross_posted: copy }) {
  const differs = copy && JSON.stringify(copy) !== JSON.stringify(event);
  return [json(event ?? request), differs && part("On the primary stream", json(copy))];
}

const part = (title, ...content) =>
  el("div", { class: "part", key: title }, el("h3", {}, title), content);

const sideBySide = (...parts) => el("div", { class: "sides" }, parts);

const prose = (text, kind = "") => text && el("p", { class: `prose ${kind}` }, marked(text));

function fields(object) {
  const pairs = fieldsOf(object).map(([key, text]) => [
    el("dt", {}, key),
    el("dd", {}, marked(text)),
  ]);
  return pairs.length > 0 && el("dl", {}, pairs);
}

function ofRequest(request) {
  const { method, path, query, body, error, fault } = request;
  return sideBySide(
    part(
      "Request",
      el("code", {}, `${method} ${path}${query && `?${query}`}`),
      body !== null && json(body),
    ),
    part("Answer", prose(reasonOf(request) ?? outcomeOf(request), error && !fault ? "failed" : "")),
  );
}

function ofCall({ event: call, related }) {
  const answers = related.map((row) => row.event);
  const confirmation = answers.find(({ type }) => type === "user.tool_confirmation");
  const result = answers.find(({ type }) => type.endsWith("_result"));
  const verdict = confirmation && { allow: "Allowed", deny: "Denied" }[confirmation.result];
  return sideBySide(
    part(
      `Input of ${toolOf(call)}`,
      fields(call.input) || quiet("None"),
      quiet(call.evaluated_permission && `Permission: ${asText(call.evaluated_permission)}`),
    ),
    part(
      result?.is_error ? "Result: an error" : "Result",
      result
        ? prose(textOf(result.content), result.is_error ? "output failed" : "output") ||
            quiet("Empty")
        : quiet("None so far"),
      quiet(verdict, confirmation?.deny_message && `: ${asText(confirmation.deny_message)}`),
    ),
  );
}

function ofEvent(row) {
  const { content, ...own } = ownFields(row.event);
  const others = Object.entries(own).filter(
    ([key, value]) => value !== null && !/^(to|from)_/.test(key),
  );
  const text = content === undefined ? summaryOf(row).text : textOf(content);
  const isRepeated = row.kind === "other" && content === undefined && !row.workflow;
  return [
    !isRepeated && prose(text, row.kind === "error" ? "failed" : ""),
    fields(Object.fromEntries(others)),
  ];
}

byId("detail").addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  if (state.session) byId("timeline").focus();
  else returnTo(null);
});
