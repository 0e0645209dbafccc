"""Calls that repeat, branches that rejoin, and what a call leaves behind."""

import pytest

from emulator.base.errors import ScenarioError
from emulator.judging import checks
from tests.harness.events import allow, deny, result
from tests.harness.rig import scenario_from


def script(*steps, config="CUSTOM"):
    """The first step is on line 5."""
    head = f"agents:\n  a:\n    config: {config}\n    script:\n"
    return head + "".join(f"      - {step}\n" for step in steps)


def answer(played, *results):
    """Answer the calls that are open, one with each result."""
    played.send(*(result(*each) for each in zip(played.open_ids(), results, strict=True)))


def inputs(played):
    return [event["input"] for event in played.events(type="agent.custom_tool_use")]


def warnings(played):
    found = checks.warnings(played.world)
    return [(each.code, each.description) for each in found]


def test_a_call_repeats_with_fresh_input_until_its_result_matches(rig):
    page = "{name: lookup, input: {after: <<page.next>>}, as: page, until: {json: {next: null}}}"
    played = rig(script("tool: {name: lookup, as: page}", f"tool: {page}", "say: <<page.n>>"))
    for text in ('{"next": 1}', '{"next": 2}', '{"next": null, "n": 3}'):
        answer(played, text)
    assert (inputs(played), played.said()) == ([{}, {"after": 1}, {"after": 2}], ["3"])


def test_a_call_that_reaches_its_bound_is_an_error_with_its_last_result(rig):
    played = rig(script("tool: {name: lookup, until: done, max_calls: 2}"), fails=True)
    answer(played, "busy")
    answer(played, "still busy")
    assert len(inputs(played)) == 2
    assert 'test.yaml:5: "lookup" was called 2 times, and no result matched' in played.error
    assert "the last was: still busy" in played.error


def test_a_call_that_the_service_answers_stops_at_the_default_bound(rig):
    played = rig(script("tool: {name: bash, until: never}"), fails=True)
    assert len(played.events(type="agent.tool_use")) == 100


def test_only_the_parallel_calls_that_have_not_matched_are_made_again(rig):
    calls = [f"{{name: lookup, input: {{n: {n}}}, until: done}}" for n in (1, 2)]
    played = rig(script(f"tool: [{', '.join(calls)}, bash]", "say: End"))
    answer(played, "done", "busy")
    answer(played, "done")
    assert (inputs(played), played.said()) == ([{"n": 1}, {"n": 2}, {"n": 2}], ["End"])
    assert len(played.events(type="agent.tool_use")) == 1


def test_a_branch_that_rejoins_runs_between_calls_and_any_other_ends_them(rig):
    branches = "[{when: busy, script: [say: Wait], rejoin: true}, {when: fail, script: [say: No]}]"
    played = rig(script(f"tool: {{name: lookup, until: done, if_result: {branches}}}", "say: End"))
    for text in ("busy", "busy", "failed"):
        answer(played, text)
    assert (played.said(), played.open_ids()) == (["Wait", "Wait", "No"], [])


def failing(branch):
    return f"{{name: bash, is_error: true, if_error: {branch}}}"


def rejoining(*steps):
    return failing(f"{{script: [{', '.join(steps)}], rejoin: true}}")


@pytest.mark.parametrize(
    ("calls", "said"),
    [
        ([rejoining("say: A")], "A End"),
        ([rejoining()], "End"),
        ([failing("{script: [say: A]}")], "A"),
        ([rejoining("say: A"), rejoining("say: B")], "A B End"),
        ([rejoining("say: A"), failing("[say: B]"), rejoining("say: C")], "A B"),
        ([rejoining(f"tool: {rejoining('say: A')}", "say: B")], "A B End"),
        ([rejoining(f"tool: {failing('[say: A]')}", "say: B")], "A"),
    ],
)
def test_the_turn_goes_on_only_if_every_branch_rejoins(rig, calls, said):
    assert rig(script(f"tool: [{', '.join(calls)}]", "say: End")).said() == said.split()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("max_calls: 3", '"max_calls" bounds "until"'),
        ("until: x, max_calls: 0", "a whole number from 1 to"),
        ("until: {jsno: {}}", "a condition is text to look for"),
        ("if_error: {say: x}", 'unknown key "say"'),
        ("writes: {path: a}", 'either "text" or "base64"'),
        ("writes: {path: a, base64: a!}", "not valid base64"),
    ],
)
def test_a_bad_call_gives_its_line_and_its_cause(call, expected):
    with pytest.raises(ScenarioError, match=f"test.yaml:5: .*{expected}"):
        scenario_from(script(f"tool: {{name: bash, {call}}}"))


WRITES = "writes: [{path: <<message>>.txt, text: Hi}, {path: b.bin, base64: '/w= ='}]"


@pytest.mark.parametrize(
    ("verdict", "files"),
    [(allow, {"/workspace/Go.txt": "Hi", "/workspace/b.bin": "\ufffd"}), (deny, {})],
)
def test_a_call_writes_its_files_only_if_it_runs(rig, verdict, files):
    played = rig(script(f"tool: {{name: bash, {WRITES}}}", config="ASKS"))
    assert played.session.files.texts == {}
    played.send(verdict(*played.open_ids()))
    assert played.session.files.texts == files


def test_a_custom_tool_is_known_to_write_nothing():
    (warning,) = scenario_from(script(f"tool: {{name: lookup, {WRITES}}}")).warnings
    assert warning.message.startswith('"writes" is ignored')


BRANCHES = script("""tool:
          name: bash
          if_denied: [tool: {name: bash, if_error: [think]}]
          if_error: {script: [], optional: true}
          if_result:
            - {when: nothing, script: []}
            - {when: ok, script: []}""")
NOT_TAKEN = (
    'no result of "bash" took this branch; if it is for another test, give it "optional: true"'
)


def test_a_branch_that_no_result_of_its_call_took_is_a_warning(api, handle):
    api.load(f"timing: instant\n{BRANCHES}")
    api.answer(api.agent("a").id)
    assert handle.warnings == [
        {"code": "unused_branch", "message": f"test:{line}: {NOT_TAKEN}"} for line in (8, 11)
    ]


def test_a_servers_own_scenario_need_not_take_its_branches_for_failure(rig):
    assert warnings(rig(BRANCHES)) == [("unused_branch", f"test.yaml:10: {NOT_TAKEN}")]


def test_an_input_that_breaks_its_tools_schema_is_sent_with_a_warning(rig):
    schema = "{type: object, properties: {n: {type: integer}}}"
    tools = f"{{tools: [{{type: custom, name: t, description: x, input_schema: {schema}}}]}}"
    calls = "tool: [{name: t, input: {n: <<message.>>}}, {name: t, input: {n: <<message>>}}]"
    played = rig(script(calls, config=tools), send="7")
    answer(played, "ok", "ok")
    assert inputs(played) == [{"n": 7}, {"n": "7"}]
    problem = """the input for "t" breaks its schema: input.n: '7' is not of type 'integer'"""
    assert warnings(played) == [("invalid_input", f"test.yaml:5: {problem}")]


@pytest.mark.parametrize(
    ("more", "is_handled"),
    [
        ("as: x", False),
        ("if_result: [{when: other, script: []}]", False),
        ("if_result: [{when: no such file, script: []}]", True),
        ("if_error: []", True),
        ("is_error: true", True),
        ("until: no such file", True),
    ],
)
def test_a_file_tool_that_fails_unhandled_is_a_warning(rig, more, is_handled):
    played = rig(script(f"tool: {{name: read, input: {{file_path: a}}, {more}}}"))
    failure = "read: /workspace/a: no such file or directory"
    message = f'test.yaml:5: the call failed, and no "if_error" handles that: {failure}'
    assert (("unhandled_tool_error", message) not in warnings(played)) == is_handled
