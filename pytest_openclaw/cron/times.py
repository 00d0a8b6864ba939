"""When a schedule is due, so that two spellings of it can be compared."""

import heapq
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import count, islice, takewhile
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from pytest_openclaw.text import quoted, suggestion

MOST_TIMES = 2000
HORIZON = timedelta(days=5 * 366)
"""Long enough to hold a leap day."""

Schedule = Mapping[str, Any]
"""As OpenClaw stores it."""


def zone_named(name: str | None) -> tzinfo:
    if not name:
        return UTC
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name)
    known = available_timezones()
    if spelt := {zone.lower(): zone for zone in known}.get(name.lower()):
        return ZoneInfo(spelt)
    with suppress(ValueError):
        return datetime.strptime(name, "%z").tzinfo or UTC
    raise ValueError(f"there is no time zone {quoted(name)}.{suggestion(name, known)}")


def as_schedule(written: str, zone: str | None) -> Schedule:
    """From a cron expression, or a date and time."""
    if re.match(r"\d{4}-\d\d-\d\d", written):
        return {"kind": "at", "at": written, "tz": zone}
    return {"kind": "cron", "expr": written, "tz": zone}


def due_times(
    schedules: Iterable[Schedule], after: datetime, most: int = MOST_TIMES
) -> list[datetime]:
    """In order. A time that two of them share comes twice. ValueError if one cannot be read."""
    return list(islice(heapq.merge(*(_times(one, after) for one in schedules)), most))


def _times(schedule: Schedule, after: datetime) -> Iterable[datetime]:
    zone = zone_named(schedule.get("tz"))
    if schedule["kind"] == "at":
        moment = datetime.fromisoformat(schedule["at"])
        return [moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)]
    if schedule["kind"] == "every":
        times = _at_intervals(schedule["everyMs"], schedule.get("anchorMs"), after)
    elif schedule["kind"] == "cron":
        times = _by_the_clock(schedule["expr"], zone, after)
    else:
        return []  # It waits for a command, not for a time.
    return takewhile(lambda moment: moment < after + HORIZON, times)


def _at_intervals(every_ms: int, anchor_ms: int | None, after: datetime) -> Iterator[datetime]:
    now_ms = round(after.timestamp() * 1000)
    wait_ms = (anchor_ms or now_ms) - now_ms
    for due_ms in count(wait_ms if wait_ms > 0 else wait_ms % every_ms or every_ms, every_ms):
        yield after + timedelta(milliseconds=min(due_ms, HORIZON.total_seconds() * 1000))


def _by_the_clock(expression: str, zone: tzinfo, after: datetime) -> Iterator[datetime]:
    """As in OpenClaw, a time that daylight saving skips is left out, and a repeated one is one."""
    for reading in _readings(expression, after.astimezone(zone).replace(tzinfo=None)):
        moment = reading.replace(tzinfo=zone).astimezone(UTC)
        if moment > after and moment.astimezone(zone).replace(tzinfo=None) == reading:
            yield moment


def _readings(expression: str, after: datetime) -> Iterator[datetime]:
    from croniter import CroniterBadDateError, croniter  # Few cases need it.

    def walk(fields: list[str]) -> Iterator[datetime]:
        if "LW" in fields:  # The month's last weekday, which croniter lacks.
            late = walk(["26-31" if field == "LW" else field for field in fields])
            yield from filter(_ends_the_working_month, late)
            return
        with suppress(CroniterBadDateError):  # No date is left that fits.
            yield from croniter(" ".join(fields), after, second_at_beginning=True).all_next(
                datetime
            )

    fields = expression.upper().replace("?", "*").split()
    try:
        if len(fields) < 5:
            yield from walk([field.lower() for field in fields])
            return
        day, weekday = (2, 4) if len(fields) == 5 else (3, 5)
        # OpenClaw's library writes the last Friday as 5L, and + where both days must fit.
        needs_both = fields[weekday].startswith("+") or "*" in (fields[day], fields[weekday])
        fields[weekday] = re.sub(r"(\w+?)#?L\b", _last_weekday, fields[weekday].lstrip("+"))
        halves = [
            walk([*fields[:at], "*", *fields[at + 1 :]])
            for at in (day, weekday)
            if fields[day + weekday - at] != "*"
        ]
        if len(halves) < 2:
            yield from walk(fields)
            return
        previous = None
        for reading in takewhile(lambda at: at < after + 2 * HORIZON, heapq.merge(*halves)):
            if (reading == previous) == needs_both:
                yield reading
            previous = reading
    except ValueError as error:
        raise ValueError(f"{quoted(expression)} cannot be read as a schedule: {error}") from None


def _ends_the_working_month(day: datetime) -> bool:
    following = day + timedelta(days=3 if day.weekday() == 4 else 1)
    return day.weekday() < 5 and following.month != day.month


def _last_weekday(found: re.Match[str]) -> str:
    names = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
    return f"L{names.index(found[1]) if found[1] in names else found[1]}"
