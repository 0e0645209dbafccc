"""The service lists what a session has written only a moment after the session's idle."""

from emulator.base.clock import SECOND
from emulator.engine.choices import Quirk
from emulator.engine.state import Session
from emulator.resources.files import Files

_STOPS = ("session.status_idle", "session.status_terminated")


def not_listed_yet(session: Session, files: Files) -> set[str]:
    """The ids of the session's outputs that the quirk `outputs_lag` still hides."""
    outputs = [file for file in files if file.session_id == session.id and file.downloadable]
    if not outputs or not (seconds := session.choices.quirk(Quirk.OUTPUTS_LAG)):
        return set()
    history, long_ago = session.primary.log.history, session.clock.now - seconds * SECOND
    stops = (event.position for event in reversed(history) if event.type in _STOPS)
    listed_until = next((at for at in stops if at <= long_ago), 0)
    return {file.id for file in outputs if file.created_at > listed_until}
