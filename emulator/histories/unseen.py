"""What a history lacks, as far as it can be inferred: a child's events, or the model requests."""

from itertools import pairwise

from emulator.histories.events import (
    CALLS,
    CREATED,
    END,
    IDLE,
    INTERRUPT,
    RECEIVED,
    RESCHEDULED,
    RESULTS,
    RUNNING,
    SENT,
    START,
    TERMINATED,
    Event,
    Failure,
    Typed,
)


def with_requests(events: list[Event]) -> list[Event]:
    """A transcript has no spans. A request starts once the model has something new to read."""
    if any(event.type in (START, END) for event in events):
        return events
    completed = events[:1]
    for before, event in pairwise(events):
        has_news = before.type in ("user.message", RECEIVED, SENT, *RESULTS)
        is_more_news = event.type in (CREATED, SENT, *RESULTS) and before.type in (SENT, *RESULTS)
        if has_news and not is_more_news:
            completed.append(Event(where=event.where, type=START))
        completed.append(event)
    return completed


def infer_history(about: list[Event], *, reports: bool) -> list[Event]:
    """A child's messages, its statuses, and those of its calls that needed the client.

    `reports` says that each of its turns ends in a report, unless it is stopped.
    """
    events: list[Event] = []
    for event in about:
        if event.type == CREATED and not reports:
            events.append(Event(where=event.where, type=RECEIVED))
        elif event.type == SENT:
            events.append(event.model_copy(update={"type": RECEIVED}))
        elif event.type == RECEIVED:
            _place_report(event, events)
        elif event.type == RUNNING:
            events += [event, Event(where=event.where, type=START)]
        elif event.type == RESCHEDULED:
            events.append(_error(event, "unknown_error", "retrying", ""))
        elif event.type in (IDLE, TERMINATED, *CALLS):
            events.append(event)
    return _with_interrupts(events) if reports else events


def _place_report(report: Event, events: list[Event]) -> None:
    """A report is read later than it was sent, and often after its child has gone idle."""
    tasks = [index for index, event in enumerate(events) if event.type == RECEIVED] or [0]
    answered = sum(event.type == SENT for event in events)
    after = range(tasks[min(answered, len(tasks) - 1)], len(events))
    at = next((index for index in after if _ends_turn(events, index)), len(events))
    if report.notice is None or (failure := report.notice["failure"]) is None:
        sent = report.model_copy(update={"type": SENT})
        events[at:at] = [sent, Event(where=report.where, type=START)]
    elif at == len(events):  # No other error leaves the child without a closing status.
        events.append(_error(report, "billing_error", "exhausted", failure))
    else:
        retry = "terminal" if events[at].type == TERMINATED else "exhausted"
        events.insert(at, _error(report, "unknown_error", retry, failure))


def _ends_turn(events: list[Event], index: int) -> bool:
    event, reason = events[index], events[index].stop_reason.type
    stays_at_budget = reason == "budget_reached" and index == len(events) - 1
    return (
        event.type == TERMINATED or reason in ("end_turn", "retries_exhausted") or stays_at_budget
    )


def _with_interrupts(events: list[Event]) -> list[Event]:
    """An interrupt that names a child shows on the primary only as an idle with no report."""
    completed, owes_report = list[Event](), False
    for event in events:
        if owes_report and event.stop_reason.type == "end_turn":
            completed.append(Event(where=event.where, type=INTERRUPT))
        if event.type in (RECEIVED, SENT) or event.stop_reason.type == "end_turn":
            owes_report = event.type == RECEIVED
        completed.append(event)
    return completed


def _error(sign: Event, kind: str, retry: str, message: str) -> Event:
    failure = Failure(type=kind, message=message, retry_status=Typed(type=retry))
    return Event(where=sign.where, type="session.error", error=failure)
