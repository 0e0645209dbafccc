"""The parts of a scenario that a test never reached."""

from collections.abc import Iterator

from emulator.base.errors import Problem
from emulator.base.text import quoted
from emulator.scenario.model import Scenario


def unused_parts(
    scenario: Scenario, taken: set[int], *, is_shared: bool
) -> Iterator[tuple[str, Problem]]:
    """Warnings, as code and problem. `taken` has the `id` of each part that has been played.

    A scenario that all of a server's worlds share has its `if_denied` and `if_error` for some only.
    """
    for key, entry in scenario.document.agents.items():
        for rule in entry.turns or ():
            if not (id(rule) in taken or rule.optional):
                message = f"no message took this turn of {quoted(key)}"
                yield "unused_turn", Problem(rule.where, message)
        # A call that was never made lies in an unused turn or branch, or past an interrupt.
        for call in (each for each in entry.calls() if id(each) in taken):
            for branch in call.if_result if is_shared else call.branches:
                if not (id(branch) in taken or branch.optional):
                    message = (
                        f"no result of {quoted(call.name)} took this branch; "
                        'if it is for another test, give it "optional: true"'
                    )
                    yield "unused_branch", Problem(branch.where, message)
    for reply in scenario.document.messages:
        if id(reply) not in taken:
            yield "unused_turn", Problem(reply.where, "no call to /v1/messages took this reply")
