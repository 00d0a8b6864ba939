"""What an experiment's records show: better, worse, inconclusive, or an error."""

from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.experiments.faults import faults
from pytest_openclaw.experiments.pairs import Pairs, Source, Trials, score, scores
from pytest_openclaw.experiments.triggers import TriggerCounts, trigger_counts
from pytest_openclaw.results.difference import (
    Difference,
    can_decide,
    decide,
    fewest_trials,
    trials_disagree,
)
from pytest_openclaw.results.experiment import Comparison
from pytest_openclaw.results.record import Record
from pytest_openclaw.text import counted

Result = Literal["error", "worse", "inconclusive", "better"]
_WORST_FIRST: tuple[Result, ...] = ("error", "worse", "inconclusive", "better")


class Means(BaseModel):
    """For one trial. Every eval weighs alike."""

    candidate: float
    control: float


class Compared(BaseModel):
    candidate: str
    control: str
    result: Result
    problems: list[str] = []
    pairs: int
    planned_pairs: int
    test: Difference | None = None
    """None with an error."""
    collapsed: list[str] = []
    """The evals that are worse taken alone."""
    score: Means | None = None
    tokens: Means | None = None
    cost: Means | None = None
    """Dollars. None unless every trial's is known."""
    seconds: Means | None = None


class Conclusion(BaseModel):
    result: Result | None
    """The worst of the comparisons'. None in a mode that has none, unless it is an error."""
    source: Source
    problems: list[str]
    comparisons: list[Compared]
    triggers: dict[str, TriggerCounts]
    """By arm."""

    def fails(self, *, requires_better: bool) -> bool:
        is_short = requires_better and self.result == "inconclusive"
        return is_short or self.result in ("error", "worse")


def conclude(trials: Trials, *, was_interrupted: bool = False) -> Conclusion:
    comparisons = trials.experiment.comparisons
    pairs = {one: trials.pairs(one) for one in comparisons}
    tests = _tests(pairs)
    problems = faults(trials)
    if was_interrupted or trials.unfinished:
        problems = problems or ["The run did not finish. --openclaw-resume runs what is missing."]
    elif not (comparisons or problems):
        problems += _too_few_trials(trials)
    compared = [
        _compared(trials, one, pairs[one], tests.get(one), is_void=bool(problems))
        for one in comparisons
    ]
    results = {one.result for one in compared} | ({"error"} if problems else set())
    return Conclusion(
        result=next((result for result in _WORST_FIRST if result in results), None),
        source=trials.source,
        problems=problems,
        comparisons=compared,
        triggers=trigger_counts(trials),
    )


def _tests(pairs: dict[Comparison, Pairs]) -> dict[Comparison, Difference]:
    given = {
        one: (list(map(scores, own.values())), _has_noise(own)) for one, own in pairs.items() if own
    }
    return dict(zip(given, decide(list(given.values())), strict=True))


def _has_noise(pairs: Pairs) -> bool:
    """Whether a model had a say in the scores, or one arm's trials of an eval disagree."""

    def met_a_model(record: Record) -> bool:
        who, is_judged = record.contestant, bool(record.grade and record.grade.verdicts)
        return is_judged or who.is_replayed or (who.is_live and record.usage.calls > 0)

    varies = trials_disagree(list(map(scores, pairs.values())))
    return varies or any(met_a_model(one) for own in pairs.values() for two in own for one in two)


def _compared(
    trials: Trials, which: Comparison, pairs: Pairs, test: Difference | None, *, is_void: bool
) -> Compared:
    problems = []
    # A fall that shows in what is left is a fall. Anything else could hide one in what was lost.
    if not (is_void or (test and test.verdict == "worse")):
        problems = list(_too_few_pairs(trials, which, pairs))
    test = None if is_void or problems else test
    records = [record for own in pairs.values() for pair in own for record in pair]
    is_priced = all(a.usage.cost_basis != "unknown" for one in records for a in one.attempts[-1:])
    return Compared(
        **dict(which),
        result=test.verdict if test else "error",
        problems=problems,
        pairs=len(records) // 2,
        planned_pairs=sum(trials.planned_pairs(which, case) for case in trials.cases),
        test=test,
        collapsed=[trials.name(list(pairs)[at]) for at in test.fallen] if test else [],
        score=_means(pairs, score),
        tokens=_means(pairs, tokens),
        cost=_means(pairs, _cost) if is_priced else None,
        seconds=_means(pairs, seconds),
    )


def _too_few_pairs(trials: Trials, which: Comparison, pairs: Pairs) -> Iterator[str]:
    sizes = [(len(own), len(own)) for own in pairs.values()]
    kept = sum(map(len, pairs.values()))
    planned = sum(trials.planned_pairs(which, case) for case in trials.cases)
    erred = _erred(trials, which.candidate, which.control)
    family = len(trials.experiment.comparisons)
    if not kept or kept * 2 < planned:
        yield f"Only {kept} of {counted(planned, 'pair')} had a score in both arms."
    elif lost := [trials.name(case) for case in erred if case not in pairs]:
        yield f"Errors left no scored pair of {', '.join(lost)}."
    elif _has_noise(pairs) and not (trials.experiment.is_smoke or can_decide(sizes, family)):
        needed = fewest_trials(len(pairs), family)
        yield (
            f"{counted(kept, 'scored pair')} of {counted(len(pairs), 'eval')} could not show even "
            f"the largest difference. That takes --trials {needed} or more."
        )


def _too_few_trials(trials: Trials) -> Iterator[str]:
    for arm in trials.arms:
        planned = sum(len(trials.planned(arm, case)) for case in trials.cases)
        kept = sum(len(trials.scored(arm, case)) for case in trials.cases)
        if not kept or kept * 2 < planned:
            yield f"Only {kept} of {counted(planned, 'trial')} of {arm} had a score."
        elif lost := [case for case in _erred(trials, arm) if not trials.scored(arm, case)]:
            yield f"Errors left no scored trial of {', '.join(map(trials.name, lost))}."


def _erred(trials: Trials, *arms: str) -> list[str]:
    """The cases in which a trial of these arms had an error."""
    return [*dict.fromkeys(one.case.id for one in trials.records(*arms) if one.outcome == "error")]


def _means(pairs: Pairs, value: Callable[[Record], float]) -> Means | None:
    def mean(side: int) -> float:
        return round(fmean(fmean(value(pair[side]) for pair in own) for own in pairs.values()), 9)

    return Means(candidate=mean(0), control=mean(1)) if pairs else None


# These are of the last attempt, as on the board: faults are not what using a skill costs.


def tokens(record: Record) -> int:
    return sum(last.usage.input_tokens + last.usage.output_tokens for last in record.attempts[-1:])


def seconds(record: Record) -> float:
    return sum(last.agent_seconds for last in record.attempts[-1:])


def _cost(record: Record) -> float:
    return sum(last.usage.cost or 0 for last in record.attempts[-1:])
