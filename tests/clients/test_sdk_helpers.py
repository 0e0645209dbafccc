"""Other people's code for this API, unchanged."""

import asyncio

import anthropic

from tests.harness.events import message, texts
from tests.harness.outside import fetched


def test_the_sdks_tool_runner_serves_a_childs_custom_tool(api):
    api.load("""
        timing: {child_grace: 0}
        agents:
          lead: {id: lead, script: [delegate: {child: x}, say: <<reports.child>>]}
          child:
            config: CUSTOM
            script: [tool: {name: lookup, input: {word: kelp}, as: found}, report: <<found>>]
    """)
    session = api.session("lead", initial_events=[message()])

    @anthropic.beta_async_tool
    async def lookup(word: str) -> str:
        """Looks something up."""
        return word.upper()

    async def serve():
        async with api.async_client() as client:
            runner = client.beta.sessions.events.tool_runner(
                session.id, tools=[lookup], max_idle=0.01
            )
            return [call.name async for call in runner]

    assert asyncio.run(serve()) == ["lookup"]
    assert texts(api.history(session)) == ["KELP"]


def test_the_ag_ui_adapter_streams_an_answer_and_runs_a_backend_tool(api, monkeypatch):
    monkeypatch.syspath_prepend(fetched("ag-ui"))
    from ag_ui.core import RunAgentInput
    from ag_ui_claude_managed_agents import BackendTool, ManagedAgentsAgent

    api.load("""
        environments: [env]
        agents:
          a:
            id: a
            script: [think, tool: {name: weather, as: it}, say: It is <<it>> out there today.]
    """)
    tool = BackendTool(
        name="weather", description="d", parameters={"type": "object"}, handler=lambda _: "mild"
    )
    asked = {"id": "1", "role": "user", "content": "Weather?"}
    run = RunAgentInput(
        thread_id="t",
        run_id="r",
        messages=[asked],
        tools=[],
        context=[],
        state={},
        forwarded_props={},
    )

    async def converse():
        async with api.async_client() as client:
            agent = ManagedAgentsAgent(
                managed_agent_id="a", environment_id="env", client=client, backend_tools=[tool]
            )
            return [event async for event in agent.run(run)]

    events = asyncio.run(converse())
    assert (
        "".join(e.delta for e in events if e.type == "TEXT_MESSAGE_CONTENT")
        == "It is mild out there today."
    )
    assert events[-1].type == "RUN_FINISHED"
