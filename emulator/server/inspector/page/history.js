// A session's events as rows, and how they relate. A scenario can emit an event of any shape.

const ROUTINE = /^(span\.(model_|.*_ongoing$)|session\.(usage|(thread_)?status_(running|idle))$)/;
// After a billing error, or a terminal one on the primary, a status of the session is all that comes.
const ENDS_RUN = /thread_status_|status_(idle|terminated)$/;
const CALL_KEYS = ["tool_use_id", "mcp_tool_use_id", "custom_tool_use_id"];
const KINDS = [
  [/error$/, "error"],
  [/^user\./, "user"],
  [/thread_message/, "message"],
  [/tool_(use|result)$/, "tool"],
  [/^agent\./, "agent"],
  [/^(session|span)\./, "status"],
];

export class History {
  rows = [];
  types = new Set();
  /** Pairs of a sent row and its received row. */
  messages = [];
  /** The stretches in which a thread ran: `{first, last}` rows, the last unset while it runs. */
  runs = [];
  /** By thread id, the rows at which its lane begins and ends. */
  births = new Map();
  deaths = new Map();
  #running = new Map();
  #unreceived = new Map();
  #calls = new Map();
  #names = new Map();

  get position() {
    return this.rows.at(-1)?.position;
  }

  add(row) {
    const { event } = row;
    row.key = row.position;
    row.type = String(event.type);
    row.related = [];
    row.kind = KINDS.find(([pattern]) => pattern.test(event.type))?.[1] ?? "other";
    // An idle is worth a row when it is not simply the end of a turn.
    row.routine =
      ROUTINE.test(event.type) && (event.stop_reason?.type ?? "end_turn") === "end_turn";
    this.rows.push(row);
    this.types.add(row.type);
    this.#trackStatus(row);
    this.#pairMessage(row);
    this.#pairCall(row);
    this.#nameWorkflow(row);
  }

  #trackStatus(row) {
    const { event, thread_id: thread } = row;
    if (!this.births.has(thread)) this.births.set(thread, row); // No event creates a grader.
    if (event.type === "session.thread_created") this.births.set(event.session_thread_id, row);
    if (event.type === "session.thread_status_terminated") this.deaths.set(thread, row);
    if (event.type === "session.thread_status_running") {
      if (this.#running.has(thread)) return;
      this.#running.set(thread, { first: row });
      this.runs.push(this.#running.get(thread));
    } else if (ENDS_RUN.test(event.type) && this.#running.has(thread)) {
      this.#running.get(thread).last = row;
      this.#running.delete(thread);
    }
  }

  /**
   * The two halves share no id, so they are matched by sender, receiver and content. Even a thread
   * that is interrupted logs all that was sent to it, in order, so the oldest is the one.
   */
  #pairMessage(row) {
    const { event, thread_id: thread } = row;
    if (event.type === "agent.thread_message_sent") {
      const key = JSON.stringify([thread, event.to_session_thread_id, event.content]);
      if (!this.#unreceived.has(key)) this.#unreceived.set(key, []);
      this.#unreceived.get(key).push(row);
    } else if (event.type === "agent.thread_message_received") {
      const key = JSON.stringify([event.from_session_thread_id, thread, event.content]);
      const sent = this.#unreceived.get(key)?.shift();
      if (!sent) return;
      this.messages.push([sent, row]);
      relate(sent, row);
    }
  }

  /** A call, its confirmation and its result all have the call's row as their `call`. */
  #pairCall(row) {
    const { event } = row;
    if (/tool_use$/.test(event.type)) {
      this.#calls.set(event.id, (row.call = row));
      return;
    }
    row.call = CALL_KEYS.map((key) => this.#calls.get(event[key])).find(Boolean);
    if (row.call) relate(row.call, row);
  }

  /** Only a run's first event has its name and those of its phases. */
  #nameWorkflow(row) {
    const { event } = row;
    if (!row.type.startsWith("workflow_run.")) return;
    if (event.type === "workflow_run.created") {
      this.#names.set(event.workflow_run_id, event.name);
      for (const phase of [event.phases].flat()) this.#names.set(phase?.id, phase?.name);
    }
    row.workflow = this.#names.get(event.workflow_run_id);
    row.phase = this.#names.get(event.workflow_run_phase_id);
  }
}

function relate(one, other) {
  one.related.push(other);
  other.related.push(one);
}
