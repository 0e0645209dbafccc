"""A hold is open or closed for a world, for a scenario's sessions, or for one session."""

import pytest

from emulator import EmulatorError, WaitTimeoutError
from tests.harness.events import message


def gated(agent="*"):
    return f"{{timing: instant, agents: {{'{agent}': {{script: [hold: gate, say: through]}}}}}}"


def start(api, name="helper", **fields):
    return api.session(api.agent(name).id, initial_events=[message()], **fields)


def statuses(handle, *sessions):
    return [handle.thread(session=each.id).status for each in sessions]


def test_releasing_one_session_leaves_the_others_held(api, handle):
    api.load(gated())
    first, second = start(api), start(api)
    held = api.control("holds/gate/wait", json={"session": second.id})
    assert (held["sessions"], held["released"]) == ([second.id], False)

    assert api.control("holds/gate/release", json={"session": first.id})["released"]
    assert statuses(handle, first, second, start(api)) == ["idle", "running", "running"]
    with pytest.raises(WaitTimeoutError, match="which is already released") as failure:
        handle.wait_held("gate", session=first.id, timeout=0)
    assert second.id not in str(failure.value)


def test_the_latest_release_or_close_counts_whatever_its_scope(api, handle):
    api.load(gated())
    first, second = api.session(), api.session()
    handle.release("gate")
    handle.close_hold("gate", session=first.id)
    for each in (first, second):
        api.send(each, message())
    assert statuses(handle, first, second) == ["running", "idle"]

    handle.release("gate")
    assert statuses(handle, first) == ["idle"]

    handle.release("gate", session=second.id)
    handle.close_hold("gate")
    api.send(second, message())
    assert statuses(handle, second) == ["running"]


def test_a_scenarios_name_stands_for_its_present_and_future_sessions(api, handle):
    api.load(gated("a"), "one")
    api.load(gated("b"), "other")
    early, foreign = start(api, "a"), start(api, "b")
    handle.release("gate", session="one")
    assert statuses(handle, early, start(api, "a"), foreign) == ["idle", "idle", "running"]


@pytest.mark.parametrize("name", ["another", "test"])
def test_loading_closes_a_hold_only_for_the_sessions_that_will_play_it(api, handle, name):
    api.load(gated("a"))
    existing = api.session(api.agent("a").id)
    handle.release("gate")
    api.load(gated("b"), name)
    api.send(existing, message())
    assert statuses(handle, existing, start(api, "b")) == ["idle", "running"]


def test_loading_leaves_another_scenarios_hold_open_for_its_new_sessions(api, handle):
    api.load(gated("a"), "one")
    handle.release("gate")
    api.load(gated("b"), "other")
    assert statuses(handle, start(api, "a")) == ["idle"]


def test_an_unknown_session_is_refused_and_releases_nothing(api, handle):
    api.load(gated(), "checkout")
    session = start(api)
    with pytest.raises(EmulatorError, match='no session or scenario "chekout"; did you mean'):
        handle.release("gate", session="chekout")
    assert statuses(handle, session) == ["running"]
