import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anthropic
import pytest

from emulator.base.errors import ScenarioError
from tests.harness.api import read_until, refused
from tests.harness.events import END, IDLE, RUN, START, message, of_type, types
from tests.harness.outside import fetched, program, run_client
from tests.harness.rig import scenario_from

WHOLE = [*RUN, "user.message", START, "agent.message", END, *IDLE]


def faulty(api, *faults):
    api.load(f"faults: {list(faults)}\nagents: {{'*': {{script: [say: Hi]}}}}")


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (400, "invalid_request_error"),
        (429, "rate_limit_error"),
        (500, "api_error"),
        (529, "overloaded_error"),
    ],
)
def test_a_request_fails_in_the_services_shape_and_may_be_retried(api, status, kind):
    faulty(
        api,
        {"request": "agents.list", "status": status, "retry_after": 0.01, "skip": 1, "times": 2},
    )
    responses = [api.http.get("/v1/agents") for _ in range(4)]
    assert [response.status_code for response in responses] == [200, status, status, 200]
    body, headers = responses[1].json(), responses[1].headers
    assert (body["error"]["type"], body["request_id"]) == (kind, headers["request-id"])
    assert (headers["retry-after"], "x-should-retry" in headers) == ("0.01", False)


@pytest.mark.parametrize("failure", [{"status": 500}, {"drop": True}])
@pytest.mark.parametrize("applied", [False, True])
def test_a_request_fails_before_or_after_it_takes_effect(api, failure, applied):
    api.control("faults", json={"request": "agents.create", "applied": applied, **failure})
    with pytest.raises(
        anthropic.APIConnectionError if "drop" in failure else anthropic.InternalServerError
    ):
        api.agent()
    assert len(api.beta.agents.list().data) == applied


def test_the_sdks_retry_of_an_applied_send_doubles_the_message(api):
    faulty(
        api, {"request": "sessions.events.send", "status": 500, "applied": True, "retry_after": 0}
    )
    session = api.session()
    api.client.with_options(max_retries=1).beta.sessions.events.send(session.id, events=[message()])
    assert len(of_type(api.history(session), "user.message")) == 2
    assert "duplicate_message" in api.warnings()


def test_the_retry_of_an_applied_send_is_a_warning_even_if_it_is_refused(api):
    fault = {"request": "sessions.events.send", "status": 500, "applied": True, "retry_after": 0}
    api.load(f"faults: [{fault}]\nagents: {{'*': {{script: [error: {{retry: terminal}}]}}}}")
    session, retrying = api.session(), api.client.with_options(max_retries=1).beta.sessions
    with api.sessions.events.stream(session.id):
        assert refused(retrying.events.send, session.id, events=[message()])[0] == 400
    assert "duplicate_message" in api.warnings()


@pytest.mark.parametrize(
    ("slowness", "path", "body"),
    [
        ({"delay": "1h"}, "clock/advance", {"seconds": 3600}),
        ({"until": "gate"}, "holds/gate/release", {}),
    ],
)
def test_a_slow_reply_has_taken_effect_and_comes_when_its_time_does(api, slowness, path, body):
    faulty(api, {"request": "sessions.events.send", **slowness})
    session = api.session()
    with ThreadPoolExecutor() as pool, api.sessions.events.stream(session.id) as stream:
        sending = pool.submit(api.send, session, message())
        read_until(stream)
        assert not sending.done()
        api.control(path, json=body)
        assert len(sending.result()) == 1


def test_an_outage_lasts_until_its_hold_is_released(api):
    session = api.session()
    with api.sessions.events.stream(session.id) as already_open:
        api.control("faults", json={"stream": "primary", "until": "back"})
        assert list(already_open) == list(api.sessions.events.stream(session.id)) == []
    api.control("faults", json={"request": "*", "status": 503, "until": "back"})
    assert {refused(api.sessions.retrieve, session.id)[0] for _ in range(3)} == {503}
    api.control("holds/back/release")
    with api.sessions.events.stream(session.id) as stream:
        api.send(session, message())
        assert types(read_until(stream)) == WHOLE


@pytest.mark.parametrize(
    ("after", "count"), [({}, 0), ({"after": "user.message"}, 3), ({"after": 2}, 2)]
)
@pytest.mark.parametrize(
    ("cut", "raised"),
    [
        ("eof", StopIteration),
        ("reset", anthropic.APIConnectionError),
        ("error", anthropic.APIStatusError),
        ("stall", anthropic.APITimeoutError),
    ],
)
def test_a_stream_is_cut_at_its_point_and_the_history_stays_whole(api, cut, raised, after, count):
    faulty(api, {"stream": "primary", "cut": cut, **after})
    session = api.session(initial_events=[message()])
    with api.sessions.events.stream(session.id, timeout=1 if cut == "stall" else 20) as stream:
        assert [next(stream).type for _ in range(count)] == WHOLE[:count]
        with pytest.raises(raised):
            next(stream)
    assert types(api.history(session)) == WHOLE


def test_the_typescript_sdk_raises_on_a_cut_as_it_would_in_earnest(api, tmp_path):
    node = program("node")
    (tmp_path / "node_modules").symlink_to(fetched("node_modules"))
    faulty(
        api, *({"stream": "primary", "cut": cut, "after": 3} for cut in ("eof", "error", "reset"))
    )
    script = shutil.copy(Path(__file__).with_name("cut_client.mjs"), tmp_path)
    output = run_client(api, node, script, api.agent().id, api.environment.id)
    assert output.splitlines() == [
        f"{ending} {len(WHOLE)}" for ending in ("ended", "APIError", "APIConnectionError")
    ]


def test_a_stall_ends_with_its_hold(api):
    faulty(api, {"stream": "primary", "cut": "stall", "until": "gate"})
    with api.sessions.events.stream(api.session(initial_events=[message()]).id) as stream:
        assert "unused_fault" not in api.warnings()
        api.control("holds/gate/release")
        assert types(read_until(stream)) == WHOLE


def test_a_stall_without_a_hold_ends_in_a_diagnosis(api):
    faulty(api, {"stream": "*", "cut": "stall"})
    api.control("settings", json={"stuck_after": "20ms"})
    with pytest.raises(anthropic.APIStatusError, match="a fault has stalled a stream"):
        list(api.sessions.events.stream(api.session().id))


def test_faults_follow_the_sessions_scenario(api):
    faulty(
        api,
        {"request": "sessions.create", "status": 500},
        {"request": "sessions.retrieve", "status": 500},
    )
    api.load("agents: {'*': {script: []}}", "calm")
    assert api.sessions.retrieve(api.session().id).status == "idle"
    assert refused(api.session, metadata={"scenario": "test"})[0] == 500
    assert refused(api.sessions.retrieve, api.session(metadata={"scenario": "test"}).id)[0] == 500


def test_a_fault_that_never_fired_is_a_warning(api):
    faulty(api, {"request": "agents.list", "status": 500})
    assert api.warnings() == ["unused_fault"]
    refused(api.beta.agents.list)
    assert api.warnings() == []


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("{request: session.create, status: 500}", 'did you mean "sessions.create"?'),
        ("{stream: primary, cut: rest}", 'did you mean "reset"?'),
        ("{stream: primray}", 'did you mean "primary"?'),
        ("{stream: primary, after: agent.mesage}", 'did you mean "agent.message"?'),
        ("{stream: primary, status: 500}", 'a fault on a stream has no "status"'),
        ("{request: agents.list}", "say what goes wrong"),
    ],
)
def test_a_bad_fault_is_an_error_at_load(fault, expected):
    with pytest.raises(ScenarioError) as failure:
        scenario_from(f"agents: {{a: {{script: []}}}}\nfaults: [{fault}]")
    assert str(failure.value).startswith("test.yaml:2: ")
    assert expected in str(failure.value)
