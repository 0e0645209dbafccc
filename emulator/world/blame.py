"""The API's refusal of what a scenario declares, as an error in that scenario."""

from collections.abc import Iterator
from contextlib import contextmanager

from emulator.base.errors import ApiError, ScenarioError, Where
from emulator.scenario.nodes import Mapping


@contextmanager
def blamed_on(config: Mapping | None, fallback: Where) -> Iterator[None]:
    """Report the API's refusal at the line of the key that it names."""
    try:
        yield
    except ApiError as error:
        message = str(error).replace("\nemulator:", ";")
        places = config.key_places() if config else {}
        named = (where for key, where in places.items() if key in message)
        where = next(named, config.where if config else fallback)
        raise ScenarioError.at(where, f"the API would refuse this: {message}") from None
