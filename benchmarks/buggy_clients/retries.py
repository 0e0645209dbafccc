"""Waiting and retrying. The pauses are far shorter than in production, to keep runs short."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

from anthropic import APIConnectionError, APIError, APIStatusError

T = TypeVar("T")

ATTEMPTS = 6
FIRST_PAUSE = 0.002
LONGEST_PAUSE = 0.25
LONGEST_WAIT = 120


def polls() -> Iterator[None]:
    """Yields at once and then after growing pauses, until the wait has taken too long."""
    deadline = time.monotonic() + LONGEST_WAIT
    pause = FIRST_PAUSE
    while time.monotonic() < deadline:
        yield
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)
    raise TimeoutError(f"still waiting after {LONGEST_WAIT} s")


def soon(condition: Callable[[], object]) -> bool:
    """Whether it holds at one of several looks. One proves nothing, since reads can lag."""
    return any(condition() for _ in islice(polls(), ATTEMPTS))


def is_transient(error: APIError) -> bool:
    if isinstance(error, APIStatusError):
        # An error frame in a stream has the stream's status, 200.
        return error.status_code in (200, 408, 409, 429) or error.status_code >= 500
    return isinstance(error, APIConnectionError)


def obey_retry_after(error: APIError) -> None:
    if isinstance(error, APIStatusError):
        time.sleep(float(error.response.headers.get("retry-after", 0)))


def retried(request: Callable[[], T], applied: Callable[[], T | None] = lambda: None) -> T:
    """Makes a request until it succeeds.

    A write that failed may still have taken effect, so `applied` looks for its result first.
    """
    for _ in islice(polls(), ATTEMPTS - 1):
        try:
            return request()
        except APIError as error:
            if not is_transient(error):
                raise
            obey_retry_after(error)
        if result := applied():
            return result
    return request()
