"""What an exploration says at its end."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence

from emulator.exploring.choices import FATAL, KINDS, QUIRKS, SHUFFLE
from emulator.exploring.coverage import Coverage
from emulator.exploring.runs import Attempt

FAILS_PLAINLY = "The test fails with nothing going wrong, so it was not explored."
NOTHING_TO_EXPLORE = "The test passed, but made no request to the API, so nothing was explored."

_TOLD = 20
_WIDTH = 100


def failed(attempt: Attempt, found_in: int) -> str:
    return _story(f"Run {found_in} failed. It takes no more than this:", attempt)


def unsteady(attempt: Attempt) -> str:
    opening = (
        f"Run {attempt.number} failed, but not every replay does, even with one request at a time. "
        "Look for a race within the client or the test. In that run:"
    )
    return _story(opening, attempt)


def replayed(attempt: Attempt) -> str:
    text = _story(f"The replay {'failed' if attempt.failed else 'passed'}. In it:", attempt)
    if unmet := attempt.unmet:
        text += f"\nThe test never met the point of: {', '.join(map(str, unmet))}"
    return text


def covered(
    runs: int, coverage: Coverage, skipped: Sequence[str], missing_option: str | None
) -> str:
    possible = [choice for choice in coverage.reached_by if choice.kind not in skipped]
    seen = Counter(c.kind for c in possible if not (missing_option and c.kind in FATAL))
    tried = Counter(choice.kind for choice in coverage.tried)
    points = coverage.openings.keys() & {choice.place for choice in coverage.tried}
    lines = [
        f"{runs} {'run' if runs == 1 else 'runs'} passed, with a choice at {len(points)} of the "
        f"{len(coverage.openings)} points seen.",
        _listed("Tried/seen", (f"{k}:{tried[k]}/{seen[k]}" for k in KINDS if seen[k])),
        _listed("Whole runs", (kind for kind in (*QUIRKS, SHUFFLE) if tried[kind])),
        _listed("Skipped", skipped),
        _listed("Warnings that failed no run", sorted(coverage.warnings)),
    ]
    if missing_option:
        lines.append(f"No fatal choice was made, such as a model that fails: see {missing_option}.")
    return "\n".join(filter(None, lines))


def _story(opening: str, attempt: Attempt) -> str:
    stories = [each.story for each in attempt.trace.happenings] + attempt.trace.asides
    if len(stories) > _TOLD:
        stories[_TOLD:] = [f"and {len(stories) - _TOLD} more"]
    lines = [opening, *(f"  - {each}" for each in stories or ["nothing went wrong"])]
    if failure := attempt.outcome.failure:
        headline, _, _ = failure.partition("\n")
        lines.append(f"Then {headline}.")
    return "\n".join(lines)


def _listed(title: str, words: Iterable[str]) -> str:
    text = ", ".join(words)
    return text and textwrap.fill(f"{title}: {text}.", _WIDTH, subsequent_indent="  ")
