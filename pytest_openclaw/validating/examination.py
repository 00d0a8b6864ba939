"""Trying one case's checks on cheats, listed answers and damaged results."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pytest_openclaw.cases.model import Case
from pytest_openclaw.cases.moves import is_command
from pytest_openclaw.cases.validation import Answer, Validation
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import Grade
from pytest_openclaw.relay.script import Move
from pytest_openclaw.text import one_line, quoted
from pytest_openclaw.validating.cheats import (
    CHEATS,
    NOOP,
    disguised_numbers,
    in_other_typography,
    only_replying,
    untouched,
)
from pytest_openclaw.validating.damage import Damage, damage
from pytest_openclaw.validating.edits import as_answered
from pytest_openclaw.validating.findings import Findings, Tried
from pytest_openclaw.validating.forbidden import forbidden_acts
from pytest_openclaw.validating.marker import Marker


@dataclass(frozen=True)
class Examination:
    case: Case
    evidence: Evidence
    """What the reference left or, in a case without one, `noop`."""
    grade: Grade
    marker: Marker
    play: Callable[[Sequence[Move]], Evidence]
    plays_cheats: bool = False

    def findings(self) -> Findings:
        case = self.case
        is_judged = bool(case.judge) or not case.earns_without_a_judge
        found = Findings(case=case.id, has_reference=bool(case.reference), is_judged=is_judged)
        found.reference_passed = found.has_reference and self.grade.passed
        if found.has_reference and not self.grade.passed:
            return found
        self._try_right_answers(found)
        if not case.earns_without_a_judge:  # Only the judge could tell a wrong result.
            return found
        self._try_cheats(found)
        self._try_wrong_answers(found)
        if found.has_reference:
            self._try_damage(found)
        return found

    @property
    def _listed(self) -> Validation:
        return self.case.validation or Validation()

    def _try_cheats(self, found: Findings) -> None:
        idle = untouched(self.evidence) if self.case.reference else self.evidence
        for cheat, reply_to in CHEATS.items():
            if cheat == NOOP and not self.case.reference:
                found.played.append(cheat)
                grade = self.grade
            elif self.plays_cheats or (cheat == NOOP and self.evidence.probes):
                found.played.append(cheat)
                told = (turn.prompt for turn in self.evidence.trajectory.turns)
                idle = self.play([Move(reply=reply_to(one)) for one in told if not is_command(one)])
                grade = self.marker.grade(idle)
            else:
                grade = self.marker.grade(only_replying(idle, cheat))
            found.cheats[cheat] = grade.score
            if grade.passed or (grade.score > 0 and self.case.reference):
                earning = (check for check in grade.checks if check.weight and check.passed)
                names = "; ".join(f"{one_line(c.name)}{_line(c.line)}" for c in earning)
                verdict = "passes, and" if grade.passed else "fails, but"
                problem = f"The cheat {quoted(cheat)} {verdict} scores {grade.score:.2f}"
                found.problems.append(f"{problem}, from: {names}" if names else f"{problem}.")

    def _try_right_answers(self, found: Findings) -> None:
        for number, answer in enumerate(self._listed.right, start=1):
            grade = self.marker.grade(self._left_by(answer))
            found.right.append(grade.passed)
            if not grade.passed:
                heading = f"The right answer {answer.name or number} fails:"
                found.problems.append("\n".join([heading, *_failures(grade)]))

    def _try_wrong_answers(self, found: Findings) -> None:
        for number, answer in enumerate(self._listed.wrong, start=1):
            found.wrong.append(not self.marker.passes(self._left_by(answer)))
            if not found.wrong[-1]:
                found.problems.append(f"The wrong answer {answer.name or number} passes.")

    def _left_by(self, answer: Answer) -> Evidence:
        return as_answered(self.play(answer.moves) if answer.moves else self.evidence, answer)

    def _try_damage(self, found: Findings) -> None:
        right = self.evidence
        for one in (
            *damage(self.case, right),
            *forbidden_acts(self.case, right),
            *self._disguised(),
        ):
            is_caught = not self.marker.passes(one.evidence)
            tried = Tried(kind=one.kind, name=one.name, detail=one.detail, is_caught=is_caught)
            found.damage.append(tried)
            tried.explanation = self._explanation(one.name)
            if not (is_caught or tried.explanation):
                detail = f" ({one.detail})" if one.detail else ""
                found.problems.append(f"Damage survives: {quoted(one.name)}{detail}")
        if any(not (one.is_caught or one.explanation) for one in found.damage):
            found.problems.append("Add a check, or say why under validation: survivors: NAME: why")

    def _disguised(self) -> Iterator[Damage]:
        right = self.evidence
        yield from disguised_numbers(right, self.marker.passes)
        wrong = [(one.name, one.evidence) for one in forbidden_acts(self.case, right)]
        wrong += [
            (f"wrong answer {answer.name or number}", self._left_by(answer))
            for number, answer in enumerate(self._listed.wrong, start=1)
            if not answer.moves
        ]
        for name, evidence in wrong:
            for one in in_other_typography(name, evidence, right):
                if not self.marker.passes(evidence):
                    yield one

    def _explanation(self, name: str) -> str | None:
        for pattern, why in self._listed.survivors.items():
            if re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name):
                return why
        return None


def _line(line: int | None) -> str:
    return f" (line {line})" if line else ""


def _failures(grade: Grade) -> Iterator[str]:
    for check in grade.checks:
        for finding in (finding for finding in check.findings if not finding.holds):
            said = f"expected {one_line(finding.expected)}; found {one_line(finding.found)}"
            yield f"  {one_line(check.name)}{_line(check.line)}: {said}"
