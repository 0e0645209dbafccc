"""The API's refusal of what a scenario declares, as an error in that scenario."""

from collections.abc import Iterator
from contextlib import contextmanager

from emulator.base.errors import ApiError, Problem, Where
from emulator.base.text import quoted
from emulator.scenario.nodes import Mapping


@contextmanager
def blamed_on(
    config: Mapping | None,
    fallback: Where,
    problems: list[Problem],
    keys: dict[str, str] | None = None,
) -> Iterator[None]:
    """Add the API's refusal to `problems`, at the line of the first key that it names.

    `keys` gives the scenario's names for ids, which may be generated and so mean nothing to users.
    """
    try:
        yield
    except ApiError as error:
        message = str(error).replace("\nemulator:", ";")
        for record_id, name in (keys or {}).items():
            message = message.replace(f"subagent {record_id} ", f"subagent {quoted(name)} ")
        places = config.key_places() if config else {}
        named = min((key for key in places if key in message), key=message.index, default="")
        where = places.get(named, config.where if config else fallback)
        problems.append(Problem(where, f"the API would refuse this: {message}"))
