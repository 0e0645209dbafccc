import pytest

from emulator.base.errors import ApiError
from emulator.engine.views import thread_view
from tests.harness.events import (
    CREATED,
    END,
    RECEIVED,
    RUNNING,
    SENT,
    START,
    TERMINATED,
    THREAD_IDLE,
    allow,
    interrupt,
    text,
    texts,
    types,
)

ADVISOR = "anthropic.advisor"
CONSULTING = """
agents:
  lead:
    script:
      - delegate: {agent: blocked, task: x, wait: false}
      - advise: {text: Wait, hold: thinking}
      - say: Went on
  blocked: {config: ASKS, script: [tool: bash]}
"""


def advised(advice="Use <<message>>", model="claude-opus-4-8"):
    roster = {"type": "multiagent_20261001", "advisor": {"type": "enabled", "model": model}}
    config = {"model": "claude-sonnet-5", "multiagent": roster}
    return f"agents: {{a: {{config: {config}, script: [advise: {advice}, say: Went on]}}}}"


def test_a_consultation_is_a_thread_that_ends_itself(rig):
    session = rig(advised())
    assert session.types()[4:11] == [
        END,
        CREATED,
        RUNNING,
        RECEIVED,
        START,
        THREAD_IDLE,
        TERMINATED,
    ]
    (advice,) = session.events(type=RECEIVED)
    assert (text(advice), advice["from_agent_name"]) == ("Use Go", ADVISOR)
    assert session.types(ADVISOR) == [RUNNING, START, END, SENT, THREAD_IDLE, TERMINATED]
    assert thread_view(session.thread(ADVISOR))["agent"] == {
        "type": "advisor",
        "model": "claude-opus-4-8",
    }


def test_the_advice_of_opus_5_is_redacted(rig):
    session = rig(advised(model="claude-opus-5"))
    assert session.events(type=RECEIVED)[0]["content"] == [{"type": "redacted"}]


def test_a_failed_consultation_does_not_fail_the_turn(rig):
    session = rig(advised("{text: x, fails: true}"))
    assert RECEIVED not in session.types()
    assert (session.said(), session.stop_reason["type"]) == (["Went on"], "end_turn")


@pytest.mark.parametrize(("target", "said"), [(ADVISOR, ["Went on"]), ("primary", []), (None, [])])
def test_an_interrupt_ends_the_advisor_and_naming_it_drops_only_the_consultation(rig, target, said):
    session = rig(CONSULTING)
    with pytest.raises(ApiError, match="running"):
        session.archive(ADVISOR)
    ids = {ADVISOR: session.thread(ADVISOR).id, "primary": session.thread().id, None: None}
    assert texts(session.send(interrupt(ids[target]))) == said
    assert session.thread(ADVISOR).status == "terminated"
    assert bool(session.open_ids("blocked")) == bool(target)


INLINE = """
agents:
  lead:
    config: ASKS
    script: [delegate: {agent: scout, task: x, inline: true}, say: <<reports.scout>>]
  scout: {script: [tool: bash, report: Found]}
"""


def test_an_inline_agent_has_no_id_and_inherits_the_tools_with_their_policies(rig):
    session = rig(INLINE)
    agent = thread_view(session.thread("scout"))["agent"]
    assert (agent["type"], agent["name"], "id" in agent) == ("inline", "scout", False)
    assert texts(session.send(allow(*session.open_ids()))) == ["Found"]


def test_an_inline_thread_is_interrupted_and_archived_like_any_child(rig):
    session = rig(INLINE)
    session.send(interrupt(session.thread("scout").id))
    assert types(session.archive("scout")) == [TERMINATED]


NEW = "{type: multiagent_20261001, %s: {type: disabled}}"
OLD = "{type: coordinator, agents: [b]}"


@pytest.mark.parametrize(
    ("roster", "step", "setting"),
    [
        (OLD, "advise: x", "multiagent.advisor"),
        (OLD, "delegate: {agent: b, task: x, inline: true}", "subagents.inline_agents"),
        (OLD, "workflow: {name: w}", "multiagent.workflows needs the type multiagent_20261001"),
        (NEW % "workflows", "workflow: {name: w}", "multiagent.workflows is disabled"),
        (NEW % "subagents", "delegate: {b: x}", "multiagent.subagents is disabled"),
        (NEW % "workflows", "delegate: {b: x}", "subagents.predefined_agents"),
    ],
)
def test_a_step_that_the_configuration_does_not_allow_names_the_setting(rig, roster, step, setting):
    scenario = (
        f"agents: {{a: {{config: {{multiagent: {roster}}}, script: [{step}]}}, b: {{script: []}}}}"
    )
    assert setting in rig(scenario, fails=True).error


def test_a_batch_may_name_the_advisor_that_its_first_interrupt_ends(rig):
    session = rig(CONSULTING)
    session.send(interrupt(), interrupt(session.thread(ADVISOR).id))
    assert (len(session.echoes), session.session.traffic.queue) == (2, [])


def test_late_advice_comes_after_the_advisors_idle_and_termination(rig):
    session = rig(advised(), quirks=["late_advice"])
    assert session.types()[5:10] == [CREATED, RUNNING, THREAD_IDLE, TERMINATED, RECEIVED]
    assert session.said() == ["Went on"]
