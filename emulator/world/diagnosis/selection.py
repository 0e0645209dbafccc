"""The part of a world that a test asks about: all of it, one session, or a scenario's sessions."""

from collections.abc import Iterable

from emulator.world.diagnosis.findings import Finding
from emulator.world.diagnosis.journal import JournalEntry


class Selection:
    def __init__(self, session_ids: Iterable[str] | None) -> None:
        """None selects everything, also what belongs to no session."""
        self._ids = None if session_ids is None else set(session_ids)

    def has(self, session_id: str | None) -> bool:
        return self._ids is None or session_id in self._ids

    def requests(self, entries: Iterable[JournalEntry]) -> list[JournalEntry]:
        return [entry for entry in entries if self.has(entry.session_id)]

    def errors(self, errors: list[Finding]) -> list[Finding]:
        """An error without a session may concern any."""
        return [each for each in errors if each.session_id is None or self.has(each.session_id)]
