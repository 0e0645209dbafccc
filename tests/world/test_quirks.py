import pytest

from emulator.base.errors import ScenarioError
from emulator.engine.routing import QUEUED
from emulator.engine.status import UNKNOWN_EVENT
from tests.harness.api import BETAS, refused
from tests.harness.events import (
    CUSTOM_TOOL,
    IDLE,
    RUN,
    THREAD_IDLE,
    allow,
    budget,
    interrupt,
    message,
    of_type,
    outcome,
    result,
    system,
    texts,
    types,
)
from tests.harness.rig import scenario_from
from tests.harness.saving import kept_in

SESSION_IDLE = "session.status_idle"
ASKING_CHILD = """
agents:
  lead: {script: [delegate: {child: x}, say: Done]}
  child: {config: ASKS, script: [tool: bash]}
"""


def calling(*tools):
    return f"agents: {{a: {{config: ASKS, script: [tool: {list(tools)}]}}}}"


def listed(events):
    return [event["stop_reason"].get("event_ids") for event in of_type(events, SESSION_IDLE)]


def test_idle_before_call_puts_a_childs_idle_ahead_of_the_call_that_it_names(rig):
    events = rig(ASKING_CHILD, quirks=["idle_before_call"]).events()
    assert types(events)[-4:] == [THREAD_IDLE, "agent.tool_use", "session.usage", SESSION_IDLE]
    assert events[-4]["processed_at"] < events[-3]["processed_at"]


@pytest.mark.parametrize("close", [result, lambda call: interrupt()])
def test_stale_idle_lists_the_closed_call_once_more(rig, close):
    session = rig(calling("lookup"), quirks=["stale_idle"])
    (call,) = session.open_ids()
    assert listed(session.send(close(call))) == [[call], None]


def test_stale_idle_for_a_child_briefly_wakes_the_primary(rig):
    session = rig(ASKING_CHILD, quirks=["stale_idle"])
    (call,) = session.open_ids()
    events = session.send(allow(call))
    assert types(events)[:7] == [*RUN, "user.tool_confirmation", *IDLE, "session.status_running"]
    assert listed(events) == [[call], None]


def test_early_end_turn_fires_whenever_the_coordinator_idles_while_a_child_runs(rig):
    session = rig(
        """
        agents:
          lead: {script: [delegate: {quick: x, slow: x}]}
          quick: {script: []}
          slow: {script: [hold: h]}
        """,
        quirks=["early_end_turn"],
    )
    assert (session.types().count(SESSION_IDLE), session.session.status) == (2, "running")
    assert types(session.send(interrupt(session.thread("slow").id))) == IDLE


def test_event_ids_window_lists_only_the_first_open_calls(rig):
    session = rig(calling("lookup", "lookup", "lookup"), quirks={"event_ids_window": 2})
    first, second, third = session.open_ids()
    assert session.stop_reason["event_ids"] == [first, second]
    assert listed(session.send(result(first))) == [[second, third]]


def test_double_echo_streams_twice_and_stores_once(rig):
    session = rig("agents: {a: {script: []}}", send=None, quirks=["double_echo"])
    cursor = session.watch()
    session.send(message())
    queued, processed = of_type([event.data for event in cursor.read(99)], "user.message")
    assert (queued["id"], "processed_at" in queued) == (processed["id"], False)
    assert session.events(type="user.message") == [processed]


def test_double_echo_repeats_only_messages_and_interrupts(rig):
    scenario = "agents: {a: {config: ASKS, script: [tool: [bash, lookup], hold: h]}}"
    session = rig(scenario, quirks=["double_echo"])
    cursor, (asking, custom) = session.watch(), session.open_ids()
    session.send(allow(asking), result(custom), system())
    session.send(outcome(), interrupt())
    queued = [event.type for event in cursor.read(99) if event.position >= QUEUED]
    assert queued == ["user.interrupt"]


def test_double_echo_never_shows_an_interrupt_at_the_budget(rig):
    scenario = "agents: {a: {script: [usage: {output_tokens: 50000}, tool: bash]}}"
    session = rig(scenario, session={"budget": budget(50)}, quirks=["double_echo"])
    cursor = session.watch()
    session.send(interrupt())
    assert cursor.read(99) == []


def test_double_echo_repeats_a_childs_interrupt_on_its_own_stream(rig):
    session = rig(ASKING_CHILD, quirks=["double_echo"])
    cursors = session.watch(), session.watch("child")
    session.send(interrupt(session.thread("child").id))
    assert [[e.type for e in each.read(99)].count("user.interrupt") for each in cursors] == [0, 2]


def test_a_stream_ends_with_no_error_once_it_has_been_quiet_for_the_given_time(rig):
    session = rig("agents: {a: {script: []}}", send=None, quirks={"quiet_stream_ends": 60})
    cursor = session.watch()
    session.advance(30)
    session.send(message())
    cursor.read(99)
    session.advance(59)
    assert not cursor.is_over
    session.advance(1)
    assert (cursor.is_over, cursor.error) == (True, None)


def test_the_sdk_sees_a_quiet_stream_end_like_any_other(emulator):
    emulator.load({"quirks": ["quiet_stream_ends"], "agents": {"a": {"id": "a", "script": []}}})
    environment = emulator.client.beta.environments.create(name="env")
    sessions = emulator.client.beta.sessions
    session = sessions.create(agent="a", environment_id=environment.id)
    with sessions.events.stream(session.id) as stream:
        emulator.advance(300)
        assert list(stream) == []


def test_a_restart_loses_neither_a_slow_interrupt_nor_the_message_behind_it(tmp_path):
    kept = (tmp_path / "state.db", "agents: {a: {id: agent_a, script: [hold: h]}}")
    with kept_in(*kept, quirks={"slow_interrupt": 600}) as api:
        session = api.session("agent_a", initial_events=[message()])
        api.send(session, interrupt(), message("Next"))
    with kept_in(*kept) as api:
        history = api.history(session)
    assert all(event.get("processed_at") for event in history)
    assert texts(history, "user.message") == ["Go", "Next"]


def test_shed_deltas_previews_only_a_prefix(rig):
    session = rig("agents: {a: {script: [say: <<message>>]}}", send=None, quirks=["shed_deltas"])
    cursor = session.watch(previews=["agent.message"])
    assert texts(session.send(message("x" * 48))) == ["x" * 48]
    deltas = of_type([event.data for event in cursor.read(99)], "event_delta")
    assert "".join(each["delta"]["content"]["text"] for each in deltas) == "x" * 24


def test_unknown_events_reach_the_sdk_under_a_type_that_it_does_not_know(emulator):
    emulator.load(
        {"environments": ["e"], "agents": {"a": {"id": "a", "script": []}}},
        quirks=["unknown_events"],
    )
    sessions = emulator.client.beta.sessions
    session = sessions.create(agent="a", environment_id="e", initial_events=[message()])
    with sessions.events.stream(session.id) as stream:
        assert [next(stream).type for _ in range(3)] == [*RUN, UNKNOWN_EVENT]


def quirky(api, quirks):
    api.load(f"timing: instant\nquirks: {quirks}\nagents: {{'*': {{script: [say: Last]}}}}")
    session = api.session()
    api.send(session, message())
    return session


def test_status_lag_shows_the_old_status_and_archive_and_delete_obey_it(api):
    session = quirky(api, {"status_lag": 3})
    assert api.sessions.retrieve(session.id).status == "running"
    assert (
        refused(api.sessions.archive, session.id)[0]
        == refused(api.sessions.delete, session.id)[0]
        == 400
    )
    assert api.sessions.retrieve(session.id).status == "idle"


def test_history_lag_hides_the_newest_events_from_the_next_lists(api):
    session = quirky(api, {"history_lag": 2})
    assert [texts(api.history(session, limit=2)) for _ in range(4)] == [[], [], ["Last"], ["Last"]]


def test_history_lag_begins_again_with_new_events(api):
    session = quirky(api, {"history_lag": 1})
    assert texts(api.history(session)) == []
    api.send(session, message())
    assert [texts(api.history(session)) for _ in range(2)] == [["Last"], ["Last", "Last"]]


def test_history_lag_lasts_a_moment_however_few_the_lists(api):
    session = quirky(api, {"history_lag": 9})
    assert types(api.history(session))[-1] == "user.message"
    api.advance(3)
    assert texts(api.history(session)) == ["Last"]


def test_history_lag_hides_nothing_that_an_open_stream_has_missed(api):
    session = quirky(api, {"history_lag": 9})
    with api.sessions.events.stream(session.id):
        assert texts(api.history(session)) == ["Last"]
        api.send(session, message())
        assert texts(api.history(session)) == ["Last"]


def test_history_lag_hides_nothing_that_the_client_has_sent(api):
    api.load("timing: instant\nquirks: {history_lag: 9}\n" + calling("lookup", "lookup"))
    session = api.session(api.agent("a", tools=[CUSTOM_TOOL]).id, initial_events=[message()])
    first, _ = api.look("events", type="agent.custom_tool_use")["data"]
    api.send(session, result(first["id"]))
    assert types(api.history(session))[-1] == "user.custom_tool_result"


def test_outputs_lag_lists_an_output_only_some_seconds_after_the_idle(api):
    write = "tool: {name: write, input: {file_path: /mnt/session/outputs/<<message>>, content: x}}"
    api.load(
        f"timing: instant\nquirks: {{outputs_lag: 60}}\nagents: {{'*': {{script: [{write}]}}}}"
    )
    session = api.session()

    def listed():
        return {each.filename for each in api.beta.files.list(scope_id=session.id, betas=BETAS)}

    api.send(session, message("first"))
    assert listed() == set()
    api.advance(60)
    api.send(session, message("second"))
    assert listed() == {"first"}
    api.advance(60)
    assert listed() == {"first", "second"}


def test_page_size_caps_every_list_whatever_was_asked(api):
    session = quirky(api, {"page_size": 1})
    api.agent()
    assert (
        len(api.sessions.events.list(session.id, limit=100).data)
        == len(api.beta.agents.list().data)
        == 1
    )
    assert texts(api.history(session)) == ["Last"]


def test_page_size_neither_splits_a_list_by_ids_nor_hides_a_bad_limit(api):
    quirky(api, {"page_size": 1})
    ids = {api.beta.files.upload(file=(name, b"text")).id for name in "ab"}
    assert {file.id for file in api.beta.files.list(ids=list(ids)).data} == ids
    assert len(api.beta.files.list().data) == 1
    for limit in (0, 1001):
        assert refused(api.beta.files.list, limit=limit)[0] == 400
        assert refused(api.beta.skills.list, limit=limit)[0] == 400


def test_page_size_spares_a_list_of_resources_that_has_no_limit(api):
    quirky(api, {"page_size": 1})
    urls = [f"https://github.com/a/{name}" for name in "bc"]
    session = api.session(resources=[{"type": "github_repository", "url": url} for url in urls])
    assert len(api.sessions.resources.list(session.id).data) == 2
    assert len(api.sessions.resources.list(session.id, limit=2).data) == 1


@pytest.mark.parametrize(
    ("named", "off"), [("all", ["early_end_turn"]), ("[all, early_end_turn]", [])]
)
def test_all_turns_on_every_quirk_but_one_that_is_only_assumed(named, off):
    quirks = scenario_from(f"quirks: {named}\nagents: {{a: {{script: []}}}}").document.quirks
    assert [key for key, on in quirks.model_dump(exclude={"where"}).items() if not on] == off


def test_an_unknown_quirk_names_the_nearest():
    with pytest.raises(
        ScenarioError, match=r'test.yaml:1: unknown key "stale_idel"; did you mean "stale_idle"'
    ):
        scenario_from("quirks: [stale_idel]\nagents: {a: {script: []}}")
