import gc
import tracemalloc

import pytest

from emulator import Emulator, EmulatorError
from emulator.base.clock import Clock
from emulator.judging.verdict import Verdict
from emulator.server.app import App
from emulator.server.serving import Server
from emulator.world.world import Setup, World
from tests.harness.api import Api, refused
from tests.harness.commands import invoke
from tests.harness.events import CUSTOM_TOOL, message


@pytest.fixture
def url():
    """A verdict covers a whole server, so these tests share none."""
    with Server(App(Setup())) as server:
        yield server.url


def play(url, key, step, *, then=None):
    with Api(url, key) as api:
        api.load(f"timing: instant\nagents: {{'*': {{script: [{step}]}}}}")
        api.session(api.agent(tools=[CUSTOM_TOOL]).id, initial_events=[message()])
        if then:
            api.http.request(then[0], f"/_emulator/{then[1]}").raise_for_status()


def verdict(url, **query):
    with Api(url, "any") as api:
        response = api.http.get("/_emulator/verdict", params=query)
    return response.status_code, response.text


def test_a_server_passes_while_no_world_has_had_an_error(url):
    status, text = verdict(url)
    assert (status, text.splitlines()[-1]) == (200, "emulator: no client has called the API")
    assert verdict(url, fail_on="no_request")[0] != 200
    play(url, "emu-a", "say: Hi", then=("DELETE", "world"))
    play(url, "emu-b", "say: Hi")
    assert verdict(url) == (200, "emulator: no scenario error or stuck session in 2 worlds\n")


@pytest.mark.parametrize("then", [None, ("DELETE", "world"), ("POST", "reset")])
def test_an_error_fails_it_with_the_report_of_that_world_even_once_it_is_gone(url, then):
    play(url, "emu-good", "say: Hi")
    play(url, "emu-bad", "report: Hi", then=then)
    status, text = verdict(url)
    assert status == 409
    assert text.startswith('world "emu-bad":\n  session sesn_')
    assert 'in world "emu-bad", test:2: ' in text
    assert "emu-good" not in text
    assert verdict(url) == (status, text)


def test_a_stuck_session_fails_it(url):
    with Api(url, "emu-a") as api:
        api.load("timing: {stuck_after: 10ms}\nagents: {'*': {script: [hold: gate]}}")
        session = api.session(initial_events=[message()])
        api.http.get(f"/v1/sessions/{session.id}/events/stream")
    status, text = verdict(url)
    assert (status, text.splitlines()[-1]) == (
        409,
        "emulator: failed with 1 stuck, of 1 world in all",
    )


@pytest.mark.parametrize(
    ("fail_on", "status"),
    [("", 200), ("late_stream", 200), ("late_stream,unanswered_call", 409), ("all", 409)],
)
def test_a_warning_is_shown_and_fails_it_only_if_it_is_named(url, fail_on, status):
    play(url, "emu-a", "tool: lookup", then=("DELETE", "world"))
    answer = verdict(url, fail_on=fail_on)
    assert answer[0] == status
    assert 'unanswered_call: in world "emu-a", test:2' in answer[1]


def test_the_world_that_fails_it_is_shown_however_many_others_had_warnings(url):
    for number in range(6):
        play(url, f"emu-{number}", "hold: gate")
    play(url, "emu-last", "tool: lookup")
    status, text = verdict(url, fail_on="unanswered_call")
    assert (status, text.splitlines()[0]) == (409, 'world "emu-last":')
    assert verdict(url, fail_on="all")[1].count("\n  session ") == 5


def test_a_misspelt_warning_is_refused_with_the_nearest(api):
    status, text = refused(api.http.get, "/_emulator/verdict?fail_on=all,unanswered")
    assert (status, text.endswith('did you mean "unanswered_call"?')) == (400, True)
    outcome = invoke("verdict", "--fail-on", "unanswered")
    assert (outcome.exit_code, 'mean "unanswered_call"?' in outcome.stderr) == (2, True)


def test_a_handle_judges_the_server_or_its_own_world(url):
    play(url, "emu-bad", "report: Hi")
    with Emulator.connect(url) as other, Emulator.connect(url, "emu-bad") as bad:
        assert "no scenario error" in other.verdict(scope="world", fail_on="left_running")
        for judge in (other.verdict, lambda: bad.verdict(scope="world")):
            with pytest.raises(EmulatorError, match=r"scenario_error: .*test:2"):
                judge()


def test_the_command_prints_it_and_finds_the_server_by_the_variables_of_serve(url, monkeypatch):
    monkeypatch.setenv("AGENTS_EMULATOR_PORT", url.rpartition(":")[2])
    play(url, "emu-a", "tool: lookup")
    for options in ([], ["--url", url], ["--fail-on", "late_stream", "--fail-on", "all"]):
        status, text = verdict(url, fail_on="all" if "all" in options else "")
        outcome = invoke("verdict", *options)
        assert (outcome.exit_code, outcome.stdout) == (int(status != 200), text)


def test_the_command_fails_if_the_server_has_gone():
    with Server(App(Setup())) as server:
        pass
    outcome = invoke("verdict", "--url", server.url)
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert f"no emulator answers at {server.url}" in outcome.stderr


def test_more_failed_worlds_are_counted_and_take_no_more_memory():
    whole = Verdict()

    def size_after(count):
        for number in range(count):
            world = World(f"emu-{number}", Setup(), Clock())
            world.findings.error("stuck", f"{number} " + "words " * 200)
            whole.add(world)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        few, many = size_after(20), size_after(100)
    finally:
        tracemalloc.stop()
    assert many - few < 20_000  # The hundred messages are 120,000 characters.
    assert whole.text([]).endswith(
        "and 110 more\nemulator: failed with 120 stuck, of 120 worlds in all"
    )


def test_worlds_are_listed_with_their_activity(url):
    play(url, "emu-gone", "say: Hi", then=("DELETE", "world"))
    play(url, "emu-bad", "report: Hi")
    with Emulator.connect(url, "any") as handle:
        listed = handle.worlds()
    counts = [
        (w["name"], w["is_default"], w["sessions"], w["requests"], w["errors"]) for w in listed
    ]
    assert counts == [("default", True, 0, 0, 0), ("emu-bad", False, 1, 3, 1)]
