"""A server's scenarios are built when a world needs them, and behave as if they were loaded."""

import pytest

from emulator.base.clock import Clock
from emulator.base.errors import ApiError
from emulator.judging import report
from emulator.scenario.loading import Source, build
from emulator.schema.parsing import parse
from emulator.schema.sessions import SessionCreate
from emulator.world.faults import Envelope, RequestArrives
from emulator.world.world import Setup, World


def numbered(n, **keys):
    data = {
        "agents": {f"a{n}": {"id": f"agent_{n}", "script": [{"hold": f"h{n}"}]}},
        "environments": [{"id": "env", "name": f"of s{n}"}],
        "skills": [f"skill_{n}"],
        "vaults": [f"vault_{n}"],
        "memory_stores": [{"id": f"store_{n}", "memories": {"/a.md": "a", "/b.md": "b"}}],
        "faults": [{"request": "sessions.retrieve", "status": 500 + n}],
    }
    return build([Source.from_data(data | keys, "<dict>", f"s{n}")], {})


SETUP = Setup(tuple(map(numbered, range(5))))


@pytest.fixture
def world():
    return World("test", SETUP, Clock(lambda: 1_800_000_000_000_000))


def start(world, n):
    params = {"agent": f"agent_{n}", "environment_id": "env"}
    return world.sessions.create(parse(SessionCreate, params))


def struck(world, record):
    envelope = Envelope("/", {}, b"", None, is_write=False, is_retry=False, timeout=None)
    fault = record.session.choices.ask(
        RequestArrives("sessions.retrieve", record.session, envelope)
    )
    return fault and fault.status


def test_a_world_builds_only_the_scenarios_that_it_uses(world):
    assert world.library.in_use == []
    assert start(world, 2).scenario.name == "s2"
    report.with_timelines(world)
    assert {each.scenario.name for each in world.library.in_use} <= {"s2", "s4"}


def test_lists_are_whole_and_in_order_whatever_was_asked_for_first(world):
    start(world, 3)
    world.load(numbered(7))
    world.account.agents.get("agent_1")
    assert [each.id for each in world.account.agents] == [f"agent_{n}" for n in (0, 1, 2, 3, 4, 7)]
    stores = list(world.account.memory_stores)
    stamps = [each.created_at for store in stores for each in (store, *store.memories)]
    assert stamps == sorted(set(stamps))
    assert len(stamps) == 18
    assert [each.id for each in world.account.skills][-6:-4] == ["skill_0", "skill_1"]


def test_a_shared_id_is_the_latest_scenarios_that_is_still_loaded(world):
    def name():
        return world.account.environments.get("env").fields["name"]

    assert name() == "of s4"
    world.library.activate(world.library.named("s1"))
    assert name() == "of s1"
    world.unload("s1")
    world.unload("s4")
    assert name() == "of s3"
    assert list(world.library.scenarios) == ["s0", "s2", "s3"]
    assert world.library.holds == {"h0", "h2", "h3"}
    assert world.account.agents.find("agent_4") is None


def test_a_deleted_record_is_not_brought_back_by_a_scenario_that_is_built_later(world):
    world.library.delete(world.account.environments, "env")
    with pytest.raises(ApiError, match="not found"):
        start(world, 0)
    assert list(world.account.environments) == []


def test_worlds_share_no_record(world):
    world.account.agents.archive(world.account.agents.get("agent_0"))
    assert World("other", SETUP).account.agents.get("agent_0").archived_at is None


def test_faults_are_armed_on_first_use_unless_they_were_cleared(world):
    assert struck(world, start(world, 1)) == 501
    world.faults.clear()
    assert struck(world, start(world, 2)) is None


def test_the_seed_of_the_last_scenario_fixes_the_ids():
    setup = Setup((numbered(0, seed=1), numbered(1, seed=2)))
    assert World("test", setup).account.ids.seed == 2
