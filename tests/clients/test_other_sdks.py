import shutil
import sys
from pathlib import Path

from tests.harness.outside import fetched, program, run_client

HERE = Path(__file__).parent
FINISHED = "Review: Looks fine. Tests: 12 passed.\nreviewer terminated\ntester terminated\n"


def test_python_sdk_0_100_drives_a_team(api):
    sdk = str(fetched("sdk-0.100"))
    api.load_shipped("team")
    assert (
        run_client(api, sys.executable, HERE / "team_client.py", PYTHONPATH=sdk)
        == "0.100.0\n" + FINISHED
    )


def test_the_typescript_sdk_drives_a_team(api, tmp_path):
    node = program("node")
    (tmp_path / "node_modules").symlink_to(fetched("node_modules"))
    api.load_shipped("team")
    assert run_client(api, node, shutil.copy(HERE / "team_client.mjs", tmp_path)) == FINISHED
