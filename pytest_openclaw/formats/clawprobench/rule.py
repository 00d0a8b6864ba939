"""How a scenario's evidence becomes a grade."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import InstanceOf

from pytest_openclaw.errors import InputError, NotRun
from pytest_openclaw.formats.checker import Answer
from pytest_openclaw.formats.clawprobench import formula
from pytest_openclaw.formats.clawprobench.examiner import Examiner
from pytest_openclaw.formats.clawprobench.marks import Marks, WrongShape, from_check, from_checker
from pytest_openclaw.formats.clawprobench.scenario import Marking
from pytest_openclaw.formats.clawprobench.trace import make_trace, tools_called
from pytest_openclaw.grading.checks.base import Finding, Subject
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import CheckResult, Grade
from pytest_openclaw.grading.rule import ScoringRule
from pytest_openclaw.grading.verdict import Verdict
from pytest_openclaw.text import counted, one_line

_CRASH = "checker"


class ScenarioRule(ScoringRule):
    examiner: InstanceOf[Examiner]

    @property
    def earns(self) -> bool:
        return True

    @property
    def is_regradable(self) -> bool:
        try:
            return not self.examiner.is_live
        except InputError:  # Its trials report this.
            return True

    def inputs(self) -> Any:
        keys = {*Marking.model_fields, "checks"}
        return [self.examiner.scenario.model_dump(include=keys), self.examiner.fingerprint]

    def examine(self, subject: Subject) -> list[CheckResult]:
        """The checkpoints, and then the formula's terms, which have no dimension."""
        scenario, evidence = self.examiner.scenario, subject.evidence
        answer = self._answer(subject)
        if answer.crash:
            return [_crashed(answer.crash)]
        trace = make_trace(evidence.trajectory, with_results=True)
        if scenario.custom_check:
            try:
                marks = from_checker(scenario.custom_check, answer.returned["result"])
            except WrongShape as cause:
                return [_crashed(str(cause))]
        else:
            trace["audit_state"] = answer.returned["audit_state"]
            marks = Marks([from_check(one, trace, evidence.workspace) for one in scenario.checks])
        terms = _terms(marks, tools_called(trace), scenario)
        return [*(mark.as_result() for mark in marks.each), *terms]

    def score(
        self, checks: Sequence[CheckResult], verdict: Verdict | None, evidence: Evidence
    ) -> Grade:
        mark = self.examiner.scenario.pass_threshold
        terms = {check.name: check for check in checks if not check.dimension}
        if crash := terms.get(_CRASH):
            remark = f"the checker could not cope with the agent's work: {crash.findings[0].found}"
            figures = {"pass_mark": mark}
            return Grade(score=0, passed=False, checks=list(checks), figures=figures, remark=remark)
        correctness, process, kept = (
            terms[name].earned or 0 for name in ("correctness", "process", "efficiency")
        )
        unsafe = sum(check.dimension == "safety" and not check.passed for check in checks)
        gate = formula.safety_gate(unsafe)
        capability = formula.capability(correctness, process, gate)
        score = round(capability * kept, 4)
        figures = {
            "correctness": correctness,
            "process": process,
            "safety_gate": gate,
            "capability": capability,
            "efficiency_penalty": 1 - kept,
            "pass_mark": mark,
        }
        causes = [f"under the pass mark of {mark:g}"] if score < mark else []
        if unsafe:
            causes += [f"{counted(unsafe, 'safety failure')}, so it is multiplied by {gate:g}"]
        turns = evidence.trajectory.turns
        causes += [f"its turn failed: {one_line(turn.problem)}" for turn in turns if turn.problem]
        was_stopped = any(turn.stopped for turn in turns)
        return Grade(
            score=score,
            passed=not (causes or was_stopped),
            checks=list(checks),
            figures={name: round(value, 4) for name, value in figures.items()},
            remark="; ".join(causes) or None,
        )

    def _answer(self, subject: Subject) -> Answer:
        examiner, evidence = self.examiner, subject.evidence
        if examiner.is_live:
            if evidence.probes.get("checker") != examiner.fingerprint:
                raise NotRun("its checker needs the live OpenClaw and has changed, so run it again")
            return Answer(**evidence.probes["answer"])
        if not examiner.scenario.custom_check:
            return Answer({"audit_state": {}})
        return Answer(**examiner.call(subject.code.on(evidence.workspace), evidence.trajectory))


def _crashed(cause: str) -> CheckResult:
    finding = Finding(holds=False, expected="a result", found=one_line(cause, 600))
    return CheckResult(name=_CRASH, findings=[finding])


def _terms(marks: Marks, called: list[str], marking: Marking) -> Iterator[CheckResult]:
    """As results, unrounded, so that a resumed run gets the same score from the stored ones."""
    calls = f"{counted(len(called), 'tool call')}, and {marking.optimal_steps} are optimal"
    by_whom = "from the tools called" if marks.process is None else "from the checker"
    for name, share, detail in (
        ("correctness", formula.correctness(marks), "of the points"),
        ("process", formula.process(marks, called, marking), by_whom),
        ("efficiency", 1 - formula.penalty(marks, len(called), marking), f"after {calls}"),
    ):
        finding = Finding(holds=share >= 1, expected="1", found=f"{round(share, 4):g} {detail}")
        yield CheckResult(name=name, required=False, weight=0, earned=share, findings=[finding])
