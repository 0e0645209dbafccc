"""Cron schedules, in the service's dialect."""

import re
import zoneinfo
from datetime import datetime
from functools import cache
from itertools import islice

from cronsim import CronSim, CronSimError

from emulator.base.clock import format_time, parse_time
from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.schema.deployments import ScheduleParams

# Numbers and three-letter names, which leaves out the library's L, W and #.
_FIELD = re.compile(r"(?:[0-9*,/-]|(?<![0-9a-z])[a-z]{3}(?![0-9a-z]))+", re.ASCII | re.IGNORECASE)


def check(schedule: ScheduleParams) -> None:
    fields = schedule.expression.split()
    if len(fields) != 5 or not all(map(_FIELD.fullmatch, fields)):
        raise ApiError(
            "`schedule.expression` must be a 5-field POSIX cron expression",
            hint="seconds, years, L, W, #, ? and shortcuts such as @daily are not supported",
        )
    if "*" not in (fields[2], fields[4]):
        raise ApiError(
            "`schedule.expression` cannot restrict both day-of-month and day-of-week; "
            "use `*` for one"
        )
    if schedule.timezone not in _timezones():
        raise ApiError(f"`schedule.timezone` {quoted(schedule.timezone)} is not an IANA time zone")
    try:
        upcoming(schedule, 0, 0)
    except CronSimError as error:
        raise ApiError(f"`schedule.expression` is invalid: {error}") from None


def upcoming(schedule: ScheduleParams, after: int, count: int) -> list[int]:
    zone = zoneinfo.ZoneInfo(schedule.timezone)
    start = datetime.fromisoformat(format_time(after)).astimezone(zone)
    # With a field for seconds, the library follows the wall clock through a change of daylight
    # saving time, as the service does. Without one it makes up for skipped times, like Debian.
    moments = CronSim(f"0 {schedule.expression}", start)
    return [parse_time(moment.isoformat()) for moment in islice(moments, count)]


@cache
def _timezones() -> set[str]:
    return zoneinfo.available_timezones() - {"localtime"}
