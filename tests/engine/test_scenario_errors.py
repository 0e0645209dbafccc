import pytest

from tests.harness.events import END, IDLE, START, TERMINATED, THREAD_IDLE, message, texts


def test_a_scenario_error_ends_the_turn_like_an_exhausted_error(rig):
    session = rig("agents: {a: {turns: [{when: hello, script: [say: Hi]}]}}", fails=True)
    assert session.types()[3:] == [START, END, "session.error", *IDLE]
    assert session.events(type=END)[0]["is_error"]
    error = session.events(type="session.error")[0]["error"]
    assert (error["type"], error["retry_status"]) == ("unknown_error", {"type": "exhausted"})
    assert session.stop_reason == {"type": "retries_exhausted"}
    assert texts(session.send(message("HELLO there"))) == ["Hi"]


def test_a_child_with_a_scenario_error_terminates_and_the_primary_shows_why(rig):
    session = rig(
        """
        agents:
          lead: {script: [delegate: {bad: x, good: x}, say: "[<<reports.bad>>]"]}
          bad: {script: [tool: bsh]}
          good: {script: []}
        """,
        fails=True,
    )
    assert session.error == 'emulator: test.yaml:3: "bad" has no tool "bsh"; did you mean "bash"?'
    assert session.types("bad")[-3:] == ["session.error", THREAD_IDLE, TERMINATED]
    assert session.said() == [f"[[child {session.thread('bad').id} failed: {session.error}]]"]


def test_the_nearest_turn_is_named_with_its_line(rig):
    session = rig(
        """
        agents:
          a:
            turns:
              - {when: weather, script: []}
              - {when: refund please, script: []}
        """,
        send="refund pls",
        fails=True,
    )
    assert (
        'test.yaml:5: no turn of "a" matches "refund pls"; the nearest is when: "refund please"'
        in session.error
    )


def test_a_used_up_turn_says_so(rig):
    session = rig("agents: {a: {turns: [{script: []}]}}", fails=True)
    session.send(message())
    assert 'it is used up; add "repeat: true"' in session.error


@pytest.mark.parametrize(
    ("agents", "expected"),
    [
        ("a: {script: [report: x]}", "with nobody to report to"),
        (
            "a: {script: [tool: {name: bash, expect: ask}]}",
            "gets allow: its policy is always_allow",
        ),
        ("a: {config: {tools: []}, script: [tool: bash]}", "its tools lack agent_toolset_20260401"),
        ("a: {script: [tool: {name: x, server: s}]}", 'has no MCP server "s"'),
        ("a: {config: {multiagent: null}, script: [delegate: {b: x}]}", 'without "multiagent"'),
        (
            "a: {config: {multiagent: {type: coordinator, agents: [b]}}, "
            "script: [delegate: {bb: x}]}, bb: {script: []}",
            '"bb" is not in the roster of "a"; did you mean "b"?',
        ),
        (
            "a: {script: [delegate: {c: x}]}, "
            "c: {config: {multiagent: null}, script: [delegate: {b: x}]}",
            "only the primary can delegate",
        ),
        ("a: {script: [follow_up: {b: x}, delegate: {b: x}]}", 'no thread "b" to follow up with'),
        (
            "a: {script: [delegate: {agent: b, task: x, wait: false}, say: <<reports.b>>]}",
            'has not come in yet; add an "await" step',
        ),
    ],
)
def test_a_step_that_the_agent_cannot_take_names_its_cause(rig, agents, expected):
    session = rig(f"agents: {{{agents}, b: {{script: []}}}}", fails=True)
    assert session.error.startswith("emulator: test.yaml:1: ")
    assert expected in session.error
    assert session.session.status == "idle"


def test_a_runaway_regex_is_stopped(rig):
    scenario = "agents: {a: {turns: [{when: {regex: '^(a|aa)+$'}, script: []}]}}"
    assert "the regex ran for more than" in rig(scenario, send="a" * 80 + "b", fails=True).error
