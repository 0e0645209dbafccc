import type Anthropic from "@anthropic-ai/sdk";

export type Event = Anthropic.Beta.Sessions.BetaManagedAgentsSessionEvent;

/** How far a session has got, from its events alone. */
export class Progress {
  verdict = "";
  failure: string | undefined;
  isOver = false;
  hasUnreadMessage = false;
  private takesMessages = true;
  private readonly openRuns = new Set<string>();
  private readonly busy = new Set<string>();

  /** An interrupt ends no workflow run, and a message that is queued starts another turn. */
  get needsMoreThanAnInterrupt() {
    return this.takesMessages && (this.openRuns.size > 0 || this.hasUnreadMessage);
  }

  note(event: Event) {
    this.failure ??= this.failureIn(event);
    if (event.type === "agent.message") {
      this.verdict = textOf(event);
    } else if (event.type === "workflow_run.created") {
      this.openRuns.add(event.workflow_run_id);
    } else if (event.type === "workflow_run.status_ended") {
      this.openRuns.delete(event.workflow_run_id);
    } else if (event.type === "agent.thread_message_sent") {
      this.busy.add(event.to_session_thread_id);
    } else if (event.type === "session.thread_status_running") {
      this.busy.add(event.session_thread_id);
    } else if (event.type === "session.thread_status_terminated") {
      this.busy.delete(event.session_thread_id);
    } else if (event.type === "session.thread_status_idle") {
      // A child is not done when it reports, but when it idles.
      if (stopReason(event) !== "requires_action") this.busy.delete(event.session_thread_id);
    } else if (this.endsTurn(event)) {
      this.isOver = true;
    }
    if (isGone(event) || stopReason(event) === "budget_reached") this.takesMessages = false;
    const isAtRest =
      event.type === "session.status_idle" && stopReason(event) !== "requires_action";
    if (isAtRest || event.type === "user.message") this.hasUnreadMessage = false;
  }

  private endsTurn(event: Event) {
    const isIdle = event.type === "session.status_idle" && stopReason(event) === "end_turn";
    return isIdle && this.busy.size === 0;
  }

  /** Why the coordinator, or anyone whom it asked, has failed, if that is what the event means. */
  private failureIn(event: Event): string | undefined {
    if (isGone(event)) return `the session is gone: ${event.type}`;
    const reason = stopReason(event);
    if (reason && reason !== "end_turn" && reason !== "requires_action") {
      return `a turn ended with ${reason}`;
    }
    // The notice of a failure arrives like a report, and may be the only sign of it.
    if (event.type === "agent.thread_message_received") {
      const text = textOf(event);
      if (text.startsWith(`[child ${event.from_session_thread_id} failed`)) return text;
    }
    // A workflow run's thread gets no notice, and the run completes all the same.
    if (event.type === "session.thread_status_terminated") {
      if (this.busy.has(event.session_thread_id)) return `${event.agent_name} failed`;
    }
    if (event.type === "workflow_run.status_ended" && event.result.type !== "completed") {
      return `a workflow run ended with ${event.result.type}`;
    }
    if (this.openRuns.size > 0 && this.endsTurn(event)) return "an interrupt has paused a run";
    return undefined;
  }
}

function isGone(event: Event) {
  return event.type === "session.status_terminated" || event.type === "session.deleted";
}

/** While a call is open, a refusal shows only in the details. */
function stopReason(event: Event) {
  const isIdle =
    event.type === "session.status_idle" || event.type === "session.thread_status_idle";
  return isIdle ? (event.stop_details ?? event.stop_reason).type : undefined;
}

export function textOf(event: { content: { type: string; text?: string }[] }) {
  return event.content.map((block) => block.text ?? "").join("");
}
