"""Keeps the API requests of tests away from the real service, however their clients were built.

A client in the tests' own process may have any URL and key, so its requests are redirected as they
are sent: `redirect` decides, and `library_adapter` has the libraries ask it. A subprocess can only
be given an `environment`.
"""

from emulator.testing.offline.environment import STAND_IN_KEY, Environment
from emulator.testing.offline.library_adapter import patch_libraries
from emulator.testing.offline.redirect import Redirect, leaving_alone

__all__ = ["STAND_IN_KEY", "Environment", "Redirect", "leaving_alone", "patch_libraries"]
