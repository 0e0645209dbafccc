import pytest

from tests.harness.api import MODEL, plain, refused

SELF = {"type": "self"}


def coordinator(api, *entries, **fields):
    return api.agent("lead", multiagent={"type": "coordinator", "agents": list(entries)}, **fields)


def pins(agent):
    return [(member.id, member.version) for member in agent.multiagent.agents]


def test_the_roster_is_a_top_level_field_with_three_entry_forms(api):
    latest, pinned = api.agent("latest"), api.agent("pinned")
    for member in (latest, pinned):
        api.beta.agents.update(member.id, system="Second")
    lead = coordinator(api, latest.id, {"type": "agent", "id": pinned.id, "version": 1}, SELF)
    assert pins(lead) == [(latest.id, 2), (pinned.id, 1), (lead.id, 1)]


def test_members_stay_pinned_while_self_follows_the_owner(api):
    member = api.agent()
    lead = coordinator(api, member.id, SELF)
    api.beta.agents.update(member.id, system="Later")
    assert pins(api.beta.agents.update(lead.id, system="Changed")) == [(member.id, 1), (lead.id, 2)]


def test_self_can_stand_beside_an_advisor(api):
    lead = coordinator(api, {"type": "advisor", "model": MODEL}, SELF)
    for agent in (lead, api.session(lead.id).agent):
        copy, advisor = agent.multiagent.agents
        assert (copy.type, copy.id, advisor.type) == ("agent", lead.id, "advisor")


def test_a_roster_that_is_read_and_sent_back_changes_nothing(api):
    lead = coordinator(api, api.agent().id, SELF)
    assert api.beta.agents.update(lead.id, multiagent=plain(lead.multiagent)) == lead
    assert api.beta.agents.update(lead.id, multiagent=None).multiagent is None


def test_a_roster_holds_1_to_20_agents(api):
    members = [api.agent(f"m{n}").id for n in range(21)]
    assert len(pins(coordinator(api, *members[:20]))) == 20
    expected = "multiagent.coordinator.agents: must contain no more than 20 item(s)"
    assert refused(coordinator, api, *members) == (400, expected)
    assert refused(coordinator, api) == (
        400,
        "multiagent.coordinator.agents: must contain at least 1 item",
    )


def test_members_must_be_distinct(api):
    member = api.beta.agents.update(api.agent().id, system="Second")
    first = {"type": "agent", "id": member.id, "version": 1}
    expected = f"Agent has invalid configuration: subagent {member.id} referenced multiple times"
    assert refused(coordinator, api, member.id, first) == (400, expected)
    expected = 'multiagent.agents.1: at most one {"type":"self"} entry is allowed'
    assert refused(coordinator, api, SELF, SELF) == (400, expected)
    advisor = {"type": "advisor", "model": MODEL}
    expected = 'multiagent.agents.2: at most one {"type":"advisor"} entry is allowed'
    assert refused(coordinator, api, advisor, SELF, advisor) == (400, expected)


def test_there_is_one_level_of_delegation(api):
    lead = coordinator(api, SELF)
    status, message = refused(coordinator, api, lead.id)
    assert status == 400
    assert message.endswith(f"subagent {lead.id} has its own subagents; maximum depth is 1")


@pytest.mark.parametrize(
    ("entry", "ending"),
    [
        (lambda api: None, "multiagent.agents[0]: must be a string or an object (got null)"),
        (lambda api: "reviewer", "subagent reviewer is not a valid agent ID"),
        (lambda api: "agent_01" + "x" * 22, "not found"),
        (lambda api: "agent_01" + "x" * 21 + "0", "x0 is not a valid agent ID"),
        (lambda api: {"type": "agent", "id": api.agent().id, "version": 9}, "version 9 not found"),
        (lambda api: api.beta.agents.archive(api.agent().id).id, "is archived"),
        (
            lambda api: api.agent(model={"id": MODEL, "inference_geo": "us"}).id,
            "model.inference_geo",
        ),
    ],
)
def test_a_bad_member_is_a_400(api, entry, ending):
    status, message = refused(coordinator, api, entry(api))
    assert status == 400
    assert message.endswith(ending)


def test_a_session_copies_members_in_full_and_overrides_reach_only_self(api):
    lead = coordinator(api, api.agent(system="Member").id, SELF, system="Lead")
    session = api.session({"type": "agent_with_overrides", "id": lead.id, "system": "Override"})
    assert [member.system for member in session.agent.multiagent.agents] == ["Member", "Override"]


def test_overrides_cannot_change_the_roster_or_split_its_region(api):
    overrides = {"type": "agent_with_overrides", "id": coordinator(api, api.agent().id).id}
    expected = 'Failed to parse request body: unknown field "multiagent"'
    assert refused(api.session, overrides | {"multiagent": None}) == (400, expected)
    assert (
        refused(api.session, overrides | {"model": {"id": MODEL, "inference_geo": "us"}})[0] == 400
    )


def test_two_members_with_one_name_are_refused(api):
    twins = [api.agent("twin").id for _ in range(2)]
    assert refused(api.agent, multiagent={"type": "coordinator", "agents": twins}) == (
        400,
        'Agent has invalid configuration: duplicate multiagent name "twin"',
    )
