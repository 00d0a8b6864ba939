"""What an experiment's records show: better, worse, inconclusive, or an error."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import BaseModel

from pytest_openclaw.core.record import ArmPair, ContestantInfo, ExperimentInfo, Manifest, Record
from pytest_openclaw.core.text import counted, one_line
from pytest_openclaw.results.significance import (
    Difference,
    Scores,
    can_decide,
    decide,
    fewest_trials,
    trials_disagree,
)
from pytest_openclaw.results.summary import departure
from pytest_openclaw.run.settings import REFERENCE

Source = Literal["live", "replayed", "manual", "scripted", "no model"]

Result = Literal["error", "worse", "inconclusive", "better"]
_WORST_FIRST: tuple[Result, ...] = ("error", "worse", "inconclusive", "better")


class TrialPair(NamedTuple):
    """The records of one trial of one eval, in two arms."""

    candidate: Record
    control: Record


Pairs = dict[str, list[TrialPair]]
"""By the id of the case. None is empty."""


class ExperimentRecords:
    """An experiment's records, by arm, eval and trial."""

    def __init__(self, manifest: Manifest, records: Iterable[Record]) -> None:
        assert manifest.experiment
        self.manifest = manifest
        self.experiment: ExperimentInfo = manifest.experiment
        found = {record.slot: record for record in records}
        arms = {arm.contestant: arm.name for arm in self.experiment.arms}
        self._planned: dict[tuple[str, str], dict[int, Record | None]] = defaultdict(dict)
        self.arm_of_test: dict[str, str] = {}
        """By pytest's node id. The run may have other trials, which are no part of this."""
        for test, slot in manifest.planned.items():
            if slot.contestant in arms and slot.case in self.experiment.evals:
                self._planned[arms[slot.contestant], slot.case][slot.trial] = found.get(slot)
                self.arm_of_test[test] = arms[slot.contestant]
        chosen = {case for _, case in self._planned}
        self.cases = [case for case in self.experiment.evals if case in chosen]
        self.arms = [arm.name for arm in self.experiment.arms]

    def planned(self, arm: str, case: str) -> dict[int, Record | None]:
        return dict(sorted(self._planned.get((arm, case), {}).items()))

    def records(self, *arms: str) -> Iterator[Record]:
        for case in self.cases:
            for arm in arms or self.arms:
                yield from filter(None, self.planned(arm, case).values())

    def scored(self, arm: str, case: str) -> list[Record]:
        return [record for record in self.planned(arm, case).values() if record and record.grade]

    @property
    def unfinished(self) -> int:
        return sum(record is None for own in self._planned.values() for record in own.values())

    def pairs(self, comparison: ArmPair) -> Pairs:
        """A trial without a score takes its partner with it."""
        pairs = defaultdict(list)
        for case in self.cases:
            controls = {record.trial: record for record in self.scored(comparison.control, case)}
            for record in self.scored(comparison.candidate, case):
                if record.trial in controls:
                    pairs[case].append(TrialPair(record, controls[record.trial]))
        return dict(pairs)

    def planned_pairs(self, which: ArmPair) -> int:
        return sum(
            len(self.planned(which.candidate, case) | self.planned(which.control, case))
            for case in self.cases
        )

    def counted(self, arm: str, case: str) -> list[Record]:
        """The arm's scored trials, less those that are in no pair though it is compared."""
        partners = [
            one.control if one.candidate == arm else one.candidate
            for one in self.experiment.comparisons
            if arm in (one.candidate, one.control)
        ]
        paired = {record.trial for other in partners for record in self.scored(other, case)}
        return [one for one in self.scored(arm, case) if one.trial in paired or not partners]

    def name(self, case: str) -> str:
        return self.experiment.evals[case].name

    @property
    def contestants(self) -> list[ContestantInfo]:
        known = self.manifest.contestants
        return [known[arm.contestant] for arm in self.experiment.arms if arm.contestant in known]

    @property
    def source(self) -> Source:
        if any(who.is_replayed for who in self.contestants):
            return "replayed"
        scored = [record for record in self.records() if record.grade]
        if self.experiment.is_deterministic or (scored and not any(r.usage.calls for r in scored)):
            return "no model"
        if any(who.kind == "manual" for who in self.contestants):
            return "manual"
        return "live" if all(who.is_live for who in self.contestants) else "scripted"


class TriggerCounts(BaseModel):
    """Trials, by whether the skill was loaded and should have been. 0/0 is None."""

    tp: int
    fp: int
    tn: int
    fn: int
    precision: float | None
    recall: float | None
    f1: float | None


class ArmMeans(BaseModel):
    """A figure's mean for one trial, in each of two arms. Every eval weighs alike."""

    candidate: float
    control: float


class ArmComparison(BaseModel):
    """How a candidate arm did against its control."""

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
    score: ArmMeans | None = None
    tokens: ArmMeans | None = None
    cost: ArmMeans | None = None
    """Dollars. None unless every trial's is known."""
    seconds: ArmMeans | None = None


class ExperimentVerdict(BaseModel):
    """The result of a whole experiment."""

    result: Result | None
    """The worst of the comparisons'. None in a mode that has none, unless it is an error."""
    source: Source
    problems: list[str]
    comparisons: list[ArmComparison]
    triggers: dict[str, TriggerCounts]
    """By arm."""

    def fails(self, *, requires_better: bool) -> bool:
        is_short = requires_better and self.result == "inconclusive"
        return is_short or self.result in ("error", "worse")


def conclude(trials: ExperimentRecords, *, was_interrupted: bool = False) -> ExperimentVerdict:
    """Test every comparison. A problem with the experiment itself makes each of them an error."""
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
    triggers = {arm: count_triggers(trials, arm, trials.cases) for arm in trials.arms}
    return ExperimentVerdict(
        result=next((result for result in _WORST_FIRST if result in results), None),
        source=trials.source,
        problems=problems,
        comparisons=compared,
        triggers={arm: own for arm, own in triggers.items() if own},
    )


def _tests(pairs: dict[ArmPair, Pairs]) -> dict[ArmPair, Difference]:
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
    trials: ExperimentRecords,
    which: ArmPair,
    pairs: Pairs,
    test: Difference | None,
    *,
    is_void: bool,
) -> ArmComparison:
    problems = []
    # A fall that shows in what is left is a fall. Anything else could hide one in what was lost.
    if not (is_void or (test and test.verdict == "worse")):
        problems = list(_too_few_pairs(trials, which, pairs))
    test = None if is_void or problems else test
    records = [record for own in pairs.values() for pair in own for record in pair]
    is_priced = all(a.usage.cost_basis != "unknown" for one in records for a in one.attempts[-1:])
    return ArmComparison(
        **dict(which),
        result=test.verdict if test else "error",
        problems=problems,
        pairs=len(records) // 2,
        planned_pairs=trials.planned_pairs(which),
        test=test,
        collapsed=[trials.name(list(pairs)[at]) for at in test.fallen] if test else [],
        score=_means(pairs, score),
        tokens=_means(pairs, tokens),
        cost=_means(pairs, _cost) if is_priced else None,
        seconds=_means(pairs, seconds),
    )


def _too_few_pairs(trials: ExperimentRecords, which: ArmPair, pairs: Pairs) -> Iterator[str]:
    sizes = [(len(own), len(own)) for own in pairs.values()]
    kept = sum(map(len, pairs.values()))
    planned = trials.planned_pairs(which)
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


def _too_few_trials(trials: ExperimentRecords) -> Iterator[str]:
    for arm in trials.arms:
        planned = sum(len(trials.planned(arm, case)) for case in trials.cases)
        kept = sum(len(trials.scored(arm, case)) for case in trials.cases)
        if not kept or kept * 2 < planned:
            yield f"Only {kept} of {counted(planned, 'trial')} of {arm} had a score."
        elif lost := [case for case in _erred(trials, arm) if not trials.scored(arm, case)]:
            yield f"Errors left no scored trial of {', '.join(map(trials.name, lost))}."


def _erred(trials: ExperimentRecords, *arms: str) -> list[str]:
    """The cases in which a trial of these arms had an error."""
    return [*dict.fromkeys(one.case.id for one in trials.records(*arms) if one.outcome == "error")]


def side_of(pairs: Pairs, side: int) -> list[list[Record]]:
    """For each eval, the candidate's records (0) or the control's (1)."""
    return [[pair[side] for pair in own] for own in pairs.values()]


def mean_by_eval(by_eval: Iterable[Iterable[Record]], value: Callable[[Record], float]) -> float:
    """Every eval weighs alike, however many trials it has."""
    return fmean(fmean(map(value, own)) for own in by_eval)


def _means(pairs: Pairs, value: Callable[[Record], float]) -> ArmMeans | None:
    def mean(side: int) -> float:
        return round(mean_by_eval(side_of(pairs, side), value), 9)

    return ArmMeans(candidate=mean(0), control=mean(1)) if pairs else None


def tokens(record: Record) -> int:
    """Like time and cost, of the last attempt only: a fault is not what using a skill costs."""
    return sum(last.usage.input_tokens + last.usage.output_tokens for last in record.attempts[-1:])


def seconds(record: Record) -> float:
    return sum(last.agent_seconds for last in record.attempts[-1:])


def _cost(record: Record) -> float:
    return sum(last.usage.cost or 0 for last in record.attempts[-1:])


def faults(trials: ExperimentRecords) -> list[str]:
    """What makes an experiment an error, however few of its trials it touched."""
    return [*_unproved(trials.records()), *_not_as_recorded(trials), *_never_passed(trials)]


def _never_passed(trials: ExperimentRecords) -> Iterator[str]:
    """What does the wrong thing scores as the arm without it, so no comparison shows it."""
    comparisons = trials.experiment.comparisons
    for case in trials.cases if comparisons else ():
        played = [record for arm in trials.arms for record in trials.scored(arm, case)]
        if {(one.contestant.model, one.outcome) for one in played} == {(REFERENCE, "failed")}:
            yield f"The reference of {trials.name(case)} passes in no arm."
    for arm in dict.fromkeys(one.candidate for one in comparisons if one.must_pass):
        for case in trials.cases:
            if {record.outcome for record in trials.scored(arm, case)} == {"failed"}:
                yield f"{arm} passed no trial of {trials.name(case)}, which is written to test it."


def _not_as_recorded(trials: ExperimentRecords) -> Iterator[str]:
    """A replay leaves nothing to chance, so one such trial is no noise to be averaged away."""
    for arm in trials.arms if trials.source == "replayed" else ():
        causes = [
            f"{trials.name(record.case.id)}: {cause}"
            for record in trials.records(arm)
            if (cause := departure(record))
        ]
        if causes:
            count = counted(len(causes), "trial")
            yield f"{count} of {arm} did not go as recorded. {one_line(causes[0], 600)}"


def _unproved(records: Iterable[Record]) -> Iterator[str]:
    causes = Counter(one_line(one.reason or "", 600) for one in records if one.is_unproved)
    for cause, count in causes.items():
        yield f"The treatment was not proved in {counted(count, 'trial')}: {cause}"


def score(record: Record) -> float:
    assert record.grade
    return record.grade.score


def scores(pairs: list[TrialPair]) -> Scores:
    return Scores(
        [score(pair.candidate) for pair in pairs], [score(pair.control) for pair in pairs]
    )


def count_triggers(trials: ExperimentRecords, arm: str, cases: list[str]) -> TriggerCounts | None:
    if trials.experiment.mode != "trigger-accuracy":
        return None
    seen = Counter(
        (trials.experiment.evals[case].should_trigger, record.skill_loaded)
        for case in cases
        for record in trials.counted(arm, case)
    )
    tp, fp, tn, fn = seen[True, True], seen[False, True], seen[False, False], seen[True, False]
    if not tp + fp + tn + fn:
        return None
    return TriggerCounts(
        tp=tp,
        fp=fp,
        tn=tn,
        fn=fn,
        precision=ratio(tp, tp + fp),
        recall=ratio(tp, tp + fn),
        f1=ratio(2 * tp, 2 * tp + fp + fn),
    )


def ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None
