"""The cron jobs that a trial is given: reading OpenClaw's files of them, and a trial's copies."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located, read_text
from pytest_openclaw.core.schema import Schema
from pytest_openclaw.core.text import (
    block,
    map_strings,
    parse_json,
    parse_json5,
    printable,
    quoted,
    suggestion,
)
from pytest_openclaw.openclaw.cron import Schedule, is_openclaws_own, read_schedule, zone_named

JOB_FILES = ("jobs.json", "cron/jobs.json")

_TIMES_LISTED = 5
# For each kind of payload: the key that it needs, then the others that a trial keeps.
_KEPT = {
    "agentTurn": ("message", "lightContext", "toolsAllow"),
    "systemEvent": ("text", "toolsAllow"),
    "command": ("argv", "cwd", "env", "input", "timeoutSeconds", "noOutputTimeoutSeconds"),
    "script": ("script", "timeoutSeconds", "toolBudget", "toolsAllow"),
}
_OVERRULED = ("model", "fallbacks", "thinking", "timeoutSeconds", "trigger")
# The author's own installation, which a job in a local sandbox could otherwise reach.
_INSTALLED = re.compile(
    r"(?:~|\$HOME|\$\{HOME\}|(?<![\w.}-])(?:/[\w.@-]+)+)/\.openclaw(?![\w.-])"
    r"(?:(?P<workspace>/workspace(?:-[\w-]+)?(?![\w.-]))|(?P<skills>(?=/skills\b)))?"
)


class Job(Schema):
    """A cron job, less all that could reach anything outside a trial."""

    name: str
    schedule: Schedule
    payload: dict[str, Any]
    """With no model and no recipient in it, and placeholders for the author's ~/.openclaw."""
    left_out: tuple[str, ...] = ()
    enabled: bool = True
    agent: str | None = None
    to: str | None = None
    """The chat that it delivers to, where the trial has a channel: a name, or the file's id."""

    @property
    def asks_the_model(self) -> bool:
        return self.payload["kind"] in ("agentTurn", "systemEvent")

    @property
    def may_hide_skills(self) -> bool:
        is_limited = self.payload.get("toolsAllow", ["*"]) != ["*"]
        return self.asks_the_model and bool(is_limited or self.payload.get("lightContext"))

    def describe(self, now: datetime) -> str:
        """When it is next due, and what a trial leaves out of it."""
        line, zone = (
            f"Job {self.name} runs {self.schedule.describe()}.",
            zone_named(self.schedule.zone),
        )
        coming = islice(self.schedule.times(now), _TIMES_LISTED)
        if times := [time.astimezone(zone) for time in coming if time > now]:
            clock = "%H:%M:%S" if any(time.second for time in times) else "%H:%M"
            listed = ", ".join(time.strftime(f"%a %Y-%m-%d {clock} %Z") for time in times)
            line += f" Next: {listed}."
        elif self.schedule.kind == "at":
            line += " Its time has passed."
        if self.left_out:
            line += f" A trial runs it without its {', '.join(self.left_out)}."
        return printable(line)

    def under_test(self) -> "Job":
        """As a skill's job runs: enabled, and for whichever agent the trial has."""
        return self.replace(enabled=True, agent=None)

    def as_added(self, workspace: str, state: str, start: datetime) -> dict[str, Any]:
        """For `cron.add`. Built from nothing, so that no new way to deliver can come along."""

        def fill_in(text: str) -> str:
            return text.replace("{{workspace}}", workspace).replace("{{state}}", state)

        return {
            "name": self.name,
            "enabled": self.enabled,
            "schedule": self.schedule.as_added(start),
            "sessionTarget": "main" if self.payload["kind"] == "systemEvent" else "isolated",
            "wakeMode": "now",
            "payload": map_strings(self.payload, fill_in),
            "delivery": {"mode": "none"},
            "failureAlert": False,
            **({"agentId": self.agent} if self.agent else {}),
        }


def find_jobs(root: Path) -> list[Job]:
    found = [root / name for name in JOB_FILES if (root / name).exists()]
    if len(found) > 1:
        raise InputError(located(found[0], None, f"there is {JOB_FILES[1]} too. Keep one."))
    return read_jobs(found[0]) if found else []


def read_jobs(path: Path) -> list[Job]:
    """`{"jobs": [...]}`, a list of jobs, or one job."""
    text = read_text(path)
    document = _parse(text, path)
    entries = document.get("jobs", [document]) if isinstance(document, dict) else document
    if not isinstance(entries, list) or not entries:
        raise InputError(located(path, None, 'it holds no job. Write {"jobs": [{...}]}.'))
    jobs: dict[str, Job] = {}
    for number, entry in enumerate(entries, start=1):
        if not isinstance(entry, dict):
            raise InputError(located(path, None, f"job {number} should be keys and values."))
        if is_openclaws_own(entry):
            continue
        name = " ".join(str(entry.get("name") or entry.get("id") or f"job-{number}").split())
        before, found, _ = text.partition(f'"{name}"')
        origin = located(path, before.count("\n") + 1 if found else None, f"job {quoted(name)}: ")
        try:
            if name in jobs:
                raise ValueError("another job has this name.")
            jobs[name] = read_job(name, entry)
        except ValueError as error:
            raise InputError(f"{origin}{error}") from None
    if not jobs:
        raise InputError(located(path, None, "it holds only OpenClaw's own jobs."))
    return list(jobs.values())


def _parse(text: str, path: Path) -> Any:
    try:
        return parse_json(text)
    except ValueError as strict:
        try:
            return parse_json5(text)  # OpenClaw allows comments and trailing commas.
        except ValueError:
            line, why = getattr(strict, "lineno", None), getattr(strict, "msg", strict)
            raise InputError(located(path, line, f"not valid JSON: {why}.")) from None


def read_job(name: str, entry: dict[str, Any]) -> Job:
    # Early versions kept the payload's keys in the job itself.
    given = entry["payload"] if isinstance(entry.get("payload"), dict) else entry
    kind = _kind(given)
    needed = _KEPT[kind][0]
    if kind == "systemEvent" and "text" not in given:
        given = {**given, "text": given.get("message")}
    payload = {key: given[key] for key in _KEPT[kind] if given.get(key) is not None}
    if kind == "command":
        argv = payload.get("argv")
        if not (isinstance(argv, list) and argv and all(isinstance(a, str) for a in argv)):
            raise ValueError('argv should be a list of texts, such as ["sh", "-lc", "date"].')
    elif not (isinstance(payload.get(needed), str) and payload[needed].strip()):
        raise ValueError(f"its payload has no {needed}.")
    payload = map_strings(payload, lambda text: _INSTALLED.sub(_placeholder, text))
    if "cwd" in payload and not re.match(r"\{\{workspace\}\}(/|$)|/tmp/?$", str(payload["cwd"])):
        raise ValueError(
            f"its cwd, {quoted(str(payload['cwd']))}, is no folder of the trial. "
            "Name one under ~/.openclaw/workspace, which stands for the trial's workspace."
        )
    schedule = read_schedule(entry.get("schedule"))
    if schedule.kind == "cron" and not any(schedule.times(datetime.now(UTC))):
        raise ValueError(f"{quoted(schedule.expr)} is no schedule: no date fits it.")
    return Job(
        name=name,
        schedule=schedule,
        payload={"kind": kind, **payload},
        left_out=tuple(_left_out(entry, given, payload)),
        enabled=entry.get("enabled") is not False,
        agent=str(entry["agentId"]) if entry.get("agentId") else None,
        to=_recipient(entry, given) if kind != "systemEvent" else None,
    )


def _recipient(entry: dict[str, Any], given: dict[str, Any]) -> str | None:
    delivery = block(entry, "delivery")
    by_default = "announce" if given.get("deliver", "message" in given) else "none"
    is_announced = delivery.get("mode", by_default) == "announce"
    return str(delivery.get("to") or given.get("to") or "owner") if is_announced else None


def _placeholder(found: re.Match[str]) -> str:
    return "{{workspace}}" if found.lastgroup else "{{state}}"


def _kind(payload: dict[str, Any]) -> str:
    if written := payload.get("kind"):
        if kind := {name.lower(): name for name in _KEPT}.get(str(written).strip().lower()):
            return kind
        hint = suggestion(str(written), _KEPT) or f" The kinds are: {', '.join(_KEPT)}."
        raise ValueError(f"OpenClaw has no payload of kind {quoted(str(written))}.{hint}")
    if kind := next((kind for kind, keys in _KEPT.items() if keys[0] in payload), None):
        return kind
    raise ValueError('it has no payload, such as {"kind": "agentTurn", "message": "..."}.')


def _left_out(entry: dict[str, Any], given: dict[str, Any], kept: dict[str, Any]) -> Iterator[str]:
    delivery = entry.get("delivery")
    if given.get("deliver") or (isinstance(delivery, dict) and delivery.get("mode") != "none"):
        yield "delivery"
    yield from (key for key in _OVERRULED if (given.get(key) or entry.get(key)) and key not in kept)
