"""A scenario's `match` limits it to some sessions."""

import pytest

from emulator import EmulatorError
from tests.harness.api import read_until, refused
from tests.harness.events import message, texts


def saying(word, agent="*", script=(), **keys):
    entry = {"script": [*script, {"say": word}]}
    return {"name": word, "timing": "instant", "agents": {agent: entry}, **keys}


def answer(api, text="Go", agent=None, **fields):
    session = api.session(agent, **fields)
    api.send(session, message(text))
    return texts(api.history(session))


@pytest.mark.parametrize(
    ("match", "fits", "differs"),
    [
        ({"message": "refund"}, {"text": "A REFUND, please"}, {"text": "Hello"}),
        ({"message": {"regex": "^a+$"}}, {"text": "aa"}, {"text": "ab"}),
        ({"title": "Test 1"}, {"title": "Test 1"}, {"title": "Test 10"}),
        ({"title": "Caf\u00e9"}, {"title": "Cafe\u0301"}, {}),
        ({"title": {"regex": "^Test"}}, {"title": "Test 10"}, {}),
        ({"metadata": {"n": 7}}, {"metadata": {"n": "7", "m": "x"}}, {"metadata": {"n": "77"}}),
        ({"title": "a", "message": "b"}, {"title": "a", "text": "b"}, {"text": "b"}),
    ],
)
def test_it_wins_where_it_fits_even_over_a_later_scenario(api, handle, match, fits, differs):
    handle.load(saying("matched", match=match))
    handle.load(saying("general", "helper"))
    assert (answer(api, **differs), answer(api, **fits)) == (["general"], ["matched"])


def test_the_first_attempt_dies_and_the_retry_works(api, handle):
    handle.load(saying("works"))
    handle.load(saying("dies", "fixer", [{"error": {"retry": "terminal"}}], match={"nth": 1}))
    assert answer(api, agent=api.agent("bystander").id) == ["works"]
    fixer = api.agent("fixer").id
    assert refused(api.session, fixer, environment_id="missing")[0] == 404  # It does not count.
    first = api.session(fixer, initial_events=[message()])
    assert api.sessions.retrieve(first.id).status == "terminated"
    api.sessions.delete(first.id)
    assert answer(api, agent=fixer) == ["works"]


def test_version_is_that_of_the_sessions_agent_whichever_scenario_declared_it(api, handle):
    for word, keys in (("new", {"match": {"version": 2}}), ("old", {})):
        scenario = saying(word, "lead", **keys)
        scenario["agents"]["lead"]["id"] = "agent_lead"
        handle.load(scenario)
    api.beta.agents.update("agent_lead", version=1, system="Be brief.")
    assert api.session("agent_lead").agent.system == "Be brief."
    assert answer(api, agent="agent_lead") == ["new"]
    assert answer(api, agent={"type": "agent", "id": "agent_lead", "version": 1}) == ["old"]


def test_loading_and_unloading_it_leaves_what_other_sessions_have_changed(api, handle):
    base = saying("base", "lead", memory_stores=["notes"])
    base["agents"]["lead"]["id"] = "agent_lead"
    handle.load(base)
    api.beta.agents.update("agent_lead", version=1, system="Be brief.")
    api.beta.memory_stores.memories.create("notes", path="/a.md", content="a")

    handle.load(saying("new", "lead", extends="base", match={"version": 2}))
    for expected in ("new", "base"):
        assert answer(api, agent="agent_lead") == [expected]
        assert api.beta.agents.retrieve("agent_lead").version == 2
        assert len(api.beta.memory_stores.memories.list("notes").data) == 1
        handle.unload(expected)


def test_only_the_first_message_chooses_also_as_an_initial_event(api, handle):
    handle.load(saying("general"))
    handle.load(saying("matched", match={"message": "refund"}))
    session = api.session(initial_events=[message("Hello")])
    later = api.session()
    for each, text in ((session, "refund"), (later, "Hello"), (later, "refund")):
        api.send(each, message(text))
    assert texts(api.history(session)) == texts(api.history(later)) == ["general", "general"]
    assert texts(api.history(api.session(initial_events=[message("refund")]))) == ["matched"]


def test_the_most_recent_match_wins_and_a_named_scenario_wins_over_all(api, handle):
    handle.load(saying("one", match={"title": "x"}))
    handle.load(saying("two", match={"title": "x"}))
    assert answer(api, title="x") == ["two"]
    assert answer(api, metadata={"scenario": "one"}) == ["one"]
    handle.activate("one")
    assert answer(api, title="x") == ["one"]
    handle.unload("one")
    assert answer(api, title="x") == ["two"]
    with pytest.raises(EmulatorError, match='no scenario "one" is loaded'):
        handle.unload("one")


def test_a_session_that_nothing_matches_is_refused_with_the_nearest(api, handle):
    handle.load(saying("far", match={"title": "a", "nth": 9}))
    handle.load(saying("near", match={"title": "b", "message": "refund"}))
    status, text = refused(api.session, title="c")
    assert status == 400
    assert '"near" at <dict>' in text
    assert text.endswith('but the title is "c", and should be "b"')

    session = api.session(title="b")
    assert (
        'the first message is "Hi", and should match "refund"'
        in (refused(api.send, session, message("Hi"))[1])
    )
    api.send(session, message("refund"))
    assert texts(api.history(session)) == ["near"]
    assert [each["message"] for each in handle.warnings if each["code"] == "unused_match"] == [
        '<dict> match: no session took the scenario "far"'
    ]


def test_a_refused_first_message_chooses_nothing(api, handle):
    for word in ("a", "b"):
        handle.load(saying(word, match={"message": word}))
    session = api.session()
    unknown = {"type": "user.tool_confirmation", "tool_use_id": "sevt_x", "result": "allow"}
    assert refused(api.send, session, message("a"), unknown)[0] == 400
    api.send(session, message("b"))
    assert texts(api.history(session)) == ["b"]


def test_the_first_message_brings_the_roster_that_its_scenario_declares(api, handle):
    for member in ("reviewer", "tester"):
        script = [{"delegate": {member: "Go"}}, {"say": f"<<reports.{member}>>"}]
        agents = {
            "lead": {"id": "agent_lead", "script": script},
            member: {"script": [{"report": member}]},
        }
        handle.load(
            {"name": member, "match": {"message": member}, "agents": agents}, timing="instant"
        )
    for member in ("reviewer", "tester"):
        assert answer(api, member, "agent_lead") == [member]


def test_its_faults_reach_the_first_send_and_a_stream_that_is_already_open(api, handle):
    faults = [
        {"request": "sessions.events.send", "status": 529},
        {"stream": "primary", "after": "agent.message"},
    ]
    handle.load(saying("general"))
    handle.load(saying("flaky", match={"message": "flaky"}, faults=faults))
    assert answer(api) == ["general"]
    for _ in range(2):  # Each of its sessions counts for itself.
        session = api.session()
        with api.sessions.events.stream(session.id) as stream:
            assert refused(api.send, session, message("flaky"))[0] == 529
            api.send(session, message("flaky"))
            assert [event.type for event in stream][-1] == "agent.message"


def test_its_faults_and_quirks_leave_routes_without_a_session_alone(api, handle):
    faults = [{"request": "*", "status": 500}]
    handle.load(saying("general"))
    handle.load(saying("flaky", match={"title": "x"}, faults=faults, quirks={"page_size": 1}))
    agent = api.agent().id
    assert answer(api) == ["general"]
    assert len(api.beta.agents.list().data) == 2
    assert refused(api.session, agent, title="x")[0] == 500
    assert api.session(agent, title="x").title == "x"


def test_its_stuck_after_applies_to_a_stream_that_is_already_open(api, handle):
    handle.load(saying("held", script=[{"hold": "h"}], match={"message": "a"}), stuck_after=0.01)
    session = api.session()
    with api.sessions.events.stream(session.id) as stream:
        api.send(session, message("a"))
        assert 'the release of the hold "h"' in refused(read_until, stream)[1]


def test_two_tests_steer_their_sessions_by_their_scenarios_names(api, handle):
    for user in ("ada", "bob"):
        handle.load(saying(user, script=[{"hold": "gate"}], match={"message": user}))
    ada, bob = api.session(), api.session()
    api.send(ada, message("I am ada"))
    api.send(bob, message("I am bob"))
    handle.wait_held("gate", session="bob")
    handle.release("gate", session="bob")
    assert handle.wait_for("agent.message", session="bob")["content"][0]["text"] == "bob"
    assert handle.thread(session="ada").status == "running"


@pytest.mark.parametrize(
    ("match", "problem"),
    [
        ({}, '"match" needs one of: message, title, metadata, version, nth'),
        ({"nth": 0}, "expected a whole number from 1"),
        ({"titel": "x"}, 'did you mean "title"'),
        ({"title": ["x"]}, "expected the whole title"),
        ({"message": {"regex": "("}}, "invalid regex"),
    ],
)
def test_an_unsound_match_is_refused(handle, match, problem):
    with pytest.raises(EmulatorError, match=problem):
        handle.load(saying("x", match=match))


def test_a_fault_that_none_of_its_sessions_can_meet_is_a_warning(handle):
    faults = [{"request": "agents.list", "status": 500}]
    with pytest.warns(UserWarning, match=r"never fires: agents.list is no request to a session"):
        handle.load(saying("x", match={"nth": 1}, faults=faults))
