"""What an exploration says at its end."""

from collections import Counter
from collections.abc import Iterable, Sequence

from emulator.exploring.coverage import Coverage
from emulator.exploring.plans import FATAL, KINDS_AT, QUIRKS, SHUFFLE
from emulator.exploring.runs import Attempt

FAILS_PLAINLY = "The test fails with nothing going wrong, so it was not explored."
FAILS_WHEN_REPEATED = (
    "The test passed at first, but then failed with nothing going wrong. It is flaky, or one run "
    "leaves something behind for the next."
)
NOTHING_TO_EXPLORE = "The test passed, but made no request to the API, so nothing was explored."

_TOLD = 20


def failed(attempt: Attempt, found_in: int) -> str:
    return _story(f"Run {found_in} failed. It takes no more than this:", attempt)


def unsteady(attempt: Attempt) -> str:
    headline = (
        f"Run {attempt.number} failed, but not every replay does, even with one request at a time. "
        "Look for a race within the client or the test. In that run:"
    )
    return _story(headline, attempt)


def replayed(attempt: Attempt) -> str:
    text = _story(f"The replay {'failed' if attempt.failed else 'passed'}. In it:", attempt)
    if unmet := attempt.unmet:
        text += f"\nThe test never met the point of: {', '.join(map(str, unmet))}"
    return text


def covered(
    runs: int, coverage: Coverage, skipped: Sequence[str], missing_option: str | None
) -> str:
    left_out = {*skipped, *(FATAL if missing_option else ())}
    seen = Counter(choice.kind for choice in coverage.reached_by if choice.kind not in left_out)
    tried = Counter(choice.kind for choice in coverage.tried)
    points = coverage.points.keys() & {choice.place for choice in coverage.tried}

    def counts(*areas: str) -> Iterable[str]:
        kinds = dict.fromkeys(kind for area in areas for kind in KINDS_AT[area])
        return (f"{kind} {tried[kind]}/{seen[kind]}" for kind in kinds if seen[kind])

    lines = [
        f"{runs} {'run' if runs == 1 else 'runs'} passed, and tried {len(points)} of the "
        f"{len(coverage.points)} points seen.",
        _listed("requests", counts("request")),
        _listed("streams", counts("event")),
        _listed("threads", counts("start", "model")),
        _listed("whole runs", (kind for kind in (*QUIRKS, SHUFFLE) if tried[kind])),
        _listed("skipped", skipped),
        _listed("warnings that failed no run", sorted(coverage.warnings)),
    ]
    if missing_option:
        lines.append(f"Without {missing_option}, no fatal choice was made, such as a failed model.")
    return "\n".join(filter(None, lines))


def _story(headline: str, attempt: Attempt) -> str:
    stories = [each.story for each in attempt.trace.fired] + attempt.trace.asides
    if len(stories) > _TOLD:
        stories[_TOLD:] = [f"and {len(stories) - _TOLD} more"]
    lines = [headline, *(f"  - {each}" for each in stories or ["nothing went wrong"])]
    if failure := attempt.outcome.failure:
        headline, _, _ = failure.partition("\n")
        lines.append(f"Then {headline}.")
    return "\n".join(lines)


def _listed(title: str, words: Iterable[str]) -> str:
    text = ", ".join(words)
    return text and f"  {title}: {text}"
