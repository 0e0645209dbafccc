"""A thread's events, each once and in order, whatever happens to the connection."""

import time

import anthropic


def is_transient(error):
    """Whether trying again may help. A stream's error frame arrives with the status 200."""
    status = getattr(error, "status_code", None)
    return status is None or status == 429 or not 400 <= status < 500


def back_off(failures):
    time.sleep(min(0.001 * 2**failures, 5))


def follow(open_stream, list_history, on_open=lambda: None):
    """Streams never replay, so each connection is followed by a read of the history."""
    seen, failures = set(), 0

    def unseen(events):
        for event in events:
            # An event without a time is still queued, and will come again.
            if getattr(event, "processed_at", None) and event.id not in seen:
                seen.add(event.id)
                yield event

    while True:
        try:
            with open_stream() as stream:
                on_open()
                yield from unseen(list_history())
                for event in stream:
                    yield from unseen([event])
                    failures = 0
        except anthropic.APITimeoutError:
            continue  # A quiet stream may be a dead one.
        except anthropic.APIError as error:
            if not is_transient(error):
                raise
        back_off(failures)
        failures += 1
