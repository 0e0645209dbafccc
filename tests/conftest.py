import gc
import os
import sys
import uuid

import pytest

from emulator import Emulator
from emulator.scenario.settings import parse_settings
from emulator.server.app import App
from emulator.server.serving import Server
from emulator.world.world import Setup

pytest.register_assert_rewrite("tests.harness")


def pytest_configure():
    # Containers often set this, and then every process that a test starts compiles the package.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Collection imports the SDK, whose many objects would slow every later search for garbage."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def server():
    # On a busy machine, an SDK can take over a second between its first send and its first stream.
    unhurried = parse_settings({"timing": {"grace": "30s"}}, "<tests>")
    with Server(App(Setup(defaults=unhurried))) as running:
        yield running


@pytest.fixture
def api(server):
    """A fresh world on a real server, with SDK clients that check every response."""
    from tests.harness.api import Api  # Imported here, so that xdist's controller needs no SDK.

    with Api(server.url, f"emu-{uuid.uuid4()}") as world:
        yield world


@pytest.fixture
def handle(api):
    """An `Emulator` on the world of `api`."""
    with Emulator.connect(api.url, api.key) as connected:
        yield connected


@pytest.fixture
def rig():
    """Starts a session without a socket. Afterwards, its events are checked against the SDK."""
    from tests.harness.rig import Rig

    rigs = []

    def start(scenario, **options):
        rigs.append(Rig(scenario, **options))
        return rigs[-1]

    yield start
    for each in rigs:
        each.verify()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("TESTS_MAY_NOT_SKIP"):
        reason = report.longrepr[2]
        if "RECORDINGS" not in reason and "PROJECTS" not in reason:  # Nothing can install those.
            report.outcome, report.longrepr = "failed", f"may not skip here: {reason}"
    return report
