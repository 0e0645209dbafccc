"""A correct client, variants with one bug each, and one ordinary test that all of them pass.

They measure how many bugs a tool finds from that test alone. They were written from the
service's rules, without knowledge of how exploration works. To run the test on a variant:

    CLIENT=ArchivesOnReport pytest benchmarks/buggy_clients/happy_path.py
"""

from benchmarks.buggy_clients.release import Release, ReleaseError
from benchmarks.buggy_clients.styles import HasFiveBugs, Polls, PrintsPreviews
from benchmarks.buggy_clients.variants import VARIANTS

CORRECT = {"correct": Release, "Polls": Polls, "PrintsPreviews": PrintsPreviews}
CLIENTS: dict[str, type[Release]] = {**CORRECT, **VARIANTS, "HasFiveBugs": HasFiveBugs}

__all__ = ["CLIENTS", "CORRECT", "VARIANTS", "ReleaseError"]
