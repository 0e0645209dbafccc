import sys

import pytest

from tests.harness.api import HEADERS

GEVENT = "from gevent import monkey; monkey.patch_all()"
EVENTLET = "import eventlet; eventlet.monkey_patch()"
TESTS = """
import json, threading
from urllib.request import ProxyHandler, Request, build_opener
from emulator import Emulator

def test_the_class():
    with Emulator() as emulator:
        assert emulator.threads() == []

def test_a_wait_lets_other_green_threads_run(emulator):
    emulator.load({
        "timing": "instant",
        "environments": ["env"],
        "agents": {"a": {"id": "a", "script": [{"hold": "h"}]}},
    })
    message = {"type": "user.message", "content": [{"type": "text", "text": "Go"}]}
    body = {"agent": "a", "environment_id": "env", "initial_events": [message]}
    request = Request(f"{emulator.url}/v1/sessions", json.dumps(body).encode(), HEADERS)
    threading.Timer(0, build_opener(ProxyHandler({})).open, [request]).start()
    emulator.wait_held("h")
"""


@pytest.mark.parametrize(
    "patch",
    [GEVENT, f"import sys; sys.modules.update(uvloop=None); {GEVENT}", EVENTLET],
    ids=["gevent", "gevent without uvloop", "eventlet"],
)
def test_the_class_and_the_fixture_work_after_monkey_patching(pytester, monkeypatch, patch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(f"HEADERS = {HEADERS | {'x-api-key': 'any'}}{TESTS}")
    program = f"{patch}; import pytest; pytest.main(['-p', 'emulator', '--assert=plain'])"
    pytester.run(sys.executable, "-c", program, timeout=30).assert_outcomes(passed=2)
