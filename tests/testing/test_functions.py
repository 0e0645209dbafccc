"""Agents that are played by a function in the test's process."""

import inspect
from datetime import date
from types import MappingProxyType

import pytest

from emulator import EmulatorError, Turn
from emulator.scenario.steps import STEPS, ToolCall
from tests.harness.api import BETAS
from tests.harness.clients import converse
from tests.harness.events import (
    ASKING_TOOLSET,
    CUSTOM_TOOL,
    deny,
    message,
    of_type,
    outcome,
    result,
    texts,
)
from tests.harness.projects import ALONE, project

TOOLS = {"tools": [ASKING_TOOLSET, CUSTOM_TOOL]}


def roster(*names):
    return {"multiagent": {"type": "coordinator", "agents": list(names)}}


@pytest.fixture
def handle(handle):
    handle.configure(timing="instant")
    return handle


# Steps


@pytest.mark.parametrize("key", STEPS)
def test_every_step_is_a_typed_method(key):
    signature = inspect.signature(getattr(Turn, {"await": "wait"}.get(key, key)))
    _, *parameters = signature.parameters.values()
    assert signature.empty not in [signature.return_annotation, *(p.annotation for p in parameters)]


def test_every_key_of_a_call_is_an_argument_unless_python_has_its_own_way():
    of_python = {"as", "until", "max_calls", "if_denied", "if_error", "if_result"}
    assert {*inspect.signature(Turn.tool).parameters} - {"self"} == {*ToolCall.keys()} - of_python


def test_copies_know_their_number_and_can_leave_files(api, handle):
    @handle.agent("lead", id="lead", config=roster("painter"))
    def lead(turn):
        turn.delegate({"agent": "painter", "task": "<<index>>", "copies": 2})

    @handle.agent("painter")
    def painter(turn):
        assert turn.tool("read", {"file_path": "missing"}).is_error
        content = {1: turn.message, 2: b"\x89PNG"}[turn.index]
        turn.tool("bash", writes={f"/mnt/session/outputs/{turn.index}": content})

    session = api.session("lead", initial_events=[message()])
    files = api.beta.files.list(scope_id=session.id, betas=BETAS)
    contents = {each.filename: api.beta.files.download(each.id).read() for each in files}
    assert contents == {"1": b"<<index>>", "2": b"\x89PNG"}
    assert handle.warnings == []


def test_a_function_polls_a_custom_tool_with_no_scenario(api, handle):
    @handle.agent("helper")
    def helper(turn):
        polls = 1
        while not turn.tool("lookup", {"job": polls}).json()["done"]:
            polls += 1
        turn.say(f"{turn.message} took {polls} polls, <<message>>")

    def answer(event):
        if event["type"] == "agent.custom_tool_use":
            return result(event["id"], f'{{"done": {int(event["input"]["job"] == 3)}}}')
        return None

    session = api.session(api.agent(**TOOLS).id)
    events = converse(api.client, session.id, message("Job"), answer)
    assert texts(events) == ["Job took 3 polls, <<message>>"]


def test_an_input_is_written_as_json_or_refused(api, handle):
    @handle.agent("helper", id="helper", config=TOOLS)
    def helper(turn):
        for unfit in (object(), float("nan")):
            with pytest.raises(EmulatorError, match="JSON cannot carry this"):
                turn.tool("lookup", {"value": unfit})
        turn.tool("lookup", MappingProxyType({"day": date(2030, 1, 2), "ids": {7}}))

    (call,) = of_type(converse(api.client, api.session("helper").id), "agent.custom_tool_use")
    assert call["input"] == {"day": "2030-01-02", "ids": [7]}


def test_parallel_calls_return_in_order_whoever_runs_them(api, handle):
    results = []

    @handle.agent("a", id="a", config=TOOLS)
    def a(turn):
        results.extend(turn.tools({"name": "lookup"}, {"name": "bash", "result": "unused"}))

    session = api.session("a", initial_events=[message()])
    (custom,), (bash,) = handle.events("agent.custom_tool_use"), handle.events("agent.tool_use")
    api.send(session, deny(bash["id"]), result(custom["id"], "No", is_error=True))
    assert handle.thread().status == "idle"
    assert [(r.name, r.is_error, r.denied) for r in results] == [
        ("lookup", True, False),
        ("bash", True, True),
    ]
    with pytest.raises(EmulatorError, match='the result of "lookup" is no JSON: "No"'):
        results[0].json()


SCRIPTS = {
    "lead": [
        "think",
        {"usage": {"input_tokens": 7}},
        {"advise": "Ask around."},
        {"delegate": [{"a": "First"}, {"agent": "b", "task": "Second", "copies": 2}]},
        {"say": "<<reports.a>> <<reports.b>>"},
        {"follow_up": {"agent": "a", "task": "More", "wait": False}},
        "compact",
        {"await": "a"},
        {"together": [{"tool": "lookup"}, {"delegate": {"b": "Third"}}]},
        {"workflow": {"name": "w", "phases": [{"name": "p", "delegate": {"b": "Fourth"}}]}},
        {"say": "<<reports.w>>"},
        {"stop_workflow": "w"},
        {"refuse": {"category": "bio"}},
    ],
    "a": [
        {"tool": {"name": "bash", "input": {"command": "ls"}, "result": {"n": 1}, "as": "out"}},
        {"error": "model_overloaded_error"},
        {"tell": "Nearly"},
        "next_request",
        {"report": "<<message>>: <<out>>"},
    ],
    "b": [
        {"say": "Thinking"},
        {"sleep": 0},
        {"hold": "open"},
        {"emit": {"type": "agent.thinking"}},
    ],
}


def lead(turn):
    turn.think()
    turn.usage(input_tokens=7)
    turn.advise("Ask around.")
    reports = turn.delegate({"a": "First"}, {"agent": "b", "task": "Second", "copies": 2})
    turn.say(f"{reports['a']} {reports['b']}")
    assert turn.reports("b") == ["Thinking", "Thinking"]
    assert turn.follow_up({"agent": "a", "task": "More", "wait": False}) == {}
    turn.compact()
    assert list(turn.wait("a")) == ["a"]
    turn.together(tools=[{"name": "lookup"}], delegate={"b": "Third"})
    turn.say(turn.workflow("w", [{"name": "p", "delegate": {"b": "Fourth"}}]))
    turn.stop_workflow("w")
    turn.refuse(category="bio")


def a(turn):
    out = turn.tool("bash", {"command": "ls"}, result={"n": 1})
    turn.error("model_overloaded_error")
    turn.tell("Nearly")
    turn.next_request()
    turn.report(f"{turn.message}: {out.text}")


def b(turn):
    turn.say("Thinking", sleep=0)
    turn.hold("open")
    turn.emit({"type": "agent.thinking"})


def play_team(api, handle, functions, seed):
    """Every thread's events, with their ids, and without their times."""
    handle.reset()
    team = {"type": "enabled", "predefined_agents": ["a", "b"]}
    multiagent = {
        "type": "multiagent_20261001",
        "subagents": team,
        "workflows": team,
        "advisor": {"type": "enabled", "model": "claude-opus-5-5"},
    }
    agents = {name: {"script": script} for name, script in SCRIPTS.items()}
    agents["lead"] |= {"id": "lead", "config": {**TOOLS, "multiagent": multiagent}}
    handle.load({"agents": agents, "environments": ["env"]}, timing="instant", seed=seed)
    handle.release("open")
    for function in functions:
        handle.agent(function.__name__)(function)
    session = api.sessions.create(agent="lead", environment_id="env", initial_events=[message()])
    api.send(session, result(handle.events("agent.custom_tool_use")[0]["id"]))
    assert handle.thread().stop_reason["type"] == "refusal", handle.report()
    events = [event for thread in handle.threads() for event in handle.events(thread=thread.id)]
    return [event | {"processed_at": None} for event in events if event["type"] != "session.usage"]


@pytest.mark.parametrize(
    ("played", "seed"), [([lead, a, b], 0), ([lead, a, b], 5), ([lead], 6), ([a, b], 7)]
)
def test_a_team_of_functions_gives_the_events_of_its_scripts(api, handle, played, seed):
    assert play_team(api, handle, played, seed) == play_team(api, handle, [], seed)


def test_a_hold_that_only_a_function_names_can_be_waited_for(api, handle):
    @handle.agent("helper")
    def helper(turn):
        turn.say("Stored late", hold="gate")

    session = api.session(initial_events=[message()])
    handle.wait_held("gate")
    assert texts(api.history(session)) == []
    handle.release("gate")
    assert texts(api.history(session)) == ["Stored late"]


def test_an_outcome_runs_the_function_again_for_each_revision(api, handle):
    @handle.agent("helper", grades=["needs_revision", "satisfied"])
    def helper(turn):
        turn.say(f"{turn.message}: {'revised' if turn.is_revision else 'draft'}")

    events = converse(api.client, api.session().id, outcome())
    assert texts(events)[:2] == ["A haiku: draft", "A haiku: revised"]


def test_a_child_can_improvise_in_the_middle_of_a_function(api, handle):
    @handle.agent("lead", id="lead", config=roster("member"))
    def lead(turn):
        turn.say(turn.delegate({"member": "Work"})["member"])

    handle.agent("member", config={"tools": [CUSTOM_TOOL]})(lambda turn: turn.improvise())
    assert texts(converse(api.client, api.session("lead").id)) == ["lookup returned: 42"]


# Teams


def test_a_script_delegates_to_a_function_that_has_no_entry_and_its_own_config(api, handle):
    @handle.agent("member", config={"tools": [CUSTOM_TOOL]})
    def member(turn):
        turn.report(turn.tool("lookup").text)

    script = [{"delegate": {"member": "Work"}}, {"say": "<<reports.member>>"}]
    handle.load({"agents": {"lead": {"id": "lead", "script": script}}})
    assert texts(converse(api.client, api.session("lead").id)) == ["42"]


def test_a_function_with_no_entry_delegates_to_a_script(api, handle):
    handle.load({"agents": {"member": {"id": "m", "script": [{"report": "Got <<message>>"}]}}})
    handle.agent("lead")(lambda turn: turn.say(turn.delegate({"member": "it"})["member"]))
    assert api.answer(api.agent("lead", **roster("m")).id) == ["Got it"]


def test_a_member_that_nobody_plays_is_a_scenario_error_at_the_functions_line(api, handle):
    handle.load({"agents": {"other": {"script": []}}})
    handle.agent("lead", id="lead", config=roster("ghost"))(lambda t: t.delegate({"ghost": "Boo"}))
    api.answer("lead")
    (error,) = handle.diagnosis()["errors"]
    assert "test_functions.py:" in error["message"]
    assert '"ghost" has no function, and no entry in the scenario' in error["message"]


@pytest.mark.parametrize("function_is_first", [True, False])
@pytest.mark.parametrize(
    ("name", "keys", "entry"),
    [
        ("rev", {"id": "own", "config": TOOLS}, {}),
        ("rev", {"config": TOOLS | {"name": "Code Reviewer"}}, {}),
        ("rev", {"config": TOOLS}, {"config": {"name": "Code Reviewer"}}),
        ("rev", {"id": "own"}, {"config": TOOLS}),
        ("Code Reviewer", {"config": TOOLS}, {"config": {"name": "Code Reviewer"}}),
    ],
)
def test_a_scripts_member_is_the_agent_that_its_function_declares(
    api, handle, name, keys, entry, function_is_first
):
    lead = {"id": "lead", "script": [{"delegate": {"rev": "Work"}}, {"say": "<<reports.rev>>"}]}
    steps = [
        lambda: handle.load({"agents": {"lead": lead, "rev": {"outside": True, **entry}}}),
        lambda: handle.agent(name, **keys)(lambda turn: turn.report(turn.tool("lookup").text)),
    ]
    for step in reversed(steps) if function_is_first else steps:
        step()
    assert texts(converse(api.client, api.session("lead").id)) == ["42"]


def test_a_functions_member_is_the_agent_that_a_later_scenario_declares(api, handle):
    handle.agent("lead", id="lead", config=roster("rev"))(
        lambda turn: turn.say(turn.delegate({"rev": "Work"})["rev"])
    )
    script = [{"tool": {"name": "lookup", "as": "found"}}, {"report": "<<found>>"}]
    handle.load({"agents": {"rev": {"id": "own", "config": TOOLS, "script": script}}})
    assert texts(converse(api.client, api.session("lead").id)) == ["42"]


def test_a_function_plays_the_agent_that_its_config_file_names(api, handle, tmp_path):
    (path := tmp_path / "fixer.agent.yaml").write_text("name: Code Fixer\nsystem: Fix it.")
    handle.load({"agents": {"other": {"script": []}}})
    handle.agent("fixer", id="fixer", config=path)(lambda turn: turn.say(turn.agent["system"]))
    assert api.answer("fixer") == ["Fix it."]
    assert handle.thread("fixer").agent_name == "Code Fixer"
    with pytest.raises(EmulatorError, match=r'the config file "gone\.yaml": No such file'):
        handle.agent("fixer", config="gone.yaml")


def test_a_further_function_leaves_what_the_client_has_updated(api, handle):
    handle.agent("first", id="first")(print)
    api.client.beta.agents.update("first", version=1, system="Updated")
    handle.agent("second", id="second")(print)
    assert api.client.beta.agents.retrieve("first").system == "Updated"


def test_a_function_that_gets_no_message_is_a_warning(api, handle):
    handle.agent("helpr")(print)
    assert api.answer(api.agent("helper").id) == ["You said: Go"]
    (warning,) = handle.warnings
    assert warning["code"] == "unused_turn"
    assert 'no message came to the function of "helpr"' in warning["message"]


def test_a_scenario_without_agents_does_not_hide_a_functions_members(api, handle):
    handle.load({"name": "team", "agents": {"member": {"id": "m", "script": [{"report": "Hi"}]}}})
    handle.load({"messages": [{"say": "A title"}]})
    handle.agent("lead")(lambda turn: turn.say(turn.delegate({"member": "it"})["member"]))
    assert api.answer(api.agent("lead", **roster("m")).id) == ["Hi"]


def test_the_most_particular_name_plays_a_thread(api, handle):
    tasks = [{"agent": "rev", "task": "x", "as": name} for name in ("first", "second", "third")]
    script = [
        {"delegate": tasks},
        {"say": "<<reports.first>> <<reports.second>> <<reports.third>>"},
    ]
    agents = {
        "lead": {"id": "lead", "script": script},
        "rev": {
            "config": {"name": "Code Reviewer"},
            "turns": [{"script": [{"report": "replaced"}]}],
        },
        "third": {"script": [{"report": "script"}]},
    }
    handle.load({"agents": agents})
    handle.agent("*")(lambda turn: turn.say("any"))
    handle.agent("Code Reviewer")(lambda turn: turn.report("agent"))
    handle.agent("second")(lambda turn: turn.report("alias"))
    assert api.answer("lead") == ["agent alias script"]
    assert api.answer(api.agent("stranger").id) == ["any"]
    assert handle.warnings == []


def test_a_message_during_a_wait_gets_a_turn_of_its_own(api, handle):
    @handle.agent("lead", id="lead", config=roster("slow"))
    def lead(turn):
        turn.say(turn.delegate({"slow": "x"})["slow"] if turn.message == "Go" else "Not yet")

    handle.agent("slow")(lambda turn: turn.hold("gate"))
    session = api.session("lead", initial_events=[message()])
    api.send(session, message("Well?"))
    handle.release("gate")
    assert texts(api.history(session)) == ["Not yet", "Done."]


def test_a_markers_script_may_delegate_to_a_function_that_the_test_defines(pytester):
    tests = """
    def delegating_to(name):
        script = [{"delegate": {name: "Work"}}, {"say": f"<<reports.{name}>>"}]
        entries = {"helper": {"id": "lead", "script": script}, "tester": {"script": []}}
        return pytest.mark.scenario({"agents": entries}, timing="instant")

    def answer(emulator):
        beta, go = emulator.client.beta, {"type": "text", "text": "Go"}
        beta.sessions.create(
            agent="lead",
            environment_id=beta.environments.create(name="e").id,
            initial_events=[{"type": "user.message", "content": [go]}],
        )
        return [each["content"][0]["text"] for each in emulator.events("agent.message")]

    @delegating_to("critic")
    def test_played(emulator):
        emulator.agent("critic")(lambda turn: turn.report("Fine."))
        assert answer(emulator) == ["Fine."]

    @delegating_to("critic")
    def test_forgotten(emulator):
        answer(emulator)

    @delegating_to("testr")
    def test_misspelt(emulator):
        pass
    """
    run = project(pytester, tests).runpytest(*ALONE)
    run.assert_outcomes(passed=1, failed=1, errors=1)
    run.stdout.fnmatch_lines(['*did you mean "tester"?*', '*"critic" has no function, and no*'])
