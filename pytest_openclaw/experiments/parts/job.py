"""Cron jobs as OpenClaw saves or lists them, and the harmless copy of each that a trial runs."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.parts.schedule import Schedule, read_schedule
from pytest_openclaw.inputs.document import located, read_text
from pytest_openclaw.inputs.schema import Schema
from pytest_openclaw.text import map_strings, parse_json, parse_json5, quoted, suggestion

JOB_FILES = ("jobs.json", "cron/jobs.json")

# For each kind of payload: the key that it needs, then the others that a trial keeps.
_KEPT = {
    "agentTurn": ("message", "lightContext", "toolsAllow"),
    "systemEvent": ("text", "toolsAllow"),
    "command": ("argv", "cwd", "env", "input", "timeoutSeconds", "noOutputTimeoutSeconds"),
    "script": ("script", "timeoutSeconds", "toolBudget", "toolsAllow"),
}
_OVERRULED = ("model", "fallbacks", "thinking", "timeoutSeconds", "trigger")
_OWN_DECLARATIONS = ("skill-collection-review", "memory-core", "openclaw-backup-scheduled")
# The author's own installation, which a job in a local sandbox could otherwise reach.
_INSTALLED = re.compile(
    r"(?:~|\$HOME|\$\{HOME\}|(?<![\w.}-])(?:/[\w.@-]+)+)/\.openclaw(?![\w.-])"
    r"(?:(?P<workspace>/workspace(?:-[\w-]+)?(?![\w.-]))|(?P<skills>(?=/skills\b)))?"
)


class Job(Schema):
    name: str
    schedule: Schedule
    payload: dict[str, Any]
    """With no model and no recipient in it, and placeholders for the author's ~/.openclaw."""
    left_out: tuple[str, ...] = ()
    origin: str = Field(default="", exclude=True)
    """Its file, line and name, to begin a message with."""

    @property
    def asks_the_model(self) -> bool:
        return self.payload["kind"] in ("agentTurn", "systemEvent")

    @property
    def may_hide_skills(self) -> bool:
        is_limited = self.payload.get("toolsAllow", ["*"]) != ["*"]
        return self.asks_the_model and bool(is_limited or self.payload.get("lightContext"))

    def as_added(self, workspace: str, state: str) -> dict[str, Any]:
        """For `cron.add`. Built from nothing, so that no new way to deliver can come along."""

        def fill_in(text: str) -> str:
            return text.replace("{{workspace}}", workspace).replace("{{state}}", state)

        return {
            "name": self.name,
            "enabled": False,  # So it runs only when told to.
            "schedule": self.schedule.as_added(),
            "sessionTarget": "main" if self.payload["kind"] == "systemEvent" else "isolated",
            "wakeMode": "now",
            "payload": map_strings(self.payload, fill_in),
            "delivery": {"mode": "none"},
            "failureAlert": False,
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
            jobs[name] = _read_job(name, entry).replace(origin=origin)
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


def is_openclaws_own(entry: dict[str, Any]) -> bool:
    payload = entry.get("payload")
    kind = payload.get("kind") if isinstance(payload, dict) else None
    owner = str(entry.get("declarationKey")).partition(":")[0]
    return kind == "heartbeat" or owner in _OWN_DECLARATIONS


def _read_job(name: str, entry: dict[str, Any]) -> Job:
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
    payload = map_strings(payload, lambda text: _INSTALLED.sub(_stand_in, text))
    if "cwd" in payload and not re.match(r"\{\{workspace\}\}(/|$)|/tmp/?$", str(payload["cwd"])):
        raise ValueError(
            f"its cwd, {quoted(str(payload['cwd']))}, is no folder of the trial. "
            "Name one under ~/.openclaw/workspace, which stands for the trial's workspace."
        )
    return Job(
        name=name,
        schedule=read_schedule(entry.get("schedule")),
        payload={"kind": kind, **payload},
        left_out=tuple(_left_out(entry, given, payload)),
    )


def _stand_in(found: re.Match[str]) -> str:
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
