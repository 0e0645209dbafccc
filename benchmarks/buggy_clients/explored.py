"""That test under deep exploration, and with no other change."""

import os

import pytest

from benchmarks.buggy_clients import ReleaseError
from benchmarks.buggy_clients.happy_path import test_a_release_is_published_migrated_and_tidied_up

pytestmark = pytest.mark.explore(
    int(os.environ["RUNS"]), deep=True, may_raise=ReleaseError, max_findings=1
)

__all__ = ["test_a_release_is_published_migrated_and_tidied_up"]
