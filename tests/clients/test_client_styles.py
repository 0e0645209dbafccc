"""The ways in which real clients read a session. None of them hangs under the default timing."""

from concurrent.futures import ThreadPoolExecutor

from tests.harness.api import read_until
from tests.harness.events import CREATED, RUN, THREAD_IDLE, allow, message, of_type, texts, types
from tests.harness.plays import REVIEWED


def team(api):
    return api.sessions.create(agent="agent_lead", environment_id="env_team")


def test_a_client_that_sends_first_and_streams_afterwards(api):
    session = api.session()
    api.send(session, message("Hello"))
    with api.sessions.events.stream(session.id) as stream:
        events = read_until(stream)
    assert (types(events)[:2], texts(events)) == (RUN, ["You said: Hello"])


def test_a_client_that_opens_each_childs_stream_when_it_is_created(api):
    api.load_shipped("team")
    api.load("extends: team\ntiming: {child_grace: 1m}")
    session, children = team(api), []

    def follow(thread_id):
        with api.sessions.threads.events.stream(thread_id, session_id=session.id) as stream:
            return read_until(stream, THREAD_IDLE)

    with ThreadPoolExecutor() as pool, api.sessions.events.stream(session.id) as stream:
        api.send(session, message())
        for event in stream:
            if event.type == CREATED:
                children.append(
                    (event.session_thread_id, pool.submit(follow, event.session_thread_id))
                )
            elif event.type == "session.status_idle":
                break
    assert len(children) == 2
    for thread_id, streamed in children:
        assert streamed.result() == api.history(session, thread_id)


def test_a_client_that_only_polls(api):
    api.load_shipped("team")
    session = team(api)
    api.send(session, message())
    assert [api.sessions.retrieve(session.id).status for _ in range(2)] == ["running", "idle"]
    assert texts(api.history(session, order="desc", types=["agent.message"])) == [REVIEWED]


def test_a_client_that_confirms_every_id_of_every_idle_and_echoes_the_thread_id(api):
    api.load("""
        timing: {child_grace: 0}
        environments: [env_team]
        agents:
          lead: {id: agent_lead, script: [delegate: {a: x, b: x}, say: <<reports.a>> <<reports.b>>]}
          a: {config: ASKS, script: [tool: [bash, bash], report: A]}
          b: {config: ASKS, script: [tool: bash, report: B]}
    """)
    session, seen = team(api), {}
    with api.sessions.events.stream(session.id) as stream:
        api.send(session, message())
        for event in stream:
            seen[event.id] = event
            if event.type != "session.status_idle":
                continue
            if event.stop_reason.type != "requires_action":
                break
            for call in event.stop_reason.event_ids:
                api.send(session, allow(call, session_thread_id=seen[call].session_thread_id))
    history = api.history(session)
    assert texts(history) == ["A B"]
    assert len(of_type(history, "user.tool_confirmation")) == 3
