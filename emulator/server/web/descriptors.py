"""The limit on a process's open files, of which each connection is one."""

import sys
from contextlib import suppress

from starlette.types import ASGIApp

from emulator.base.errors import ApiError
from emulator.base.ids import Ids
from emulator.server.web.replies import logger, refusal

if sys.platform != "win32":
    import resource

# At the limit itself the loop resets connections without a word, and lazy imports fail.
_RESERVE = 16
# macOS calls its hard limit infinite, and may refuse a soft one above this.
_MACOS_OPEN_MAX = 10_240


def raise_limit() -> None:
    """Only for a process that is all ours: some programs cannot handle high descriptors."""
    if sys.platform != "win32":
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _MACOS_OPEN_MAX if hard == resource.RLIM_INFINITY else hard
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class Descriptors:
    """Turns away the connections that come too near the limit, and logs the reason once."""

    def __init__(self) -> None:
        self._ids = Ids()
        self._logged = False

    def refusal(self, descriptor: int) -> ASGIApp | None:
        """A new descriptor is the lowest free one, so its number shows how many are taken."""
        if sys.platform == "win32":
            return None
        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        if limit == resource.RLIM_INFINITY or descriptor < limit - _RESERVE:
            return None
        reason = (
            f"the server's process may have only {limit} open files, and each stream or other "
            "connection is one; close some, or raise the limit with `ulimit -n` or Docker's "
            "`--ulimit nofile`"
        )
        if not self._logged:
            self._logged = True
            logger.error("refusing connections: %s", reason)
        response = refusal(ApiError(status=503, hint=reason), self._ids.new("req"))
        response.headers["connection"] = "close"
        return response
