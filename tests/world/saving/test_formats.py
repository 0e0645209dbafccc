"""The state files that releases have written still open, whole.

`formats/N.db` is never written again. A release with a new format adds its own by running
`python -m tests.world.saving.test_formats`, with what the API then showed in `N.json`.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from shutil import copy

import pytest

from emulator.server.web.state_file import FORMAT
from emulator.world.saving.resources import RESOURCES
from emulator.world.saving.services import SERVICES
from emulator.world.saving.sessions import SESSIONS
from tests.harness.events import allow, budget, message, outcome, texts, types
from tests.harness.saving import (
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

FOLDER = Path(__file__).with_name("formats")
SCENARIO = """
environments: [env_deleted]
agents:
  editor:
    id: agent_editor
    grades: [{result: satisfied, hold: grading}]
    turns:
      - when: review
        script:
          - tool: {name: write, input: {file_path: notes, content: kept}}
          - tool: {name: write, input: {file_path: /mnt/session/outputs/out, content: given}}
          - delegate: {reviewer: Review login.py}
      - when: review
        script:
          - follow_up: {reviewer: Safe?}
          - tool: {name: read, input: {file_path: notes}, as: notes}
          - say: <<reports.reviewer>> <<notes>>
      - {when: ask, script: [delegate: {asker: x}]}
      - {when: run, script: [workflow: {name: w, phases: [{name: p, delegate: {asker: x}}]}]}
      - {repeat: true, script: [say: Hello]}
  reviewer:
    turns:
      - {when: {regex: "Review (?P<file>.+)"}, script: [report: One nit.]}
      - script: [report: <<file>> is safe.]
  asker: {config: ASKS, script: [tool: [bash, bash]]}
  "*": {script: []}
"""


def as_json(content):
    return json.loads(content) if content.startswith(b"{") else content.hex()


def cut_to(actual, expected):
    """A later release may show more fields."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: cut_to(actual[key], expected[key]) for key in actual.keys() & expected.keys()}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(cut_to, actual, expected))
    return actual


def shown(api, paths):
    return {path: as_json(body) for path, body in steady(everything(api.http, paths)).items()}


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_released_state_file_shows_all_that_it_did_and_its_sessions_go_on(tmp_path, number):
    state = Path(copy(FOLDER / f"{number}.db", tmp_path))
    expected = json.loads((FOLDER / f"{number}.json").read_text())
    with kept_in(state, SCENARIO) as api:
        assert cut_to(shown(api, expected), expected) == expected
        sessions = {each.title: each for each in api.sessions.list(include_archived=True)}
        api.send(sessions["review"], message("review"))
        assert texts(api.history(sessions["review"]))[-1] == "login.py is safe. kept"
        last_words = {
            "ask": "agent.tool_use",
            "run": "workflow_run.status_ended",
            "outcome": "span.outcome_evaluation_end",
        }
        for title, event_type in last_words.items():
            history = api.history(sessions[title])
            assert {event_type, "user.interrupt"} <= set(types(history))
            assert history[-1]["stop_reason"] == {"type": "end_turn"}


def test_the_newest_file_has_every_type_of_object():
    content, kinds = (FOLDER / f"{FORMAT}.db").read_bytes(), (*RESOURCES, *SERVICES, SESSIONS)
    names = {name for kind in kinds for name in (kind.type, *kind.part_types)}
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(content)
        assert names <= {name for (name,) in database.execute("SELECT type FROM objects")}


def write_new_format():
    state = FOLDER / f"{FORMAT}.db"
    state.touch(exist_ok=False)
    with kept_in(state, SCENARIO) as api:
        http, paths = api.http, furnish(api.http)
        call(http, "DELETE", "environments/env_deleted")
        post(http, f"deployments/{listed(http, 'deployments')[0]['id']}/run")
        store = listed(http, "memory_stores")[0]["id"]
        resources = [
            {"type": "file", "file_id": upload(http)},
            {"type": "memory_store", "memory_store_id": store},
        ]

        def start(title, event, **fields):
            return api.session("agent_editor", title=title, initial_events=[event], **fields)

        review = start("review", message("review"), resources=resources, budget=budget(1000))
        start("run", message("run"))
        start("outcome", outcome())
        asking = start("ask", message("ask"))
        api.send(asking, allow(api.history(asking)[-1]["stop_reason"]["event_ids"][-1]))
        home = api.beta.environments.create(name="own", config={"type": "self_hosted"}).id
        api.session(environment_id=home)
        call(http, "GET", f"environments/{home}/work/poll")
        inputs = [resources[1], {"type": "sessions", "session_ids": [review.id]}]
        dream = api.beta.dreams.create(inputs=inputs, model="claude-opus-5")
        api.advance(60)
        assert api.beta.dreams.retrieve(dream.id).status == "completed"
        paths += ["deployment_runs", f"dreams/{dream.id}", f"environments/{home}/work"]
        expected = shown(api, [*paths, *session_paths(http, review.id)])
    lines = (f"{json.dumps(path)}: {json.dumps(body)}" for path, body in expected.items())
    state.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write_new_format()
