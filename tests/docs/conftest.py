"""The project of a reader who types what the pages say."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.docs.examples import the
from tests.harness.api import HEADERS, SCENARIOS
from tests.harness.outside import program

# The reader's own suite. It plays one session of the team, and notes what happened in it.
NPM = f"""#!/bin/sh -e
test "$*" = test
call() {{
  path=$1; shift
  curl -sSf -H "x-api-key: $ANTHROPIC_API_KEY" "$ANTHROPIC_BASE_URL/$path" "$@" \\
    {" ".join(f"-H '{name}: {value}'" for name, value in HEADERS.items())}
}}
call v1/sessions -d '{{"agent": "agent_lead", "environment_id": "env_team", "initial_events":
  [{{"type": "user.message", "content": [{{"type": "text", "text": "Go"}}]}}]}}' >/dev/null
call _emulator/clock/advance -d '{{"seconds": 60}}' >/dev/null
{{ call _emulator/events; echo; }} >>histories.jsonl
"""


class Shell:
    def __init__(self, folder):
        self.folder = folder
        (folder / "review.yaml").write_text(the("scenario", on="README.md"))
        shutil.copytree(SCENARIOS, folder / "scenarios")
        (folder / "my-scenarios").mkdir()
        shutil.copy(SCENARIOS / "team.yaml", folder / "my-scenarios")
        (folder / "bin").mkdir()
        (folder / "bin/npm").write_text(NPM)
        (folder / "bin/npm").chmod(0o755)
        path = [folder / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        self._environment = os.environ | {
            "PATH": os.pathsep.join(map(str, path)),
            "AGENTS_EMULATOR_PORT": "0",  # The usual one may be taken.
            "CURL_HOME": str(folder),
            "no_proxy": "*",
        }

    def run(self, script, **variables):
        """What it printed, on both streams."""
        with self._started(script, variables, stderr=subprocess.STDOUT) as process:
            output = process.stdout.read()
            assert process.wait() == 0, output
        return output

    @contextmanager
    def serving(self, script, **variables):
        """For a script that ends in `serve`: its process, and the URL that it printed."""
        with self._started(script, variables, stderr=subprocess.PIPE) as process:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield process, url

    def histories(self):
        """The primary's events, for each time that `npm test` has run."""
        lines = (self.folder / "histories.jsonl").read_text().splitlines()
        return [json.loads(line)["data"] for line in lines]

    @contextmanager
    def _started(self, script, variables, stderr):
        with subprocess.Popen(
            [program("bash"), "-ec", script],
            cwd=self.folder,
            env=self._environment | variables,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def shell(tmp_path):
    if sys.platform == "win32":
        pytest.skip("the examples are for a POSIX shell")
    program("curl")
    return Shell(tmp_path)
