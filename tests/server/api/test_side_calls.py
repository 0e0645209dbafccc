import anthropic
import pytest

from emulator.base.errors import ScenarioError
from tests.harness.api import MODEL, refused
from tests.harness.events import message, texts
from tests.harness.rig import scenario_from

TITLES = """
messages:
  - {when: {regex: "title: (?P<topic>.+)"}, say: "About  <<topic>> 🙂"}
  - {system: classify, say: {label: <<message.kind>>}}
"""


def asking(content, **more):
    earlier = [{"role": "user", "content": "title: old"}, {"role": "assistant", "content": "Old"}]
    messages = [*earlier, {"role": "user", "content": content}]
    return {"model": MODEL, "max_tokens": 100, "messages": messages, **more}


def whole(messages, /, **request):
    return messages.create(**request)


def streamed(messages, /, **request):
    with messages.stream(**request) as stream:
        return stream.get_final_message()


@pytest.fixture
def beta(api):
    """It sends the same requests, but types more keys, which the checking client would demand."""
    http_client = anthropic.DefaultHttpxClient(verify=False)  # Loading certificates is slow.
    with anthropic.Anthropic(base_url=api.url, api_key=api.key, http_client=http_client) as client:
        yield client.beta


both_ways = pytest.mark.parametrize("call", [whole, streamed])


@both_ways
def test_the_last_user_message_gets_its_scripted_text(api, beta, call):
    api.load(TITLES)
    for messages in (api.client.messages, beta.messages):
        reply = call(messages, **asking([{"type": "text", "text": "title: cats"}]))
        assert [block.text for block in reply.content] == ["About  cats 🙂"]
        assert (reply.stop_reason, reply.model, reply.usage.output_tokens) == ("end_turn", MODEL, 4)
    reply = call(api.client.messages, **asking('{"kind": 3}', system="Classify this."))
    assert reply.content[0].text == '{"label": 3}'
    assert api.look("diagnosis")["warnings"] == []


def test_a_stream_brings_the_text_word_by_word(api):
    api.load(TITLES)
    events = list(api.client.messages.create(**asking("title: cats"), stream=True))
    assert [event.type for event in events] == [
        "message_start",
        "content_block_start",
        *["content_block_delta"] * 4,
        "content_block_stop",
        "message_delta",
        "message_stop",
    ]


@both_ways
@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ({"max_tokens": 1}, (["Abou"], "max_tokens", None)),
        ({"max_tokens": 0}, ([], "max_tokens", None)),
        ({"stop_sequences": ["cats", " "]}, (["About"], "stop_sequence", " ")),
    ],
)
def test_a_request_can_cut_its_reply_short(api, call, limit, expected):
    api.load(TITLES)
    reply = call(api.client.messages, **asking("title: cats", **limit))
    assert ([b.text for b in reply.content], reply.stop_reason, reply.stop_sequence) == expected


def test_the_scenario_that_was_loaded_last_is_tried_first_and_takes_no_sessions(api):
    api.load(TITLES, "first")
    api.load("messages: [{when: dogs, say: Woof}]", "second")
    said = [whole(api.client.messages, **asking(f"title: {x}")) for x in ("dogs", "cats")]
    assert [reply.content[0].text for reply in said] == ["Woof", "About  cats 🙂"]
    (unused,) = api.look("diagnosis")["warnings"]
    assert (unused["code"], unused["message"][:8]) == ("unused_turn", "first:3:")
    api.control("settings", json={"timing": "instant"})
    session = api.session(api.agent().id, initial_events=[message("Hi")])
    assert texts(api.history(session)) == ["You said: Hi"]
    api.load("agents: {helper: {script: []}}")
    assert (
        'scenario "first" has no "agents"'
        in refused(api.session, metadata={"scenario": "first"})[1]
    )


@both_ways
def test_with_nothing_scripted_a_call_is_a_scenario_error_that_says_how_to_script_it(api, call):
    status, text = refused(call, api.client.messages, **asking('Say "hi"'))
    (error,) = api.look("diagnosis")["errors"]
    assert (status, error["code"]) == (400, "scenario_error")
    api.load(text.partition("add to a scenario: ")[2])
    assert call(api.client.messages, **asking('Say "hi"')).content[0].text == "YOUR TEXT"


def test_where_agents_improvise_so_does_a_call_that_nothing_scripts(api):
    api.control("settings", json={"improvise": True})
    assert whole(api.client.messages, **asking("Hi")).content[0].text == "You said: Hi"
    schema = {"type": "object", "properties": {"label": {"const": "billing"}}}
    as_json = {"format": {"type": "json_schema", "schema": schema}}
    reply = whole(api.client.messages, **asking("Hi", output_config=as_json))
    assert reply.content[0].text == '{"label":"billing"}'
    assert api.look("diagnosis")["errors"] == []


def test_a_call_that_no_reply_matches_is_a_scenario_error(api):
    api.load(TITLES, "titles")
    status, text = refused(whole, api.client.messages, **asking("titel: cats"))
    assert status == 400
    assert 'titles:2: nothing scripts a reply to "titel: cats"' in text
    assert [each["code"] for each in api.look("diagnosis")["errors"]] == ["scenario_error"]


@pytest.mark.parametrize(
    ("wrong", "expected"),
    [
        ({"model": "gpt-5"}, (404, "model: gpt-5")),
        ({"model": "claude-opsu-5"}, (404, 'did you mean "claude-opus-5"?')),
        ({"model": "claude-sonnet-4-5"}, (404, "retired on 2026-11-30")),
        ({"messages": []}, (400, "messages: must contain at least 1 item")),
        ({"messages": [{"role": "bot", "content": "x"}]}, (400, "messages[0].role")),
        ({"messages": [{"role": "user", "content": 1}]}, (400, "messages[0].content")),
        ({"tool_choice": {"type": "any"}}, (400, "text only")),
    ],
)
def test_a_bad_request_is_refused(api, wrong, expected):
    api.load(TITLES)
    status, text = refused(whole, api.client.messages, **asking("title: x") | wrong)
    assert (status, expected[1] in text) == (expected[0], True)


def test_a_reply_can_use_only_values_that_it_has():
    with pytest.raises(ScenarioError, match=r'test.yaml:1: "messages" never has the value <<x>>'):
        scenario_from("messages: [say: <<x>>]")


@both_ways
def test_a_fault_fails_a_message_and_the_retry_gets_through(api, call):
    api.load(f"{TITLES}faults: [{{request: messages.create, status: 529, retry_after: 1ms}}]")
    call(api.client.with_options(max_retries=1).messages, **asking("title: cats"))
    assert [each["status"] for each in api.look("requests")["data"]] == [529, 200]


def test_a_fault_drops_a_request_for_models(api):
    api.control("faults", json={"request": "models.list", "drop": True})
    with pytest.raises(anthropic.APIConnectionError):
        api.client.models.list()


def test_models_can_be_paged_both_ways_and_filtered(api, beta):
    models = api.client.models
    ids = [each.id for each in models.list(limit=1000)]
    assert MODEL in ids
    assert [each.id for each in beta.models.list(limit=7)] == ids
    page = models.list(before_id=ids[3], limit=2)
    assert ([each.id for each in page.data], page.has_more) == (ids[1:3], True)
    assert [each.id for each in models.list(lifecycle=["deprecated"])] == ["claude-opus-4-5"]


def test_a_model_can_be_retrieved_by_any_of_its_ids(api):
    for model_id in ("claude-haiku-4-5", "claude-haiku-4-5-20251001"):
        model = api.client.models.retrieve(model_id)
        assert (model.id, model.display_name, model.line) == (model_id, "Claude Haiku 4.5", "haiku")
    status, text = refused(api.client.models.retrieve, "claude-haiku-45")
    assert (status, 'did you mean "claude-haiku-4-5"?' in text) == (404, True)


@pytest.mark.parametrize("content", ["messages: [say: Hi]", "environments: [env]"])
def test_the_faults_of_a_scenario_without_agents_strike_the_sessions_that_echo(api, content):
    api.load(f"timing: instant\n{content}\nfaults: [{{request: sessions.retrieve, status: 403}}]")
    agent = api.agent("helper")
    assert api.answer(agent.id) == ["You said: Go"]
    with pytest.raises(anthropic.PermissionDeniedError):
        api.sessions.retrieve(api.session(agent.id).id)
