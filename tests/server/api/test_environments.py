import anthropic
import pytest

from tests.harness.api import plain, refused
from tests.harness.events import interrupt, message


def limited(**networking):
    return {"type": "cloud", "networking": {"type": "limited", **networking}}


def error_code(call, *arguments, **keywords):
    with pytest.raises(anthropic.BadRequestError) as refusal:
        call(*arguments, **keywords)
    return refusal.value.body["error"]["details"]["error_code"]


def test_a_new_environment_is_an_unrestricted_cloud(api):
    config = plain(api.environment.config)
    assert (config["type"], config["networking"]) == ("cloud", {"type": "unrestricted"})
    assert config["packages"]["pip"] == []
    assert api.beta.environments.retrieve(api.environment.id) == api.environment


def test_an_update_keeps_what_it_omits(api):
    environments = api.beta.environments
    config = limited(allowed_hosts=["*.example.com"])
    created = environments.create(name="a", config=config, metadata={"a": "1", "b": "2"})
    updated = environments.update(
        created.id, config=limited(allow_mcp_servers=True), metadata={"a": ""}
    )
    assert plain(updated.config.networking) == {
        "type": "limited",
        "allowed_hosts": ["*.example.com"],
        "allow_mcp_servers": True,
        "allow_package_managers": False,
    }
    assert (updated.name, updated.metadata) == ("a", {"b": "2"})


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"config": limited(allowed_hosts=["https://a.com"])}, "without scheme, port or path"),
        ({"config": limited() | {"packages": {"pip": ["x"]}}}, "allow_package_managers"),
        ({"config": limited(type="unrestricted", allow_mcp_servers=True)}, "unknown field"),
        ({"scope": "account"}, "scope"),
    ],
)
def test_a_bad_environment_is_refused(api, fields, expected):
    status, message = refused(api.beta.environments.create, name="a", **fields)
    assert status == 400
    assert expected in message


def test_refusals_carry_their_error_codes(api):
    update, target = api.beta.environments.update, api.environment.id
    assert (
        error_code(update, target, config={"type": "self_hosted"}) == "invalid_config_type_change"
    )
    assert error_code(update, target, metadata={"k" * 65: "v"}) == "invalid_metadata"
    api.beta.environments.archive(target)
    assert error_code(update, target, name="b") == "environment_archived"
    assert refused(api.session)[0] == 400


def test_an_environment_keeps_its_kind(api):
    own = api.beta.environments.create(name="own", config={"type": "self_hosted"})
    for environment, other, change in [
        (api.environment, "self_hosted", "from Cloud to BYOC"),
        (own, "cloud", "from BYOC to Cloud"),
    ]:
        refusal = refused(api.beta.environments.update, environment.id, config={"type": other})
        assert refusal == (400, f"Cannot change environment type {change}")


def test_an_environment_can_be_deleted_unless_a_session_runs_in_it(api):
    session, target = api.session(initial_events=[message()]), api.environment.id
    expected = "Environment has 1 active sessions. Use force=true to delete anyway."
    assert refused(api.beta.environments.delete, target) == (409, expected)
    api.send(session, interrupt())
    assert api.beta.environments.delete(target).environment_id == target
    assert refused(api.beta.environments.retrieve, target) == (
        404,
        f"Environment {target} not found.",
    )


def test_a_limited_environment_blocks_a_members_mcp_host(api):
    server = {"type": "url", "name": "docs", "url": "https://mcp.example.com/x"}
    member = api.agent(
        mcp_servers=[server], tools=[{"type": "mcp_toolset", "mcp_server_name": "docs"}]
    )
    lead = api.agent(multiagent={"type": "coordinator", "agents": [member.id]})
    closed, opened = (
        api.beta.environments.create(name="a", config=limited(allowed_hosts=hosts))
        for hosts in (["example.com"], ["*.example.com"])
    )
    assert '"docs" (mcp.example.com)' in refused(api.session, lead.id, environment_id=closed.id)[1]
    assert api.session(lead.id, environment_id=opened.id).status == "idle"


def test_a_session_that_waits_to_retry_keeps_its_environment_too(api):
    error = "{type: model_overloaded_error, retry_after: 60s}"
    api.load(f"timing: instant\nagents: {{helper: {{script: [error: {error}]}}}}")
    session = api.session(initial_events=[message()])
    assert api.sessions.retrieve(session.id).status == "rescheduling"
    assert refused(api.beta.environments.delete, api.environment.id)[0] == 409
