"""A thread's events, each once and in order, whatever happens to the connection."""

import time

import anthropic

ENDINGS = ("session.status_terminated", "session.deleted")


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
                caught_up = False
                for event in stream:
                    if event.type in ENDINGS:
                        raise RuntimeError(f"the session is gone: {event.type}")
                    # The history can lag. Once it holds the stream's first event, no gap is left.
                    while not caught_up and getattr(event, "processed_at", None):
                        yield from unseen(list_history())
                        caught_up = event.id in seen
                    yield from unseen([event])
                    failures = 0
        except anthropic.APITimeoutError:
            continue  # A quiet stream may be a dead one.
        except anthropic.APIConnectionError:
            pass
        except anthropic.APIStatusError as error:
            if 400 <= error.status_code < 500 and error.status_code != 429:
                raise
        time.sleep(min(0.001 * 2**failures, 5))
        failures += 1
