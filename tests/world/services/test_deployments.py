from datetime import timedelta
from functools import partial

import pytest

from emulator.base.clock import format_time, parse_time
from emulator.base.errors import ApiError
from emulator.resources import schedules
from emulator.schema.deployments import ScheduleParams
from emulator.world.services import deployments as deploying
from tests.harness.api import plain, refused
from tests.harness.events import budget, message, system, texts

HOUR = 3600


def cron(expression="0 * * * *", timezone="UTC"):
    return {"type": "cron", "expression": expression, "timezone": timezone}


@pytest.fixture
def deployments(api):
    return api.beta.deployments


@pytest.fixture
def deploy(api, deployments):
    def create(**fields):
        usual = {"name": "Report", "environment_id": api.environment.id}
        fields.setdefault("initial_events", [message()])
        return deployments.create(
            **usual | fields | {"agent": fields.get("agent") or api.agent().id}
        )

    return create


@pytest.fixture
def runs(api):
    return lambda **query: list(api.beta.deployment_runs.list(**query))


def test_a_manual_run_starts_a_session_of_the_pinned_agent(api, handle, deployments, deploy, runs):
    handle.configure(timing="instant")
    repository = {"type": "github_repository", "url": "https://github.com/a/b"}
    deployment = deploy(resources=[repository | {"authorization_token": "t"}], metadata={"a": "1"})
    assert plain(deployment)["resources"] == [repository]
    assert "budget" not in plain(deployment)
    api.beta.agents.update(deployment.agent.id, system="New.")
    api.session()

    run = deployments.run(deployment.id)
    [session] = api.sessions.list(deployment_id=deployment.id)
    assert (session.id, session.deployment_id) == (run.session_id, deployment.id)
    assert (session.title, session.metadata, session.agent.version) == ("Report", {}, 1)
    assert session.resources[0].mount_path == "/workspace/b"
    assert texts(api.history(session)) == ["You said: Go"]
    api.sessions.delete(session.id)
    assert runs(trigger_type="manual") == [api.beta.deployment_runs.retrieve(run.id)] == [run]
    assert runs(deployment_id="depl_other") == runs(has_error=True) == []


def test_a_session_gets_its_deployments_options_and_events(api, handle, deployments, deploy):
    handle.configure(timing="instant")
    options = {"async_tools": {"type": "enabled"}, "budget": budget(500)}
    agent = api.agent(model="claude-opus-5-5").id
    deployment = deploy(agent=agent, initial_events=[message(), system("Be brief.")], **options)
    session = api.sessions.retrieve(deployments.run(deployment.id).session_id)
    assert options.items() <= plain(session).items()
    assert texts(api.history(session), "system.message") == ["Be brief."]
    assert "must be last" in refused(deploy, initial_events=[system()])[1]
    unpriced = api.agent(model="claude-opus-9").id
    assert "list price" in refused(deployments.update, deployment.id, agent=unpriced)[1]
    assert "budget" not in plain(deployments.update(deployment.id, budget=None))


def test_an_update_keeps_what_it_omits_and_null_clears(api, handle, deployments, deploy, runs):
    deployment = deploy(schedule=cron(), description="Hourly", metadata={"a": "1"})
    api.beta.agents.update(deployment.agent.id, system="New.")
    updated = deployments.update(deployment.id, agent=deployment.agent.id, metadata={"b": "2"})
    assert (updated.agent.version, updated.metadata) == (2, {"a": "1", "b": "2"})
    assert (updated.description, updated.schedule.expression) == ("Hourly", "0 * * * *")
    cleared = deployments.update(deployment.id, schedule=None, description="", vault_ids=None)
    assert (cleared.schedule, cleared.description, cleared.vault_ids) == (None, None, [])
    assert refused(deployments.update, deployment.id, name=None) == (400, "name: cannot be cleared")
    handle.advance(HOUR)
    assert runs() == []


def test_a_schedule_fires_as_the_clock_is_advanced_unless_paused(handle, deployments, deploy, runs):
    deployment = deploy(schedule=cron())
    upcoming = deployment.schedule.upcoming_runs_at
    assert upcoming == [upcoming[0] + timedelta(hours=n) for n in range(5)]
    handle.advance(2 * HOUR)
    assert [run.trigger_context.scheduled_at for run in runs()] == upcoming[1::-1]
    last_run_at = runs()[0].created_at

    paused = deployments.pause(deployment.id)
    assert (paused.paused_reason.type, paused.schedule.upcoming_runs_at[0]) == (
        "manual",
        upcoming[2],
    )
    assert (list(deployments.list(status="paused")), list(deployments.list(status="active"))) == (
        [paused],
        [],
    )
    handle.advance(2 * HOUR)
    assert deployments.run(deployment.id).session_id
    assert deployments.unpause(deployment.id).schedule.last_run_at == last_run_at
    handle.advance(HOUR)
    fired = [run.trigger_context.scheduled_at for run in runs(trigger_type="schedule")]
    assert fired == [upcoming[4], upcoming[1], upcoming[0]]


def test_archiving_the_agent_archives_the_deployment(api, handle, deployments, deploy, runs):
    deployment, other = deploy(schedule=cron()), deploy()
    deployments.pause(deployment.id)
    api.beta.agents.archive(deployment.agent.id)
    archived = deployments.retrieve(deployment.id)
    assert archived.archived_at
    assert (archived.status, archived.schedule.upcoming_runs_at) == ("active", [])
    handle.advance(HOUR)
    assert (runs(), list(deployments.list())) == ([], [other])
    for call in (deployments.run, deployments.pause, deployments.unpause, deployments.update):
        assert refused(call, deployment.id) == (400, "Cannot modify archived deployment")
    assert "archived" in refused(deploy, agent=deployment.agent.id)[1]


@pytest.mark.parametrize(
    ("group", "action", "error"),
    [
        ("environments", "archive", "environment_archived_error"),
        ("environments", "delete", "environment_not_found_error"),
        ("agents", "archive", "agent_archived_error"),
        ("vaults", "archive", "vault_archived_error"),
        ("files", "delete", "file_not_found_error"),
        ("memory_stores", "archive", "memory_store_archived_error"),
        ("memory_stores", "delete", "session_resource_not_found_error"),
    ],
)
def test_a_failed_run_pauses_a_schedule(
    api, handle, deployments, deploy, runs, group, action, error
):
    ids = {
        "environments": api.environment.id,
        "agents": api.agent("aide").id,
        "vaults": api.beta.vaults.create(display_name="Team").id,
        "files": api.beta.files.upload(file=("a.txt", b"a")).id,
        "memory_stores": api.beta.memory_stores.create(name="notes").id,
    }
    deployment = deploy(
        agent=api.agent(multiagent={"type": "coordinator", "agents": [ids["agents"]]}).id,
        schedule=cron(),
        vault_ids=[ids["vaults"]],
        resources=[
            {"type": "file", "file_id": ids["files"]},
            {"type": "memory_store", "memory_store_id": ids["memory_stores"]},
        ],
    )
    getattr(getattr(api.beta, group), action)(ids[group])
    assert deployments.run(deployment.id).error.type == error
    assert deployments.retrieve(deployment.id).status == "active"
    handle.advance(3 * HOUR)
    [run] = runs(trigger_type="schedule", has_error=True)
    assert (run.session_id, ids[group] in run.error.message) == (None, True)
    assert deployments.retrieve(deployment.id).paused_reason.error.type == error


def test_a_rejected_session_does_not_pause_a_schedule(handle, deploy, runs):
    handle.load({"agents": {"someone else": {"script": ["think"]}}})
    deploy(schedule=cron())
    handle.advance(2 * HOUR)
    assert [run.error.type for run in runs()] == ["session_creation_rejected_error"] * 2
    assert "no scenario has an entry" in runs()[0].error.message


def test_a_huge_advance_is_bounded_and_says_so(handle, deploy, runs, monkeypatch):
    monkeypatch.setattr(deploying, "MAX_RUNS_PER_ADVANCE", 10)
    deploy(schedule=cron())
    deploy(schedule=cron())
    handle.advance(3650 * 24 * HOUR)
    assert len(runs()) == 10
    assert "skipped_runs" in {warning["code"] for warning in handle.warnings}
    handle.advance(HOUR)
    assert len(runs()) == 12


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        ("30 2 * * *", "2027-03-13T12:00Z", ["2027-03-15T06:30", "2027-03-16T06:30"]),
        ("30 1 * * *", "2027-11-06T12:00Z", ["2027-11-07T05:30", "2027-11-07T06:30"]),
        ("30 1 * * *", "2027-11-07T05:30Z", ["2027-11-07T06:30", "2027-11-08T06:30"]),
        ("0 9 * 7 7", "2027-01-01T00:00Z", ["2027-07-04T13:00", "2027-07-11T13:00"]),
    ],
)
def test_schedules_follow_the_local_wall_clock(expression, after, expected):
    schedule = ScheduleParams(**cron(expression, "America/New_York"))
    schedules.check(schedule)
    upcoming = schedules.upcoming(schedule, parse_time(after), 2)
    assert [format_time(at)[:16] for at in upcoming] == expected


@pytest.mark.parametrize(
    ("expression", "zone", "after", "expected"),
    [
        ("0 0 * * 0", "America/Santiago", "2027-08-30", ["2027-09-12T03:00", "2027-09-19T03:00"]),
        ("0 0 * * *", "America/Santiago", "2027-09-04", ["2027-09-04T04:00", "2027-09-06T03:00"]),
        ("0 9 * * 0", "America/Santiago", "2027-08-30", ["2027-09-05T12:00", "2027-09-12T12:00"]),
        ("0 0 14 * *", "America/Havana", "2027-03-01", ["2027-04-14T04:00", "2027-05-14T04:00"]),
        ("15 2 * * 0", "Australia/Lord_Howe", "2027-10-01", ["2027-10-09T15:15"]),
    ],
)
def test_a_skipped_time_does_not_fire_and_no_other_day_is_lost(expression, zone, after, expected):
    schedule = ScheduleParams(**cron(expression, zone))
    upcoming = schedules.upcoming(schedule, parse_time(f"{after}T00:00Z"), len(expected))
    assert [format_time(at)[:16] for at in upcoming] == expected


@pytest.mark.parametrize(
    ("expression", "problem"),
    [
        ("0 0 0 * * *", "expected 5 fields, got 6"),
        (" ", "expected 5 fields, got 0"),
        ("@daily", "predefined shortcuts (@daily, @hourly, ...) are not supported"),
        ("0 0 L * *", 'special character "L" is not supported'),
        ("0 0 * * 5L", 'special character "L" is not supported'),
        ("0 0 15W * *", 'special character "W" is not supported'),
        ("0 0 * * 1#2", 'special character "#" is not supported'),
        ("0 0 ? * 1", 'special character "?" is not supported'),
        ("0 0 * * WED", 'invalid value "WED" in field day-of-week'),
        ("0 0 * JUL *", 'invalid value "JUL" in field month'),
        ("1-60 * * * *", "field minute value 60 is out of range"),
        ("*/0 * * * *", "minute"),
        ("0 0 31 2 *", "day-of-month"),
    ],
)
def test_a_bad_cron_expression_is_refused_with_its_problem(expression, problem):
    with pytest.raises(ApiError, match="not a valid 5-field cron expression") as refusal:
        schedules.check(ScheduleParams(**cron(expression)))
    assert problem in str(refusal.value)


def test_a_deployment_is_saved_only_with_references_that_can_be_used(api, deployments, deploy):
    deployment, archived = deploy(), api.beta.environments.create(name="old").id
    api.beta.environments.archive(archived)
    for fields, noun in [
        ({"environment_id": "env_gone"}, "environment"),
        ({"environment_id": archived}, "environment"),
        ({"agent": "agent_gone"}, "agent"),
        ({"agent": {"type": "agent", "id": deployment.agent.id, "version": 2}}, "agent"),
        ({"vault_ids": ["vlt_gone"]}, "vault"),
        ({"resources": [{"type": "file", "file_id": "file_gone"}]}, "file"),
    ]:
        for save in (deploy, partial(deployments.update, deployment.id)):
            status, why = refused(save, **fields)
            assert status == 404
            assert why.splitlines()[0] == f"Referenced {noun} not found or not accessible."


def test_a_missing_memory_store_is_noticed_only_by_a_run(deployments, deploy):
    missing = {"resources": [{"type": "memory_store", "memory_store_id": "memstore_gone"}]}
    for deployment in (deploy(**missing), deployments.update(deploy().id, **missing)):
        assert deployments.run(deployment.id).error.type == "session_resource_not_found_error"


def test_unsound_deployments_are_refused(api, deployments, deploy):
    assert "cannot restrict both" in refused(deploy, schedule=cron("0 0 1 * 1"))[1]
    on_mars = refused(deploy, schedule=cron(timezone="Mars/Olympus"))[1]
    assert on_mars.endswith('"Mars/Olympus" is not a valid IANA timezone')
    assert "at least 1" in refused(deploy, initial_events=[])[1]
    assert refused(deploy, agent={"type": "agent", "id": api.agent().id, "version": 2})[0] == 404
    assert "combined" in refused(deployments.list, status="active", include_archived=True)[1]
    assert list(deployments.list(include_archived=True)) == []


def test_the_events_of_a_run_were_sent_by_no_client(handle, deployments, deploy):
    handle.configure(timing="instant")
    deployments.run(deploy().id)
    assert (len(handle.events("user.message")), handle.sent()) == (1, [])
