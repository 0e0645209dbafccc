"""The hooks that say what a failed test's world did: in the terminal, in JUnit and in a file.

The process that ran a test puts the HTML on pytest's report of it, as `emulator_report`. The main
process writes the file, so it ends up in the right place wherever xdist has its workers.
"""

import copy
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_agents_emulator import stash

_FILE_SECTION = "emulator: report"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("emulator").addoption(
        "--emulator-reports", metavar="DIR", help="Save an HTML report of each failed test here."
    )


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        return
    if (folder := config.getoption("emulator_reports")) is not None:
        config.pluginmanager.register(_Files(_usable_folder(config, folder)))
    if config.getoption("xmlpath", None):
        config.pluginmanager.register(_JUnit())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if (world := item.stash.get(stash.WORLD, None)) is None:
        return report
    if report.when == "teardown":
        del item.stash[stash.WORLD]
    if report.failed:
        report.sections.append(("emulator", world.report()))
        if item.config.getoption("emulator_reports") is not None:
            from emulator import EmulatorError

            try:
                vars(report)["emulator_report"] = world.html(item.nodeid, _failure_text(report))
            except EmulatorError as error:  # An error in a hook would end the whole run.
                report.sections.append((_FILE_SECTION, f"cannot make the report: {error}"))
    return report


def _failure_text(report: pytest.TestReport) -> str:
    """The error comes first, since the page shows only the start of a long traceback."""
    crash = getattr(report.longrepr, "reprcrash", None)
    return f"{crash.message}\n\n{report.longreprtext}" if crash else report.longreprtext


class _Files:
    """Writes one file for each failed test."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._saved: set[str] = set()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        html = vars(report).pop("emulator_report", None)
        is_aftermath = report.when == "teardown" and report.nodeid in self._saved
        if html and report.failed and not is_aftermath:
            report.sections.append((_FILE_SECTION, self._save(report.nodeid, html)))
        return (yield)

    def _save(self, test: str, html: str) -> str:
        from emulator.server.inspector import reports

        path = self._folder / reports.file_name(test)
        try:
            reports.write(path, html)
        except reports.ReportError as error:
            return str(error)
        self._saved.add(test)
        return f"The report is in {path}"


class _JUnit:
    """pytest writes a failure's traceback to JUnit, but none of its sections."""

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        ours = [(name, text) for name, text in report.sections if name.startswith("emulator")]
        failure = report.longrepr
        if report.failed and ours:
            report.longrepr = _with_sections(failure, ours)
        try:
            return (yield)
        finally:  # The terminal prints the sections by itself, at the end.
            report.longrepr = failure


def _with_sections(failure: Any, sections: list[tuple[str, str]]) -> Any:
    if not hasattr(failure, "addsection"):
        return "\n\n".join([str(failure), *(f"{name}\n{text}" for name, text in sections)])
    extended = copy.copy(failure)  # JUnit takes its one-line message from this object too.
    extended.sections = list(failure.sections)
    for name, text in sections:
        extended.addsection(name, text)
    return extended


def _usable_folder(config: pytest.Config, given: str) -> Path:
    """Absolute, since a test may change the working directory."""
    if not given:
        raise pytest.UsageError("--emulator-reports needs a folder")
    folder = config.invocation_params.dir / Path(given).expanduser()
    for each in (folder, *folder.parents):
        if each.exists() and not each.is_dir():
            raise pytest.UsageError(f"--emulator-reports: {each} is not a folder")
    return folder
