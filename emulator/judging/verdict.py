"""Whether anything has gone wrong in any of a server's worlds, also in those that are gone."""

from __future__ import annotations

import copy
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from emulator.base.errors import OWN_WORDS
from emulator.base.text import counted, printable, quoted
from emulator.judging import report
from emulator.judging.judge import NO_REQUEST, Judgement, findings_of
from emulator.world.diagnosis.findings import Finding
from emulator.world.world import World

PASSED = "no scenario error or stuck session"
# Beyond these, findings and worlds are only counted, so a server's age costs no memory.
_FINDINGS_OF_A_CODE, _REPORTS = 10, 5


@dataclass(frozen=True)
class _Report:
    rank: tuple[bool, ...]
    """The higher, the likelier that this world explains a failure."""
    codes: frozenset[str]
    text: str
    world: World | None
    """Kept for the HTML report, but only with findings: freeing a world should free it."""


def _worth_keeping(reports: list[_Report]) -> list[_Report]:
    """The best few, and one for each other code, since any code may be the one that fails it."""
    kept: list[_Report] = []
    for each in sorted(reports, key=lambda each: each.rank, reverse=True):
        if len(kept) < _REPORTS or each.codes.difference(*(other.codes for other in kept)):
            kept.append(each)
    return kept


class Verdict:
    """A tally of many worlds. Which warnings count is decided when the tally is read."""

    def __init__(self) -> None:
        self._worlds = 0
        self._counts = Counter[str]()
        self._examples: dict[str, list[tuple[Finding, str]]] = {}
        """By code, each with the title of its world."""
        self._reports: list[_Report] = []

    def add(self, world: World, *, is_live: bool = False) -> None:
        if world.findings.are_private:
            return
        if not world.is_used:
            return  # Nothing in it was meant to happen yet.
        errors, journal = world.findings.errors, world.journal.entries
        self._worlds += 1
        findings = findings_of(world)
        self._counts.update(each.code for each in findings)
        title = f"world {printable(quoted(world.name))}"
        for each in findings:
            examples = self._examples.setdefault(each.code, [])
            if len(examples) < _FINDINGS_OF_A_CODE:
                examples.append((each, title))

        # A report is written only if it will be kept, which is a bounded number of times.
        codes = frozenset(each.code for each in findings)
        is_suspect = bool(codes - {"unused_turn"}) or any(entry.error for entry in journal)
        rank = (bool(errors), is_suspect, is_live)
        is_among_best = len(self._reports) < _REPORTS or rank > self._reports[_REPORTS - 1].rank
        if is_among_best or codes.difference(*(each.codes for each in self._reports)):
            text = f"{title}:\n{textwrap.indent(report.with_timelines(world), '  ')}"
            added = _Report(rank, codes, text, world if codes else None)
            self._reports = _worth_keeping([*self._reports, added])

    def including(self, live: Iterable[World]) -> Verdict:
        """A copy, since those worlds will change, and are added for good when they end."""
        whole = copy.copy(self)
        whole._counts = self._counts.copy()
        whole._examples = {code: list(found) for code, found in self._examples.items()}
        for world in live:
            whole.add(world, is_live=True)
        if not whole._worlds:
            whole._counts[NO_REQUEST.code] = 1
            whole._examples[NO_REQUEST.code] = [(NO_REQUEST, "this whole run")]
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
        return "\n".join([*lines, self.summary(fail_on)])

    def failed_worlds(self, fail_on: Collection[str]) -> list[World]:
        """The few that have been kept as examples."""
        failures = self._failures(fail_on).keys()
        return [each.world for each in self._reports if each.world and each.codes & failures]

    def summary(self, fail_on: Collection[str]) -> str:
        """One example of each warning, the findings that fail it, and a last line of totals."""
        failures, lines = self._failures(fail_on), []
        for code, count in sorted(self._counts.items()):
            if code not in failures:
                more = f" (and {count - 1} more)" if count > 1 else ""
                lines.append(f"warning {self._told(code)[0]}{more}")
        for code, count in sorted(failures.items()):
            lines += self._told(code)
            if untold := count - len(self._examples[code]):
                lines.append(f"{code}: and {untold} more")
        return "\n".join(OWN_WORDS + line for line in [*lines, self._totals(failures)])

    @property
    def has_findings(self) -> bool:
        return bool(self._counts)

    def _told(self, code: str) -> list[str]:
        return [f"{code}: in {title}, {each.message}" for each, title in self._examples[code]]

    def _failures(self, fail_on: Collection[str]) -> Counter[str]:
        judgement = Judgement.of((examples[0][0] for examples in self._examples.values()), fail_on)
        return Counter({each.code: self._counts[each.code] for each in judgement.failures})

    def _totals(self, failures: Counter[str]) -> str:
        if not self._worlds:
            return "no client has called the API"
        worlds = counted(self._worlds, "world")
        if not failures:
            return f"{PASSED} in {worlds}"
        counts = ", ".join(f"{count} {code}" for code, count in sorted(failures.items()))
        return f"failed with {counts}, of {worlds} in all"
