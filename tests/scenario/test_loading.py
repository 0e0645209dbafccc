import json
import unicodedata

import pytest
from ruamel.yaml import YAML

from emulator.base.errors import ScenarioError
from emulator.scenario.discovery import read_scenario
from emulator.scenario.loading import Source, build
from emulator.scenario.nodes import to_data
from emulator.scenario.settings import parse_settings
from emulator.world.scenarios.files import read_scenarios
from tests.harness.rig import scenario_from


def problems(text):
    with pytest.raises(ScenarioError) as failure:
        scenario_from(text)
    return str(failure.value)


def script(*steps):
    """The first step is on line 4."""
    return "agents:\n  a:\n    script:\n" + "".join(f"      - {step}\n" for step in steps)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("sya: Hi", 'unknown step "sya"; did you mean "say"?'),
        ("say", '"say" needs a value'),
        ("say:", '"say" has no value'),
        ("say: null", "null is no text"),
        ("delegate: {a: x, wait: false}", "use the long form"),
        ("say: ''", "the text is empty"),
        ("say: Note: this", 'quote text that contains ": "'),
        ("say: [draft]", 'quote text that starts with "["'),
        ("advise: [draft]", 'quote text that starts with "["'),
        ("error: [a]", "expected a name, not a list"),
        ("say: *bold*", 'quote text that starts with "*"'),
        ("say: !important x", 'quote text that starts with "!"'),
        ('say: "open', "unexpected end of stream"),
        ("think: hard", '"think" takes no value'),
        ("{say: a, hold: b}", 'a step has one key, but this has "hold" too'),
        ("tool: {nmae: bash}", 'unknown key "nmae"; did you mean "name"?'),
        ("tool: {input: {}}", '"name" is required here'),
        ("tool: {name: t, input: {reason: Meal, under limit}}", "quote text that contains a comma"),
        ("tool: {name: t, if_error: [say: Sorry, think]}", "quote text that contains a comma"),
        ("tool: {name: t, if_error: [tell: Sorry, think]}", "quote text that contains a comma"),
        ("tool: {name: t, expect: aks}", 'unknown permission "aks"; did you mean "ask"?'),
        ("tool: {name: t, result: [a, b]}", "a list here is content blocks"),
        ("tool: {name: t, name: u}", 'duplicate key "name", first used on line 4'),
        ("tool: {name: t, if_result: [{when: {regex: (}, script: []}]}", "invalid regex"),
        ("tool: []", "the list is empty"),
        ("sleep: soon", 'expected a duration of up to a year, such as 250ms, 2s or 5m, not "soon"'),
        ("hold: <<message>>", "a name cannot hold a template"),
        ("delegate: {b: x}", '"b" has no entry in "agents"'),
        ("delegate: {self: x}", "copies of the coordinator run that entry"),
        ("delegate: {agent: a, task: x, copies: 0}", "a whole number from 1 to 1000"),
        ("delegate: {agent: a, task: x, wait: no}", 'expected true or false, not "no"'),
        ("await: [b]", 'this agent never delegates to "b"'),
        ("say: <<mesage>>", 'did you mean "message"?'),
        ("emit: {id: x}", 'a mapping with a "type"'),
    ],
)
def test_a_bad_step_gives_its_line_and_its_cause(step, expected):
    (problem,) = problems(script(step)).splitlines()
    assert problem.startswith("test.yaml:4: ")
    assert expected in problem


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "test.yaml:1: the scenario is empty"),
        ("agent: {a: {script: []}}", 'test.yaml:1: unknown key "agent"; did you mean "agents"?'),
        ("agents:\n\ta: {}", "indent with spaces, not tabs"),
        ("stuck_after: 2s\nagents: {a: {script: []}}", 'it belongs under "timing"'),
        ("agents: {}", '"agents" is empty'),
        ("agents: {a: {}}", 'either "script" or "turns"'),
        ("agents: {a: {script: {say: Hi}}}", "expected a list, not a mapping"),
        ("version: 2\nagents: {a: {script: []}}", 'reads format version 1, not "2"'),
        ("timing: instnat\nagents: {a: {script: []}}", 'did you mean "instant"?'),
        ("agents: {a: {id: x, script: []}, b: {id: x, script: []}}", 'the id "x" is used twice'),
        ("agents: &a {b: *a}", "nested more than 64 levels deep"),
        ("a: " + "[" * 600, "nested more than 64 levels deep"),
        ("```yaml\nagents: {}\n```", "test.yaml:1: a Markdown fence is not part of a scenario"),
        ("agents:\n a:\n  id:\xa0x\n  script: []", "test.yaml:3: U+00A0 (no-break space) is not"),
        ("agents:\n\xa0\xa0a: {script: []}", "test.yaml:2: U+00A0 (no-break space) is not"),
        (script("say:\u3000Hi"), "test.yaml:4: U+3000 (ideographic space) is not a space to YAML"),
        ('// Mine\n{"agents": {}}', 'test.yaml:1: JSON has no "//" comments'),
        ("agents: \x1b", "the control character U+001B is not allowed"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_document_gives_its_cause(text, expected):
    assert expected in problems(text)


def test_deep_nesting_is_refused_where_it_passes_the_limit():
    line = 65 if hasattr(YAML(), "max_depth") else 1  # Old releases do not say where they were.
    assert problems("a: " + "[\n" * 5000) == f"test.yaml:{line}: nested more than 64 levels deep"


def test_every_unknown_setting_is_reported():
    with pytest.raises(ScenarioError, match=r'(?s)did you mean "seed".*did you mean "timing"'):
        parse_settings({"timng": "instant", "sede": 1}, "option")


def test_a_child_cannot_use_a_value_of_its_coordinator():
    text = """
        agents:
          lead: {script: [tool: {name: bash, as: secret}, delegate: {child: x}]}
          child: {script: [say: <<secret>>]}
    """
    assert problems(text).startswith('test.yaml:3: "child" never has the value <<secret>>')


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            script("say: Fixed #42"),
            'test.yaml:4: "#42" starts a comment; quote the text to keep it',
        ),
        (
            script("tool: [bash, {name: lookup, result: x}, lookup]") + "    config: CUSTOM",
            'test.yaml:4: "result" is ignored: "lookup" is a custom tool, so the client sends its '
            "result",
        ),
        (script("report: x", "think"), 'test.yaml:5: never runs: "report" ends the turn'),
        (
            "agents:\n a:\n  turns:\n  - {when: a, repeat: true, script: []}\n"
            "  - {when: Ab, script: []}",
            "test.yaml:5: never runs: the turn at test.yaml:4 repeats, and matches first",
        ),
    ],
)
def test_what_is_sound_but_surely_a_mistake_is_a_warning(text, expected):
    assert [str(warning) for warning in scenario_from(text).warnings] == [expected]


def test_an_ordinary_comment_is_no_warning():
    assert scenario_from(script("say: Fixed # for now")).warnings == []


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("1.10", "1.10"),
        ("007", "007"),
        ("True", "True"),
        ("no", "no"),
        ("Note:\xa0this", "Note:\xa0this"),
        ("|-\n          \xa0kept", "\xa0kept"),
        ("2026-12-25", "2026-12-25"),
        ("{ok: true, n: 2, to: <<message>>}", '{"ok": true, "n": 2, "to": "<<x>>"}'),
        ("<<message>> once", "<<x>> once"),
        ("cat <<EOF >>out", "cat <<EOF >>out"),
        ("\\<<message>>", "<<message>>"),
    ],
)
def test_text_is_said_as_it_was_typed(rig, written, said):
    assert rig(script(f"say: {written}"), send="<<x>>").said() == [said]


DATA = {"agents": {"é": {"script": [{"say": "Grüße 🙂"}, {"say": "Grüße 🙂"}]}}}
CLEAN = "agents:\n  é:\n    script:\n      - say: Grüße 🙂\n      - say: Grüße 🙂\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        json.dumps(DATA, indent="\t").encode(),
        "agents: {é: {script: [&a {say: Grüße 🙂}, {<<: *a}]}}".encode(),
    ],
    ids=["bom", "utf-16", "crlf", "json-with-tabs", "anchors"],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    assert to_data(build([Source.from_bytes(content, "f", "f")], {}).nodes) == DATA


def test_names_match_in_either_unicode_normal_form():
    decomposed = unicodedata.normalize("NFD", "é")
    assert scenario_from(CLEAN.replace("é", decomposed)).entry("é")
    assert scenario_from(CLEAN).entry(decomposed)


def test_a_scenario_given_as_data_is_blamed_by_its_keys():
    with pytest.raises(ScenarioError, match=r"^<dict> agents\.a\.script\[0\]: unknown step"):
        build([Source.from_data({"agents": {"a": {"script": [{"sya": "x"}]}}}, "<dict>", "d")], {})


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (10**5000, "<dict> a: this int has no form in JSON"),
        (float("nan"), "<dict> a: this float has no form in JSON"),
        ("x\ud800", r'<dict> a: "x\ud800" holds half a character'),
        ({"\udfff": 1}, r'<dict> a: "\udfff" holds half a character'),
        ({10**5000: 1}, "<dict> a: this int has no form in JSON"),
        ({(1, 2): 1}, "<dict> a: a key must be text"),
        ({1: "x", "1": "y"}, '<dict> a: duplicate key "1"'),
    ],
    ids=["huge", "nan", "half", "half in a key", "huge key", "tuple key", "duplicate key"],
)
def test_data_that_no_file_could_hold_is_refused(value, expected):
    with pytest.raises(ScenarioError) as failure:
        Source.from_data({"a": value}, "<dict>", "d")
    assert str(failure.value) == expected


def test_extends_merges_key_by_key_and_keeps_each_files_lines(tmp_path):
    (tmp_path / "base.YML").write_text(
        "timing: instant\nagents:\n  a: {id: kept, turns: []}\n  b: {script: [think]}"
    )
    (tmp_path / "own.yaml").write_text(
        "extends: base\ntiming: {grace: 2s}\nagents: {a: {script: []}}"
    )
    scenario = build(read_scenario(tmp_path / "own.yaml").chain, {})
    timing, agents = scenario.document.timing, scenario.document.agents
    assert (scenario.name, timing.mode, timing.grace) == ("own", "instant", 2)
    assert (agents["a"].id, agents["a"].script) == ("kept", [])
    assert str(agents["b"].script[0].where) == f"{tmp_path / 'base.YML'}:4"


def test_scenarios_that_extend_each_other_are_an_error(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: b")
    (tmp_path / "b.yaml").write_text("extends: a")
    (error,) = read_scenarios([tmp_path / "a.yaml"]).errors
    assert error.message == "scenarios extend each other: a.yaml -> b.yaml -> a.yaml"
