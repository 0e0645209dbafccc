// The client's requests as rows, which take their place among those of the events.

export const hasFailed = (request) => Boolean(request.error || request.fault);

export const requestRow = (request) => ({
  key: `request-${request.number}`,
  position: request.position,
  type: request.name ?? "unknown route",
  kind: request.fault ? "fault" : request.error ? "refused" : "request",
  related: [],
  request,
});

/** Such as "400" or "dropped". */
export const outcomeOf = (request) =>
  String(request.status ?? (request.is_answered ? "dropped" : "waiting"));

export function reasonOf({ fault, error, applied }) {
  if (!fault) return error;
  return `${fault}${applied && error ? ". The request took effect all the same." : ""}`;
}

/** Two lists that are each in order, as one. */
export function interleave(events, requests) {
  const rows = [];
  let next = 0;
  for (const row of requests) {
    const position = BigInt(row.position);
    while (next < events.length && BigInt(events[next].position) <= position)
      rows.push(events[next++]);
    rows.push(row);
  }
  return rows.concat(events.slice(next));
}
