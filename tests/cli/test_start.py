"""A server starts without what most of its sessions never use."""

import subprocess
import sys

from emulator.server.control import dispatch

ON_FIRST_USE = [
    "emulator.exploring",
    "emulator.histories",
    "emulator.scenario.improvising.samples",
    "emulator.server.control.steering",
    "emulator.server.inspector",
    "h11",
    "jsonschema",
    "sqlite3",
]
PROGRAM = """
import gc, sys
from emulator.cli.starting import quick_start
with quick_start():
    import emulator.cli.watcher, emulator.server.serving
assert gc.isenabled()
print(*sys.modules)
"""


def test_what_is_needed_later_is_imported_later_and_garbage_is_collected_again():
    imported = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).split()
    assert "emulator.server.app" in imported
    assert [name for name in ON_FIRST_USE if name in imported] == []


def test_no_control_path_is_in_two_groups():
    """The first group would answer 405 to the methods of the second."""
    paths = [path for each in dispatch.routers() for path in {r.path for r in each.routes}]
    assert len(paths) == len(set(paths))
