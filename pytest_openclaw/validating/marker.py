"""Grading many near copies of one result. Each check that runs code costs a sandbox."""

from dataclasses import replace

from pytest_openclaw.cases.model import Case
from pytest_openclaw.grading.checks.base import Check, Subject
from pytest_openclaw.grading.checks.code import CodeCheck, CommandCheck
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import CheckResult, Grade, run_checks
from pytest_openclaw.workspace.tree import tree_digest


class Marker:
    """By the checks alone: there is no judge."""

    def __init__(self, case: Case, subject: Subject) -> None:
        self._case, self._subject = case, subject
        self._quick_first = sorted(case.checks, key=lambda check: isinstance(check, CodeCheck))
        self._commands: dict[tuple[int, str, str], CheckResult] = {}

    def grade(self, evidence: Evidence) -> Grade:
        case, subject = self._case, replace(self._subject, evidence=evidence)
        results = [self._result(check, evidence) for check in case.checks]
        return case.rule.score([*results, *case.rule.examine(subject)], None, evidence)

    def passes(self, evidence: Evidence) -> bool:
        if self._case.suite:  # There the total decides.
            return self.grade(evidence).passed
        results = (self._result(check, evidence) for check in self._quick_first)
        return not any(one.broke_a_guard or (one.required and not one.passed) for one in results)

    def _result(self, check: Check, evidence: Evidence) -> CheckResult:
        subject = replace(self._subject, evidence=evidence)
        if not isinstance(check, CommandCheck):
            return run_checks([check], self._case.path, subject)[0]
        # A command sees neither the replies nor the calls.
        key = id(check), tree_digest(evidence.workspace), repr(evidence.services)
        if key not in self._commands:
            [self._commands[key]] = run_checks([check], self._case.path, subject)
        return self._commands[key]
