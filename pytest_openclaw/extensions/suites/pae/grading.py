"""A case's score, and its Python hooks with the run record that they are given."""

import hashlib
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import PathFinder
from pathlib import Path, PurePosixPath
from statistics import fmean
from typing import Any, get_args

from pydantic import Field, SkipValidation

from pytest_openclaw.core.code_mode import without_cells
from pytest_openclaw.core.errors import InputError, TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import CheckResult, Finding, Grade, Verdict
from pytest_openclaw.core.parsing import located, read_bytes
from pytest_openclaw.core.text import digest, one_line
from pytest_openclaw.core.trajectory import Trajectory
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.core.workspace import Entry, Tree, diff, read_folder, tree_digest
from pytest_openclaw.extensions.suites.common import Checker
from pytest_openclaw.extensions.suites.pae.case_file import ResolvedInput, named_file
from pytest_openclaw.extensions.suites.pae.checks import (
    KEY_OUTPUT,
    CaseCheck,
    Dimension,
    HostPathCheck,
    KeyOutput,
    PythonHook,
    TrialOutputs,
    Undecided,
    call_status,
    key_outputs,
    run_status,
)
from pytest_openclaw.extensions.suites.pae.recognise import CASE_FILE, configs_folder
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.scoring import ScoringRule

DEFAULT_PASS_MARK = 0.7
DIMENSIONS = get_args(Dimension)

_ADAPTER = Path(__file__).with_name("hook_adapter.py")
_MEDIA_TYPES = dict.fromkeys([".md", ".txt", ".diff"], "text/plain") | {".json": "application/json"}


def is_undecided(result: CheckResult) -> bool:
    return result.weight == 0


def checks_digest(checks: Sequence[CaseCheck], case_folder: Path) -> str:
    """Of all that their outcomes depend on, besides the evidence."""
    parts: list[Any] = [check.model_dump(mode="json", exclude={"line"}) for check in checks]
    for check in checks:
        if check.python_hook:
            parts.append(HookCode(check.python_hook, case_folder).digest())
        elif isinstance(check.declarative, HostPathCheck):
            try:
                parts.append(check.declarative.look(case_folder).holds)
            except Undecided:
                parts.append(None)
    return digest(parts)


class OverallRule(ScoringRule):
    """The score is the judge's overall mark. The checks are told to it, and decide the pass."""

    checks: tuple[CaseCheck, ...]
    checks_digest: str
    outputs: tuple[str, ...]
    pass_mark: float
    case_input: SkipValidation[ResolvedInput] = Field(exclude=True)
    hook_context: dict[str, Any] = Field(exclude=True)
    """What a hook is told about the case."""

    @property
    def earns(self) -> bool:
        return bool(self.checks)

    def inputs(self) -> Any:
        return [self.checks_digest, self.outputs, self.pass_mark, self.hook_context["metadata"]]

    def examine(self, subject: Subject) -> list[CheckResult]:
        evidence = subject.evidence
        work = TrialOutputs(evidence, key_outputs(evidence, self.outputs), subject.case_folder)
        results = []
        for check in self.checks:
            try:
                finding, weight = self._find(check, work, subject), 1
            except Undecided as cause:
                finding, weight = Finding(holds=False, expected="an outcome", found=str(cause)), 0
            name = f"{check.check_id} ({check.kind})"
            results.append(
                CheckResult(name=name, line=check.line, weight=weight, findings=[finding])
            )
        return results

    def _find(self, check: CaseCheck, work: TrialOutputs, subject: Subject) -> Finding:
        if check.declarative:
            return check.declarative.examine(work)
        assert check.python_hook
        artifact = run_artifact(work, self.case_input, self.hook_context)
        code = HookCode(check.python_hook, subject.case_folder)
        return code.call(check, subject, artifact, stored_files(work.evidence))

    def score(
        self, checks: Sequence[CheckResult], verdict: Verdict | None, evidence: Evidence
    ) -> Grade:
        pairs = list(zip(self.checks, checks, strict=True))
        by_checks = _by_dimension(pairs)
        crashes = [r.findings[0].found for c, r in pairs if c.python_hook and is_undecided(r)]
        passed = all(result.passed for result in checks)
        if verdict is None:
            score, dimensions = fmean(result.passed for result in checks), by_checks
        else:
            # Set here, so that another pass mark needs no new judging.
            verdict = verdict.model_copy(update={"threshold": self.pass_mark})
            score, passed = verdict.score, passed and verdict.passed
            dimensions = {one.text: one.score for one in verdict.criteria if one.text in DIMENSIONS}
        figures = {f"checks_{name}": share for name, share in by_checks.items()}
        return Grade(
            score=0 if crashes else round(score, 9),
            passed=passed,
            checks=list(checks),
            dimensions=dimensions,
            verdicts=[] if verdict is None else [verdict],
            figures={**figures, "pass_mark": self.pass_mark},
            remark="; ".join(crashes) or None,
        )


def _by_dimension(pairs: Sequence[tuple[CaseCheck, CheckResult]]) -> dict[str, float]:
    decided = [(check, result) for check, result in pairs if not is_undecided(result)]
    return {
        name: fmean(outcomes)
        for name in DIMENSIONS
        if (outcomes := [result.passed for check, result in decided if name in check.counts_for])
    }


class HookCode:
    """The case's folder and the hook's own, laid out as they are on this machine."""

    def __init__(self, hook: PythonHook, case_folder: Path) -> None:
        self._hook = hook
        case_folder = case_folder.resolve()
        if hook.path:
            file = named_file(case_folder, hook.path).resolve()
            read_bytes(file)  # Says so when it is missing.
            # A hook may keep data beside it, but a folder above the case holds far more than that.
            own = file if case_folder.is_relative_to(file.parent) else file.parent
            top = Path(os.path.commonpath([case_folder, file.parent]))
            self._places = {"file": f"code/{file.relative_to(top)}"}
            self._files = _placed(own, Path("code", own.relative_to(top)))
        else:
            own, top = _package(str(hook.import_path), case_folder), case_folder
            self._places = {}
            self._files = _placed(own, Path("modules", own.name))
        home = Path("code", case_folder.relative_to(top))
        self._places["case"] = str(home / CASE_FILE)
        self._files |= _placed(case_folder, home)

    def digest(self) -> str:
        """Without test.yaml, whose title or tags can change while the grade stands."""
        files = {path: one for path, one in self._files.items() if path != self._places["case"]}
        return tree_digest(files)

    def call(
        self, check: CaseCheck, subject: Subject, artifact: dict[str, Any], stored: Tree
    ) -> Finding:
        """`stored` holds the files that the artifact points to."""
        hook, evidence = self._hook, subject.evidence
        name = f"{hook.path or hook.import_path}:{hook.callable_name}"
        request = {
            **self._places,
            **hook.model_dump(include={"import_path", "callable_name"}),
            "context": check.model_dump(include={"check_id", "description"}),
            "artifact": artifact,
        }
        answer = Checker(name, _ADAPTER, {**self._files, **stored}).call(
            subject.code.on(evidence.workspace), request, evidence.trajectory.workspace
        )
        if answer.crash:
            raise Undecided(f"the hook {name} crashed: {one_line(answer.crash)}")
        if gap := answer.returned.get("gap"):
            raise TrialError(
                f"The hook {name} uses a part of personal_agent_eval that is not supplied here: "
                f"{one_line(gap)}"
            )
        passed, message = answer.returned["passed"], answer.returned["message"]
        found = one_line(message or ("it passed" if passed else "it failed"))
        return Finding(holds=passed, expected=f"{name} to pass", found=found)


def _package(module: str, case_folder: Path) -> Path:
    """The file or folder of a module's top-level package, found without importing anything."""
    configs = configs_folder(case_folder / CASE_FILE)
    checkout = [str(configs.parent / name) for name in ("", "src")] if configs else []
    spec = PathFinder.find_spec(module.partition(".")[0], [*checkout, *sys.path])
    if not spec:
        problem = f"the hook's module {module} is not in the checkout, its src/ or Python's path."
        raise InputError(located(case_folder / CASE_FILE, None, problem))
    found = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))
    return named_file(case_folder, found) if str(found.parent) in checkout else found


def _placed(source: Path, target: Path) -> dict[str, Entry]:
    if source.is_file():
        return {str(target): Entry("file", source.read_bytes())}
    return {f"{target}/{path}": entry for path, entry in read_folder(source).items()}


def run_artifact(
    work: TrialOutputs, case_input: ResolvedInput, hook_context: Mapping[str, Any]
) -> dict[str, Any]:
    """`hook_context` has the `identity`, the `agent_id` and the request's `metadata`."""
    trajectory = without_cells(work.evidence.trajectory)
    status, problem = run_status(work.evidence)
    outputs = [_reference(output) for output in work.outputs]
    calls, last = trajectory.tool_calls, trajectory.turns[-1]
    model = next((call.model for call in trajectory.calls if call.model), "")
    usage = Usage.total(call.usage for call in trajectory.calls)
    summary = {
        "final_assistant_visible_text": last.reply,
        "final_prompt_text": last.prompt,
        "key_output_basenames": [PurePosixPath(output.path).name for output in work.outputs],
        "tool_summary": {
            "calls": len(calls),
            "failures": sum(call_status(call) == "error" for call in calls),
            "tools": list(dict.fromkeys(call.name for call in calls)),
        },
    }
    tokens = {
        **usage.model_dump(include={"input_tokens", "output_tokens", "reasoning_tokens"}),
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "cached_input_tokens": usage.cached_tokens,
    }
    return {
        "schema_version": 1,
        "identity": hook_context["identity"],
        "status": status,
        "error": problem and {"code": status, "message": problem},
        "timing": {"duration_seconds": sum(call.seconds for call in trajectory.calls)},
        "request": {
            "requested_model": model,
            "gateway": "openclaw",
            "execution_parameters": {},
            "metadata": hook_context["metadata"],
        },
        "provider": {"gateway": "openclaw"},
        "usage": {"normalized": tokens, "cost_usd": usage.cost},
        "trace": [
            {"sequence": number, **event}
            for number, event in enumerate(_trace(case_input, trajectory))
        ],
        "output_artifacts": outputs,
        "runner_metadata": {
            "openclaw": {
                "agent_id": hook_context["agent_id"],
                "key_output_artifacts": outputs,
                "metadata": {"observable_summary": summary},
            }
        },
    }


def stored_files(evidence: Evidence) -> Tree:
    """Named by their keys under `runner_metadata.openclaw`."""
    texts = {
        "generated_openclaw_config": json.dumps(evidence.config, indent=2),
        "openclaw_logs": evidence.log,
        "workspace_diff": diff(evidence.seed, evidence.workspace),
    }
    return {
        f"stored/{k}": Entry("file", text.encode(errors="replace")) for k, text in texts.items()
    }


def _reference(output: KeyOutput) -> dict[str, Any]:
    return {
        "artifact_id": output.id,
        "artifact_type": KEY_OUTPUT,
        "uri": output.uri,
        "media_type": _MEDIA_TYPES.get(PurePosixPath(output.path).suffix.lower()),
        "byte_size": len(output.entry.data),
        "sha256": hashlib.sha256(output.entry.data).hexdigest(),
        "metadata": {"workspace_relative_path": output.path},
    }


def _trace(case_input: ResolvedInput, trajectory: Trajectory) -> Iterator[dict[str, Any]]:
    for message in (*case_input.messages, *case_input.turns):
        yield {"event_type": "message", **message.model_dump(exclude={"source"})}
    for number, turn in enumerate(trajectory.turns, start=1):
        yield {"event_type": "runner", "name": "agent_invoked", "metadata": {"turn_index": number}}
        for call in (call for call in trajectory.tool_calls if call.turn == number):
            arguments = {"raw_arguments": call.arguments, "parsed_arguments": call.arguments}
            result = {"status": call_status(call), "output": call.result}
            yield {
                "event_type": "tool_call",
                "call_id": call.id,
                "tool_name": call.name,
            } | arguments
            yield {"event_type": "tool_result", "call_id": call.id} | result
        if turn.reply.strip():
            # Hooks were written against upstream, which puts OpenClaw's JSON envelope here.
            meta = {"finalAssistantVisibleText": turn.reply}
            envelope = {"payloads": [{"text": turn.reply}], "meta": meta}
            content = json.dumps(envelope, indent=2, ensure_ascii=False)
            yield {"event_type": "final_output", "content": content}
