"""Every error and warning of a world, each with the session that it is about."""

from emulator.base.wire import Json
from emulator.judging import checks
from emulator.world.diagnosis.findings import Finding
from emulator.world.sessions.records import SessionRecord
from emulator.world.world import World

_NEWEST_SHOWN = 200
# The other warnings about the present state, such as an open call, are a session's normal course.
_CLIENT_MISTAKES = ("late_stream", "send_before_stream")


def findings(world: World, record: SessionRecord | None) -> list[Json]:
    """The oldest first, and the errors last."""
    scenario = record.scenario if record else world.library.preferred.scenario
    warnings = [Finding("scenario", each.message, where=each.where) for each in scenario.warnings]
    recorded = world.findings.warnings
    present = [each for each in checks.warnings(world) if each not in recorded]
    return [
        *(_view(each, "warning") for each in [*warnings, *recorded[-_NEWEST_SHOWN:]]),
        *(_view(each, "warning", is_present=True) for each in present[-_NEWEST_SHOWN:]),
        *(_view(each, "error") for each in world.findings.errors[-_NEWEST_SHOWN:]),
    ]


def _view(found: Finding, level: str, *, is_present: bool = False) -> Json:
    return {
        "code": found.code,
        "is_provisional": is_present and found.code not in _CLIENT_MISTAKES,
        "level": level,
        "message": found.description,
        "session_id": found.session_id,
    }
