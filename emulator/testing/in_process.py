"""A server for tests, on a thread of this process."""

import sys
import threading

from emulator.scenario.settings import parse_settings
from emulator.server.app import App
from emulator.server.serving import Server
from emulator.world.diagnosis.findings import Observer
from emulator.world.world import Setup

TEST_DEFAULTS = parse_settings({"stuck_after": 10}, "<defaults>")


class DebuggerAware(Observer):
    def __init__(self) -> None:
        self.entered_pdb = threading.Event()

    def is_debugging(self) -> bool:
        # PyCharm and VS Code both debug through pydevd.
        return self.entered_pdb.is_set() or "pydevd" in sys.modules


def local_server(observer: Observer | None = None) -> Server:
    return Server(App(Setup(defaults=TEST_DEFAULTS, observer=observer or DebuggerAware())))
