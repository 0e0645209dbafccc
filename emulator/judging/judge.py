"""The one judge: which of a world's findings fail the test that has used the world.

The fixture, the npm package, `run`, `verdict` and the explorer all go by `Judgement`.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from emulator.base.text import printable, quoted, suggest
from emulator.judging import checks
from emulator.world.diagnosis.findings import WARNING_CODES, Finding
from emulator.world.world import World


@dataclass(frozen=True)
class Judgement:
    failures: list[Finding]
    warnings: list[Finding]
    """The findings that do not fail the test."""

    @classmethod
    def of(cls, findings: Iterable[Finding], fail_on: Collection[str]) -> Self:
        judgement = cls([], [])
        for each in findings:
            fails = each.is_error or each.code in fail_on
            (judgement.failures if fails else judgement.warnings).append(each)
        return judgement


def judge(world: World, fail_on: Collection[str]) -> Judgement:
    return Judgement.of(findings_of(world), fail_on)


def findings_of(world: World) -> list[Finding]:
    """The errors, and then the warnings."""
    return [*world.findings.errors, *checks.warnings(world)]


def warning_codes(words: Iterable[str]) -> frozenset[str]:
    """Each word is a code, `all`, or several with commas. Raises ValueError for an unknown one."""
    codes = {code.strip() for word in words for code in word.split(",")} - {""}
    known = {"all", *WARNING_CODES}
    if unknown := min(codes - known, default=None):
        raise ValueError(printable(f"no warning {quoted(unknown)}; {suggest(unknown, known)}"))
    return frozenset(WARNING_CODES if "all" in codes else codes)
