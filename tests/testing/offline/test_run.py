"""What `run` shows its command of the developer's credentials."""

import json
import sys

from tests.harness.commands import invoke
from tests.harness.decoy import REAL_KEY, write_profile

SHOW = """
import json, os, pathlib, sys
profiles = pathlib.Path(os.environ["ANTHROPIC_CONFIG_DIR"]).glob("*/*.json")
seen = [dict(os.environ), [path.read_text() for path in profiles]]
pathlib.Path(sys.argv[1]).write_text(json.dumps(seen))
"""


def test_every_platform_is_aimed_at_the_server_and_profiles_are_stand_ins(
    developer, decoy, monkeypatch, tmp_path
):
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(write_profile(tmp_path / "own", decoy.url)))
    for name in ("ANTHROPIC_AWS_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"):
        monkeypatch.setenv(name, REAL_KEY)
    assert invoke("run", "--", sys.executable, "-Sc", SHOW, tmp_path / "seen").exit_code == 0
    variables, profiles = json.loads(seen := (tmp_path / "seen").read_text())
    for platform in ("AWS", "BEDROCK", "FOUNDRY", "GOOGLE_CLOUD", "VERTEX"):
        assert variables[f"ANTHROPIC_{platform}_BASE_URL"] == variables["AGENTS_EMULATOR_URL"]
    assert variables["ANTHROPIC_AWS_API_KEY"]
    assert profiles
    assert decoy.url not in "".join(profiles)
    assert REAL_KEY not in seen
