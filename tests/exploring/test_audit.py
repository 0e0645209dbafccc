"""`agents-emulator audit`."""

import json
import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.commands import COMMAND, invoke
from tests.harness.reports import saved

PROGRAM = ["--", sys.executable, "-S", Path(__file__).with_name("program.py")]
AFTER_THE_CALL = "event/primary/agent.custom_tool_use/count/1"
SEND = "request/sessions.events.send/primary"
CHECKS = [
    ("never_reconnects", "eof@event/primary/user.custom_tool_result", "missed_answer"),
    ("reads_one_block", "several_blocks@turn", "lost_output"),
    ("forgets_what_it_saw", "eof@event/primary/agent.message", "lost_output"),
    ("ignores_failure", "exhausted@model/primary/1", "ignored_failure"),
    ("retries_the_tool", f"500@{SEND}/user.custom_tool_result", "changed_result"),
    ("never_approves", "auto_approval@turn", "hang"),
    ("leaks_on_failure", "refused@model/primary/1", "leaked_session"),
    ("asks_again", f"lost_reply@{SEND}/user.message", "duplicate_message"),
    ("waits_minutes", f"stall@{AFTER_THE_CALL}", "slow_recovery"),
]


def audit(*options, bugs=()):
    return invoke("audit", "--stuck-after", "300ms", *options, *PROGRAM, *bugs)


def findings(outcome):
    return re.findall(r"^Finding (\w+) (\w+):", outcome.stdout, re.MULTILINE)


@pytest.mark.parametrize(("bug", "plan", "code"), CHECKS)
def test_each_check_finds_its_bug_with_no_assertion(bug, plan, code):
    outcome = audit("--replay", plan, bugs=[bug])
    assert (outcome.exit_code, [each for _, each in findings(outcome)]) == (1, [code])


def test_a_retry_with_another_body_is_spared_like_any_retry():
    outcome = audit("--replay", f"500@{SEND}", bugs=["retries_the_tool"])
    assert outcome.stdout.count("got a 500") == 2  # The message, and the first result.
    assert [code for _, code in findings(outcome)] == ["changed_result"]


def test_a_correct_program_gets_no_finding_for_its_log_lines_ids_and_times():
    outcome = audit("--runs", 30, "--jobs", 2)
    assert (outcome.exit_code, findings(outcome)) == (0, [])
    assert outcome.stderr.startswith("emulator: this runs python")
    assert re.search(r"^  exhausted +exit 1: The turn failed\.$", outcome.stdout, re.MULTILINE)


def test_all_bugs_come_from_one_command_the_worst_first_and_can_then_be_accepted(tmp_path):
    bugs, report = ["never_reconnects", "asks_again"], tmp_path / "audit.html"
    outcome = audit("--runs", 9, "--report", report, bugs=bugs)
    ids, codes = zip(*findings(outcome), strict=True)
    assert outcome.exit_code == 1
    assert codes == ("missed_answer", "duplicate_message")
    assert outcome.stdout.count("when a stream is cut and is not opened again") == 2  # And its row.
    assert all(f"Found {each}" in outcome.stderr and each in report.read_text() for each in ids)
    assert max(len(text.splitlines()) for text in outcome.stdout.split("\n\n")) <= 24
    assert audit("--runs", 5, "--known", ",".join(ids), bugs=bugs).exit_code == 0


def test_a_report_has_the_fix_before_the_evidence_and_calls_no_choice_scripted(tmp_path):
    report = tmp_path / "audit.html"
    audit("--replay", f"lost_reply@{SEND}/user.message", "--report", report, bugs=["asks_again"])
    page = report.read_text()
    assert page.index("Fix: ") < page.index("Replay it with") < page.index("Its requests")
    assert "Injected fault at lost_reply@" in page


def test_a_report_opens_a_cut_at_its_event_although_the_world_ran_ahead(tmp_path):
    report, cut = tmp_path / "audit.html", "eof@event/primary/session.status_running/1"
    audit("--replay", cut, "--report", report, bugs=["never_reconnects"])
    [finding] = saved(report)["findings"]
    rows = finding["worlds"][0]["sessions"][0]["rows"]
    running = next(row for row in rows if row["event"]["type"] == "session.status_running")
    assert finding["position"] == running["position"]


def test_a_finding_shows_the_first_line_of_an_exception_that_has_several():
    failing = "import subprocess as s, sys\nif s.call(sys.argv[1:]): raise OSError('No\\nSee docs')"
    command = [sys.executable, "-S", "-c", failing, *PROGRAM[1:], "leaks_on_failure"]
    outcome = invoke("audit", "--replay", "refused@model/primary/1", "--", *command)
    assert "    | OSError: No\n    | See docs\n" in outcome.stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["true"], "made no request"),
        (["true"], "add @pytest.mark.explore(deep=True)"),
        (["sh", "-c", "echo no database; exit 3"], "no database"),
        (["no-such-program"], "cannot run no-such-program"),
    ],
)
def test_a_program_that_cannot_be_audited_exits_with_2_and_the_cause(command, cause):
    outcome = invoke("audit", "--", *command)
    assert outcome.exit_code == 2
    assert cause in outcome.stdout + outcome.stderr


def test_ids_from_a_programs_configuration_get_stand_ins():
    outcome = audit("--runs", 3, bugs=["has_configured_ids"])
    assert outcome.exit_code == 0
    assert "nothing defines agent_01Prod, env_01Prod, so the audit makes" in outcome.stderr


def test_no_child_of_the_program_outlives_its_run(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    invoke("audit", "--", "sh", "-c", f"exec 3>{pipe}; sleep 100 &")
    assert select.select([reader], [], [], 30)[0]  # The pipe ends with the last that holds it.
    os.close(reader)


def test_sigterm_prints_the_report_so_far_and_every_run_reads_the_same_input():
    command = [*COMMAND, "audit", *map(str, PROGRAM), "never_reconnects", "asks_again"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        process.stdin.write("From a pipe")
        process.stdin.close()
        next(line for line in process.stderr if line.startswith("Found"))
        process.terminate()
        report = process.stdout.read()
    assert process.returncode == 128 + signal.SIGTERM
    assert re.search(r'^Finding .*"From a pipe".*^Interrupted\. ', report, re.DOTALL | re.MULTILINE)


FORKED = """
import atexit, json, os, random, sys, threading
was_there = "anthropic" in sys.modules
import anthropic

client, stored = anthropic.Anthropic(), "agent.txt"
if not os.path.exists(stored):
    open(stored, "w").write(client.beta.agents.create(name="a", model="claude-opus-5").id)
client.beta.agents.retrieve(open(stored).read())

start = [__name__, __file__, sys.argv, sys.orig_argv, sys.path, sys.modules["__main__"].stored]

def note():
    print(json.dumps([was_there, random.random(), start]), file=open("runs.log", "a"))

atexit.register(note)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="programs are only forked on Linux")
def test_a_python_program_is_forked_as_if_started_afresh_and_keeps_its_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("app.py").write_text(FORKED)
    assert invoke("audit", "--runs", 3, "--", sys.executable, "-u", "app.py", "-x").exit_code == 0
    runs = [json.loads(line) for line in Path("runs.log").read_text().splitlines()]
    were_forked, numbers, starts = zip(*runs, strict=True)
    assert (were_forked, len(set(numbers))) == ((False, True, True), 3)
    assert starts[0] == starts[1]
