"""Scenario errors and warnings, kept for the test that caused them."""

import logging

from emulator.base.text import printable
from emulator.base.wire import Json

_KEPT = 1000

logger = logging.getLogger("emulator")
logger.addHandler(logging.NullHandler())


class Findings:
    def __init__(self) -> None:
        self.errors: list[Json] = []
        self.warnings: list[Json] = []

    def error(self, code: str, message: str) -> None:
        _keep(self.errors, logging.ERROR, code, message)

    def warn(self, code: str, message: str) -> None:
        _keep(self.warnings, logging.WARNING, code, message)


def _keep(findings: list[Json], level: int, code: str, message: str) -> None:
    finding = {"code": code, "message": printable(message)}
    if finding not in findings:
        findings.append(finding)
        del findings[:-_KEPT]
        logger.log(level, "%s: %s", code, finding["message"])
