"""One run of `check` reports every error, and nothing that only follows from another."""

import re
import textwrap

import pytest

from emulator.world.scenarios.files import read_scenarios
from tests.harness.commands import invoke
from tests.harness.locks import LOOKUP

# A comment on a line is a part of the one error that this line gets.
CASES = {
    "steps, targets, values and settings": """
        timing: instnat # did you mean "instant"?
        agents:
          a:
            script:
              - sya: x # unknown step
              - sleep: x # expected a duration
              - tool: {name: t, ass: x} # unknown key "ass"
              - say: <<mesage>> # never has the value
              - delegate: {b: x} # has no entry
    """,
    "a name that an unsound step would give": """
        agents:
          a:
            script:
              - delgate: {helper: x} # did you mean "delegate"?
              - tool: {name: t, as: one, as: two} # duplicate key "as"
              - await: helper
              - say: <<reports.helper>> <<one>> <<two>>
    """,
    "errors of YAML beside others": """
        description: # has no value
        timng: instant # did you mean "timing"?
        quirks: [!all x] # starts with "!"
        seed: 1
        seed: 2 # duplicate key "seed", first used on line 4
        agents:
          a:
            script:
              - say: # has no value
              - say: {{name}: x} # a key must be text
              - tool: {<<: 1} # merges mappings only
              - tool: {name: t, result: [{type: text, text: Yes, please}]} # contains a comma
              - tool: {name: t, result: Yes, names} # contains a comma
              - tool: {name: t, if_error: [say: Sorry, no, thanks]} # "no" would be a step
              - delegate: {a: Hello, as} # contains a comma
              - sya: x # unknown step
              - say: <<mesage>> # never has the value
    """,
    "keys that lack their indent": """
        agents:
          a: # has no value
          script: [think]
          b:
            config: # has no value
            model: claude-opus-5
            script:
              - tool: # has no value
                name: bash
          c:
            script: [delegate: {a: x, b: x, z: x}] # "z" has no entry
    """,
    "agents that lack their indent": """
        agents: # has no value
        lead: {script: []}
    """,
    "an unsound entry beside sound ones": """
        agents:
          a: {script: []}
          a: {script: []} # duplicate key "a"
          b: {id: b} # either "script" or "turns"
          c: {id: c, script: [delegate: {a: x, b: x}, say: <<mesage>>]} # never has the value
    """,
    "an unknown base": """
        extends: # has no value
        seed: 1
    """,
    "every declaration": """
        seed: x # expected a whole number
        environments: [{id: e, config: {type: clod}}] # "clod" is not a valid value
        memory_stores: [{id: m, memories: {relative: x}}] # the API would refuse
        agents:
          a:
            script: [sya: x] # unknown step
            config:
              system: x
              tols: [] # unknown field "tols"
          b:
            script: think # expected a list
            config:
              name: b
              tools: [{type: custom, name: a b, description: x, input_schema: {}}] # only letters
    """,
    "a roster whose members are unsound": """
        agents:
          lead:
            config: {system: 1} # must be a string
            script: [delegate: {a: x}]
          second: {id: second, script: [delegate: {a: x, b: x}]}
          third: {id: third, script: [delegate: {c: x, d: x}]}
          a: {config: {model: gpt}, script: []} # the API would refuse
          b: {config: {system: Hi, there}, script: []} # contains a comma
          c: {id: same, script: []}
          d: {id: same, script: []} # is used twice
    """,
    "a second level of delegation": """
        agents:
          a: {id: a, script: [delegate: {b: x}]} # subagent "b" has its own subagents
          b: {script: [delegate: {c: x}]}
          c: {script: []}
    """,
    "a circle of delegation": """
        agents:
          a: {id: a, script: [delegate: {b: x}]}
          b: {script: [delegate: {a: x}]} # delegate to each other
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_each_error_is_reported_once_at_its_line(tmp_path, case):
    text = textwrap.dedent(CASES[case]).lstrip()
    (tmp_path / "a.yaml").write_text(text)
    marks = (re.search(" # (.*)", line) for line in text.splitlines())
    expected = {number: mark[1] for number, mark in enumerate(marks, start=1) if mark}
    errors = read_scenarios([tmp_path]).errors
    assert [error.where.line for error in errors] == list(expected), "\n".join(map(str, errors))
    for error in errors:
        assert expected[error.where.line] in error.message


def test_an_error_of_yaml_counts_where_an_extending_file_replaces_the_value(tmp_path):
    (tmp_path / "base.yaml").write_text("seed:\nagents: {a: {script: []}}")
    (tmp_path / "own.yaml").write_text("extends: base\nseed: 1")
    (error,) = read_scenarios([tmp_path / "own.yaml"]).errors
    assert str(error).endswith('base.yaml:1: "seed" has no value')


DELEGATES = "script: [delegate: {child: Go.}]"
ROSTER = "config: {multiagent: {type: coordinator, agents: [child]}}"


@pytest.mark.parametrize(
    ("lead", "child", "is_warned"),
    [
        (f"id: lead, {DELEGATES}", "script: [tool: lookup]", True),
        (f"{ROSTER}, {DELEGATES}", "script: [tool: lookup]", True),
        (DELEGATES, "id: child, script: [tool: lookup]", True),
        (DELEGATES, "id: child, script: [tool: {name: find, server: docs}]", True),
        (DELEGATES, "config: {system: Hi}, script: [tool: lookup]", True),
        (DELEGATES, "config: {tools: []}, script: [tool: bash]", True),
        (DELEGATES, f"config: {{tools: [{LOOKUP}]}}, script: [tool: lookup]", False),
        (f"id: lead, {DELEGATES}", "script: [tool: bash]", False),
        (DELEGATES, "script: [tool: lookup]", False),
    ],
)
def test_a_call_to_a_tool_that_a_declared_agent_cannot_have_is_a_warning(
    tmp_path, lead, child, is_warned
):
    (path := tmp_path / "s.yaml").write_text(f"agents:\n  lead: {{{lead}}}\n  child: {{{child}}}")
    checked = invoke("check", path)
    warning = 's.yaml:3: warning: "child" has no tool'
    assert (checked.exit_code, warning in checked.stdout) == (0, is_warned)
