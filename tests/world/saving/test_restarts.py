"""What a client finds after a server with a state file has stopped, and started again."""

import base64
import json
from contextlib import closing

import pytest

from emulator.schema.sessions import SessionListQuery
from emulator.server.web.state_file import StateFile
from emulator.world.saving.keeper import Keeper
from emulator.world.scenarios.files import read_scenarios
from emulator.world.world import Setup
from tests.harness.api import Api, refused
from tests.harness.events import allow, budget, message, outcome, result, texts, types
from tests.harness.saving import (
    KINDS,
    SECRET,
    call,
    everything,
    furnish,
    kept_in,
    listed,
    post,
    session_paths,
    steady,
    upload,
)

TEAM = """
agents:
  lead:
    id: agent_lead
    turns:
      - script:
          - tool: {name: write, input: {file_path: notes, content: kept}}
          - tool: {name: write, input: {file_path: /mnt/session/outputs/out, content: given}}
          - delegate: {reviewer: Review login.py}
      - script:
          - follow_up: {reviewer: Safe?}
          - tool: {name: grep, input: {pattern: "^(kept|given|up)$", path: /}, as: found}
          - say: <<reports.reviewer>> <<found>>
  reviewer:
    turns:
      - {when: {regex: "Review (?P<file>.+)"}, script: [report: One nit.]}
      - script: [report: <<file>> is safe.]
"""
DECLARING = """
environments: [env_a, env_b]
vaults: [vlt_a]
memory_stores: [{id: memstore_a, memories: {/given: GIVEN}}]
agents: {a: {id: agent_a, config: {system: SYSTEM}, script: []}}
"""


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state.db"


def saying(text):
    return f"agents: {{helper: {{script: [say: {text}]}}}}"


def reply(api, session, text="Go"):
    api.send(session, message(text))
    return texts(api.history(session))[-1]


def test_every_resource_is_as_it_was_and_no_secret_is_stored(state):
    with kept_in(state) as api:
        paths = furnish(api.http)
        deployment = listed(api.http, "deployments")[0]["id"]
        session = post(api.http, f"deployments/{deployment}/run")["session_id"]
        paths += ["deployment_runs", "sessions", *session_paths(api.http, session)]
        before = steady(everything(api.http, paths))
    assert SECRET.encode() not in state.read_bytes()
    for _ in range(2):
        with kept_in(state) as api:
            assert steady(everything(api.http, paths)) == before


def test_a_session_goes_on_with_its_next_turn_its_threads_and_its_files(state):
    with kept_in(state, TEAM) as api:
        mounted = {"type": "file", "file_id": upload(api.http, b"up"), "mount_path": "in"}
        session = api.session("agent_lead", initial_events=[message()], resources=[mounted])
        paths = session_paths(api.http, session.id)
        before = steady(everything(api.http, paths))
    with kept_in(state, TEAM) as api:
        assert steady(everything(api.http, paths)) == before
        assert reply(api, session).splitlines() == [
            "login.py is safe. /mnt/session/outputs/out:1:given",
            "/mnt/session/uploads/in:1:up",
            "/workspace/notes:1:kept",
        ]
        assert len(listed(api.http, f"sessions/{session.id}/threads")) == 2
        api.sessions.delete(session.id)
        assert listed(api.http, f"files?scope_id={session.id}") == []
    with kept_in(state, TEAM) as api:
        assert refused(api.sessions.retrieve, session.id)[0] == 404


def test_an_improvising_coordinator_follows_up_with_the_thread_that_it_has(state):
    with kept_in(state, improvise=True) as api:
        roster = {"type": "coordinator", "agents": [api.agent("member").id]}
        session = api.session(api.agent(multiagent=roster).id, initial_events=[message()])
    with kept_in(state, improvise=True) as api:
        assert "Again" in reply(api, session, "Again")
        assert len(listed(api.http, f"sessions/{session.id}/threads")) == 2


def test_a_session_plays_the_scenario_that_is_loaded_when_its_next_message_comes(state):
    with kept_in(state, "agents: {helper: {turns: [script: [say: First]]}}") as api:
        session = api.session(initial_events=[message()])
    with kept_in(state, "agents: {helper: {turns: [script: [say: Edited]]}}") as api:
        assert reply(api, session) == "Edited"
    with kept_in(state, "agents: {other: {script: []}}") as api:
        assert 'entry for the agent "helper"' in refused(api.send, session, message())[1]
        api.load(saying("Late"), "another")
        assert reply(api, session) == "Late"


def test_a_call_that_was_open_is_closed_and_a_late_answer_does_no_harm(state):
    asking = "agents: {a: {id: agent_a, config: ASKS, script: [tool: [bash, lookup]]}}"
    with kept_in(state, asking) as api:
        session = api.session("agent_a", initial_events=[message()])
        bash, lookup = api.history(session)[-1]["stop_reason"]["event_ids"]
    with kept_in(state, asking) as api:
        api.send(session, allow(bash), result(lookup))
        history = api.history(session)
        assert history[-1]["stop_reason"] == {"type": "end_turn"}
        assert "user.interrupt" in types(history)
    with kept_in(state, asking) as api:
        assert api.history(session) == history


def test_a_budget_stays_spent_and_an_outcome_keeps_its_verdict(state):
    spending = "agents: {helper: {script: [usage: {output_tokens: 100000}, say: Done]}}"
    with kept_in(state, spending) as api:
        graded = api.session(initial_events=[outcome()])
        spent = api.session(initial_events=[message()], budget=budget(1))
    with kept_in(state, spending) as api:
        assert api.sessions.retrieve(graded.id).outcome_evaluations[0].result == "satisfied"
        assert "budget reached" in refused(api.send, spent, message())[1]
        api.sessions.update(spent.id, budget=budget(10_000))
        assert api.send(spent, message())


def test_what_was_changed_without_an_event_is_kept_too(state):
    with kept_in(state, TEAM) as api:
        session = api.session("agent_lead", initial_events=[message()])
        path, file = f"sessions/{session.id}", upload(api.http)
        added = [
            post(api.http, f"{path}/resources", type="file", file_id=file, mount_path=name)
            for name in "ab"
        ]
        call(api.http, "DELETE", f"{path}/resources/{added[0]['id']}")
        call(api.http, "DELETE", f"files/{file}")
        post(api.http, f"{path}/threads/{api.threads(session)['reviewer'].id}/archive")
        post(api.http, f"{path}/archive")
        paths = ["files", "sessions", *session_paths(api.http, session.id)]
        before = everything(api.http, paths)
    with kept_in(state, TEAM) as api:
        assert steady(everything(api.http, paths)) == steady(before)
        assert refused(api.send, session, message())[0] == 400


def test_new_ids_repeat_no_old_ones_under_a_seed(state):
    ids = []
    for _ in range(2):
        with kept_in(state, seed=1) as api:
            session = api.session()
            ids += [session.id, session.agent.id, session.environment_id, upload(api.http)]
            sessions = list(api.sessions.list())
            for each in sessions:
                api.send(each, message())
            events = [event["id"] for each in sessions for event in api.history(each)]
            ids.append(api.sessions.delete(api.session().id).id)
    assert len({*ids, *events}) == len(ids) + len(events)


def test_cursors_the_clock_and_schedules_go_on(state):
    with kept_in(state) as api:
        older, newer = api.session(), api.session()
        cursor = api.sessions.list(limit=1).next_page
        api.advance(400 * 86400)
        schedule = {"type": "cron", "expression": "0 0 * * *", "timezone": "UTC"}
        fields = {"agent": newer.agent.id, "environment_id": newer.environment_id}
        post(
            api.http,
            "deployments",
            name="d",
            initial_events=[message()],
            schedule=schedule,
            **fields,
        )
    with kept_in(state) as api:
        assert [each.id for each in api.sessions.list(limit=1, page=cursor).data] == [older.id]
        assert (api.session().created_at - newer.created_at).days == 400
        api.advance(86400)
        assert len(listed(api.http, "deployment_runs")) == 1


def test_a_page_of_sessions_reads_back_only_those_that_it_meets(state):
    with kept_in(state) as api:
        ids = [api.session().id for _ in range(5)]
    with closing(StateFile(state)) as file:
        sessions = Keeper("default", Setup(), file).world.sessions
        page = sessions.filtered_page(SessionListQuery(limit="2"))
        assert [each["id"] for each in page["data"]] == [ids[4], ids[3]]
        assert (len(sessions), sessions.peek(ids[1])) == (5, None)
        assert [each.id for each in sessions] == ids


def test_work_stays_queued_and_a_workers_keys_stay_valid_though_they_are_not_stored(state):
    with kept_in(state) as api:
        home = api.beta.environments.create(name="own", config={"type": "self_hosted"}).id
        taken, waiting = (api.session(environment_id=home) for _ in range(2))
        key, queue = api.control(f"environments/{home}/key")["key"], f"environments/{home}/work"
        secret = call(api.http, "GET", f"{queue}/poll").json()["secret"]
        token = json.loads(base64.urlsafe_b64decode(secret))["sessions_token"]
        post(api.http, f"{queue}/{taken.id}/heartbeat")
        before = listed(api.http, queue)
    assert key.encode() not in state.read_bytes()

    def as_worker(api, bearer, path):
        headers = {"x-api-key": "", "authorization": f"Bearer {bearer}"}
        return api.http.get(f"/v1/{path}", headers=headers).json()["id"]

    with kept_in(state) as api:
        assert listed(api.http, queue) == before
        assert as_worker(api, token, f"sessions/{taken.id}") == taken.id
        assert as_worker(api, key, f"{queue}/poll") == waiting.id
        api.advance(301)
        assert call(api.http, "GET", f"{queue}/{taken.id}").json()["state"] == "queued"


def test_a_pending_dream_goes_on_and_a_running_one_fails(state):
    def dream(api):
        inputs = [
            {
                "type": "memory_store",
                "memory_store_id": post(api.http, "memory_stores", name="s")["id"],
            },
            {"type": "sessions", "session_ids": [api.session().id]},
        ]
        return api.beta.dreams.create(inputs=inputs, model="claude-opus-5").id

    held = "agents: {dream: {script: [hold: h]}, helper: {script: []}}"
    with kept_in(state, held) as api:
        running = dream(api)
        api.advance(6)
        pending = dream(api)
    with kept_in(state, saying("Hi")) as api:
        api.advance(60)
        assert api.beta.dreams.retrieve(pending).status == "completed"
        assert "server stopped" in api.beta.dreams.retrieve(running).error.message


def change_what_is_declared(api):
    post(api.http, "agents/agent_a", version=1, description="By a client")
    post(api.http, "memory_stores/memstore_a/memories", path="/added", content="ADDED")
    auth = {"type": "static_bearer", "mcp_server_url": "https://a.test", "token": SECRET}
    post(api.http, "vaults/vlt_a/credentials", auth=auth)
    call(api.http, "DELETE", "environments/env_b")
    return [*KINDS, "memory_stores/memstore_a/memories?view=full", "vaults/vlt_a/credentials"]


@pytest.mark.parametrize("is_loaded_late", [False, True])
def test_what_a_client_did_to_declared_resources_stands(state, is_loaded_late):
    with kept_in(state, DECLARING) as api:
        paths = change_what_is_declared(api)
        before = everything(api.http, paths)
    with kept_in(state, *([] if is_loaded_late else [DECLARING])) as api:
        if is_loaded_late:
            api.load(DECLARING.replace(", env_b", ""))
        assert everything(api.http, paths) == before
        assert api.session("agent_a").agent.version == 2


def test_an_edited_declaration_wins_and_keeps_what_clients_put_into_it(state):
    with kept_in(state, DECLARING) as api:
        *_, memories, credentials = change_what_is_declared(api)
    edited = DECLARING.replace("GIVEN", "NEW").replace("SYSTEM", "NEW")
    edited = edited.replace("[vlt_a]", "[{id: vlt_a, display_name: NEW}]")
    for _ in range(2):
        with kept_in(state, edited) as api:
            assert api.beta.agents.retrieve("agent_a").system == "NEW"
            assert api.beta.vaults.retrieve("vlt_a").display_name == "NEW"
            assert {each["content"] for each in listed(api.http, memories)} == {"NEW", "ADDED"}
            assert len(listed(api.http, credentials)) == 1


def test_a_locked_resource_follows_its_file_and_keeps_what_clients_did(state, tmp_path):
    ids = {"agent": "agent_01" + "a" * 22, "memory_store": "memstore_01" + "a" * 22}
    resources = {f"./{kind}.yaml": {"kind": kind, "id": ids[kind]} for kind in ids}
    resources["./agent.yaml"]["version"] = "3"
    (lock := tmp_path / "claude-lock.json").write_text(
        json.dumps({"version": 1, "resources": resources})
    )
    (tmp_path / "agent.yaml").write_text("{name: locked, model: claude-opus-5}")
    memories = f"memory_stores/{ids['memory_store']}/memories"

    def project(store_name):
        (tmp_path / "memory_store.yaml").write_text(f"name: {store_name}")
        return read_scenarios([lock]).scenarios.values()

    with kept_in(state, *project("old")) as api:
        session = api.session(ids["agent"], initial_events=[message()])
        post(api.http, f"agents/{ids['agent']}", system="By a client")
        post(api.http, memories, path="/a", content="kept")
    with kept_in(state, *project("new")) as api:
        assert [(each.version, each.system) for each in api.beta.agents.list()] == [
            (4, "By a client")
        ]
        assert [each["name"] for each in listed(api.http, "memory_stores")] == ["new"]
        assert [each["path"] for each in listed(api.http, memories)] == ["/a"]
        assert "Again" in reply(api, session, "Again")


def test_only_the_default_world_is_kept_and_a_reset_empties_the_file(state):
    with kept_in(state) as api, Api(api.url, "emu-other") as other:
        session, foreign = api.session(initial_events=[message()]), other.agent()
        other.control("reset")
    assert foreign.id.encode() not in state.read_bytes()
    with kept_in(state) as api:
        assert api.sessions.retrieve(session.id)
        api.control("reset")
        agent = api.agent()
    assert session.id.encode() not in state.read_bytes()
    with kept_in(state) as api:
        assert (list(api.sessions.list()), list(api.beta.agents.list())) == ([], [agent])
