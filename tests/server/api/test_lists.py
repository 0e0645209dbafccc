import pytest

from tests.harness.api import refused
from tests.harness.events import message, texts


def ids(items):
    return [item.id for item in items]


@pytest.fixture
def sessions(api):
    """Five sessions, newest first."""
    agent = api.agent().id
    return [api.session(agent) for _ in range(5)][::-1]


def test_a_list_is_newest_first_and_has_20_to_a_page(api):
    agents = [api.agent() for _ in range(21)][::-1]
    page = api.beta.agents.list()
    assert (len(page.data), page.next_page[:5]) == (20, "page_")
    assert ids(page) == ids(agents)


def test_the_last_page_omits_next_page_except_for_environments(api):
    assert api.http.get("/v1/agents").json() == api.http.get("/v1/sessions").json() == {"data": []}
    assert api.http.get("/v1/environments").json() == {"data": [], "next_page": None}


def test_a_cursor_survives_the_deletion_of_its_item(api, sessions):
    first = api.sessions.list(limit=2)
    api.sessions.delete(first.data[-1].id)
    assert ids(api.sessions.list(page=first.next_page)) == ids(sessions[2:])


def test_sessions_page_backwards(api, sessions):
    first = api.sessions.list(limit=2)
    second = api.sessions.list(limit=2, page=first.next_page)
    back = api.sessions.list(limit=2, page=second.prev_page)
    assert ids(second.data) == ids(sessions[2:4])
    assert (ids(back.data), back.prev_page, back.next_page) == (
        ids(first.data),
        None,
        first.next_page,
    )


def test_sessions_are_filtered(api, sessions):
    other = api.session(initial_events=[message()])
    api.sessions.archive(sessions[0].id)
    listed = api.sessions.list
    assert (
        ids(listed(agent_id=other.agent.id, agent_version=1))
        == ids(listed(statuses=["running"]))
        == [other.id]
    )
    assert ids(listed(agent_id=other.agent.id, agent_version=2)) == []
    assert ids(listed(agent_version=2, order="asc")) == ids([*sessions[:0:-1], other])
    assert ids(listed(include_archived=True, statuses=["terminated"])) == [sessions[0].id]
    period = {"created_at_gt": sessions[4].created_at, "created_at_lte": sessions[2].created_at}
    assert ids(listed(**period)) == ids(sessions[2:4])


def test_a_misused_cursor_is_refused(api, sessions):
    cursor, listed = api.sessions.list(limit=1).next_page, api.sessions.list
    assert refused(listed, page="page_!") == (400, "invalid page cursor")
    assert refused(listed, page=cursor, order="asc") == (
        400,
        "page token order does not match request",
    )
    assert refused(listed, page=cursor, created_at_lt=sessions[1].created_at)[0] == 400
    assert refused(api.beta.agents.list, page=cursor) == (
        400,
        "page token is not valid for this endpoint",
    )


@pytest.mark.parametrize("limit", [0, 101])
def test_a_limit_out_of_range_is_refused_not_clamped(api, limit):
    expected = "limit: value must be greater than or equal to 1 and less than or equal to 100"
    assert refused(api.beta.agents.list, limit=limit) == (400, expected)


def test_events_are_paged_ordered_and_filtered(api):
    api.load(
        "timing: instant\nagents: {'*': {script: [think, say: One, say: Two, say: Held, hold: h]}}"
    )
    session = api.session(initial_events=[message()])
    api.send(session, message("Queued"))
    events = api.history(session)
    assert api.history(session, limit=2) == events
    assert api.history(session, limit=3, order="desc") == events[::-1]
    assert texts(api.history(session, limit=1, types=["agent.message"])) == ["One", "Two"]
    assert api.history(session, created_at_gt=events[4]["processed_at"]) == events[5:-1]


def test_a_null_as_typescript_sends_it_counts_as_left_out_where_the_sdk_allows_one(api):
    api.environment = api.beta.environments.create(name="own", config={"type": "self_hosted"})
    queue, item = f"/v1/environments/{api.environment.id}/work", api.session().id
    for path in [
        "/v1/files?ids=&page=",
        "/v1/files?ids[]=file_1&page=",
        "/v1/skills?source=&page=",
        "/v1/skills/pdf/versions?limit=",
        f"{queue}/poll?block_ms=&reclaim_older_than_ms=",
    ]:
        assert api.http.get(path).status_code == 200, path
    beat = api.http.post(f"{queue}/{item}/heartbeat?desired_ttl_seconds=&expected_last_heartbeat=")
    assert beat.json()["ttl_seconds"] == 300


def test_any_other_empty_value_in_a_query_is_refused(api):
    memories = api.beta.memory_stores.memories
    store = api.beta.memory_stores.create(name="notes").id
    for key, refusal in {
        "path_prefix": refused(memories.list, store, path_prefix=""),
        "limit": refused(api.http.get, "/v1/agents?limit="),
        "agent_id": refused(api.sessions.list, agent_id=""),
    }.items():
        assert refusal == (400, f"invalid parameter '{key}' in query: empty value is not allowed")
