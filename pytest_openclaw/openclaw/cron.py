"""Cron jobs: reading their schedules as OpenClaw does, and working out when they are due."""

import heapq
import re
from calendar import monthrange
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import islice, product, takewhile
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel

from pytest_openclaw.core.schema import Schema
from pytest_openclaw.core.text import counted, quoted, suggestion

PROBE = "cron"
"""The key of a trial's `JobListing` in `Evidence.probes`."""
MOST_TIMES = 2000
HORIZON = timedelta(days=5 * 366)
"""How far ahead schedules are compared. Long enough to hold a leap day."""

ScheduleFields = Mapping[str, Any]
"""A schedule as OpenClaw stores it."""

_EPOCH = datetime.fromtimestamp(0, UTC)
_LAST_MS = 2**46
_UNITS = {"day": 86_400_000, "hour": 3_600_000, "minute": 60_000, "second": 1000, "millisecond": 1}
_OWN_DECLARATIONS = ("skill-collection-review", "memory-core", "openclaw-backup-scheduled")
_NICKNAMES = {
    **dict.fromkeys(("@YEARLY", "@ANNUALLY"), "0 0 1 1 *"),
    **dict.fromkeys(("@DAILY", "@MIDNIGHT"), "0 0 * * *"),
    "@MONTHLY": "0 0 1 * *",
    "@WEEKLY": "0 0 * * 0",
    "@HOURLY": "0 * * * *",
}
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_YEARS_SEARCHED = 41
"""The rarest date, a leap day on a given weekday, comes within 40 years."""


class ListedJob(BaseModel):
    """A job that was in the scheduler at the end of a trial."""

    name: str
    message: str
    """Or its script or command."""
    enabled: bool = True
    schedule: dict[str, Any]


class JobListing(BaseModel):
    """The scheduler's jobs at the end of a trial, as its evidence keeps them."""

    at: datetime
    """Schedules are compared from this moment on, so a regrade gives the same result."""
    jobs: list[ListedJob]
    zone: str = "UTC"
    """The trial's, which holds for a schedule that names none."""


class Schedule(Schema):
    """When a job runs: by a cron expression, at an interval, once, or when a command says so."""

    kind: Literal["cron", "every", "at", "on-exit", "stream"]
    expr: str = ""
    zone: str | None = None
    every_ms: int = 0
    start_ms: int | None = None
    """The one time of `at`, or the time that `every` counts from."""

    def times(self, after: datetime) -> Iterator[datetime]:
        """In order, and in UTC. The one time of `at` is given even when it has passed."""
        if self.kind == "cron":
            zone = zone_named(self.zone)
            # A time that daylight saving skips is left out, and one that it repeats counts once.
            for clock in _clock_times(self.expr, after.astimezone(zone).date()):
                moment = clock.replace(tzinfo=zone).astimezone(UTC)
                if moment > after and moment.astimezone(zone).replace(tzinfo=None) == clock:
                    yield moment
        elif self.kind == "every":
            now = _ms(after)
            start = now if self.start_ms is None else self.start_ms
            first = start + max((now - start) // self.every_ms + 1, 0) * self.every_ms
            yield from map(_from_ms, range(first, _LAST_MS, self.every_ms))
        elif self.start_ms is not None:
            yield _from_ms(self.start_ms)

    def times_to_come(self, start: datetime, zone: tzinfo) -> Iterator[datetime]:
        """In a trial in that zone, which is given the job at `start`."""
        here = self.replace(zone=self.zone or str(zone))
        return (due for due in here.times(start) if due > start)

    def as_added(self, start: datetime) -> dict[str, Any]:
        """For a job that a trial is given at `start`, and that has a time to come."""
        if self.kind == "every":
            anchor = self.start_ms or _ms(start)
            return {"kind": "every", "everyMs": self.every_ms, "anchorMs": anchor}
        if self.kind == "cron":
            return {"kind": "cron", "expr": self.expr, **({"tz": self.zone} if self.zone else {})}
        return {"kind": "at", "at": next(self.times(start)).isoformat()}

    def describe(self) -> str:
        if self.kind == "cron":
            zone = self.zone or "UTC; with no tz, OpenClaw goes by its host's zone"
            return f"at {self.expr} ({zone})"
        if self.kind == "every":
            unit = next(unit for unit, size in _UNITS.items() if not self.every_ms % size)
            return f"every {counted(self.every_ms // _UNITS[unit], unit)}"
        return "once" if self.kind == "at" else f"when its {self.kind} command says so"


def due_times(
    schedules: Iterable[ScheduleFields], after: datetime, most: int = MOST_TIMES
) -> list[datetime]:
    """In order. A time that two of them share comes twice. ValueError if one cannot be read."""

    def times(schedule: Schedule) -> Iterator[datetime]:
        is_once = schedule.kind == "at"
        return takewhile(lambda due: is_once or due < after + HORIZON, schedule.times(after))

    return list(islice(heapq.merge(*(times(read_schedule(one)) for one in schedules)), most))


def read_schedule(given: Any) -> Schedule:
    """From any shape that OpenClaw accepts. An expression is read only by `Schedule.times`."""
    given = {"expr": given} if isinstance(given, str) else given
    if not isinstance(given, dict):
        raise ValueError('it has no schedule, such as {"kind": "cron", "expr": "0 9 * * *"}.')
    keys = {"expr": "cron", "cron": "cron", "everyMs": "every", "at": "at", "atMs": "at"}
    implied = next((kind for key, kind in keys.items() if key in given), "")
    kind = str(given.get("kind") or implied).strip().lower()
    if kind == "cron":
        if not (expr := str(given.get("expr") or given.get("cron") or "").strip()):
            raise ValueError("its schedule has no expr.")
        name = str(given.get("tz") or "").strip() or None
        return Schedule(kind="cron", expr=expr, zone=getattr(zone_named(name), "key", name))
    if kind == "every":
        anchor = given.get("anchorMs")
        start = _milliseconds(anchor, "anchorMs") if anchor else None
        every = _milliseconds(given.get("everyMs"), "everyMs")
        return Schedule(kind="every", every_ms=every, start_ms=start)
    if kind == "at":
        return Schedule(kind="at", start_ms=_moment(given.get("atMs") or given.get("at")))
    if kind == "on-exit" or kind == "stream":
        return Schedule.model_validate({"kind": kind})
    raise ValueError(f"a schedule's kind is cron, every, at, on-exit or stream; not {kind!r}.")


def as_schedule(written: str, zone: str | None) -> ScheduleFields:
    """From a cron expression, or a date and time."""
    if not re.match(r"\d{4}-\d\d-\d\d", written):
        return {"kind": "cron", "expr": written, "tz": zone}
    moment, default = datetime.fromisoformat(written), zone_named(zone)
    return {"kind": "at", "at": moment.replace(tzinfo=moment.tzinfo or default).isoformat()}


def zone_named(name: str | None) -> tzinfo:
    """By its name in any letter case, or by an offset such as +02:00."""
    if not name:
        return UTC
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name)
    known = available_timezones()
    if spelt := {zone.lower(): zone for zone in known}.get(name.lower()):
        return ZoneInfo(spelt)
    with suppress(ValueError):
        return datetime.strptime(name, "%z").tzinfo or UTC
    hint = suggestion(name, known) or " Give a name such as Europe/Vienna."
    raise ValueError(f"there is no time zone {quoted(name)}.{hint}")


def is_openclaws_own(entry: dict[str, Any]) -> bool:
    """Whether OpenClaw itself added this job, as it does the heartbeat."""
    payload = entry.get("payload")
    kind = payload.get("kind") if isinstance(payload, dict) else None
    owner = str(entry.get("declarationKey")).partition(":")[0]
    return kind == "heartbeat" or owner in _OWN_DECLARATIONS


def _clock_times(expression: str, start: date) -> Iterator[datetime]:
    """What the clock shows whenever the expression is due, from the beginning of a day on.

    The dialect is that of croner, OpenClaw's library. It needs Node, which this machine may lack,
    and Python's cron libraries read many expressions differently.
    """
    fields = _NICKNAMES.get(expression.upper(), expression.upper()).split()
    fields = ["0", *fields] if len(fields) == 5 else fields
    try:
        if len(fields) not in (6, 7):
            raise ValueError("it should have five, six or seven fields.")
        second, minute, hour, day, month, weekday, year = [*fields, "*"][:7]
        clock = _values(hour, "hour", 0, 23), _values(minute, "minute", 0, 59)
        times = [time(*parts) for parts in product(*clock, _values(second, "second", 0, 59))]
        months = _values(_numbered(month, _MONTHS, 1), "month", 1, 12)
        if "*/" in year or "?/" in year:
            raise ValueError("year: a step needs a range, such as 2027-2035/2.")
        years = [number for number in _values(year, "year", 1, 9999) if number >= start.year]
        is_due = _day_test(day, weekday)
    except ValueError as error:
        raise ValueError(f"{quoted(expression)} cannot be read as a schedule: {error}") from None
    for which in product(years[:_YEARS_SEARCHED], months):
        days = (date(*which, number + 1) for number in range(monthrange(*which)[1]))
        due = (one for one in days if one >= start and is_due(one))
        yield from (datetime.combine(one, at) for one in due for at in times)


def _values(field: str, name: str, low: int, high: int) -> list[int]:
    """The numbers in a list of numbers, ranges and steps."""
    values: set[int] = set()
    for item in field.split(","):
        if not (found := re.fullmatch(r"(?:[*?]|([0-9]+)-([0-9]+))(?:/([0-9]+))?|([0-9]+)", item)):
            raise ValueError(f"{name}: {quoted(item)} is not like 5, 1-5, 1-5/2, * or */2.")
        first, last = int(found[1] or found[4] or low), int(found[2] or found[4] or high)
        if not low <= first <= last <= high:
            raise ValueError(f"{name}: {item} should be from {low} up to {high}.")
        step, most = int(found[3] or 1), 7 if name == "weekday" else high - low + 1
        if not 1 <= step <= most:
            raise ValueError(f"{name}: the step in {item} should be from 1 to {most}.")
        values.update(range(first, last + 1, step))
    return sorted(values)


def _numbered(field: str, names: tuple[str, ...], first: int) -> str:
    return re.sub("|".join(names), lambda name: str(names.index(name[0]) + first), field)


def _day_test(day: str, weekday: str) -> Callable[[date], bool]:
    """Either field suffices, unless one is `*` or the weekday begins with `+`. `?` is no `*`."""
    combine = all if "*" in (day, weekday) or weekday.startswith("+") else any
    days = [_is_last_weekday] if day == "LW" else list(map(_month_day_test, day.split(",")))
    named = _numbered(weekday.removeprefix("+").replace("-SUN", "-7"), _WEEKDAYS, 0)
    weekdays = [_weekday_test(item) for item in named.split(",")]
    return lambda one: combine(any(test(one) for test in tests) for tests in (days, weekdays))


def _month_day_test(item: str) -> Callable[[date], bool]:
    """`L` is the last day, and `15W` the weekday nearest to the 15th."""
    if item == "L":
        return lambda one: one.day == _days_in_month(one)
    if nearest := re.fullmatch("([0-9]+)W", item):
        [number] = _values(nearest[1], "day", 1, 31)
        return lambda one: one.day == _nearest_weekday(one, number)
    numbers = _values(item, "day", 1, 31)
    return lambda one: one.day in numbers


def _weekday_test(item: str) -> Callable[[date], bool]:
    """`5#2` is the month's second Friday, and `5L` or `5#L` its last."""
    nth = re.search("(?:#([1-5])|#?L)$", item)
    numbers = {n % 7 for n in _values(item[: nth.start()] if nth else item, "weekday", 0, 7)}

    def is_in_week(one: date) -> bool:
        if nth and nth[1]:
            return (one.day + 6) // 7 == int(nth[1])
        return not nth or one.day + 7 > _days_in_month(one)

    return lambda one: one.isoweekday() % 7 in numbers and is_in_week(one)


def _is_last_weekday(day: date) -> bool:
    return day.day == _nearest_weekday(day, _days_in_month(day))


def _nearest_weekday(month: date, day: int) -> int | None:
    days = range(1, _days_in_month(month) + 1)
    working = (number for number in days if month.replace(day=number).weekday() < 5)
    return min(working, key=lambda number: abs(number - day)) if day in days else None


def _days_in_month(day: date) -> int:
    return monthrange(day.year, day.month)[1]


def _milliseconds(given: Any, key: str) -> int:
    with suppress(ValueError, OverflowError):
        if 1 <= (number := int(float(str(given)))) <= _LAST_MS:
            return number
    raise ValueError(f"{key} should be a number of milliseconds, not {quoted(str(given))}.")


def _moment(given: Any) -> int:
    if str(given).isdecimal():
        return _milliseconds(given, "at")
    try:
        moment = datetime.fromisoformat(str(given).strip())
    except ValueError:
        example = "2027-03-01T09:00:00Z"
        raise ValueError(f"at should be a time like {example}, not {quoted(str(given))}.") from None
    return _ms(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def _ms(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def _from_ms(milliseconds: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=milliseconds)
