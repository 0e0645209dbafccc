"""The names of time zones, which schedules and a web search's location take."""

import zoneinfo
from functools import cache


@cache
def iana_timezones() -> set[str]:
    return zoneinfo.available_timezones() - {"localtime"}
