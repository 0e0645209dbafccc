"""Cron schedules, in the service's dialect."""

import re
import zoneinfo
from datetime import datetime, timedelta

from cronsim import CronSim, CronSimError

from emulator.base.clock import format_time, parse_time
from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.resources.timezones import iana_timezones
from emulator.schema.deployments import ScheduleParams

_RANGES = {
    "minute": range(60),
    "hour": range(24),
    "day-of-month": range(1, 32),
    "month": range(1, 13),
    "day-of-week": range(8),
}


def check(schedule: ScheduleParams) -> None:
    fields = schedule.expression.split()
    if problem := _syntax_problem(fields):
        raise _invalid(problem)
    if "*" not in (fields[2], fields[4]):
        raise ApiError(
            "`schedule.expression` cannot restrict both day-of-month and day-of-week; "
            "use `*` for one"
        )
    if schedule.timezone not in iana_timezones():
        zone = quoted(schedule.timezone)
        raise ApiError(f"`schedule.timezone` {zone} is not a valid IANA timezone")
    try:
        upcoming(schedule, 0, 0)
    except CronSimError as error:
        raise _invalid(str(error)) from None


def _invalid(problem: str) -> ApiError:
    return ApiError(f"`schedule.expression` is not a valid 5-field cron expression: {problem}")


def _syntax_problem(fields: list[str]) -> str | None:
    """The library's dialect is wider than the service's, which has numbers only."""
    if fields and fields[0].startswith("@"):
        return "predefined shortcuts (@daily, @hourly, ...) are not supported"
    if len(fields) != len(_RANGES):
        return f"expected {len(_RANGES)} fields, got {len(fields)}"
    for field, (name, allowed) in zip(fields, _RANGES.items(), strict=True):
        if special := re.search("[?#]|(?<![A-Z])[LW](?![A-KM-VX-Z])", field):
            return f'special character "{special[0]}" is not supported (5-field POSIX cron only)'
        if not re.fullmatch("[0-9*,/-]+", field):
            return f"invalid value {quoted(field)} in field {name}"
        for value in re.findall("(?<![0-9/])[0-9]+", field):  # A step is not a value.
            if int(value) not in allowed:
                return f"field {name} value {value} is out of range"
    return None


def upcoming(schedule: ScheduleParams, after: int, count: int) -> list[int]:
    """A time that a change of the clocks skips does not fire, and one that it repeats fires twice.

    The library gets no time zone, since it fires at a skipped midnight.
    """
    zone = zoneinfo.ZoneInfo(schedule.timezone)
    wall = datetime.fromisoformat(format_time(after)).astimezone(zone).replace(tzinfo=None)
    first, second = _moments(wall, zone)
    times: list[int] = []
    # Within a repeated hour, the times that have passed once are still to come.
    for match in CronSim(schedule.expression, wall - timedelta(microseconds=second - first)):
        first, second = _moments(match, zone)
        if len(times) >= count and all(first > each for each in times[:count]):
            break
        if first <= second:
            times = sorted([*times, *(each for each in {first, second} if each > after)])
    return times[:count]


def _moments(wall: datetime, zone: zoneinfo.ZoneInfo) -> tuple[int, int]:
    """The first and the last time that clocks show `wall`. If they skip it, these are reversed."""
    first, second = (wall.replace(tzinfo=zone, fold=fold).isoformat() for fold in (0, 1))
    return parse_time(first), parse_time(second)
