"""A handle that forked workers inherit."""

import multiprocessing
from contextlib import contextmanager

import anthropic
import pytest

from emulator import Emulator
from tests.harness.events import message
from tests.harness.projects import ALONE

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")

FORK = multiprocessing.get_context("fork")
TWO = {
    "timing": "instant",
    "environments": ["env"],
    "agents": {name: {"id": name, "script": [{"say": "Hi"}]} for name in "ab"},
}


@contextmanager
def forked(work, *arguments):
    worker = FORK.Process(target=work, args=arguments)
    worker.start()
    try:
        yield
        worker.join(20)
        assert worker.exitcode == 0
    finally:
        worker.kill()
        worker.join()


def start(emulator, agent):
    return emulator.client.beta.sessions.create(agent=agent, environment_id="env").id


@pytest.mark.scenario(TWO)
def test_each_worker_gets_its_own_replies(emulator):
    sessions, together = {name: start(emulator, name) for name in "ab"}, FORK.Barrier(2)
    emulator.threads(session=sessions["a"])  # So that there is a connection to inherit.

    def ask(name):
        together.wait()
        for _ in range(30):
            assert emulator.thread(session=sessions[name]).agent_name == name
            assert emulator.client.beta.agents.retrieve(name).id == name

    with forked(ask, "a"), forked(ask, "b"):
        pass


def test_closing_it_in_a_worker_leaves_the_parents_server_and_world():
    with Emulator() as private, Emulator.connect(private.url) as connected:
        connected.load(TWO)
        start(connected, "a")
        with forked(connected.close), forked(private.close):
            pass
        assert connected.thread().agent_name == "a"


@pytest.mark.scenario(TWO, faults=[{"stream": "primary", "cut": "reset", "after": 1}])
def test_a_worker_does_not_keep_open_a_stream_that_a_fault_cuts(emulator):
    session, done = start(emulator, "a"), FORK.Event()
    events = emulator.client.beta.sessions.events
    with events.stream(session, timeout=5) as stream, forked(done.wait):
        events.send(session, events=[message()])
        with pytest.raises(anthropic.APIConnectionError) as raised:
            list(stream)
        done.set()
    assert not isinstance(raised.value, anthropic.APITimeoutError)


@pytest.mark.parametrize("autostart", ["true", "false"])
def test_a_whole_test_can_run_in_a_fork_as_under_pytest_forked(pytester, autostart):
    pytester.makeconftest("""
        import os
        from _pytest.runner import runtestprotocol

        def pytest_runtest_protocol(item):
            if item.name == "test_forked":
                if (child := os.fork()) == 0:
                    os._exit(any(each.failed for each in runtestprotocol(item, log=False)))
                assert os.waitpid(child, 0)[1] == 0
                return True
    """)
    pytester.makepyfile(f"""
        import pytest

        def test_that_starts_the_server(emulator):
            pass

        @pytest.mark.scenario({TWO})
        def test_forked(emulator):
            assert emulator.client.beta.agents.retrieve("a").id == "a"
    """)
    assert pytester.runpytest(*ALONE, "-o", f"emulator_autostart={autostart}").ret == 0
