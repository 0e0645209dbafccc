"""What the scenario looks like, and what it admits to leaving out."""

import json

from tests.harness.api import SCENARIOS
from tests.harness.events import SENT, allow, message, texts
from tests.harness.importing import histories, imported, run_import

AWKWARD = [
    *["<<message>>", r"\<<a>> \\<< <<<b>>>", "cat <<EOF >>out", "<<reports.a b>>", "<<"],
    *["null", "True", "1e3", "007", "2026-01-01", "~", "- a", "a: b", "a #b", "a, b?", "[a]", "a:"],
    *["it's", '"q" \\', "'\"", " a", "a ", "a\nb", "a\n\n  b\n", "a\nb\n\n", " a\nb", "a\r\nb"],
    *["a\n\tb\n\n# c", "\x1b[31m\x00\x85\u2028\ufeff", "👩‍💻 é \U000e0001", "long " * 40],
]


def said(text):
    return {**message(text), "type": "agent.message"}


def call(name, **more):
    return {"type": "agent.tool_use", "id": f"sevt_{name}", "name": name, **more}


def test_it_is_written_as_a_person_would_write_it(rig, tmp_path):
    assert imported(tmp_path, *histories(rig((SCENARIOS / "team.yaml").read_text()))) == (
        """\
# Imported from a session. Replay it with the ids agent_lead and env_imported.
environments: [env_imported]
agents:
  lead:
    id: agent_lead
    config: {multiagent: {type: coordinator, agents: [reviewer, tester]}}
    # For "Go"
    script:
      - delegate: {reviewer: Review Go, tester: Run the tests}
      - say: "Review: Looks fine. Tests: 12 passed."
  reviewer:
    # For "Review Go"
    script:
      - tool: {name: bash, input: {command: git diff}, result: 1 file changed}
      - report: Looks fine.
  tester:
    # For "Run the tests"
    script:
      - report: 12 passed.
"""
    )


def test_text_and_inputs_come_back_exactly(rig, tmp_path):
    arguments = {text: [text, {"n": None}, 1e-7, True, ""] for text in AWKWARD}
    events = [message("a\nb: c"), *map(said, AWKWARD), call("bash", input=arguments)]
    replay = rig(imported(tmp_path, events))
    assert replay.said() == AWKWARD
    assert replay.events(type="agent.tool_use")[0]["input"] == arguments


def test_an_agent_keeps_a_name_that_cannot_be_a_key(rig, tmp_path):
    names = ["*", "<<a>>", "agent", "task"]
    entries = {f"k{n}": {"config": {"name": name}, "script": []} for n, name in enumerate(names)}
    lead = {"script": [{"delegate": dict.fromkeys(entries, "x")}]}
    original = rig(json.dumps({"agents": {"lead": lead, **entries}}))
    replay = rig(imported(tmp_path, *histories(original)))
    assert [child.agent["name"] for child in replay.session.children] == names


def test_a_child_without_a_history_has_what_the_primary_saw(rig, tmp_path):
    original = rig("""
        agents:
          lead: {script: [delegate: {a: x}, say: Done.]}
          a: {config: ASKS, script: [think, tool: bash, tool: bash, report: Fine.]}
    """)
    for _ in range(2):
        original.send(allow(*original.open_ids()))
    outcome = run_import(tmp_path, original.events())
    replay = rig(outcome.stdout)
    for _ in range(2):
        replay.send(allow(*replay.open_ids()))
    assert replay.types() == original.types()
    assert texts(replay.events("a"), SENT) == ["Fine."]
    assert 'warning: no history of a thread of "a" was given' in outcome.stderr


def test_calls_stay_in_sequence_where_the_spans_were_filtered_out(rig, tmp_path):
    original = rig("agents: {a: {script: [tool: [bash, bash], tool: bash, say: Done.]}}")
    events = [event for event in original.events() if not event["type"].startswith("span.")]
    assert rig(imported(tmp_path, events)).types() == original.types()


def test_what_is_left_out_is_said_on_stderr_and_in_a_comment(tmp_path):
    result = {**message("x" * 5000), "type": "agent.tool_result", "tool_use_id": "sevt_bash"}
    events = [message(), {"type": "agent.dream\n"}, call("teleport"), call("bash"), result]
    outcome = run_import(tmp_path, events)
    notes = [
        r'left out "agent.dream\n", which no step produces',
        'left out a call of "teleport": no such built-in tool',
        'cut a result of "bash" to 4000 characters',
    ]
    assert outcome.stderr.splitlines() == [
        f"{tmp_path / '0.json'}:{line}: warning: {note}"
        for line, note in zip((2, 3, 5), notes, strict=True)
    ]
    assert outcome.stdout.splitlines()[2:5] == [f"# - {note}" for note in notes]
