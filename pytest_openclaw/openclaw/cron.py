"""Cron jobs: listing those in OpenClaw's scheduler, and working out when they are due."""

import heapq
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import count, islice, takewhile
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.schema import Schema
from pytest_openclaw.core.text import counted, one_line, parse_json, quoted, suggestion
from pytest_openclaw.sandbox.sandbox import Sandbox

# The scheduler's jobs at the end of a trial, as they are kept in its evidence.

PROBE = "cron"


class ListedJob(BaseModel):
    name: str
    message: str
    """Or its script or command."""
    enabled: bool = True
    schedule: dict[str, Any]


class JobListing(BaseModel):
    at: datetime
    """Schedules are compared from this moment on, so a regrade gives the same result."""
    jobs: list[ListedJob]


# When a schedule is due, so that two spellings of it can be compared.

MOST_TIMES = 2000
HORIZON = timedelta(days=5 * 366)
"""Long enough to hold a leap day."""

ScheduleFields = Mapping[str, Any]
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


def as_schedule(written: str, zone: str | None) -> ScheduleFields:
    """From a cron expression, or a date and time."""
    if re.match(r"\d{4}-\d\d-\d\d", written):
        return {"kind": "at", "at": written, "tz": zone}
    return {"kind": "cron", "expr": written, "tz": zone}


def due_times(
    schedules: Iterable[ScheduleFields], after: datetime, most: int = MOST_TIMES
) -> list[datetime]:
    """In order. A time that two of them share comes twice. ValueError if one cannot be read."""
    return list(islice(heapq.merge(*(_times(one, after) for one in schedules)), most))


def _times(schedule: ScheduleFields, after: datetime) -> Iterable[datetime]:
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


# When a job is due. Expressions are read by the very croner that the sandbox's OpenClaw uses.

LISTED = 5
_LAST_MS = 2**46
_UNITS = {"day": 86_400_000, "hour": 3_600_000, "minute": 60_000, "second": 1000, "millisecond": 1}

# Croner is asked for readings of the clock only: at a change of daylight saving, OpenClaw overrules
# it. It is asked for enough to get past an hour that is skipped or repeated.
_READ_CLOCK = """
const [folder, asked] = process.argv.slice(1);
const { Cron } = require("node:module").createRequire(`${folder}/`)("croner");
console.log(JSON.stringify(JSON.parse(asked).map(([expr, after]) => {
  try {
    return new Cron(expr, { utcOffset: 0 }).nextRuns(130, new Date(after)).map(Number);
  } catch (error) {
    return error.message.replace(/^CronPattern: /, "");
  }
})));
"""


class Schedule(Schema):
    kind: Literal["cron", "every", "at", "on-exit", "stream"]
    expr: str = ""
    zone: str | None = None
    every_ms: int = 0
    start_ms: int | None = None
    """The one time of `at`, or the time that `every` counts from."""

    def as_added(self) -> dict[str, Any]:
        """A trial starts no watcher, and a time that has passed would be refused."""
        if self.kind != "cron":
            return {"kind": "every", "everyMs": 86_400_000}
        return {"kind": "cron", "expr": self.expr, **({"tz": self.zone} if self.zone else {})}

    def describe(self) -> str:
        if self.kind == "cron":
            zone = self.zone or "UTC; with no tz, OpenClaw goes by its host's zone"
            return f"at {self.expr} ({zone})"
        if self.kind == "every":
            unit = next(unit for unit, size in _UNITS.items() if not self.every_ms % size)
            return f"every {counted(self.every_ms // _UNITS[unit], unit)}"
        return "once" if self.kind == "at" else f"when its {self.kind} command says so"


def read_schedule(given: Any) -> Schedule:
    """Raise ValueError for one that OpenClaw would refuse."""
    given = {"expr": given} if isinstance(given, str) else given
    if not isinstance(given, dict):
        raise ValueError('it has no schedule, such as {"kind": "cron", "expr": "0 9 * * *"}.')
    keys = {"expr": "cron", "cron": "cron", "everyMs": "every", "at": "at", "atMs": "at"}
    implied = next((kind for key, kind in keys.items() if key in given), "")
    kind = str(given.get("kind") or implied).strip().lower()
    if kind == "cron":
        if not (expr := str(given.get("expr") or given.get("cron") or "").strip()):
            raise ValueError("its schedule has no expr.")
        return Schedule(kind="cron", expr=expr, zone=_zone(str(given.get("tz") or "").strip()))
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


async def next_times(
    sandbox: Sandbox, asked: Sequence[tuple[Schedule, datetime]]
) -> list[list[datetime] | str]:
    """For each schedule, its first times after a moment, or what is wrong with its expression."""
    crons = [(s.expr, _ms(_reading(s, now))) for s, now in asked if s.kind == "cron"]
    readings = iter(await _ask_croner(sandbox, crons) if crons else [])
    answers: list[list[datetime] | str] = []
    for schedule, now in asked:
        if schedule.kind != "cron":
            answers.append(list(islice(_plain_times(schedule, now), LISTED)))
        elif isinstance(found := next(readings), str):
            answers.append(one_line(found))
        else:
            answers.append(list(islice(_real_times(schedule, found, now), LISTED)))
    return answers


async def _ask_croner(sandbox: Sandbox, crons: list[tuple[str, int]]) -> list[list[int] | str]:
    folder, _ = await sandbox.find_openclaw()
    done = await sandbox.run(["node", "-e", _READ_CLOCK, folder, json.dumps(crons)])
    if done.code:
        raise TrialError(f"OpenClaw's cron library could not be run: {one_line(done.stderr)}")
    return list(parse_json(done.stdout))


def _real_times(schedule: Schedule, readings: list[int], now: datetime) -> Iterator[datetime]:
    """A reading that daylight saving skips is left out, and one that it repeats counts once."""
    for reading in map(_from_ms, readings):
        local = reading.replace(tzinfo=ZoneInfo(schedule.zone) if schedule.zone else UTC)
        moment = local.astimezone(UTC)
        if moment > now and _reading(schedule, moment) == reading:
            yield local


def _plain_times(schedule: Schedule, now: datetime) -> Iterator[datetime]:
    start = _ms(now) if schedule.start_ms is None else schedule.start_ms
    if schedule.kind == "every":
        first = max((_ms(now) - start) // schedule.every_ms + 1, 0)
        for step in count(first):
            if (due := start + step * schedule.every_ms) > _LAST_MS:
                return
            yield _from_ms(due)
    elif start > _ms(now):
        yield _from_ms(start)


def _reading(schedule: Schedule, moment: datetime) -> datetime:
    """What a clock in the schedule's zone shows then, written as if it were UTC."""
    zone = ZoneInfo(schedule.zone) if schedule.zone else UTC
    return moment.astimezone(zone).replace(tzinfo=UTC)


def _zone(name: str) -> str | None:
    if not name:
        return None
    known = available_timezones()
    if zone := {zone.lower(): zone for zone in known}.get(name.lower()):
        return zone
    hint = suggestion(name, known) or " Give a name such as Europe/Vienna."
    raise ValueError(f"there is no time zone {quoted(name)}.{hint}")


def _milliseconds(given: Any, key: str) -> int:
    try:
        if 1 <= (number := int(float(str(given)))) <= _LAST_MS:
            return number
    except (ValueError, OverflowError):
        pass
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
    return int(moment.timestamp() * 1000)


def _from_ms(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


_OWN_DECLARATIONS = ("skill-collection-review", "memory-core", "openclaw-backup-scheduled")


def is_openclaws_own(entry: dict[str, Any]) -> bool:
    payload = entry.get("payload")
    kind = payload.get("kind") if isinstance(payload, dict) else None
    owner = str(entry.get("declarationKey")).partition(":")[0]
    return kind == "heartbeat" or owner in _OWN_DECLARATIONS
