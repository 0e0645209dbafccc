import pytest

from tests.harness.api import plain, read_until, refused
from tests.harness.events import CUSTOM_TOOL, interrupt, message, of_type, texts

HELD = "timing: instant\nagents: {'*': {script: [hold: h]}}"


def test_a_session_keeps_its_snapshot_of_the_agent(api):
    agent = api.agent(system="First")
    session = api.session(agent.id, title="T", metadata={"k": "v"})
    api.beta.agents.update(agent.id, system="Second")
    assert (session.status, session.title, session.usage.cache_creation) == ("idle", "T", None)
    assert api.sessions.retrieve(session.id).agent.system == "First"
    assert api.session(agent.id).agent.system == "Second"
    assert api.session({"type": "agent", "id": agent.id, "version": 1}).agent.system == "First"


def test_a_model_override_does_not_inherit_effort(api):
    agent = api.agent(model={"id": "claude-opus-5", "effort": "low"})
    session = api.session(
        {"type": "agent_with_overrides", "id": agent.id, "model": "claude-opus-5"}
    )
    assert (session.agent.id, session.agent.version, session.agent.model.effort.type) == (
        agent.id,
        1,
        "high",
    )


def test_initial_events_create_a_running_session(api):
    session = api.session(initial_events=[message("One"), message("Two")])
    assert session.status == "running"
    with api.sessions.events.stream(session.id) as stream:
        assert texts(read_until(stream)) == ["You said: One", "You said: Two"]


@pytest.mark.parametrize(
    ("fields", "status", "expected"),
    [
        (lambda a: {"initial_events": [message(), message("")]}, 400, "text: value is required"),
        (lambda a: {"initial_events": [interrupt()]}, 400, '"user.interrupt" is not a valid value'),
        (lambda a: {"initial_events": [message()] * 51}, 400, "no more than 50"),
        (
            lambda a: {"agent": {"type": "agent", "id": a, "version": 2}},
            404,
            "agent.version: 2 not found",
        ),
        (
            lambda a: {"agent": {"type": "agent_with_overrides", "id": a, "model": None}},
            400,
            "model",
        ),
        (lambda a: {"agent": "agent_01" + "x" * 22}, 404, "not found"),
        (lambda a: {"environment_id": "env_x"}, 404, "Environment env_x not found."),
        (lambda a: {"vault_ids": ["vlt_x"]}, 404, "vault vlt_x not found"),
    ],
)
def test_a_refused_create_leaves_no_session(api, fields, status, expected):
    agent = api.agent().id
    refusal = refused(api.session, **{"agent": agent, **fields(agent)})
    assert refusal[0] == status
    assert expected in refusal[1]
    assert api.sessions.list().data == []


def test_an_archived_agent_keeps_its_sessions_and_gets_no_more(api):
    session = api.session()
    api.beta.agents.archive(session.agent.id)
    expected = f"agent {session.agent.id} is archived and cannot be used to create a session"
    assert refused(api.session, session.agent.id) == (400, expected)
    assert len(api.send(session, message())) == 1


def test_a_session_that_waits_to_retry_can_be_retooled(api):
    error = "{type: model_overloaded_error, retry_after: 60s}"
    api.load(f"timing: instant\nagents: {{helper: {{script: [error: {error}, say: Again]}}}}")
    session = api.session(initial_events=[message()])
    updated = api.sessions.update(session.id, agent={"tools": []})
    assert (updated.status, updated.agent.tools) == ("rescheduling", [])
    api.advance(60)
    assert api.sessions.retrieve(session.id).status == "idle"


def test_a_running_session_can_be_retitled_but_not_archived_deleted_or_retooled(api):
    api.load(HELD)
    session = api.session(initial_events=[message()])
    assert api.sessions.update(session.id, title="New").title == "New"
    assert refused(api.sessions.update, session.id, agent={"tools": []}) == (
        400,
        "Cannot update agent while session is running. Send a `user.interrupt` event first.",
    )
    assert (
        'cannot be archived while its status is "running"'
        in refused(api.sessions.archive, session.id)[1]
    )
    assert refused(api.sessions.delete, session.id)[1].startswith(
        "Cannot delete session while it is running."
    )


def test_an_update_is_logged_with_only_what_changed(api):
    session = api.session(title="Old", metadata={"k": "v"})
    api.sessions.update(session.id, title="Old")
    api.sessions.update(session.id, title="New", metadata={"k": None})
    api.sessions.update(session.id, agent={"tools": [CUSTOM_TOOL]})
    first, second = api.history(session)
    assert set(first) - {"id", "processed_at", "type"} == {"title"}
    assert second["agent"]["tools"] == [CUSTOM_TOOL]
    assert refused(api.sessions.update, session.id, vault_ids=[]) == (
        400,
        "Updating vault_ids is not yet supported.",
    )


def test_a_later_update_leaves_the_event_of_an_earlier_one_as_it_was(api):
    session = api.session()
    api.sessions.update(session.id, metadata={"a": "1"}, agent={"tools": [CUSTOM_TOOL]})
    (before,) = api.history(session)
    api.sessions.update(session.id, metadata={"b": "2"}, agent={"tools": []})
    assert api.history(session)[0] == before


def test_archiving_ends_streams_and_adds_nothing_to_the_history(api):
    session = api.session()
    with api.sessions.events.stream(session.id) as stream:
        assert api.sessions.archive(session.id).status == "terminated"
        assert [event.type for event in stream] == ["session.status_terminated"]
    primary = api.threads(session)["helper"]
    assert (api.history(session), primary.status, primary.archived_at) == ([], "idle", None)
    assert refused(api.send, session, message()) == (
        400,
        f"Cannot send events to archived session: {session.id}",
    )
    assert refused(api.sessions.update, session.id, title="x") == (
        400,
        "Cannot modify archived session",
    )


def test_deleting_ends_streams_and_the_session_is_gone(api):
    session = api.session()
    with api.sessions.events.stream(session.id) as stream:
        assert plain(api.sessions.delete(session.id)) == {
            "id": session.id,
            "type": "session_deleted",
        }
        assert [event.type for event in stream] == ["session.deleted"]
    assert refused(api.sessions.retrieve, session.id)[0] == 404


def test_the_resource_shows_the_usage_of_the_last_idle(api):
    session = api.session()
    with api.sessions.events.stream(session.id) as stream:
        api.send(session, message())
        usage = read_until(stream)[-2]["usage"]
    assert plain(api.sessions.retrieve(session.id).usage) == usage


def test_a_queued_message_has_no_time_and_keeps_its_id(api):
    api.load(HELD)
    session = api.session(initial_events=[message()])
    echo = plain(api.send(session, message("Queued"))[0])
    assert "processed_at" not in echo
    assert api.history(session)[-1] == echo
    api.control("holds/h/release")
    processed = of_type(api.history(session), "user.message")[-1]
    assert processed == echo | {"processed_at": processed["processed_at"]}
