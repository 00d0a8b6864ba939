"""What `validate` found of one trial, and the summary of them all."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import get_args

from pydantic import BaseModel

from pytest_openclaw.core.text import counted, first_few, one_line
from pytest_openclaw.extensions.validation.cheats import CHEATS, NOOP
from pytest_openclaw.extensions.validation.damage import Kind


class MutationResult(BaseModel):
    kind: Kind
    name: str
    detail: str
    is_caught: bool
    explanation: str | None = None


class ValidationResult(BaseModel):
    case: str
    has_reference: bool
    is_judged: bool
    reference_passed: bool = False
    cheats: dict[str, float] = {}
    """Their scores."""
    played: list[str] = []
    """The cheats that ran on real OpenClaw."""
    right: list[bool] = []
    wrong: list[bool] = []
    """For each listed answer, whether it was graded as it should be."""
    damage: list[MutationResult] = []
    problems: list[str] = []

    @property
    def is_untried(self) -> bool:
        """Whether no near miss was graded."""
        return bool(self.cheats) and not (self.damage or self.wrong)


def summary(found: Sequence[ValidationResult], unchecked: int) -> Iterator[str]:
    solved = [one for one in found if one.has_reference]
    if solved:
        passed, cases = sum(one.reference_passed for one in solved), {one.case for one in solved}
        yield (
            f"References, on real OpenClaw: {passed} of {counted(len(solved), 'trial')} pass, "
            f"in {counted(len(cases), 'case')}."
        )
        yield from _cheats([one for one in solved if one.cheats])
        yield from _damage(solved)
    yield from _answers(found)
    yield from _do_nothing([one for one in found if not one.has_reference])
    if judged := {one.case for one in found if one.is_judged}:
        yield (
            f"Not checked: the judge's criteria in {counted(len(judged), 'case')}, which need a "
            "key. All figures are for the checks alone."
        )
    if bare := sorted({one.case for one in solved if one.reference_passed and not one.cheats}):
        yield f"Not checked: cheats and damage in {first_few(bare)}, which only a judge can score."
    if whole := sorted({one.case for one in solved if one.is_untried}):
        yield f"No damage could be made for {first_few(whole)}: list wrong answers instead."
    if unchecked:
        yield f"Not checked: {counted(unchecked, 'trial')} skipped or in error. -rsE says why."


def _cheats(found: Sequence[ValidationResult]) -> Iterator[str]:
    for cheat in CHEATS if found else ():
        zero = sum(one.cheats[cheat] == 0 for one in found)
        is_played = all(cheat in one.played for one in found)
        how = "on real OpenClaw" if is_played else "from constructed evidence"
        yield f"Cheat, {cheat}, {how}: scores 0 in {zero} of {len(found)}."


def _answers(found: Sequence[ValidationResult]) -> Iterator[str]:
    if right := [holds for one in found for holds in one.right]:
        yield f"Other right answers: {sum(right)} of {len(right)} pass."
    if wrong := [holds for one in found for holds in one.wrong]:
        yield f"Listed wrong answers: {sum(wrong)} of {len(wrong)} fail."


def _damage(found: Sequence[ValidationResult]) -> Iterator[str]:
    if not (tried := [damage for one in found for damage in one.damage]):
        return
    yield f"Damaged results, from constructed evidence: {_share(tried)}."
    for kind in get_args(Kind):
        if own := [damage for damage in tried if damage.kind == kind]:
            yield f"  {kind}: {_share(own)}"
    informed = ("a guard broken", "a wrong answer disguised")
    if blind := [damage for damage in tried if damage.kind not in informed]:
        yield f"Of those made without a look at the checks: {_share(blind)}."
    survivors = Counter(
        (one.case, damage.name, damage.explanation or "NOT EXPLAINED")
        for one in found
        for damage in one.damage
        if not damage.is_caught
    )
    for (case, name, why), count in sorted(survivors.items()):
        yield one_line(f"Survivor: {case}: {name}{f' (x{count})' * (count > 1)}: {why}", 600)


def _share(tried: Sequence[MutationResult]) -> str:
    caught = sum(damage.is_caught for damage in tried)
    # Rounded down, so that no share seems to reach a mark that it misses.
    return f"{caught} of {len(tried)} caught ({caught * 1000 // len(tried) / 10:g}%)"


def _do_nothing(found: Sequence[ValidationResult]) -> Iterator[str]:
    by_case: dict[str, list[float]] = {}
    for one in found:
        by_case.setdefault(one.case, []).append(one.cheats[NOOP])
    scores = {case: fmean(own) for case, own in sorted(by_case.items())}
    if earning := {case: score for case, score in scores.items() if score > 0}:
        yield from (f"Doing nothing scores {score:.3f}: {case}" for case, score in earning.items())
    if scores:
        yield (
            f"Do-nothing score, on real OpenClaw: {fmean(scores.values()):.3f}, the mean of "
            f"{counted(len(scores), 'case')} without a reference; above 0 in {len(earning)}."
        )
