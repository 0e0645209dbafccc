// A row in a few words. A scenario can emit an event of any shape, so nothing here trusts one.

import { outcomeOf, reasonOf } from "./requests.js";
import { threadById } from "./state.js";

export const asText = (value) =>
  typeof value === "string" ? value : (JSON.stringify(value) ?? "");

export function textOf(content) {
  if (!Array.isArray(content)) return asText(content ?? "");
  return content.map((block) => asText(block?.text ?? describe(block ?? {}))).join("\n");
}

/** A block that is not text: its type, its title and source, and whatever text it holds. */
function describe({ type, title, source, context, content }) {
  const isText = source?.type === "text";
  const origin = source?.type ? (source.url ?? source.file_id ?? source.media_type) : source;
  const joined = (between, parts) => parts.filter(Boolean).map(asText).join(between);
  const heading = joined(" ", [`[${asText(type)}]`, joined(" · ", [title, !isText && origin])]);
  return joined("\n", [heading, context, isText && source.data, textOf(content)]);
}

/** Whose row it is. */
export const actorOf = (row) =>
  row.thread_id ? labelOf(row.thread_id) : row.request ? "client" : "explorer";

/** Such as "to reviewer", for either half of a message between threads. */
export function peerOf(event) {
  const way = ["to", "from"].find((each) => event[`${each}_session_thread_id`]);
  return way && `${way} ${labelOf(event[`${way}_session_thread_id`])}`;
}

export const toolOf = ({ mcp_server_name: server, name }) =>
  [server, name].filter(Boolean).map(asText).join(" · ");

export const ownFields = ({ id, type, processed_at, ...own }) => own;

/** `about` says whom or what the row concerns, and `text` what was said. */
export function summaryOf(row) {
  if (row.note) return { about: "", text: row.note };
  const [about, text] = row.request ? ofRequest(row.request) : ofEvent(row);
  const oneLine = (words) =>
    [words].flat().filter(Boolean).map(asText).join(" ").replace(/\s+/g, " ");
  return { about: oneLine(about), text: oneLine(text) };
}

const labelOf = (id) => threadById(id)?.label ?? asText(id);

function ofRequest(request) {
  const sent = Array.isArray(request.body?.events) && request.body.events.map((each) => each?.type);
  return [outcomeOf(request), reasonOf(request) ?? (sent || `${request.method} ${request.path}`)];
}

function ofEvent(row) {
  const { event, call, kind } = row;
  if (call === row) return [toolOf(event), inputOf(event.input)];
  if (call) {
    const verdict = event.result ?? (event.is_error && "failed");
    return [[toolOf(call.event), verdict], event.deny_message ?? textOf(event.content)];
  }
  if (event.error) return [event.error.type, event.error.message];
  if (row.workflow) return [row.workflow, row.phase ?? event.result?.type ?? phasesOf(event)];
  if (event.type === "session.thread_created") return [null, labelOf(event.session_thread_id)];
  if (event.stop_reason) return [null, event.stop_reason.type];
  if (event.outcome_id) return [event.result, event.explanation ?? event.description];
  if (event.content && kind !== "other") return [peerOf(event)?.concat(":"), textOf(event.content)];
  const own = ownFields(event);
  return [null, kind === "other" && Object.keys(own).length > 0 && own];
}

/** Calls to one tool have the same keys, so the values are what tells them apart. */
function inputOf(input) {
  const fields = Object.entries(input ?? {});
  const words = ([key, value]) => (typeof value === "string" ? value : `${key}: ${asText(value)}`);
  return fields.map(words).join(" · ");
}

const phasesOf = ({ phases }) =>
  Array.isArray(phases) && phases.map((phase) => phase?.name).join(" → ");
