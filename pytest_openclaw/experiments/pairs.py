"""An experiment's records, by arm, eval and trial."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pytest_openclaw.results.experiment import Comparison, ExperimentInfo
from pytest_openclaw.results.permutation import Scores
from pytest_openclaw.results.record import ContestantInfo, Manifest, Record

Source = Literal["live", "replayed", "scripted", "no model"]


class Pair(NamedTuple):
    candidate: Record
    control: Record


Pairs = dict[str, list[Pair]]
"""By the id of the case. None is empty."""


class Trials:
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

    def pairs(self, comparison: Comparison) -> Pairs:
        """A trial without a score takes its partner with it."""
        pairs = defaultdict(list)
        for case in self.cases:
            controls = {record.trial: record for record in self.scored(comparison.control, case)}
            for record in self.scored(comparison.candidate, case):
                if record.trial in controls:
                    pairs[case].append(Pair(record, controls[record.trial]))
        return dict(pairs)

    def planned_pairs(self, comparison: Comparison, case: str) -> int:
        return len(
            self.planned(comparison.candidate, case) | self.planned(comparison.control, case)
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
        return "live" if all(who.is_live for who in self.contestants) else "scripted"


def score(record: Record) -> float:
    assert record.grade
    return record.grade.score


def scores(pairs: list[Pair]) -> Scores:
    return Scores(
        [score(pair.candidate) for pair in pairs], [score(pair.control) for pair in pairs]
    )
