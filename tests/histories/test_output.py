"""What the scenario looks like, and what it admits to leaving out."""

import json

import pytest

from tests.harness.api import SCENARIOS
from tests.harness.commands import invoke
from tests.harness.events import END, RECEIVED, SENT, START, allow, message, outcome, texts
from tests.harness.importing import histories, imported, json_lines, run_import

AWKWARD = [
    *["<<message>>", r"\<<a>> \\<< <<<b>>>", "cat <<EOF >>out", "<<reports.a b>>", "<<"],
    *["null", "True", "1e3", "007", "2026-01-01", "~", "- a", "a: b", "a #b", "a, b?", "[a]", "a:"],
    *["it's", '"q" \\', "'\"", " a", "a ", "a\nb", "a\n\n  b\n", "a\nb\n\n", " a\nb", "a\r\nb"],
    *["a\n\tb\n\n# c", "\x1b[31m\x00\x85\u2028\ufeff", "👩‍💻 é \U000e0001", "long " * 40],
    "longer than a plain key may be " * 40,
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
    printed = run_import(tmp_path, original.events())
    replay = rig(printed.stdout)
    for _ in range(2):
        replay.send(allow(*replay.open_ids()))
    assert replay.types() == original.types()
    assert texts(replay.events("a"), SENT) == ["Fine."]
    assert 'warning: no history of a thread of "a" was given' in printed.stderr


def test_calls_stay_in_sequence_where_the_spans_were_filtered_out(rig, tmp_path):
    original = rig("agents: {a: {script: [tool: [bash, bash], tool: bash, say: Done.]}}")
    events = [event for event in original.events() if not event["type"].startswith("span.")]
    assert rig(imported(tmp_path, events)).types() == original.types()


def test_what_is_left_out_is_said_on_stderr_and_in_a_comment(tmp_path):
    result = {**message("x" * 5000), "type": "agent.tool_result", "tool_use_id": "sevt_bash"}
    events = [message(), {"type": "agent.dream\n"}, call("teleport"), call("bash"), result]
    printed = run_import(tmp_path, events)
    notes = [
        r'left out "agent.dream\n", which no step produces',
        'left out a call of "teleport": no such built-in tool',
        'cut a result of "bash" to 4000 characters',
    ]
    assert printed.stderr.splitlines() == [
        f"{tmp_path / '0.json'}:{line}: warning: {note}"
        for line, note in zip((2, 3, 5), notes, strict=True)
    ]
    assert printed.stdout.splitlines()[2:5] == [f"# - {note}" for note in notes]


def run(stage, **more):
    return {"type": f"workflow_run.{stage}", "workflow_run_id": "run", **more}


def idle(reason, **more):
    return {"type": "session.status_idle", "stop_reason": {"type": reason}, **more}


def ended(kind, **more):
    return {"type": "session.error", "error": {"type": kind, **more}}


TASK = {"type": SENT, "to_session_thread_id": "child", "to_agent_name": "a"}
MISFITS = {
    "wrote after a call in one reply": [{"type": START}, call("bash"), said("Late")],
    'wrote "failed" for the result': [
        outcome(),
        {"type": "span.outcome_evaluation_end", "result": "undecided"},
    ],
    "left out the category": [idle("refusal", stop_details={"category": "new"})],
    "left out the input_tokens": [
        {"type": START, "id": "start"},
        {"type": END, "model_request_start_id": "start", "model_usage": {"input_tokens": 0.5}},
        said("Hi"),
        idle("budget_reached"),
    ],
    "left out the content_index": [ended("media_rejected_error", content_index=-1)],
    'wrote "Run 1" for the name': [run("created", name="<<x>>")],
    'wrote "Phase 1" for the name': [run("created", name="r", phases=[{"id": "p", "name": ""}])],
    'wrote "unknown_error" for the type': [
        run("created", name="r"),
        run("status_ended", result={"type": "error", "error": {"type": "new_error"}}),
    ],
    "left out the input in this agent.tool_use: nested": [
        call("bash", input=json.loads('{"a":' * 60 + "1" + "}" * 60))
    ],
    "left out the input in this agent.tool_use: duplicate": [
        call("bash", input={"\xe9": 1, "e\u0301": 2})
    ],
    "left out a message to the advisor": [TASK | {"to_agent_name": "anthropic.advisor"}],
    "went on after its turn had ended": [
        ended("billing_error"),
        *[TASK, run("created", name="r"), message()],
        *[{"type": START}, TASK, run("status_ended", result={"type": "stopped"})],
    ],
}


@pytest.mark.parametrize("note", MISFITS)
def test_what_the_format_cannot_hold_is_a_note_and_no_error(tmp_path, note):
    printed = run_import(tmp_path, [message(), *MISFITS[note]])
    assert (printed.exit_code, note in printed.stderr) == (0, True), printed.stderr


@pytest.mark.parametrize(
    "child", ["report: Fine.", "report: ''", "error: billing_error", "error: {retry: terminal}"]
)
def test_a_report_that_follows_the_idle_of_a_child_without_a_history_is_kept(rig, tmp_path, child):
    lead = "delegate: {agent: a, task: x, wait: false}, hold: busy, await, say: Done."
    original = rig(f"agents: {{lead: {{script: [{lead}]}}, a: {{script: [{child}]}}}}", seed=0)
    original.release("busy")
    replay = rig(imported(tmp_path, original.events()), seed=0)
    assert texts(replay.events(), RECEIVED) == texts(original.events(), RECEIVED) != []
    assert replay.types("a") == original.types("a")


def test_models_come_from_the_sessions_object_in_a_folder(rig, tmp_path):
    original = rig("agents: {a: {config: {model: claude-haiku-4-5}, script: [say: Hi]}}")
    (tmp_path / "session.json").write_text(json.dumps(original.record.view()))
    (tmp_path / "events.jsonl").write_text(json_lines(original.events()))
    (tmp_path / "notes.txt").write_text("No history.")
    assert "model: claude-haiku-4-5" in invoke("import", tmp_path).stdout


def test_an_evaluation_without_a_verdict_keeps_the_graders_calls(rig, tmp_path):
    grade = "{result: failed, grader: [tool: lookup]}"
    original = rig(f"agents: {{a: {{config: CUSTOM, script: [], grades: [{grade}]}}}}", send=None)
    original.send(outcome())
    printed = run_import(tmp_path, original.events())
    assert "{result: satisfied, hold: grading, grader: [tool: lookup]}" in printed.stdout
    assert "a grader had no verdict yet" in printed.stderr
    assert "the session was still running" in printed.stderr


def test_a_call_that_waits_for_a_worker_makes_the_environment_self_hosted(rig, tmp_path):
    original = rig("agents: {a: {script: [tool: bash]}}", session={"environment_id": "own"})
    assert "self_hosted" in imported(tmp_path, original.events())
