"""Reruns of a part of a run, and which of their trials count.

The part may have been chosen by its results, and nothing stored can show that it was not. So a
rerun of a part only fills gaps, and its other trials are second tries, which are listed apart.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pytest_openclaw.core.record import Manifest, Selection
from pytest_openclaw.results.identity import Identity, differences
from pytest_openclaw.results.summary import RecordSummary

SECOND_TRY = "a rerun of only some cases or trials, which may have been chosen by their results"


@dataclass
class _PlannedCase:
    """One contestant's trials of one case, in one run or in the shards of one."""

    file: str
    runs: set[str] = field(default_factory=set)
    numbers: set[int] = field(default_factory=set)


_Plan = dict[str, _PlannedCase]


@dataclass(frozen=True)
class Rerun:
    """One contestant's share of a run that repeats a part of earlier ones."""

    earlier: _Plan
    """How each case that it repeats was last planned."""
    is_whole: bool
    """Whether it leaves nothing out, though pytest chose by results: everything had failed."""

    @property
    def repeats(self) -> set[str]:
        return {run for case in self.earlier.values() for run in case.runs}


Reruns = Mapping[tuple[str, str], Rerun]
"""By run and contestant."""


def find_reruns(manifests: Iterable[Manifest]) -> Reruns:
    """`manifests` has the earliest first."""
    found: dict[tuple[str, str], Rerun] = {}
    last: dict[object, _Plan] = defaultdict(dict)
    for plans, selection, kind in _plans(manifests):
        for label, plan in plans.items():
            known = last[label, kind]
            earlier = {case: known[case] for case in plan if case in known}
            rerun = Rerun(earlier, is_whole=not _leaves_out(plan, selection, earlier, known))
            if earlier and (selection.is_by_result or not rerun.is_whole):
                found |= {(run, label): rerun for case in plan.values() for run in case.runs}
            known |= plan if rerun.is_whole else plan | earlier
    return found


def _plans(manifests: Iterable[Manifest]) -> Iterator[tuple[dict[str, _Plan], Selection, object]]:
    """Each run's, by contestant. The shards of one run are taken together."""
    plans: dict[str, _Plan] = {}
    shards: set[int] = set()
    waiting = signature = None
    for manifest in manifests:
        shard = manifest.shard
        if not (shard and shard.signature == signature and shard.number not in shards):
            yield from filter(None, [waiting])
            plans, shards = defaultdict(dict), set()
            waiting = plans, manifest.selection, (manifest.edition, manifest.is_replay)
        signature = shard.signature if shard else None
        shards |= {shard.number} if shard else set()
        for test, slot in manifest.planned.items():
            if not (case := plans[slot.contestant].get(slot.case)):
                case = plans[slot.contestant][slot.case] = _PlannedCase(test.partition("::")[0])
            case.runs.add(manifest.id)
            case.numbers.add(slot.trial)
    yield from filter(None, [waiting])


def _leaves_out(plan: _Plan, selection: Selection, earlier: _Plan, known: _Plan) -> bool:
    """Fewer trials of every case leave out nothing, and nor does a case that no longer exists."""
    repeated = {run for case in earlier.values() for run in case.runs}
    most = max(max(case.numbers) for case in plan.values())
    paths, deselected = set(map(PurePosixPath, selection.paths)), set(selection.deselected)

    def was_open_to_it(name: str, case: _PlannedCase) -> bool:
        file = PurePosixPath(case.file)
        return name not in deselected and not paths.isdisjoint([file, *file.parents])

    return any(
        not was_open_to_it(name, case)
        for name, case in known.items()
        if not repeated.isdisjoint(case.runs)
        and any(n <= most for n in case.numbers - (plan[name].numbers if name in plan else set()))
    )


def second_tries(trials: Sequence[RecordSummary], reruns: Reruns) -> Iterator[RecordSummary]:
    """A trial is none if its case is new or was changed, or if it takes the place of an error."""
    by_case: dict[tuple[str, str], dict[str, list[RecordSummary]]] = defaultdict(dict)
    for one in sorted(trials, key=lambda one: one.run) if reruns else ():
        by_case[one.contestant.label, one.case.id].setdefault(one.run, []).append(one)
    for (label, case), by_run in by_case.items():
        scored: list[RecordSummary] = []
        for run, own in by_run.items():
            if (rerun := reruns.get((run, label))) and (planned := rerun.earlier.get(case)):
                alike = _alike(own, scored, is_whole=rerun.is_whole)
                since = min(planned.runs)
                gaps = planned.numbers - {one.trial for one in alike if one.run >= since}
                yield from (one for one in own if alike and one.trial not in gaps)
            scored += [one for one in own if one.is_scored]


def _alike(
    own: Sequence[RecordSummary], earlier: Sequence[RecordSummary], *, is_whole: bool
) -> list[RecordSummary]:
    """The earlier trials of the same version of the case; for a whole rerun, of the same set-up."""

    def differs(one: RecordSummary, other: RecordSummary) -> bool:
        # A case's variant goes by the trial's number.
        if not (one.identity and other.identity) or (one.case.variant and one.trial != other.trial):
            return False
        if is_whole:
            is_changed = one.trial == other.trial and one.agent != other.agent
            return is_changed or bool(differences(one.identity, other.identity))
        return is_another_version(one.identity, other.identity)

    changed = {other.run for other in earlier if any(differs(one, other) for one in own)}
    return [one for one in earlier if one.run not in changed]


def is_another_version(one: Identity | None, other: Identity | None) -> bool:
    """Whether the case's prompt, files, checks or criteria were changed between two trials."""
    parts = zip(one.case_parts, other.case_parts, strict=True) if one and other else ()
    return any(own != earlier and None not in (own, earlier) for own, earlier in parts)
