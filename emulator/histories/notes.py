"""What a scenario cannot express of a history, noted while the event is still at hand."""

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.histories.events import Event
from emulator.scenario.fields import Part, validate
from emulator.scenario.nodes import from_data

# The deepest that a part is written.
_PLACE = ("agents", "a", "turns", "0", "script", "0", "tool", "0")


class Notes:
    """What the scenario could not express. Each is said once, at its first place."""

    def __init__(self) -> None:
        self._places: dict[str, Where] = {}

    def add(self, event: Event, message: str) -> None:
        self._places.setdefault(message, event.where)

    @property
    def problems(self) -> list[Problem]:
        return sorted(Problem(where, message) for message, where in self._places.items())


def stated(**fields: object) -> Json:
    """Those that are worth writing."""
    return {key: value for key, value in fields.items() if value}


def objection(part: type[Part], fields: Json) -> str | None:
    """Why a scenario cannot hold this, if it cannot."""
    try:
        validate(part, from_data(fields, "", _PLACE))
    except ScenarioError as error:
        return error.problems[0].message
    return None


def fitted(part: type[Part], base: Json, recorded: Json, event: Event, notes: Notes) -> Json:
    """`base`, with the recorded keys that fit. The service may have values that we lack."""
    fields = dict(base)
    for key, value in recorded.items():
        if reason := objection(part, base | {key: value}):
            deed = f"wrote {quoted(base[key])} for" if key in base else "left out"
            notes.add(event, f"{deed} the {key} in this {event.type}: {reason}")
        else:
            fields[key] = value
    return fields
