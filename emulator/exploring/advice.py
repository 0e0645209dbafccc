"""For each cause: when it happens and how to fix it. For each kind of choice: what it rests on."""

from typing import NamedTuple

from emulator.exploring.causes import Cause

# All other kinds are in the service's documentation or in its SDKs.
_BASES = {
    **dict.fromkeys(("stale_idle", "event_ids_window", "unknown_events"), "observed"),
    **dict.fromkeys(("slow", "late", "lag", "at_once", "shuffle", "serial"), "observed"),
    "early_end_turn": "assumed",
}


class Advice(NamedTuple):
    when: str
    fix: str


_CATCH_UP = "open a new stream, then list the history, and skip the ids that you have seen."
_ONCE = "Run a tool once for each call's id, and keep its result to send again."
_RUNS_STAY_OPEN = "An interrupt ends no workflow run: ask the agent to stop its runs, and wait."
_ADVICE = {
    "no_retry": Advice(
        "a request fails once and is not sent again",
        "Retry a 429, a 5xx and a lost connection on every request, also in cleanup.",
    ),
    "retry": Advice(
        "a request fails once and is sent again", "Retry the request alone, and nothing around it."
    ),
    "repeated_write": Advice(
        "the reply to a {} is lost and it is sent again",
        "A write that failed may have taken effect: send it with max_retries=0 (in TypeScript, "
        "maxRetries: 0), and look whether it has before you send it again.",
    ),
    "no_reconnect": Advice(
        "a stream is cut and is not opened again",
        f"Whenever a stream ends or breaks before the turn is over, {_CATCH_UP}",
    ),
    "reconnect": Advice(
        "a stream is cut and is opened again", f"Streams never replay, so after a cut {_CATCH_UP}"
    ),
    "stall": Advice(
        "a stream goes silent",
        f"Give the stream a read timeout of a minute or less. When it runs out, {_CATCH_UP} A "
        "timer of the client's own is seen only if it is shorter than stuck_after.",
    ),
    "at_once": Advice(
        "a thread starts before the client watches it",
        "Open the stream before you send, or list the history once the stream is open.",
    ),
    "timing": Advice(
        "things happen in another order",
        "Rely on no order between threads, nor on a status that you read a moment ago.",
    ),
    "race": Advice(
        "the client races with itself",
        "Not every replay fails, even with one request at a time. Look for a race within the "
        "client or the test.",
    ),
    "retried": Advice(
        "the service retries a model request",
        "Carry on after a session.error whose retry_status is retrying.",
    ),
    "failed_turn": Advice(
        "the agent's turn fails",
        "Take only the stop reason end_turn for success, and watch for session.status_terminated.",
    ),
    "failed_child": Advice(
        "a child fails",
        "Expect a notice, [child ... failed: ...], in place of a report, and no further status.",
    ),
    "run_fails": Advice(
        "a workflow run fails",
        "Look at the result in workflow_run.status_ended, and drop the open calls of its threads.",
    ),
    "failure": Advice(
        "an agent fails",
        "Clean up on every path: send user.interrupt, wait for the idle, and only then archive.",
    ),
    "long_turn": Advice(
        "a turn outlasts the client's deadline",
        "At the deadline, send user.interrupt, wait for the idle, and only then archive.",
    ),
    "many_rounds": Advice(
        "a turn has a dozen rounds of tools",
        "Count rounds by their calls, since two idle events end each, and allow for many.",
    ),
    "auto_approval": Advice(
        "a call under the policy auto needs an approval",
        "Answer every call whose evaluated_permission is ask with user.tool_confirmation.",
    ),
    "several_blocks": Advice(
        "a message comes in several blocks", "Join the text of all blocks of a message."
    ),
    "idle_before_call": Advice(
        "an idle comes before the call that it names",
        "Answer each call when its own event arrives.",
    ),
    "stale_idle": Advice(
        "an idle lists a call that has been answered",
        "Remember the calls that you have answered, and read on after such an idle.",
    ),
    "early_end_turn": Advice(
        "the session idles while a child runs", "Stop only when no thread is at work."
    ),
    "status_lag": Advice(
        "a read shows the old status",
        "Go by the events, and try an archive or a delete again when it gets a 400.",
    ),
    "history_lag": Advice(
        "a list lacks the newest events", "List again until the history ends in the turn's idle."
    ),
    "page_size": Advice("a page is shorter than was asked", "Follow next_page to the end."),
    "event_ids_window": Advice(
        "an idle lists only some of the open calls", "Answer each call when its own event arrives."
    ),
    "double_echo": Advice(
        "the client's own event is streamed twice", "Pass over events that have no processed_at."
    ),
    "shed_deltas": Advice(
        "a preview stops early", "Take the text from agent.message, and not from its previews."
    ),
    "unknown_events": Advice(
        "an event has an unknown type", "Pass over the types of event that you don't know."
    ),
    "quiet_stream_ends": Advice(
        "the service ends a quiet stream", f"When a stream ends before the turn does, {_CATCH_UP}"
    ),
    "slow_interrupt": Advice(
        "the session runs on after an interrupt", "After an interrupt, wait for the idle."
    ),
    "late_advice": Advice(
        "advice comes after its advisor has ended", "Read on until the session is idle."
    ),
    "paused_runs": Advice("an interrupt pauses a workflow run", _RUNS_STAY_OPEN),
    "silently_paused_runs": Advice("an interrupt pauses a run with no event", _RUNS_STAY_OPEN),
    "workflow_run_open": Advice("an open workflow run bars an archive", _RUNS_STAY_OPEN),
    "unarchived_threads": Advice(
        "a run's threads are archived late", "Take a run's end from workflow_run.status_ended."
    ),
    "skipped_phase": Advice(
        "a workflow run skips a phase", "Take a run's end from workflow_run.status_ended."
    ),
    "double_webhook": Advice("a webhook comes twice", "Skip the webhook ids that you have seen."),
    "swapped_webhooks": Advice(
        "a webhook overtakes another", "Take a webhook as a cue to read the session's status."
    ),
    "outputs_lag": Advice(
        "outputs are listed late", "After the idle, list the files again for a few seconds."
    ),
}
_FIXES = {
    ("retry", "changed_result"): _ONCE,
    ("reconnect", "changed_result"): _ONCE,
    ("reconnect", "duplicate_message"): "Send the message once, and not on each connection.",
    ("no_retry", "leaked_session"): "Retry the archive or the delete after a 429 or a 5xx.",
}


def advice_on(cause: Cause, code: str = "") -> Advice:
    """`code` is that of the symptom, which sometimes says more about the fix."""
    when, fix = _ADVICE[cause.name]
    return Advice(when.format(cause.detail), _FIXES.get((cause.name, code), fix))


def basis_of(kind: str) -> str:
    return _BASES.get(kind, "documented")
