import pytest

from emulator.resources import skill_references
from tests.harness.api import refused
from tests.harness.events import message

INVALID = "Agent has invalid configuration: `skill_id`"
UNRESOLVED = 'Could not resolve one or more skills: skill "{}" version "{}" not found'


def files(name="greeting"):
    return [("any/SKILL.md", f"---\nname: {name}\ndescription: Says hello.\n---\n".encode())]


def custom(skill_id, **more):
    return {"type": "custom", "skill_id": skill_id, **more}


def xlsx(version):
    return {"type": "anthropic", "skill_id": "xlsx", "version": version}


def overriding(agent, *skills):
    return {"type": "agent_with_overrides", "id": agent.id, "skills": list(skills)}


def leading(api, member, **fields):
    return api.agent("lead", multiagent={"type": "coordinator", "agents": [member.id]}, **fields)


@pytest.fixture
def skill(api):
    return api.beta.skills.create(files=files())


def test_an_agent_is_saved_only_with_skills_and_versions_that_exist(api, skill):
    agent = api.agent()
    for reference, problem in [
        (custom("skill_gone", version="1"), "`skill_gone` not found"),
        (custom("xlsx"), "`xlsx` not found"),
        (custom(skill.id, version="nope"), f"`{skill.id}` version `nope` not found"),
        (xlsx("1"), "`xlsx` version `1` not found"),
        (xlsx("20200101"), "`xlsx` version `20200101` not found"),
        (xlsx("99990101"), "`xlsx` version `99990101` not found"),
    ]:
        expected = 400, f"{INVALID} {problem}"
        assert refused(api.agent, skills=[reference]) == expected
        assert refused(api.beta.agents.update, agent.id, skills=[reference]) == expected
    assert list(api.beta.agents.list()) == [agent]


def test_a_version_is_named_by_its_id_its_older_number_or_its_date(api, skill):
    legacy = api.http.get(f"/v1/skills/{skill.id}", headers={"anthropic-beta": "skills-2025-10-02"})
    for version in ("latest", skill.latest_version_id, legacy.json()["latest_version"]):
        agent = api.agent(skills=[custom(skill.id, version=version), xlsx("20251013")])
        assert api.session(agent.id).agent.skills[0].version == version


def test_a_session_is_refused_once_a_skill_of_its_team_is_gone(api, skill):
    agent = api.agent(skills=[custom(skill.id)])
    lead = leading(api, agent)
    api.beta.skills.delete(skill.id)
    for each in (agent.id, lead.id, overriding(api.agent(), custom(skill.id))):
        assert refused(api.session, each) == (400, UNRESOLVED.format(skill.id, "latest"))
    assert list(api.sessions.list()) == []
    assert api.session(overriding(agent)).agent.skills == []
    assert api.beta.agents.update(agent.id, system="Skills are not sent.").version == 2


def test_an_override_cannot_name_an_unknown_version(api, skill):
    agent = api.agent()
    pinned = overriding(agent, custom(skill.id, version="nope"))
    assert refused(api.session, pinned) == (400, UNRESOLVED.format(skill.id, "nope"))
    assert refused(api.session, overriding(agent, xlsx("1")))[1].endswith("version `1` not found")


def test_a_deleted_version_refuses_sessions_and_fails_runs(api, skill):
    version = api.beta.skills.versions.create(skill.id, files=files()).id
    agent = api.agent(skills=[custom(skill.id, version=version)])
    deployment = api.beta.deployments.create(
        name="d", agent=agent.id, environment_id=api.environment.id, initial_events=[message()]
    )
    api.beta.skills.versions.delete(version, skill_id=skill.id)
    assert refused(api.session, agent.id) == (400, UNRESOLVED.format(skill.id, version))
    assert api.beta.deployments.run(deployment.id).error.type == "skill_not_found_error"


def test_a_session_cannot_have_two_skills_of_one_name(api, skill):
    own, namesake = custom(skill.id), custom(api.beta.skills.create(files=files()).id)
    member = api.agent(skills=[own])
    for agent in (api.agent(skills=[own, namesake]), leading(api, member, skills=[namesake])):
        status, why = refused(api.session, agent.id)
        assert (status, why.endswith('have the same name, "greeting".')) == (400, True)
    assert api.session(leading(api, member, skills=[own]).id).status == "idle"


def test_a_session_holds_a_limited_number_of_distinct_skills_over_its_team(api, monkeypatch):
    monkeypatch.setattr(skill_references, "MAX_SESSION_SKILLS", 3)
    skills = [custom(api.beta.skills.create(files=files(name)).id) for name in "abcd"]
    member = api.agent(skills=skills[:2])
    assert api.session(leading(api, member, skills=skills[1:3]).id).status == "idle"
    over = leading(api, member, skills=skills[1:])
    assert refused(api.session, over.id) == (400, "A session holds at most 3 skills, not 4.")
