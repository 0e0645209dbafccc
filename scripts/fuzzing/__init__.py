"""The fuzzers. A case is a run of inputs that depends on its seed and its number alone."""

import asyncio
from random import Random
from unittest import mock

from fuzzing import importer, loader, requests
from fuzzing.tally import Tally

TARGETS = {"loader": loader.case, "importer": importer.case, "requests": requests.case}


def run_case(target: str, seed: int, case: int, tally: Tally) -> None:
    random = Random(f"{target}/{seed}/{case}")
    status = random.choice([200, 200, 302, 500])

    async def attempt(_: object) -> tuple[int, None]:
        """A mutated URL could name any host, so no webhook leaves the process."""
        return status, None

    with mock.patch("emulator.server.web.webhook_request.attempt", attempt), tally.watching():
        asyncio.run(TARGETS[target](random, tally))
