"""Recorded values, held to the format's rules while their event is still at hand."""

from emulator.base.errors import ScenarioError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.histories.events import Event, Notes
from emulator.scenario.fields import Part, validate
from emulator.scenario.nodes import from_data

# The deepest that a part is written.
_PLACE = ("agents", "a", "turns", "0", "script", "0", "tool", "0")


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
