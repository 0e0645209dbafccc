import pytest

from emulator import EmulatorError
from tests.harness.api import refused


def scenario(*references, **more):
    helper = {"id": "helper", "config": {"skills": list(references)}, "script": [{"say": "Hi"}]}
    return {"timing": "instant", "agents": {"helper": helper}, **more}


def custom(skill_id, version="latest"):
    return {"type": "custom", "skill_id": skill_id, "version": version}


def test_declared_skills_exist_before_the_first_request(api, handle):
    review = {"id": "skill_r", "name": "review", "description": 'A: "b"', "versions": ["v1", "v2"]}
    handle.load(scenario(skills=["skill_plain", review]))
    skills = api.beta.skills
    assert [each.display_name for each in skills.list(source="custom")] == ["review", "skill-plain"]
    latest = skills.versions.retrieve("latest", skill_id="skill_r")
    assert (latest.id, latest.description) == ("v2", 'A: "b"')
    assert b"review/SKILL.md" in skills.versions.download("v1", skill_id="skill_r").read()
    assert api.answer(api.agent(skills=[custom("skill_r", "v1"), custom("skill_plain")]).id) == [
        "Hi"
    ]
    assert refused(api.agent, skills=[custom("skill_r", "v3")])[0] == 400


@pytest.mark.parametrize(
    "references",
    [
        [
            custom("skill_x"),
            custom("skill_X"),
            custom("skill-x"),
            custom("claude"),
            custom("é" * 99),
        ],
        [custom("skill_x", "1759178010641129"), custom("skill_x", "skver_1")],
        [{"type": "anthropic", "skill_id": "xlsx", "version": "1"}, custom("pdf", "2")],
    ],
)
@pytest.mark.filterwarnings("ignore:.*the API would refuse this")
def test_whatever_skills_a_declared_agent_names_it_plays(api, handle, references):
    handle.load(scenario(*references))
    assert api.answer("helper") == ["Hi"]


def test_a_version_that_an_agent_pins_exists_and_is_not_the_latest(api, handle):
    handle.load(scenario(custom("s", "old"), skills=[{"id": "s", "versions": ["new"]}]))
    assert [version.id for version in api.beta.skills.versions.list("s")] == ["new", "old"]


def test_an_uploaded_skill_is_not_replaced_by_a_stand_in(api, handle):
    uploaded = api.beta.skills.create(files=[("a/SKILL.md", b"---\ndescription: Mine\n---\n")])
    handle.load(scenario(custom(uploaded.id)))
    assert api.answer("helper") == ["Hi"]
    assert api.beta.skills.retrieve(uploaded.id) == uploaded


def test_a_deleted_skill_is_gone_until_its_scenario_is_loaded_again(api, handle):
    for _ in range(2):
        handle.load(scenario(custom("skill_x")))
        assert api.answer("helper") == ["Hi"]
    api.beta.skills.delete("skill_x")
    assert refused(api.session, "helper")[1].startswith("Could not resolve one or more skills")
    handle.load(scenario(custom("skill_x")))
    assert api.answer("helper") == ["Hi"]


def test_scenarios_that_pin_different_versions_each_play(api, handle):
    for name in "ab":
        handle.load(scenario(custom("skill_x", name), name=name))
    assert [api.answer("helper", metadata={"scenario": name}) for name in "ab"] == [["Hi"]] * 2


@pytest.mark.parametrize(
    ("skills", "problem"),
    [
        (["s", "s"], 'the id "s" is used twice'),
        (["xlsx"], 'the skill "xlsx" is Anthropic\'s'),
        ([{"id": "s", "name": "My Skill"}], "name must be up to 64 lowercase letters"),
    ],
)
def test_an_unsound_skill_is_a_problem_of_the_scenario(handle, skills, problem):
    with pytest.raises(EmulatorError, match=problem):
        handle.load(scenario(skills=skills))


def test_the_skills_of_a_servers_own_scenario_exist_in_every_world(rig):
    session = rig(scenario(custom("skill_x", "1"), skills=["skill_y"]))
    assert session.said() == ["Hi"]
    assert [skill.id for skill in session.world.account.skills][-2:] == ["skill_y", "skill_x"]
