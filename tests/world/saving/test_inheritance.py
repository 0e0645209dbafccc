"""What the worlds of one run leave to each other."""

import uuid
from contextlib import ExitStack

import pytest

from emulator.base import limits
from emulator.server.app import App
from emulator.server.serving import Server
from emulator.world.world import Setup
from tests.harness.api import MODEL, Api, refused
from tests.harness.saving import KINDS, everything, furnish, listed, upload


@pytest.fixture
def world(server):
    """Makes a world of this test's run."""
    own = uuid.uuid4().hex
    with ExitStack() as stack:
        yield lambda run=own: stack.enter_context(Api(server.url, f"emu-run-{run}-{uuid.uuid4()}"))


def end(api):
    api.http.delete("/_emulator/world").raise_for_status()


def test_a_later_world_gets_each_resource_as_it_was_when_its_creator_ended(world):
    first, later = world(), world()
    paths = furnish(first.http)
    before = everything(first.http, paths)
    end(first)
    assert not any(listed(later.http, kind) for kind in KINDS)
    assert everything(later.http, paths) == before


def test_what_a_resource_refers_to_comes_with_it_and_nothing_else(world):
    first, later = world(), world()
    member, _ = first.agent("member"), first.agent("stranger")
    lead = first.agent("lead", multiagent={"type": "coordinator", "agents": [member.id]})
    end(first)
    later.beta.agents.retrieve(lead.id)
    assert [agent.name for agent in later.beta.agents.list()] == ["lead", "member"]


def test_the_later_worlds_scenario_plays_an_inherited_team_by_its_names(world):
    first, later = world(), world()
    first.load("agents: {lead: {script: [say: first]}}")
    roster = {"type": "coordinator", "agents": [first.agent("member").id]}
    lead, environment = first.agent("lead", multiagent=roster), first.environment
    first.control("reset")
    later.load("""
        timing: instant
        agents:
          lead: {script: [{delegate: {agent: member, task: Go}}, say: <<reports.member>>]}
          member: {script: [report: later]}
    """)
    assert later.answer(lead.id, environment_id=environment.id)[-1] == "later"


def test_what_a_world_does_to_its_copy_is_not_kept(world):
    first, second, third = world(), world(), world()
    agent, file = first.agent(), upload(first.http)
    end(first)
    second.beta.agents.update(agent.id, version=1, name="changed")
    second.beta.files.delete(file)
    assert refused(second.beta.files.retrieve_metadata, file)[0] == 404
    end(second)
    assert third.beta.agents.retrieve(agent.id) == agent
    assert [each.id for each in third.beta.files.list(ids=[file])] == [file]


def test_sessions_declared_resources_and_deleted_ones_are_not_kept(world):
    first, later = world(), world()
    first.load("agents: {declared: {config: {}, script: [say: Hi]}}")
    [declared], file = first.beta.agents.list(), upload(first.http)
    session = first.session(declared.id, resources=[{"type": "file", "file_id": file}])
    first.beta.files.delete(file)
    end(first)
    copy = session.resources[0].file_id
    for path in (
        f"sessions/{session.id}",
        f"agents/{declared.id}",
        f"files/{file}",
        f"files/{copy}",
    ):
        assert later.http.get(f"/v1/{path}").status_code == 404


def test_the_first_keeping_wins_over_what_a_teardown_does(world):
    first, later = world(), world()
    agent, file = first.agent(), upload(first.http)
    assert first.control("world/keep") == {"ids": [agent.id, file]}
    first.beta.agents.archive(agent.id)
    first.beta.files.delete(file)
    assert refused(first.beta.files.retrieve_metadata, file)[0] == 404
    first.control("world/keep")
    assert later.beta.files.retrieve_metadata(file).id == file
    end(first)
    assert later.beta.agents.retrieve(agent.id) == agent


def test_a_live_siblings_resource_is_copied_and_still_kept_as_its_creator_leaves_it(world):
    first, sibling, later = world(), world(), world()
    agent = first.agent()
    assert sibling.beta.agents.archive(agent.id).version == 1
    updated = first.beta.agents.update(agent.id, version=1, name="changed")
    end(first)
    assert later.beta.agents.retrieve(agent.id) == updated


def test_a_key_whose_world_has_ended_reaches_the_current_world_of_its_run(world):
    wider, ended, test, sibling, stranger = world(), world(), world(), world(), world("other")
    for each in (wider, ended, test):
        each.control("world/current")
    sibling.control("world/keep")
    end(ended)
    ended.agent("for the test")
    assert [len(listed(each.http, "agents")) for each in (test, wider, sibling)] == [1, 0, 0]
    assert not listed(stranger.http, "agents")
    end(test)
    ended.agent("for the wider world")
    assert [each["name"] for each in listed(wider.http, "agents")] == ["for the wider world"]


def test_other_runs_and_worlds_of_no_run_get_nothing(world, api):
    first = world()
    agent = first.agent()
    first.control("world/keep")
    for other in (world("other"), api):
        assert refused(other.beta.agents.retrieve, agent.id)[0] == 404
    assert "emu-run-RUN-NAME" in refused(api.http.post, "/_emulator/world/keep")[1]


def test_a_seed_fixes_ids_but_never_gives_a_cached_id_to_another_resource(world):
    def seeded():
        (api := world()).control("settings", json={"seed": 1})
        return api

    first, again, other, later = seeded(), seeded(), seeded(), seeded()
    cached = first.agent("app").id
    first.beta.agents.archive(cached)
    end(first)
    assert again.agent("app").id == cached
    end(again)
    assert other.agent("own").id != cached
    inherited = other.beta.agents.retrieve(cached)
    assert (inherited.name, inherited.archived_at) == ("app", None)
    assert later.agent("app").id != cached


def test_past_the_limit_what_nobody_asked_for_is_forgotten_first_and_the_404_says_so(monkeypatch):
    monkeypatch.setattr(limits, "KEPT_BYTES", 25_000)
    with Server(App(Setup())) as server, Api(server.url, "emu-run-1-test") as api:
        agent = api.beta.agents.create(name="app", model=MODEL)
        api.control("world/keep")
        files = [upload(api.http, size * b"x") for size in (10_000, 10_000, 10_000, 30_000)]
        end(api)
        replies = [api.http.get(f"/v1/files/{file}") for file in files]
        assert [reply.status_code for reply in replies] == [404, 200, 200, 404]
        assert "an earlier test created" in replies[0].json()["error"]["message"]
        assert api.beta.agents.retrieve(agent.id) == agent
