"""What depends on an agent's model."""

import pytest

from emulator.base import models
from tests.harness.api import MODEL, plain, refused
from tests.harness.events import budget

# Each line may be advised by itself and by all lines above it.
RANKS = [
    "fable-5-2 mythos-5-2",
    "fable-5-1 mythos-5-1",
    "fable-5 mythos-5 opus-5 opus-5-5 opus-5-6",
    "sonnet-5-6",
    "sonnet-5-5",
    "opus-4-7 opus-4-8",
    "sonnet-5 haiku-5-5",
    "opus-4-6",
    "sonnet-4-6",
]


def ids(*lines):
    return {f"claude-{name}" for line in lines for name in line.split()}


def advisors_of(model_id):
    return {each for each in models.MODEL_IDS if models.can_advise(each, model_id)}


def test_an_advisor_is_of_the_models_rank_or_above():
    for rank, line in enumerate(RANKS):
        for model_id in ids(line):
            assert advisors_of(model_id) == ids(*RANKS[: rank + 1])
    assert advisors_of("claude-haiku-4-5-20251001") == ids(*RANKS)


def test_only_older_advisors_can_be_read():
    readable = {each for each in ids(*RANKS) if not models.model(each).redacts_advice}
    assert readable == ids("opus-4-6 opus-4-7 opus-4-8 sonnet-4-6 sonnet-5")


def test_fable_5_2_has_a_price_of_its_own():
    assert models.model("claude-fable-5-2").price == (8, 40)


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("opus-4-7", {"speed": "fast"}),
        ("opus-4-8", {"speed": "fast"}),
        ("opus-4-6", {"effort": "xhigh"}),
        ("sonnet-4-6", {"effort": "xhigh"}),
        ("opus-4-5-20251101", {"effort": "max"}),
    ],
)
def test_an_option_that_the_model_lacks_is_refused(api, name, option):
    status, why = refused(api.agent, model={"id": f"claude-{name}", **option})
    assert (status, why.endswith("is not supported")) == (400, True)
    api.agent(model={"id": MODEL, **option})


@pytest.mark.parametrize("model_id", sorted(ids("opus-5-6 sonnet-5-6")))
def test_the_newest_models_have_medium_effort_and_can_be_budgeted(api, model_id):
    agent = api.agent(model=model_id)
    assert plain(agent)["model"]["effort"] == {"type": "medium"}
    api.session(agent.id, budget=budget(100))
    assert api.warnings() == []


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("claude-opsu-5", "claude-opus-5"),
        ("claude-sonet-5-5", "claude-sonnet-5-5"),
        ("claude-opus-4.8", "claude-opus-4-8"),
        ("claude-opus-48", "claude-opus-4-8"),
        ("claude-4-5-haiku", "claude-haiku-4-5"),
        ("claude-haiku-4-5-2025100", "claude-haiku-4-5"),
    ],
)
def test_a_near_miss_of_a_known_model_is_refused(api, typed, meant):
    status, why = refused(api.agent, model=typed)
    assert (status, why.endswith(f'did you mean "{meant}"?')) == (400, True)


@pytest.mark.parametrize("model_id", ["claude-opus-6", "claude-sonnet-5-7", "claude-ballad-1"])
def test_any_other_unknown_model_is_a_warning(api, model_id):
    api.agent(model=model_id)
    (warning,) = api.look("diagnosis")["warnings"]
    assert (warning["code"], model_id in warning["message"]) == ("unknown_model", True)


def test_an_unknown_advisor_or_override_is_a_warning_too(api):
    advisor = {"type": "advisor", "model": "claude-opus-6"}
    agent = api.agent(multiagent={"type": "coordinator", "agents": [advisor]})
    api.session({"type": "agent_with_overrides", "id": agent.id, "model": "claude-opus-7"})
    assert api.warnings() == ["unknown_model"] * 2
