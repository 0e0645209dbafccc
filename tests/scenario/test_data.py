"""Fields of JSON, conditions on it, and the numbers of copies."""

import json

import pytest

from emulator.base.errors import ScenarioError
from tests.harness.events import message, texts
from tests.harness.rig import scenario_from

JOB = '{"id": 7, "ok": true, "note": null, "files": [{"name": "é.csv"}], "a b": 1}'


def after(result, step):
    """The step is on line 5."""
    call = f"tool: {{name: bash, result: {json.dumps(result)}, as: job}}"
    return f"agents:\n  a:\n    script:\n      - {call}\n      - {step}"


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("<<job.id>>", 7),
        ("<<job.ok>>", True),
        ("<<job.note>>", None),
        ("<<job.files>>", [{"name": "é.csv"}]),
        ("<<job.files.0.name>>", "é.csv"),
        ("<<job.a b>>", 1),
        ("<<job.>>", json.loads(JOB)),
        ("<<job>>", JOB),
        ("no. <<job.id>> <<job.ok>> <<job.files.0>>", 'no. 7 true {"name": "é.csv"}'),
        ("\\<<job.id>>", "<<job.id>>"),
    ],
)
def test_a_field_keeps_its_type_where_it_is_a_whole_value(rig, template, value):
    played = rig(after(JOB, f"tool: {{name: bash, input: {{x: [{template}]}}}}"))
    sent = played.events(type="agent.tool_use")[-1]["input"]
    assert json.dumps(sent) == json.dumps({"x": [value]})


def test_a_field_is_text_where_only_text_can_stand(rig):
    blocks = "[{type: text, text: <<job.id>>}]"
    played = rig(after(JOB, f"tool: {{name: bash, result: {blocks}}}\n      - say: <<job.id>>"))
    assert texts(played.events(), "agent.tool_result")[-1] == played.said()[0] == "7"


@pytest.mark.parametrize(
    ("result", "template", "expected"),
    [
        ('{"id": 7}', "job.idd", 'job has no field "idd" (did you mean "id"?); it is: {"id": 7}'),
        ('{"a": [1]}', "job.a.1", 'job.a has no field "1"; it is: [1]'),
        ('{"a": [1]}', "job.a[0]", "write a list's item as in items.0"),
        ('{"a": "xy"}', "job.a.0", 'job.a has no field "0"; it is: "xy"'),
        ("Timed out", "job.id", "<<job.id>> needs JSON, but job is not"),
        ("Timed out", "job.id", "it is: Timed out"),
        ('{"id": NaN}', "job.id", "needs JSON"),
        ('{"id": 1e999}', "job.id", "needs JSON"),
        ('{"id": "\\ud800"}', "job.id", "needs JSON"),
        ("[" * 2000, "job.0", "needs JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_a_field_that_is_not_there_gives_the_line_and_what_was(rig, result, template, expected):
    error = rig(after(result, f"say: <<{template}>>"), fails=True).error
    assert "test.yaml:5: " in error
    assert expected in error


def test_fields_of_a_message_and_of_reports_can_be_read(rig):
    played = rig(
        """
        agents:
          lead:
            script:
              - delegate:
                  - {agent: rater, as: all, task: {n: <<index>>}, copies: 2}
                  - {agent: rater, as: one, task: {n: <<message.n>>}}
              - say: {one: <<reports.one.score>>, all: <<reports.all.score>>}
              - say: <<reports.all.score>>
          rater: {script: [report: {score: <<message.n>>}]}
        """,
        send='{"n": 9}',
    )
    assert played.said() == ['{"one": 9, "all": [1, 2]}', "1\n2"]


def test_a_thread_whose_name_holds_a_dot_is_not_taken_for_a_field(rig):
    played = rig("""
        agents:
          lead: {script: [delegate: {a: x, a.b: x}, say: <<reports.a.b>> <<reports.a.c>>]}
          a: {script: [report: {b: field, c: other}]}
          a.b: {script: [report: thread]}
    """)
    assert played.said() == ["thread other"]


@pytest.mark.parametrize(
    "step",
    [
        "delegate: COPIES",
        "workflow: {name: run, phases: [{name: p, delegate: COPIES}]}",
    ],
)
def test_each_copy_has_its_number_in_its_task_and_its_script(rig, step):
    step = step.replace("COPIES", "{agent: w, task: part <<index>>, copies: 3}")
    played = rig(f"""
        agents:
          lead: {{script: [{step}]}}
          w: {{script: [say: <<message>> by <<index>>]}}
    """)
    said = [played.said(thread)[0] for thread in played.threads("w")]
    assert said == ["part 1 by 1", "part 2 by 2", "part 3 by 3"]


def test_a_value_that_the_script_names_index_comes_before_the_copys_number(rig):
    played = rig("""
        agents:
          lead:
            script:
              - tool: {name: bash, result: mine, as: index}
              - delegate: {agent: w, task: <<index>>, copies: 2}
              - say: <<reports.w>>
          w: {script: [tool: {name: bash, result: own, as: index}, report: <<message>> <<index>>]}
    """)
    assert played.said() == ["mine own\nmine own"]


@pytest.mark.parametrize(
    ("lead", "name"),
    [
        ("delegate: {agent: w, task: <<index>>, copies: 2}, tool: {name: t, as: index}", "index"),
        ("delegate: {w: x}, say: <<reports.w.b>>, delegate: {w.b: x}", "reports.w.b"),
    ],
)
def test_a_name_of_the_scripts_own_that_is_used_too_early_gets_no_other_meaning(rig, lead, name):
    text = f'agents: {{lead: {{script: [{lead}]}}, "*": {{script: [report: {{b: 1}}]}}}}'
    assert f'"lead" has no value <<{name}>> yet' in rig(text, fails=True).error


@pytest.mark.parametrize(
    ("step", "name"),
    [
        ("say: <<index>>", "index"),
        ("delegate: {w: <<index>>}", "index"),
        ("say: <<jbo.id>>", "jbo.id"),
        ("say: <<reports.nobody.id>>", "reports.nobody.id"),
    ],
)
def test_a_value_that_can_never_exist_is_found_on_loading(step, name):
    with pytest.raises(ScenarioError, match=f'test.yaml:5: "a" never has the value <<{name}>>'):
        scenario_from(after(JOB, step) + "\n  w: {script: []}")


@pytest.mark.parametrize(
    ("pattern", "text", "matches"),
    [
        ("{approved: true}", '{"approved": true, "by": "x"}', True),
        ("{approved: true}", '{"approved": false}', False),
        ("{approved: true}", '{"approved": 1}', False),
        ("{approved: true}", "approved", False),
        ("{n: 1}", '{"n": 1.0}', True),
        ("{n: 1}", '{"n": "1"}', False),
        ("{n: null}", "{}", False),
        ("{a: {b: [{c: é}]}}", '{"a": {"b": [{"c": "e\\u0301", "d": 1}], "e": 1}}', True),
        ("{a: [1]}", '{"a": [1, 2]}', False),
        ("{a: [1]}", '{"a": {"0": 1}}', False),
        ("7", "7", True),
    ],
)
def test_a_json_condition_matches_fields(rig, pattern, text, matches):
    turns = f"[{{when: {{json: {pattern}}}, script: [say: true]}}, {{script: [say: false]}}]"
    assert rig(f"agents: {{a: {{turns: {turns}}}}}", send=text).said() == [json.dumps(matches)]


def test_a_json_condition_that_a_repeating_turn_covers_is_a_warning(rig):
    text = """
        agents:
          a:
            turns:
              - {when: {json: {a: 1, b: 1}}, repeat: true, script: []}
              - {when: {json: {a: 1}}, repeat: true, script: [say: Reached]}
              - {when: {json: {a: 1, c: 1}}, script: []}
    """
    assert [warning.where.line for warning in scenario_from(text).warnings] == [6]
    assert texts(rig(text, send=None).send(message('{"a": 1}'))) == ["Reached"]
