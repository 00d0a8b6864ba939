"""The parts of a text that differ from one run to the next without anything being wrong."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import product
from typing import Literal, NamedTuple, Self
from zoneinfo import ZoneInfo, available_timezones

import regex
from dateutil.parser import parse

from pytest_openclaw.core.code_mode import CELL
from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.secrets import MASK
from pytest_openclaw.grading.checks.patterns import MAX_SECONDS

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_WEEKDAY = f"(?:(?:{'|'.join(_WEEKDAYS)})[a-z]{{0,6}},? )?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT|[+-]\d\d:?\d\d))?"

_DAY = timedelta(days=1)
_EPOCH = datetime(1970, 1, 1)
_LEAP_YEAR = 2028
_CLOCK_SKEW = timedelta(seconds=5)
"""A container engine in a virtual machine has a clock of its own."""

_IDS = (
    r"\b(?P<fixed>[0-9a-f]{8}-[0-9a-f]{4}-[35][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12})\b",  # A hash.
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    r"\b(?P<tab>[0-9A-F]{32})\b",  # Unless the browser gave it, it is a checksum.
    r'(?<=CONTENT id=\\*")[0-9a-f]{16}',
    r"(?<=agent:[\w-]+:)[0-9a-f]{12}\b",
    r'(?<=Revision\\*": \\*"sha256:)[\w-]{43}',  # Of a job, whose random id it covers.
    r"(?<=\(session )[a-z0-9-]+(?=, pid )",
    r'(?<=\bpid\\*"?:? )\d+',
    r"(?<=(?:127\.0\.0\.1|localhost):)(?:\d{5}|(?P<fixed>\d{4}))\b",  # Free ports are high.
)
# The prefix depends on whether the browser was first looked at before or after the page came.
# So does the snapshot's length.
_IDS_IN_PAGES = (r"(?<=\[ref=)(?:f\d+)?e\d+(?=\])", r'(?<="chars\\*": )\d+')
# A digest of a transcript's place in the store, and the model, which a replay has none of.
_IDS_IN_SESSIONS = (
    r'(?<="source\\*": \\*")[\w-]{43}(?=\\*")',
    r'(?<="model\\*": \\*")[^"\\]+(?=\\*",(?:\s|\\+n)*\\*"contextTokens)',
)
_IDS_IN_CELLS = (r'(?<="(?:counterScope|runId|sessionId)": ")[\w-]+',)
_DATES = (
    rf"\b{_WEEKDAY}\d{{4}}-\d\d-\d\d(?:[T ]{_TIME})?",
    rf"\b{_WEEKDAY}{_MONTH} +\d\d?(?:st|nd|rd|th)?,? "
    rf"(?:{_TIME}(?: \d{{4}})?|\d{{4}}(?: - {_TIME})?)",
    rf"\b{_WEEKDAY}\d\d? {_MONTH} \d{{4}}(?: {_TIME})?",
    r"\b1[7-9]\d{11}\b",  # Milliseconds since 1970.
    r'(?<=Ms\\*": )(?P<setting>\d+)',
)
_MEASURED = re.compile(
    r'((?i:duration|took|elapsed|runtime|uptime|latency)Ms|next(Run|Wake)At(Ms)?)\\*": \\*"?\Z'
)
# Their figures are OpenClaw's own timings.
_REPORTS_TIMES = re.compile(r"automations|cron|memory_search|sessions?(_\w+)?|subagents")
_NAMES_A_PROCESS = r"(?<=\bkill(?: -\w+| \d+)* |\bpid\W{1,4}|-p |/proc/|(?:\.1|localhost):)"
# What `ls -l` says of owners, others' rights, the disk and the time depends on the sandbox.
_LISTING = re.compile(
    r"^total \d+(?=\n[-dl][-rwx]{2})"
    rf"|^([-dl])([-rwxsS]{{3}})[-rwxsStT]{{6}}[.+@]? +\d+ +\S+ +\S+ +(\S+) {_MONTH} +\d+ +[\d:]+ ",
    re.MULTILINE,
)


def with_placeholders(text: str, places: Mapping[str, str]) -> str:
    """The text with a sandbox's own paths and addresses replaced by their names."""
    for name, place in sorted(places.items(), key=lambda item: len(item[1]), reverse=True):
        text = re.sub(
            rf"(?:(?<![\w.-])|(?<=\\n)){re.escape(place)}(?![\w-])", f"{{{{@{name}}}}}", text
        )
    return text


def fill(text: str, places: Mapping[str, str]) -> str:
    return re.sub(r"\{\{@([\w-]+)\}\}", lambda found: places.get(found[1], found[0]), text)


class Value(NamedTuple):
    """A part of a text that `mask` took out."""

    text: str
    kind: Literal["masked", "id", "date", "measured", "fixed"]
    """A fixed one only looks like the others. It is taken out as recordings' keys require."""


def mask(text: str, own_masks: Sequence[str] = (), tool: str = "") -> tuple[str, list[Value]]:
    """The text without its dates and ids, and those. `tool` is the one whose result it is."""
    values = []
    is_cell = tool in (CELL, "wait")
    if is_cell:  # Its result is any tool's, as JSON without spaces.
        text = re.sub(r'(?<=\w"):(?=\S)', ": ", text)

    def masked(found: regex.Match[str]) -> str:
        values.append(Value(found[0], "masked"))
        return "<id>"

    def listing(found: re.Match[str]) -> str:
        kind, mode, size = found.groups()
        if kind != "-":
            return {"d": "folder ", "l": "link "}.get(kind, "total")
        values.append(Value(f"-{mode}", "fixed"))
        return f"file {size} "

    def identifier(found: regex.Match[str]) -> str:
        is_fixed = found["fixed"] or (found["tab"] and tool != "browser" and not is_cell)
        values.append(Value(found[0], "fixed" if is_fixed else "id"))
        return "<id>"

    def date(found: regex.Match[str]) -> str:
        before = found.string[max(found.start() - 40, 0) : found.start()]
        if (found[0].isdigit() and (is_cell or _REPORTS_TIMES.fullmatch(tool))) or _MEASURED.search(
            before
        ):
            values.append(Value(found[0], "measured"))
        else:
            values.append(Value(found[0], "fixed" if found["setting"] else "date"))
        return "<date>"

    # A secret that can be filled in again has a name; on another machine it may only be masked.
    text = re.sub(r"\{\{@env_\w+\}\}", MASK, text)
    for pattern in own_masks:
        try:
            text = regex.sub(pattern, masked, text, flags=regex.MULTILINE, timeout=MAX_SECONDS)
        except TimeoutError:
            raise TrialError(f"The mask /{pattern}/ took over {MAX_SECONDS} s.") from None
    ids = _IDS + _IDS_IN_CELLS * is_cell + _IDS_IN_PAGES * (is_cell or tool == "browser")
    ids += _IDS_IN_SESSIONS * (is_cell or tool in ("sessions_list", "sessions_history"))
    text = regex.sub("|".join(ids), identifier, _LISTING.sub(listing, text))
    return regex.sub("|".join(_DATES), date, text), values


def with_dates(text: str, change: Callable[[str], str]) -> str:
    return regex.sub("|".join(_DATES), lambda found: change(found[0]), text)


@dataclass(frozen=True)
class _Date:
    """A date as it was written, with or without a time."""

    reading: datetime
    """On the wall clock."""
    unit: timedelta
    offset: timedelta | None
    weekday_error: int
    """The days by which its weekday is wrong."""
    layouts: frozenset[str]

    @classmethod
    def read(cls, text: str, year: int) -> Self | None:
        """None for a date that does not exist. `year` is for one that has none."""
        if text.isdigit():
            moment = _EPOCH + timedelta(milliseconds=int(text))
            return cls(moment, timedelta(seconds=1), timedelta(), 0, frozenset({"0"}))
        time = regex.search(rf"(?<!\d){_TIME}", text)
        day = text.replace(time[0], " ") if time else text
        try:
            iso = re.search(r"\d{4}-\d\d-\d\d", day)
            start = datetime(year, 1, 1)
            date = datetime.fromisoformat(iso[0]) if iso else parse(day.strip(" -"), default=start)
            moment = parse(time[0], default=date) if time else date
        except (ValueError, OverflowError):
            return None
        units = (_DAY, timedelta(minutes=1), timedelta(seconds=1))
        clock = re.match(r"[\d:]*", time[0] if time else "")
        unit = units[clock[0].count(":") if clock else 0]
        named = _WEEKDAYS.index(text[:3]) if text[:3] in _WEEKDAYS else moment.weekday()
        error = (named - moment.weekday()) % 7
        return cls(moment.replace(tzinfo=None), unit, moment.utcoffset(), error, _layouts(text))


def _layouts(text: str) -> frozenset[str]:
    """What is left without its figures and names. May is both a short name and a long one."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)", "th", re.sub(" +", " ", text))
    text = re.sub(r"\d+", "0", re.sub("[AP]M", "AM", text))
    return frozenset(
        re.sub(r"[A-Z][a-z]{2}([a-z]*)", lambda name: "long" if name[1] else "short", spelling)
        for spelling in (text, text.replace("May", "March"))
    )


@dataclass(frozen=True)
class Period:
    """When a trial began and ended."""

    start: datetime
    end: datetime


def has_moved(old: str, new: str, then: Period | None, now: Period, zones: list[tzinfo]) -> bool:
    """Whether a date has moved by as much as the clock has, in one of these time zones.

    Where it is not known when the recording was made, only the present counts.
    """
    before, after = _Date.read(old, (then or now).start.year), _Date.read(new, now.start.year)
    if not (before and after and before.layouts & after.layouts):
        return False
    if before.weekday_error != after.weekday_error:
        return False
    pairs = [(zone, zone) for zone in zones]
    if before.offset is not None and after.offset is not None:
        if abs(after.offset - before.offset) > timedelta(hours=1):  # More than summer time.
            return False
        pairs = [(timezone(before.offset), timezone(after.offset))]
    shift = after.reading - before.reading
    # Nine o'clock tomorrow moves by whole days.
    units = {after.unit, *([] if shift % _DAY else [_DAY])}
    for (old_zone, new_zone), unit in product(pairs, units):
        earliest, latest = _readings(now, new_zone, unit)
        if not then:
            if earliest <= after.reading < latest + unit and unit == after.unit:
                return True
            continue
        first, last = _readings(then, old_zone, unit)
        if shift and earliest - last <= shift <= latest - first:
            return True
    return False


def is_near(old: str, new: str, lag: timedelta) -> bool:
    """Whether two readings of a clock that was set alike differ by no more than a replay's lag."""
    before, after = _Date.read(old, _LEAP_YEAR), _Date.read(new, _LEAP_YEAR)
    if not (before and after and before.layouts & after.layouts and before.offset == after.offset):
        return False
    return after.unit < _DAY and abs(after.reading - before.reading) <= lag + max(
        _CLOCK_SKEW, after.unit
    )


def _readings(period: Period, zone: tzinfo, unit: timedelta) -> Iterator[datetime]:
    """What a clock that shows whole units read at its start and at its end."""
    for moment in (period.start - _CLOCK_SKEW, period.end + _CLOCK_SKEW):
        reading = moment.astimezone(zone).replace(tzinfo=None)
        yield reading - (reading - _EPOCH) % unit


def zones_named(text: str) -> list[tzinfo]:
    names = set(re.findall(r"\b[A-Z][a-z]{2,10}(?:/[A-Z][\w-]+){1,2}", text))
    return [UTC, *map(ZoneInfo, sorted(names & available_timezones()))]


def rename(text: str, new_ids: Mapping[str, str]) -> str:
    if not new_ids:
        return text
    # A short number is a pid or a port only where one is expected, and not in `head -n 57`.
    known = "|".join(
        (_NAMES_A_PROCESS if old.isdigit() and len(old) < 6 else "") + regex.escape(old)
        for old in sorted(new_ids, key=len, reverse=True)
    )
    return regex.sub(rf"(?<!\w)(?:{known})(?!\w)", lambda found: new_ids[found[0]], text)
