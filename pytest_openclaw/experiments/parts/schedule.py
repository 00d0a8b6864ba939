"""When a job is due. Expressions are read by the very croner that the sandbox's OpenClaw uses."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import count, islice
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pytest_openclaw.errors import TrialError
from pytest_openclaw.inputs.schema import Schema
from pytest_openclaw.sandbox.sandbox import Sandbox
from pytest_openclaw.text import counted, one_line, parse_json, quoted, suggestion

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
