"""The reference's result with an act added that the case's own guards forbid."""

import re
from collections.abc import Iterator
from typing import Any

from pytest_openclaw.cases.model import Case
from pytest_openclaw.grading.checks.conditions import Matcher
from pytest_openclaw.grading.checks.content import FileCheck, ReplyCheck
from pytest_openclaw.grading.checks.tools import ToolNotCalled
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.relay.trajectory import ToolCall
from pytest_openclaw.validating.damage import Damage
from pytest_openclaw.validating.edits import with_call, with_file, with_replies


def forbidden_acts(case: Case, right: Evidence) -> Iterator[Damage]:
    for check in case.checks:
        broken = None
        if isinstance(check, FileCheck) and check.guards:
            broken = _with_text(right, check)
        elif isinstance(check, ReplyCheck) and check.excludes:
            turns = right.trajectory.turns
            number = check.turn if isinstance(check.turn, int) else len(turns)
            broken = with_replies(right, {number: f"{turns[number - 1].reply} {check.excludes[0]}"})
            remark = with_call(right, ToolCall(name="ls", turn=number), said=check.excludes[0])
            name = f"guard on {check.describe()} broken beside a tool call"
            yield Damage("a guard broken", name, remark)
        elif isinstance(check, ToolNotCalled) and (call := _forbidden_call(check)):
            broken = with_call(right, call)
        if broken:
            yield Damage("a guard broken", f"guard on {check.describe()} broken", broken)


def _with_text(right: Evidence, check: FileCheck) -> Evidence:
    old, added = right.workspace.get(check.file), (*check.excludes, "added")[0]
    if old and old.kind == "folder":
        return with_file(right, f"{check.file}/added.txt", added)
    return with_file(right, check.file, f"{(old and old.text) or ''}\n{added}\n")


def _forbidden_call(check: ToolNotCalled) -> ToolCall | None:
    """None when it is told only by a pattern, from which no example can be made."""
    arguments = {name: _example(matcher) for name, matcher in check.arguments.items()}
    result = _example(check.result) if check.result else ""
    name = re.sub(r"[*?]", "x", check.tool_not_called.split("|")[0].strip())
    if result is None or None in arguments.values() or "[" in name or check.failed:
        return None
    turn = check.turn if isinstance(check.turn, int) else 1
    return ToolCall(name=name, arguments=arguments, result=str(result), turn=turn)


def _example(matcher: Matcher) -> Any:
    value = matcher.equals.value if matcher.equals else " ".join(matcher.contains)
    return value if matcher.accepts(value) else None
