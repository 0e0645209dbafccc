"""The pages' scenarios are sound, and do what the text around them says."""

import re

import anthropic
import pytest

from tests.docs.examples import of_kind, the
from tests.harness.api import MODEL, SCENARIOS, read_until, refused
from tests.harness.commands import invoke
from tests.harness.events import CUSTOM_TOOL, message, result, texts


def whole(example):
    """Some show only their own keys."""
    is_whole = re.search("^(agents|extends):", example, re.M)
    return example if is_whole else f"extends: team\n{example}"


def load(api, page, containing=""):
    api.load_shipped("team")
    api.control("scenarios", content=whole(the("scenario", page, containing)))


def answer(api, session, text):
    with api.sessions.events.stream(session.id) as stream:
        api.send(session, message(text))
        return texts(read_until(stream))


@pytest.mark.parametrize("example", of_kind("scenario"), ids=str)
def test_check_finds_no_fault(tmp_path, example):
    (tmp_path / "example.yaml").write_text(whole(example.text))
    assert invoke("check", SCENARIOS / "team.yaml", tmp_path).output == "2 scenarios are sound\n"


def test_the_reviewer_names_the_file_that_it_was_asked_about(api):
    load(api, "scenarios.md", "(?P<file>")
    api.control("settings", json={"timing": "instant"})
    roster = {"type": "coordinator", "agents": [api.agent("reviewer").id]}
    session = api.session(api.agent("lead", multiagent=roster).id)
    assert answer(api, session, "login.py") == ["login.py looks fine."]


def test_requests_fail_and_the_stream_is_out(api):
    load(api, "faults.md")
    session, _ = api.session("agent_lead"), api.session("agent_lead")
    assert refused(api.session, "agent_lead")[0] == 429
    assert list(api.sessions.events.stream(session.id)) == []
    assert refused(api.send, session, message())[0] == 500
    assert api.look("sent")["data"] == [message()]


def test_the_stream_is_reset_after_a_custom_call(api):
    api.load("agents: {helper: {script: [tool: lookup]}}", "team")  # The shipped one makes none.
    api.control("scenarios", content=the("scenario", "faults.md"))
    api.control("holds/back_online/release")
    session = api.session(api.agent(tools=[CUSTOM_TOOL]).id, initial_events=[message()])
    with api.sessions.events.stream(session.id) as stream:
        read_until(stream, "agent.custom_tool_use")
        with pytest.raises(anthropic.APIConnectionError):
            next(stream)


def test_the_declared_resources_exist_and_the_dream_rewrites_the_store(api):
    load(api, "services.md", "vaults:")
    beta, memories = api.beta, api.beta.memory_stores.memories
    assert [vault.display_name for vault in beta.vaults.list()] == ["CI", "vlt_team"]
    assert beta.files.retrieve_metadata("file_notes").filename == "notes.txt"
    store = {"type": "memory_store", "memory_store_id": "memstore_user"}
    session = api.session("agent_lead", resources=[store])
    assert session.resources[0].mount_path == "/mnt/memory/user-preferences"

    api.load(the("scenario", "services.md", "dream:"), "dreaming")
    inputs = [store, {"type": "sessions", "session_ids": [session.id]}]
    dream = beta.dreams.create(inputs=inputs, model=MODEL)
    api.advance(60)
    assert beta.dreams.retrieve(dream.id).status == "running"
    api.control("holds/dreaming/release")
    api.advance(60)
    [output] = beta.dreams.retrieve(dream.id).outputs
    contents = [
        [memory.content for memory in memories.list(store_id, view="full")]
        for store_id in ("memstore_user", output.memory_store_id)
    ]
    assert contents == [["Prefers short answers."], ["Be brief."]]


def test_the_exporter_polls_its_job_until_it_is_done(rig):
    tools = [CUSTOM_TOOL | {"name": name} for name in ("start_export", "poll")]
    played = rig(the("scenario", "scenarios.md", "until:") + f"    config: {{tools: {tools}}}")
    done = '{"done": true, "files": [{"name": "a.csv"}]}'
    for text in ('{"id": 7}', '{"done": false, "percent": 40}', done):
        played.send(result(*played.open_ids(), text))
    assert played.events(type="agent.custom_tool_use")[-1]["input"] == {"id": 7}
    assert played.said() == ["40% so far.", "The first file is a.csv."]


def test_the_side_call_gets_its_title(api):
    load(api, "services.md", "messages:")
    messages = [{"role": "user", "content": "Title for: cats"}]
    reply = api.client.messages.create(model=MODEL, max_tokens=20, messages=messages)
    assert reply.content[0].text == "About cats"
