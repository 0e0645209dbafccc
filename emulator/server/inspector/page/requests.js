// The client's requests as rows, which take their place among those of the events.
//
// A row has an `event`, a `request` or a `note`. A note is the emulator's own word on what it did.

export const hasFailed = (request) => Boolean(request.error || request.fault);

export function requestRow(request) {
  const row = {
    key: `request-${request.number}`,
    position: request.position,
    type: request.name ?? "unknown route",
    kind: request.fault ? "fault" : request.error ? "refused" : "request",
    sessionId: request.session_id,
    request,
  };
  row.related = request.cuts.map((cut, index) => cutRow(row, cut, index));
  return row;
}

const cutRow = (stream, { cause, kind, position, text, thread_id }, index) => ({
  key: `${stream.key}-cut-${index + 1}`,
  position,
  type: kind === "stall" ? "stream stalled" : "stream cut",
  kind: "fault",
  sessionId: stream.sessionId,
  thread_id,
  related: [stream],
  note: `${text}. ${cause}.`,
});

/** The requests' rows, each followed by those of its cuts. */
export const withCuts = (requests) =>
  [...requests.values()].flatMap((row) => [row, ...row.related]);

/** Such as "400", "dropped" or "200, then cut". */
export function outcomeOf({ status, is_answered: isAnswered, cuts }) {
  if (cuts.length > 0) return `${status}, then ${cuts.at(-1).kind === "stall" ? "stalled" : "cut"}`;
  return String(status ?? (isAnswered ? "dropped" : "waiting"));
}

export function reasonOf({ fault, fault_effect: effect, error, applied }) {
  if (!fault) return error;
  const cause = effect ? `${fault} ${effect}` : fault;
  return `${cause}${applied && error ? ". The request took effect all the same." : ""}`;
}

/** The events' rows, which are in order, with the other rows each after the events up to it. */
export function interleave(events, others) {
  const rows = [];
  let next = 0;
  for (const row of others.toSorted((a, b) => Number(BigInt(a.position) - BigInt(b.position)))) {
    const position = BigInt(row.position);
    while (next < events.length && BigInt(events[next].position) <= position)
      rows.push(events[next++]);
    rows.push(row);
  }
  return rows.concat(events.slice(next));
}
