"""A subscription's calendar. Times are seconds since 1970."""

import calendar
from datetime import UTC, datetime

from tillproof.providers.interface import Json

HOUR = 3600
DAY = 24 * HOUR

_DAYS, _MONTHS = {"day": 1, "week": 7}, {"month": 1, "year": 12}


def after(anchor: int, recurring: Json, periods: int) -> int:
    """Counted from the anchor, so that a plan begun on the 31st renews on the last day of each month."""
    interval, count = recurring["interval"], int(recurring["interval_count"]) * periods
    if interval in _DAYS:
        return anchor + count * _DAYS[interval] * DAY
    start = datetime.fromtimestamp(anchor, UTC)
    year, month = divmod(start.year * 12 + start.month - 1 + count * _MONTHS[interval], 12)
    day = min(start.day, calendar.monthrange(year, month + 1)[1])
    return int(start.replace(year=year, month=month + 1, day=day).timestamp())


def length_of(recurring: Json) -> tuple[str, int]:
    return recurring["interval"], recurring["interval_count"]
