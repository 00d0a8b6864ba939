"""A task's `grade()`, the transcript that it reads, and the task's score."""

import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, Self

from pydantic import Field

from pytest_openclaw.cases.extension import Extension
from pytest_openclaw.core.code_mode import without_cells
from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CheckResult, Finding, Grade, Verdict
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.schema import Schema
from pytest_openclaw.core.text import one_line, parse_json
from pytest_openclaw.core.trajectory import ModelCall, ToolCall, Trajectory
from pytest_openclaw.core.workspace import Entry, Tree, tree_digest
from pytest_openclaw.extensions.suites.common import CHECKER_SECONDS, Checker, CheckerResult
from pytest_openclaw.extensions.suites.pinchbench.task import Task, read_asset
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.scoring import ScoringRule
from pytest_openclaw.run.recording import ENDED_AT
from pytest_openclaw.sandbox.scripts import RunScript

_ADAPTER = Path(__file__).with_name("adapter.py")
# The name by which a grader knows the path of an asset that the agent must not see.
_PRIVATE_ASSETS = {"_PINCHBENCH_PRIVATE_IMAGE_KEY_PATH": "image_classification_answer_key.json"}

_FILE_STATS = "file_stats"
_READ_STATS = """python3 -I -c '
import json, os, sys
stats = [os.lstat(path) if os.path.lexists(path) else None for path in json.load(sys.stdin)]
print(json.dumps([one and [one.st_mode & 0o777, one.st_mtime] for one in stats]))
' < "$CHECKS/../paths.json"
"""

Event = dict[str, Any]
CallFormatter = Callable[[ToolCall], dict[str, Any]]
_ALIASES = {"read": "read_file", "exec": "execute_command", "image_generate": "generate_image"}


class RecordEndTime(Extension):
    """Records when the trial ended, which is then "today" for a grader on whatever day it runs."""

    def inputs(self) -> dict[str, Any]:
        return {"scripts": {}}

    def collect(self, run: RunScript, evidence: Evidence) -> dict[str, Any]:
        return {ENDED_AT: time.time()}


class RecordFileStats(Extension):
    """Records the files' modes and times for a grader, since a stored workspace has neither."""

    def inputs(self) -> dict[str, Any]:
        return {}

    def collect(self, run: RunScript, evidence: Evidence) -> dict[str, Any]:
        paths = [path for path, one in evidence.workspace.items() if one.kind in ("file", "folder")]
        done = run(_READ_STATS, {"paths.json": Entry("file", json.dumps(paths).encode())}, 60)
        try:
            pairs = zip(paths, parse_json(done.stdout), strict=True)
        except ValueError:
            cause = one_line(done.stderr[-400:], 400)
            raise TrialError(f"The modes of the agent's files cannot be read: {cause}") from None
        return {_FILE_STATS: [[path, *stats] for path, stats in pairs if stats]}


class Grader(Schema):
    """The `grade()` function that a task file holds, which is called in a sandbox."""

    path: Path = Field(exclude=True)
    code: str
    line: int
    has_aliases: bool

    @classmethod
    def of(cls, task: Task, *, has_aliases: bool) -> Self:
        code, line = task.code()
        return cls(path=task.path, code=code, line=line, has_aliases=has_aliases)

    @property
    def extensions(self) -> tuple[Extension, ...]:
        """Those that record what it reads besides the files' content and the transcript."""
        signs = {
            r"\.(now|utcnow|today)\(": RecordEndTime(),
            r"st_mode|st_mtime|getmtime": RecordFileStats(),
        }
        return tuple(one for sign, one in signs.items() if re.search(sign, self.code))

    @property
    def programs(self) -> list[str]:
        """Those that it runs. Without them it would blame the agent."""
        names = re.findall(r"""["'](?:/bin/)?(bash|git)["' ]""", self.code)
        return sorted(set(names)) if "subprocess" in self.code else []

    def read_private_assets(self) -> Tree:
        names = [name for variable, name in _PRIVATE_ASSETS.items() if variable in self.code]
        return {name: Entry("file", read_asset(self.path, name)) for name in names}

    def call(self, subject: Subject, seconds: float) -> CheckerResult:
        """What it returns is the numbers among the grader's values, as [name, number]."""
        evidence, files = subject.evidence, self.read_private_assets()
        format_call = aliased_for(self.code) if self.has_aliases else as_written
        request = {
            "file": self.path.name,
            "private": {
                variable: name for variable, name in _PRIVATE_ASSETS.items() if name in files
            },
            "now": evidence.probes.get(ENDED_AT),
            "stats": evidence.probes.get(_FILE_STATS, []),
            "transcript": transcript_of(evidence.trajectory, format_call),
        }
        # The blank lines keep the task file's line numbers.
        source = Entry("file", ("\n" * (self.line - 1) + self.code).encode())
        files = {**files, self.path.name: source}
        checker = Checker(f"in {shown(self.path)}", _ADAPTER, files, seconds)
        run = subject.code.on(evidence.workspace)
        return checker.call(run, request, evidence.trajectory.workspace)


class TaskRule(ScoringRule):
    """A task's score: the mean of its grader's numbers, the judge's total, or both by weight."""

    grader_seconds: ClassVar[float] = CHECKER_SECONDS

    grader: Grader | None
    automated_share: float
    is_hybrid: bool
    pass_mark: float
    weights: dict[str, float]
    """Of the grader's numbers, by name. With none, they weigh the same."""

    @property
    def earns(self) -> bool:
        return self.grader is not None

    def examine(self, subject: Subject) -> list[CheckResult]:
        if not self.grader:
            return []
        answer = self.grader.call(subject, self.grader_seconds)
        if answer.crash or not answer.returned:
            found = f"it crashed: {answer.crash}" if answer.crash else "it returned none"
            finding = Finding(
                holds=False, expected="scores by name", found=found, guard=bool(answer.crash)
            )
            return [CheckResult(name="grade()", line=self.grader.line, findings=[finding])]
        returned = dict(answer.returned)
        # Or a grader that returns early would be scored on its first names alone.
        left_out = [(name, 0) for name in self.weights if name not in returned]
        return [
            CheckResult(
                name=f"automated.{name}" if self.is_hybrid else name,
                line=self.grader.line,
                weight=self.weights.get(name, 0) if self.weights else 1,
                earned=earned,
                findings=[
                    Finding(
                        holds=earned >= 1,
                        expected="1",
                        found=f"{earned:.4g}" if name in returned else "grade() did not return it",
                    )
                ],
            )
            for name, earned in [*answer.returned, *left_out]
        ]

    def score(
        self, checks: Sequence[CheckResult], verdict: Verdict | None, evidence: Evidence
    ) -> Grade:
        figures, remarks, total = {}, [], 0.0
        if checks:
            earned, weights = [one.earned or 0 for one in checks], [one.weight for one in checks]
            total = figures["automated"] = fmean(earned, weights)
        if unweighted := [check.name for check in checks if not check.weight]:
            remarks.append(
                f"automated_weights gives no weight to {one_line(', '.join(unweighted))}"
            )
        if verdict is not None:
            figures["judge"] = verdict.score
            verdict = verdict.model_copy(update={"threshold": self.pass_mark})
            if self.is_hybrid:
                figures["automated_weight"] = self.automated_share
        if self.is_hybrid:
            total, remark = self.combine(total, figures.get("judge"))
            remarks += [remark] if remark else []
        elif verdict is not None:
            total = verdict.score
        if has_crashed := any(check.broke_a_guard for check in checks):
            remarks.append("the grader crashed on the agent's work, which makes the score 0")
        total = 0 if has_crashed else round(min(max(total, 0), 1), 9)
        return Grade(
            score=total,
            passed=total >= self.pass_mark and not has_crashed,
            checks=list(checks),
            verdicts=[] if verdict is None else [verdict],
            figures={name: round(n, 9) for name, n in figures.items()}
            | {"pass_mark": self.pass_mark},
            remark="; ".join(remarks) or None,
        )

    def combine(self, automated: float, judged: float | None) -> tuple[float, str | None]:
        """A hybrid task's score, and perhaps a remark. `judged` is None without a judge."""
        if judged is None:
            return automated, "only the automated half was scored, as no judge was named"
        return automated * self.automated_share + judged * (1 - self.automated_share), None

    def inputs(self) -> Any:
        return [super().inputs(), self.grader and tree_digest(self.grader.read_private_assets())]


def as_written(call: ToolCall) -> dict[str, Any]:
    return {"type": "toolCall", "id": call.id, "name": call.name, "arguments": call.arguments}


def aliased_for(code: str) -> CallFormatter:
    """Adds `params`, and renames a tool that this grader knows only by another name."""

    def knows(name: str) -> bool:
        return f'"{name}"' in code or f"'{name}'" in code

    def format_call(call: ToolCall) -> dict[str, Any]:
        alias = _ALIASES.get(call.name, call.name)
        name = alias if knows(alias) and not knows(call.name) else call.name
        params = dict(call.arguments)
        if path := params.get("path") or params.get("file_path") or params.get("filename"):
            params = {"path": path, "files": [path], **params}
        return {**as_written(call), "name": name, "params": params}

    return format_call


def transcript_of(trajectory: Trajectory, format_call: CallFormatter = as_written) -> list[Event]:
    """All its conversations, one after the other."""
    messages = _messages(without_cells(trajectory), format_call)
    return [{"type": "message", "message": message} for message in messages]


def _messages(trajectory: Trajectory, format_call: CallFormatter) -> Iterator[dict[str, Any]]:
    for number, turn in enumerate(trajectory.turns, start=1):
        yield {"role": "user", "content": [_text(turn.prompt)]}
        for call in trajectory.calls:
            if call.turn == number and not call.fault:
                yield _assistant(call, format_call)
                yield from (_result(one) for one in call.tool_calls if one.result is not None)


def _assistant(call: ModelCall, format_call: CallFormatter) -> dict[str, Any]:
    content = [{"type": "thinking", "thinking": call.reasoning}] if call.reasoning else []
    content += [_text(call.text)] if call.text else []
    used = call.usage
    usage = {
        "input": max(used.input_tokens - used.cached_tokens, 0),
        "output": used.output_tokens,
        "cacheRead": used.cached_tokens,
        "cacheWrite": 0,  # Not kept apart: they are among the input.
        "totalTokens": used.input_tokens + used.output_tokens,
        "cost": {"total": used.cost or 0},
    }
    content += map(format_call, call.tool_calls)
    return {"role": "assistant", "content": content, "usage": usage}


def _result(call: ToolCall) -> dict[str, Any]:
    names = {"toolCallId": call.id, "toolName": call.name}
    return {"role": "toolResult", **names, "content": [_text(call.result or "")]}


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
