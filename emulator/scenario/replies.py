"""A scenario's `messages`: what `POST /v1/messages` answers."""

from emulator.base.errors import Where
from emulator.scenario.conditions import Condition
from emulator.scenario.fields import Part, Text
from emulator.scenario.values import lookup_in


class Reply(Part):
    when: Condition | None = None
    system: Condition | None = None
    say: Text

    @property
    def value_names(self) -> set[str]:
        return {"message", *(name for c in (self.when, self.system) if c for name in c.names)}

    def text_for(self, message: str, system: str) -> str | None:
        """None if it does not match."""
        values = {"message": message}
        for condition, text in ((self.system, system), (self.when, message)):
            if (groups := condition.match(text) if condition else {}) is None:
                return None
            values |= groups

        def find(name: str, _: Where) -> list[str] | None:
            return [values[name]] if name in values else None

        return self.say.text(lookup_in(find, "messages"))
