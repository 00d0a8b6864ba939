"""What a board's trials say of its cases: whether each tier tells models apart, and odd cases."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.core.record import CaseInfo
from pytest_openclaw.core.text import counted, first_few
from pytest_openclaw.results.estimators import paired_p_value
from pytest_openclaw.results.rows import BoardRow, CaseScores, GroupScore, mean_score, rank
from pytest_openclaw.results.significance import ALPHA, Scores, holm, p_value, smallest_p_value

STANDARD, FRONTIER = "standard", "frontier"
_FEWEST_CASES = 10
"""In a tier, for anything to be said of its power to separate."""
_FEWEST_TRIALS = 5
"""Of a case, by all the models together, for it to be named."""
_CEILING, _FLOOR = 0.9, 0.1

Separation = Literal["separates", "saturated", "too hard", "inconclusive"]
ScoredRow = tuple[BoardRow, CaseScores]


class TierScore(GroupScore):
    """One row's figures on a tier. Only a row that the board ranks has a rank."""

    label: str
    pass_rate: float
    rank: int | None = None
    rank_range: tuple[int, int] | None = None


class Tier(BaseModel):
    """The cases with the tag `frontier`, or the others. An imported suite's are in neither."""

    name: str
    cases: int
    rows: list[TierScore | None]
    """One for each row of the board, or None where it has no score in the tier."""
    separation: Separation | None = None
    """None with fewer than two ranked models, or too few cases."""
    at_ceiling: list[str] = []
    """Of a saturated tier: the contestants that it cannot tell apart."""

    @property
    def scores_line(self) -> str:
        in_order = sorted(filter(None, self.rows), key=lambda one: (not one.rank, one.rank))
        scores = (
            f"{one.label} {one.score:.2f} ({one.interval[0]:.2f} to {one.interval[1]:.2f}"
            f"{'' if one.rank else ', not ranked'})"
            for one in in_order
        )
        return f"{self.name.title()} tier, {counted(self.cases, 'case')}: {'; '.join(scores)}."

    @property
    def remark(self) -> str | None:
        start = f"The {self.name} tier"
        if self.separation == "saturated":
            who = first_few(self.at_ceiling)
            return f"{start} no longer separates {who}: each scores {_CEILING} or more."
        if self.separation == "too hard":
            return f"{start} does not separate these contestants: each scores {_FLOOR} or less."
        if self.separation == "inconclusive":
            return (
                f"{start} shows no difference between the models on {counted(self.cases, 'case')}."
            )
        return None


class CaseFindings(BaseModel):
    """Cases worth a look, by the trials of the ranked models."""

    all_pass: list[str] = []
    all_fail: list[str] = []
    stronger_fail_more: list[str] = []

    def notes(self) -> Iterator[str]:
        for cases, words in (
            (self.all_pass, "Every model passes every trial of"),
            (self.all_fail, "Every model fails every trial of"),
            (self.stronger_fail_more, "The stronger models fail more often in"),
        ):
            if cases:
                yield f"{words} {counted(len(cases), 'case')}: {first_few(cases)}."


def tier_of(case: CaseInfo) -> str | None:
    return None if case.suite else FRONTIER if FRONTIER in case.tags else STANDARD


def make_tiers(rows: Sequence[ScoredRow]) -> list[Tier]:
    """Those that have a scored trial, for rows that have been ranked."""
    tiers = (_tier(name, rows) for name in (STANDARD, FRONTIER))
    return [tier for tier in tiers if tier.cases]


def _tier(name: str, rows: Sequence[ScoredRow]) -> Tier:
    parts = [_part(name, scores) for _, scores in rows]
    # Copies, since a tier has ranks of its own.
    own = [(row.model_copy(), part) for (row, _), part in zip(rows, parts, strict=True)]
    for row, part in own:
        row.score = part.score
    ranked = [(row, part) for row, part in own if row.rank and part.cases]
    is_whole = all(part is scores for part, (_, scores) in zip(parts, rows, strict=True))
    if not is_whole or any(row.final_score is not None for row, _ in ranked):
        rank([row for row, _ in ranked], [part for _, part in ranked], "score")
    tier = Tier(
        name=name,
        cases=len({case for _, part in ranked or own for case in part.cases}),
        rows=[_score(row, part) if part.cases else None for row, part in own],
    )
    if len(ranked) > 1 and min(len(part.cases) for _, part in ranked) >= _FEWEST_CASES:
        _add_separation(tier, [one for one in tier.rows if one and one.rank])
    return tier


def _part(tier: str, scores: CaseScores) -> CaseScores:
    own = [trials for trials in scores.cases.values() if tier_of(trials[0].case) == tier]
    is_all = len(own) == len(scores.cases)
    return scores if is_all else CaseScores(one for trials in own for one in trials)


def _score(row: BoardRow, scores: CaseScores) -> TierScore:
    return TierScore(
        label=row.contestant.label,
        score=scores.score,
        interval=scores.interval(),
        cases=len(scores.cases),
        pass_rate=scores.mean_of_trials(lambda one: one.outcome == "passed"),
        rank=row.rank,
        rank_range=row.rank_range,
    )


def _add_separation(tier: Tier, ranked: Sequence[TierScore]) -> None:
    unbeaten = [one for one in ranked if one.rank_range and one.rank_range[0] == 1]
    at_ceiling = [one.label for one in unbeaten if one.score >= _CEILING]
    if len(at_ceiling) > 1:
        tier.separation, tier.at_ceiling = "saturated", at_ceiling
    elif len(unbeaten) < len(ranked):
        tier.separation = "separates"
    else:
        is_too_hard = all(one.score <= _FLOOR for one in ranked)
        tier.separation = "too hard" if is_too_hard else "inconclusive"


def case_findings(rows: Sequence[ScoredRow]) -> CaseFindings:
    """Nothing is said of fewer than two models, or of a case that a ranked row lacks."""
    ranked = [scores for row, scores in rows if row.rank]
    if len({row.contestant.model for row, _ in rows if row.rank}) < 2:
        return CaseFindings()
    shared = [case for case in ranked[0].cases if all(case in one.cases for one in ranked)]
    outcomes = {
        case: [trial.outcome for one in ranked for trial in one.cases[case]] for case in shared
    }
    tried = {case: set(own) for case, own in outcomes.items() if len(own) >= _FEWEST_TRIALS}
    return CaseFindings(
        all_pass=[case for case, own in tried.items() if own == {"passed"}],
        all_fail=[case for case, own in tried.items() if own == {"failed"}],
        stronger_fail_more=_stronger_fail_more(ranked, shared),
    )


def _stronger_fail_more(ranked: Sequence[CaseScores], cases: Sequence[str]) -> list[str]:
    """The better half of the rows is compared with the worse, each chosen by the other cases."""
    means = [{case: mean_score(one.cases[case]) for case in cases} for one in ranked]
    totals, half = [sum(own.values()) for own in means], len(ranked) // 2
    halves, p_values = {}, {}
    for case in cases:
        by_strength = sorted((totals[row] - own[case], row) for row, own in enumerate(means))
        order = [row for _, row in by_strength]
        halves[case] = order[-half:], order[:half]
        strong, weak = (
            [float(one.outcome == "passed") for row in side for one in ranked[row].cases[case]]
            for side in halves[case]
        )
        passes = [Scores(strong, weak)]
        # A case whose trials no shuffle could make significant is not counted against the rest.
        if smallest_p_value(passes, one_sided=True) <= ALPHA:
            is_inverted = fmean(strong) < fmean(weak)
            p_values[case] = p_value(passes, one_sided=True).value if is_inverted else 1

    def halves_differ(case: str) -> bool:
        strong, weak = halves[case]
        leads = [
            fmean(means[row][other] for row in strong) - fmean(means[row][other] for row in weak)
            for other in cases
            if other != case
        ]
        return paired_p_value(leads) <= ALPHA

    corrected = zip(p_values, holm(list(p_values.values())), strict=True)
    return [case for case, p in corrected if p <= ALPHA and halves_differ(case)]


def tier_notes(tiers: Sequence[Tier]) -> Iterator[str]:
    """Of a single tier, the table already has the scores, and says when nothing differs."""
    for tier in tiers:
        if len(tiers) > 1:
            yield tier.scores_line
        if tier.remark and (len(tiers) > 1 or tier.separation != "inconclusive"):
            yield tier.remark
