import re

from tests.harness.api import SCENARIOS
from tests.harness.commands import invoke


def test_check_exits_0_for_sound_scenarios_even_with_warnings(tmp_path):
    (tmp_path / "a.yaml").write_text("agents:\n a:\n  script:\n  - say: Fixed #42")
    outcome = invoke("check", tmp_path, SCENARIOS / "team.yaml")
    assert outcome.exit_code == 0
    assert "a.yaml:4: warning: " in outcome.stdout
    assert outcome.stdout.endswith("2 scenarios are sound\n")


def test_check_exits_1_and_reports_every_file(tmp_path):
    (tmp_path / "a.yaml").write_text('agents: {a: {script: ["\\e[31m"]}}')
    (tmp_path / "b.json").write_bytes(b'{\n"agents": "\xe9"}')
    outcome = invoke("check", tmp_path, tmp_path / "a.yml")
    first, second, third = outcome.stdout.splitlines()
    assert outcome.exit_code == 1
    assert 'a.yaml:1: unknown step "\\x1b[31m"' in first
    assert second.endswith("b.json:2: not UTF-8; save the file as UTF-8")
    assert third.endswith('a.yml: no such file; did you mean "a.yaml"?')


def test_check_reports_warnings_beside_errors(tmp_path):
    turns = "  - {repeat: true, script: [sya: x]}\n  - {script: []}"
    (tmp_path / "a.yaml").write_text(f"agents:\n a:\n  turns:\n{turns}")
    error, warning = invoke("check", tmp_path).stdout.splitlines()
    assert 'a.yaml:4: unknown step "sya"' in error
    assert "a.yaml:5: warning: never runs" in warning


def test_check_fails_for_a_folder_without_scenarios(tmp_path):
    assert invoke("check", tmp_path).exit_code == 1


def test_the_demo_shows_a_delegation_an_approval_an_interrupt_and_an_archive():
    output = invoke("demo").stdout
    story = [
        r"primary +\| agent.thread_message_sent +to reviewer",
        r"reviewer \| agent.thread_message_received +from lead",
        r"primary +\| agent.tool_use .* ask (sevt_\w+) \[reviewer\]",
        r"tester +\| session.thread_status_idle +tester \(end_turn\)",
        r"primary +\| user.tool_confirmation +allow \1",
        r"primary +\| session.thread_status_terminated +tester",
    ]
    assert re.search("(?s:.*)".join(story), output), output
