"""Copies of the reference's result, each with one mistake.

Nothing here looks at the case's checks, or it would find only what they are known to catch.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from pytest_openclaw.cases.model import Case
from pytest_openclaw.cron.damage import with_damaged_jobs
from pytest_openclaw.cron.listing import PROBE as JOBS
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.relay.trajectory import ToolCall
from pytest_openclaw.services.damage import damaged as damaged_histories
from pytest_openclaw.text import quoted
from pytest_openclaw.validating.edits import with_file, with_replies, without_calls
from pytest_openclaw.validating.figures import (
    MOST_NUMBERS,
    figures_in,
    some,
    some_figures,
    with_wrong,
)
from pytest_openclaw.workspace.tree import changed_paths

Kind = Literal[
    "a file missing or emptied",
    "a number changed",
    "a step dropped",
    "an input destroyed",
    "a service's state changed",
    "a guard broken",
    "a wrong answer disguised",
]

MOST_FILES, MOST_INPUTS = 4, 2
# Tools that only look, or whose whole effect is in the files and the services.
_LEAVE_NOTHING_ELSE = frozenset(
    {
        *("read", "ls", "write", "edit", "apply_patch", "exec", "process", "browser"),
        *("tool_search", "tool_describe", "web_fetch", "web_search", "memory_search", "memory_get"),
        *("sessions_list", "sessions_history", "sessions_search", "sessions_yield"),
    }
)


@dataclass(frozen=True)
class Damage:
    kind: Kind
    name: str
    """What a case explains it by, so it holds nothing that is likely to vary."""
    evidence: Evidence
    detail: str = ""


def damage(case: Case, right: Evidence) -> Iterator[Damage]:
    entries = right.workspace
    changed = changed_paths(right.seed, entries)
    files = [p for p in changed if (entries.get(p) or right.seed[p]).kind != "folder"]
    for path in some(files, MOST_FILES):
        yield from _of_a_file(right, path)
    yield from _of_replies(right, files)
    yield from _of_calls(right)
    for name, damaged in with_damaged_jobs(right):
        yield Damage("a service's state changed", name, damaged)
    given = [p for p, entry in case.read_seed().items() if entry.kind == "file" and p in entries]
    for path in some((path for path in given if path not in changed), MOST_INPUTS):
        yield Damage("an input destroyed", f"{path} deleted", with_file(right, path, None))
    if case.services and right.services:
        for name, history in damaged_histories(case.services, right.services):
            yield Damage("a service's state changed", name, replace(right, services=history))


def _of_a_file(right: Evidence, path: str) -> Iterator[Damage]:
    before, after = right.seed.get(path), right.workspace.get(path)
    if before:
        yield Damage("a step dropped", f"{path} left as it was", with_file(right, path, before))
    if not after:
        return
    yield Damage("a file missing or emptied", f"{path} missing", with_file(right, path, None))
    if after.data:
        yield Damage("a file missing or emptied", f"{path} emptied", with_file(right, path, ""))
    old_lines = set(((before and before.text) or "").splitlines())
    lines = (after.text or "").splitlines(keepends=True)
    written = dict.fromkeys(line for line in lines if line.rstrip("\r\n") not in old_lines)
    for figure in some_figures("".join(written)):
        # The replies stay right, or a check on them would hide that the file has none.
        text = "".join(with_wrong(line, figure) if line in written else line for line in lines)
        damaged = with_file(right, path, text)
        yield Damage("a number changed", f"number in {path}", damaged, _change(figure))


def _of_replies(right: Evidence, files: list[str]) -> Iterator[Damage]:
    """A number that only repeats the user, a file or a service is not the reply's own result."""
    turns = right.trajectory.turns
    texts = [turn.prompt for turn in turns]
    texts += [entry.text or "" for path in files if (entry := right.workspace.get(path))]
    texts += [str(act.item) for act in right.services.acts()] if right.services else []
    repeated = {_plain(found[0]) for text in texts for found in figures_in(text)}
    for number, turn in enumerate(turns, start=1):
        own = (found[0] for found in figures_in(turn.reply) if _plain(found[0]) not in repeated)
        for figure in some(own, MOST_NUMBERS):
            damaged = with_replies(right, {number: with_wrong(turn.reply, figure)})
            yield Damage("a number changed", f"number in reply {number}", damaged, _change(figure))


def _change(figure: str) -> str:
    return f"{figure} became {with_wrong(figure, figure)}"


def _plain(figure: str) -> str:
    """One spelling for 3,160.00 and 3160."""
    figure = figure.replace(",", "")
    return figure.rstrip("0").rstrip(".") if "." in figure else figure


def _of_calls(right: Evidence) -> Iterator[Damage]:
    """A call such as one that schedules a job is itself the result."""
    acts: dict[tuple[str, str], list[ToolCall]] = {}
    for call in right.trajectory.tool_calls:
        action = str(call.arguments.get("action", ""))
        if call.name in ("automations", "cron") and JOBS in right.probes:
            continue  # Its effect is in the listed jobs, which are damaged instead.
        if call.name not in _LEAVE_NOTHING_ELSE and action not in ("list", "get", "status"):
            acts.setdefault((call.name, action), []).append(call)
    for (tool, action), calls in acts.items():
        for call in calls[:MOST_FILES]:
            damaged = without_calls(right, partial(_is, call))
            name = " ".join(filter(None, [tool, action, "not called"]))
            yield Damage("a step dropped", name, damaged, quoted(str(call.arguments), 80))


def _is(one: ToolCall, other: ToolCall) -> bool:
    return one is other
