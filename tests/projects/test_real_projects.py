"""Repositories rebuilt from public ones. `PROJECTS` names a folder with one subfolder for each."""

import json
import os
from pathlib import Path

import pytest

from tests.harness.api import Api
from tests.harness.clients import converse
from tests.harness.commands import serving
from tests.harness.events import texts

FOLDER = os.environ.get("PROJECTS")
PROJECTS = sorted(Path(FOLDER).resolve().glob("*/")) if FOLDER else [Path("none")]


@pytest.mark.skipif(not FOLDER, reason="PROJECTS does not name a folder of repositories")
@pytest.mark.parametrize("folder", PROJECTS, ids=lambda folder: folder.name)
def test_every_locked_id_exists_and_each_agent_plays_at_its_locked_version(folder):
    locks = [json.loads(path.read_bytes()) for path in folder.rglob("claude-lock.json")]
    entries = [entry for lock in locks for entry in lock["resources"].values()]
    assert any(entry["kind"] == "agent" for entry in entries)
    options = ("--quiet", "--timing", "instant")
    with serving(".", *options, cwd=folder) as (_, url), Api(url, "any") as api:
        for entry in entries:
            record = getattr(api.beta, f"{entry['kind']}s").retrieve(entry["id"])
            assert record.id == entry["id"]
            if entry["kind"] == "skill":
                assert record.latest_version_id == entry["version"]
            if entry["kind"] == "deployment":
                assert api.beta.deployments.run(record.id).error is None
            if entry["kind"] == "agent":
                assert record.version == int(entry["version"])
                session = api.session({"type": "agent", "id": record.id, "version": record.version})
                events = converse(api.client, session.id)
                assert texts(events)
                assert events[-1]["stop_reason"]["type"] == "end_turn"
        assert api.look("diagnosis")["errors"] == []
