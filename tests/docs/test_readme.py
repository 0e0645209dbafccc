"""The README's commands print what it quotes."""

import pytest

from emulator.cli.commands.serve import serve
from tests.docs.examples import the
from tests.docs.quoted_output import AUDIT_VARIABLES, assert_quoted
from tests.harness.api import ROOT
from tests.harness.projects import ALONE

README = "README.md"


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_the_audit_prints_its_findings_and_saves_a_report(shell):
    (shell.folder / "examples").symlink_to(ROOT / "examples")
    output = shell.run(the("audit report").strip() + " || echo status $?", **AUDIT_VARIABLES)
    assert_quoted(the("finding", on=README), output)
    assert output.endswith("the report is in audit.html\nstatus 1\n")
    # The guide audits the same program up to its first finding, so one audit serves both pages.
    assert the("audit").partition(" -- ")[2] == the("audit report").partition(" -- ")[2]
    assert_quoted(the("finding", on="auditing.md"), output)


def test_pytest_passes_the_test(pytester):
    pytester.makefile(".yaml", review=the("scenario", on=README))
    pytester.makepyfile(test_review=the("test", on=README))
    command, _, quoted = the("pytest run").partition("\n")
    outcome = pytester.runpytest(*ALONE, *command.removeprefix("$ pytest").split())
    assert_quoted(quoted, outcome.stdout.str())


def test_serve_logs_the_session_of_a_client_that_has_its_address(shell, monkeypatch):
    with shell.serving(the("serve", on=README)) as (process, url):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "any")
        exec(the("test", on=README), client := {})
        client["test_the_lead_passes_the_review_on"]()
        process.terminate()
        assert_quoted(the("log"), process.stderr.read())
    usual = {option.name: option.default for option in serve.params}
    address = "`ANTHROPIC_BASE_URL=http://{host}:{port}`".format(**usual)
    assert address in (ROOT / README).read_text("utf-8")
