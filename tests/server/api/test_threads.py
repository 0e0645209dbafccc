import asyncio

from tests.harness.api import plain, read_until, refused
from tests.harness.events import CREATED, TERMINATED, allow, interrupt, message, texts


def start(api, *scenarios):
    api.load_shipped(*scenarios)
    session = api.sessions.create(
        agent="agent_lead", environment_id="env_team", initial_events=[message()]
    )
    api.sessions.retrieve(session.id)
    return api.sessions.retrieve(session.id)


def test_every_session_has_a_primary_thread_whose_events_are_the_sessions(api):
    session = api.session()
    (primary,) = api.sessions.threads.list(session.id)
    assert (primary.parent_thread_id, primary.status, primary.stats, primary.usage) == (
        None,
        "idle",
        None,
        None,
    )
    with api.sessions.threads.events.stream(primary.id, session_id=session.id) as stream:
        api.send(session, message())
        assert read_until(stream) == api.history(session) == api.history(session, primary.id)


def test_children_are_listed_in_creation_order_with_their_own_agents(api):
    session = start(api, "team", "trap_message_direction")
    lead, reviewer, tester = api.sessions.threads.list(session.id, limit=2)
    assert [(t.agent.name, t.status) for t in (reviewer, tester)] == [
        ("reviewer", "running"),
        ("tester", "idle"),
    ]
    assert (reviewer.parent_thread_id, reviewer.stats.startup_seconds) == (lead.id, 0)
    assert api.sessions.threads.retrieve(tester.id, session_id=session.id).usage.output_tokens > 0
    running = api.sessions.threads.list(session.id, statuses=["running", "terminated"])
    assert [thread.id for thread in running] == [reviewer.id]


def test_archiving_a_thread_ends_its_stream_and_leaves_it_listed(api):
    session = start(api, "team")
    tester = api.threads(session)["tester"]
    api.sessions.threads.events.list(tester.id, session_id=session.id)
    with api.sessions.threads.events.stream(tester.id, session_id=session.id) as stream:
        archived = api.sessions.threads.archive(tester.id, session_id=session.id)
        assert [event.type for event in stream] == [TERMINATED]
    assert (archived.status, archived.archived_at) == ("terminated", archived.updated_at)
    assert api.threads(session)["tester"] == archived


def test_a_malformed_thread_id_is_400_and_a_foreign_one_404(api):
    session, foreign = api.session(), api.threads(api.session())["helper"].id
    retrieve = api.sessions.threads.retrieve
    assert refused(retrieve, "x", session_id=session.id) == (400, "Invalid thread ID: x")
    assert refused(retrieve, foreign, session_id=session.id) == (
        404,
        f"Thread not found: {foreign}",
    )


def test_the_async_sdk_follows_a_team_through_an_approval_and_an_interrupt(api):
    api.load_shipped("team", "trap_child_approval")

    async def follow(sessions):
        session = await sessions.create(agent="agent_lead", environment_id="env_team")
        threads, events = {}, []
        async with await sessions.events.stream(session.id) as stream:
            await sessions.events.send(session.id, events=[message()])
            async for event in stream:
                events.append(plain(event))
                if event.type == CREATED:
                    threads[event.agent_name] = event.session_thread_id
                elif event.type == "agent.tool_use":
                    answers = [interrupt(threads["tester"]), allow(event.id)]
                    await sessions.events.send(session.id, events=answers)
                elif event.type == "agent.message":
                    return events
        raise AssertionError("the stream ended early")

    async def main():
        async with api.async_client() as client:
            return await follow(client.beta.sessions)

    assert texts(asyncio.run(main())) == ["Review: Looks fine. Tests: "]
