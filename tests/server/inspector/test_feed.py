from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.api import refused
from tests.harness.events import message


def feed(api, **query):
    return api.look("inspector/feed", **{"world": api.key, **query})


def test_watching_starts_no_patient_thread_and_is_not_in_the_journal(api):
    api.load("timing: {grace: 1h}\nagents: {helper: {script: [say: Hi]}}")
    api.session(initial_events=[message()])
    journal = api.look("requests")
    for _ in range(3):
        seen = feed(api)
    assert seen["rows"] == []
    assert "the grace of 3600 s" in seen["session"]["threads"][0]["waits_for"][0]
    assert api.look("requests") == journal


def test_the_feed_waits_for_news_and_gives_only_what_is_new(api):
    api.load("timing: instant\nagents: {helper: {script: [say: <<message>>]}}")
    session = api.session(initial_events=[message("first")])
    seen = feed(api)
    since = {"after": seen["rows"][-1]["position"], "version": seen["version"]}
    since["requests_after"] = seen["requests"][-1]["number"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(feed, api, **since, timeout=15)
        api.send(session, message("second"))
        (request,) = waiting.result()["requests"]
    assert request["path"] == f"/v1/sessions/{session.id}/events"
    rows = feed(api, **since)["rows"]
    assert [row["event"] for row in seen["rows"] + rows] == api.history(session)


def test_a_cross_posted_call_is_one_row_in_its_own_threads_lane(api):
    api.control("settings", json={"timing": "instant"})
    api.load_shipped("team", "trap_child_approval")
    api.session("agent_lead", initial_events=[message()])
    (row,) = [row for row in feed(api)["rows"] if row["event"]["type"] == "agent.tool_use"]
    assert row["cross_posted"] == row["event"] | {"session_thread_id": row["thread_id"]}


def test_watching_a_world_does_not_make_it(api):
    seen = feed(api, world="emu-never-used")
    assert (seen["world"], "emu-never-used" in seen["worlds"]) == (None, False)


def test_the_page_may_load_nothing_from_elsewhere(api):
    policy = api.http.get("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'none'; script-src 'self';")


@pytest.mark.parametrize("name", ["index.html", "..%2Finspector.py", "main.js/x"])
def test_only_the_pages_own_files_are_served(api, name):
    assert refused(api.http.get, f"/_emulator/inspector/{name}")[0] == 404
