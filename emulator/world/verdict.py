"""Whether anything has gone wrong in any of a server's worlds, also in those that are gone."""

from __future__ import annotations

import copy
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from emulator.base.errors import OWN_WORDS
from emulator.base.text import counted, printable, quoted, suggest
from emulator.world import report
from emulator.world.diagnosis.findings import WARNING_CODES
from emulator.world.world import World

PASSED = "no scenario error or stuck session"
# Beyond these, findings and worlds are only counted, so a server's age costs no memory.
_FINDINGS_OF_A_CODE, _REPORTS = 10, 5


def warning_codes(words: Iterable[str]) -> frozenset[str]:
    """Each word is a code, `all`, or several with commas. Raises ValueError for an unknown one."""
    codes = {code.strip() for word in words for code in word.split(",")} - {""}
    known = {"all", *WARNING_CODES}
    if unknown := min(codes - known, default=None):
        raise ValueError(printable(f"no warning {quoted(unknown)}; {suggest(unknown, known)}"))
    return frozenset(WARNING_CODES if "all" in codes else codes)


def failures_of(world: World, fail_on: Collection[str]) -> list[str]:
    """Why the test that has used this world fails."""
    fatal = (each for each in report.warnings(world) if each["code"] in fail_on)
    return [f"{OWN_WORDS}{f['code']}: {f['message']}" for f in [*world.findings.errors, *fatal]]


@dataclass(frozen=True)
class _Report:
    rank: tuple[bool, ...]
    """The higher, the likelier that this world explains a failure."""
    codes: frozenset[str]
    text: str


def _worth_keeping(reports: list[_Report]) -> list[_Report]:
    """The best few, and one for each other code, since any code may be the one that fails it."""
    kept: list[_Report] = []
    for each in sorted(reports, key=lambda each: each.rank, reverse=True):
        if len(kept) < _REPORTS or each.codes.difference(*(other.codes for other in kept)):
            kept.append(each)
    return kept


class Verdict:
    """What is kept of each world that is added. Which warnings count is decided when it is read."""

    def __init__(self) -> None:
        self._worlds = 0
        self._errors: Counter[str] = Counter()
        self._warnings: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}
        self._reports: list[_Report] = []

    def add(self, world: World, *, is_live: bool = False) -> None:
        if world.findings.are_private:
            return
        errors, journal = world.findings.errors, world.journal.entries
        if not (errors or journal):
            return  # No client has used it, so nothing in it was meant to happen yet.
        self._worlds += 1
        warnings = report.warnings(world)
        self._errors.update(each["code"] for each in errors)
        self._warnings.update(each["code"] for each in warnings)
        title = f"world {printable(quoted(world.name))}"
        for each in [*errors, *warnings]:
            examples = self._examples.setdefault(each["code"], [])
            if len(examples) < _FINDINGS_OF_A_CODE:
                examples.append(f"{each['code']}: in {title}, {each['message']}")

        # A report is written only if it will be kept, which is a bounded number of times.
        codes = frozenset(each["code"] for each in [*errors, *warnings])
        is_suspect = bool(codes - {"unused_turn"}) or any(entry.error for entry in journal)
        rank = (bool(errors), is_suspect, is_live)
        is_among_best = len(self._reports) < _REPORTS or rank > self._reports[_REPORTS - 1].rank
        if is_among_best or codes.difference(*(each.codes for each in self._reports)):
            text = f"{title}:\n{textwrap.indent(report.with_timelines(world), '  ')}"
            self._reports = _worth_keeping([*self._reports, _Report(rank, codes, text)])

    def including(self, live: Iterable[World]) -> Verdict:
        """A copy, since those worlds will change, and are added for good when they end."""
        whole = copy.deepcopy(self)
        for world in live:
            whole.add(world, is_live=True)
        return whole

    def passes(self, fail_on: Collection[str]) -> bool:
        return not self._failures(fail_on)

    def text(self, fail_on: Collection[str], *, every_world: bool = False) -> str:
        """The reports of the worlds that failed, or of every world, and then the summary."""
        failures = self._failures(fail_on).keys()
        wanted = [each.text for each in self._reports if every_world or each.codes & failures]
        lines = wanted[:_REPORTS]
        if every_world and (hidden := self._worlds - len(lines)):
            lines.append(f"({counted(hidden, 'more world')} not shown)")
        return "\n".join([*lines, self._summary(fail_on)])

    def _summary(self, fail_on: Collection[str]) -> str:
        """One example of each warning, the findings that fail it, and a last line of totals."""
        failures, lines = self._failures(fail_on), []
        for code, count in sorted(self._warnings.items()):
            if code not in failures:
                more = f" (and {count - 1} more)" if count > 1 else ""
                lines.append(f"warning {self._examples[code][0]}{more}")
        for code, count in sorted(failures.items()):
            lines += self._examples[code]
            if untold := count - len(self._examples[code]):
                lines.append(f"{code}: and {untold} more")
        return "\n".join(OWN_WORDS + line for line in [*lines, self._totals(failures)])

    @property
    def has_warnings(self) -> bool:
        return bool(self._warnings)

    def _failures(self, fail_on: Collection[str]) -> Counter[str]:
        chosen = {code: count for code, count in self._warnings.items() if code in fail_on}
        return self._errors + Counter(chosen)

    def _totals(self, failures: Counter[str]) -> str:
        if not self._worlds:
            return "no client has called the API"
        worlds = counted(self._worlds, "world")
        if not failures:
            return f"{PASSED} in {worlds}"
        counts = ", ".join(f"{count} {code}" for code, count in sorted(failures.items()))
        return f"failed with {counts}, of {worlds} in all"
