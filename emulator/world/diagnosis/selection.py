"""The part of a world that a test asks about: all of it, one session, or a scenario's sessions."""

import re
from collections.abc import Iterable

from emulator.base.wire import Json
from emulator.world.diagnosis.journal import JournalEntry

_SESSION_ID = re.compile(r"sesn_01[0-9A-Za-z]{22}")


class Selection:
    def __init__(self, session_ids: Iterable[str] | None) -> None:
        """None selects everything, also what belongs to no session."""
        self._ids = None if session_ids is None else set(session_ids)

    def has(self, session_id: str | None) -> bool:
        return self._ids is None or session_id in self._ids

    def requests(self, entries: Iterable[JournalEntry]) -> list[JournalEntry]:
        return [entry for entry in entries if self.has(entry.session_id)]

    def findings(self, findings: list[Json], *, also_general: bool) -> list[Json]:
        """A finding about a session names it. One that names none may concern them all."""

        def is_selected(finding: Json) -> bool:
            named = _SESSION_ID.findall(finding["message"])
            return any(map(self.has, named)) if named else also_general

        return findings if self._ids is None else list(filter(is_selected, findings))
