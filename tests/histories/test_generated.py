"""`verify` reproduces whatever the emulator itself does."""

import os

import pytest

from emulator.histories.verifying import verify
from tests.harness.importing import histories, json_lines
from tests.histories.generating import generated_session


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES") or 20)))
def test_the_export_of_a_generated_session_is_reproduced(tmp_path, seed):
    for number, events in enumerate(histories(generated_session(seed))):
        (tmp_path / f"{number}.jsonl").write_text(json_lines(events))
    verdict = verify([tmp_path])
    assert verdict.difference is None, "\n".join(verdict.lines())
