"""Reruns of a part of a run, and which of their trials count.

Running again only the cases that failed would raise any model's score, and nothing stored can show
why a part was chosen. So a run that repeats some of an earlier run and leaves out the rest may only
fill gaps. Say that a run passes case A, fails B and has an error in C, and `--lf` then runs B and
C. The new trial of C counts, since C had no score. That of B is a second try, and is listed apart.

`find_reruns` tells such runs from their manifests, and `second_tries` then picks out the trials.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import PurePosixPath

from pytest_openclaw.core.record import Manifest, Selection
from pytest_openclaw.results.identity import differences, is_case_edited
from pytest_openclaw.results.summary import RecordSummary, Trials, grouped

SECOND_TRY = "a rerun of only some cases or trials, which may have been chosen by their results"


@dataclass
class _PlannedCase:
    """One contestant's planned trials of one case, in one run or in the shards of one."""

    file: PurePosixPath
    runs: set[str] = field(default_factory=set)
    numbers: set[int] = field(default_factory=set)


_Plan = dict[str, _PlannedCase]
"""One contestant's, by case."""


@dataclass(frozen=True)
class Rerun:
    """What one contestant repeats of earlier runs, in a run that may only fill gaps."""

    earlier: _Plan
    """How each case that it repeats was last planned."""
    is_whole: bool
    """Whether it leaves nothing out, as when `--lf` finds that every case had failed."""

    @property
    def repeats(self) -> set[str]:
        """The ids of the earlier runs."""
        return _runs_of(self.earlier)


@dataclass(frozen=True)
class _Repeat:
    """One contestant's run of all that an earlier run had."""

    label: str
    plan: _Plan
    earlier: _Plan
    rest: list[str]
    """The cases that only the contestant's other runs have."""


Reruns = Mapping[tuple[str, str], Rerun]
"""By run and contestant."""


def find_reruns(manifests: Iterable[Manifest], *, are_pooled: bool = False) -> Reruns:
    """`manifests` has the earliest first.

    A suite may be run a folder at a time, and each folder's run then stands by itself. But if they
    `are_pooled` into one score, a folder's repeat counts only once the others are repeated too.
    """
    found: dict[tuple[str, str], Rerun] = {}
    repeats: list[_Repeat] = []
    # How each case was last planned. Another edition, or a replay, repeats nothing.
    latest: dict[tuple[str, str | None, bool], _Plan] = defaultdict(dict)
    for shards in _with_shards_together(manifests):
        first = shards[0]
        for label, plan in _plans(shards).items():
            known = latest[label, first.edition, first.is_replay]
            earlier = {case: known[case] for case in plan if case in known}
            is_whole = not _leaves_out(plan, first.selection, known, _runs_of(earlier))
            if earlier and (first.selection.is_by_result or not is_whole):
                found |= {(run, label): Rerun(earlier, is_whole) for run in _runs_of(plan)}
            elif earlier and are_pooled:
                # One shard alone has looked for all the cases, but left most to the others.
                is_lone = first.shard and len(shards) < first.shard.count
                selection = Selection() if is_lone else first.selection
                rest = [c for c in known if c not in plan and _is_left_out(c, known[c], selection)]
                repeats.append(_Repeat(label, plan, earlier, rest))
            # A part adds its new cases, but the next rerun is still measured against the whole.
            known.update(plan if is_whole else plan | earlier)
    return found | _uneven(repeats)


def _uneven(repeats: Sequence[_Repeat]) -> dict[tuple[str, str], Rerun]:
    """The repeats of a part since whose last run some other case has not been repeated."""
    last = {(one.label, name): max(c.runs) for one in repeats for name, c in one.plan.items()}
    return {
        (run, one.label): Rerun(one.earlier, is_whole=True)
        for one in repeats
        for run in _runs_of(one.plan)
        if one.rest
        and min(last.get((one.label, case), "") for case in one.rest) < max(_runs_of(one.earlier))
    }


def _with_shards_together(manifests: Iterable[Manifest]) -> Iterator[list[Manifest]]:
    """Each run alone, except that successive shards of one run come as one."""

    def are_of_one_run(one: Manifest, other: Manifest) -> bool:
        if not (one.shard and other.shard):
            return False
        return (
            one.shard.signature == other.shard.signature and one.shard.number != other.shard.number
        )

    group: list[Manifest] = []
    for manifest in manifests:
        if not all(are_of_one_run(manifest, other) for other in group):
            yield group
            group = []
        group.append(manifest)
    if group:
        yield group


def _plans(shards: Iterable[Manifest]) -> dict[str, _Plan]:
    """By contestant."""
    plans: dict[str, _Plan] = defaultdict(dict)
    for manifest in shards:
        for test, slot in manifest.planned.items():
            plan = plans[slot.contestant]
            if slot.case not in plan:
                plan[slot.case] = _PlannedCase(PurePosixPath(test.partition("::")[0]))
            plan[slot.case].runs.add(manifest.id)
            plan[slot.case].numbers.add(slot.trial)
    return plans


def _runs_of(plan: _Plan) -> set[str]:
    return {run for case in plan.values() for run in case.runs}


def _leaves_out(plan: _Plan, selection: Selection, known: _Plan, repeated: set[str]) -> bool:
    """Whether `plan` lacks a trial of the `repeated` runs that it could have had.

    Fewer trials of every case leave out nothing, and nor does a case that no longer exists.
    """
    most = max(max(case.numbers) for case in plan.values())
    for name, case in known.items():
        missing = case.numbers - plan[name].numbers if name in plan else case.numbers
        is_lacking = case.runs & repeated and any(number <= most for number in missing)
        if is_lacking and _is_left_out(name, case, selection):
            return True
    return False


def _is_left_out(name: str, case: _PlannedCase, selection: Selection) -> bool:
    """Of a case that a run lacks. If pytest looked for it and chose all it found, it is gone."""
    places = {str(path) for path in (case.file, *case.file.parents)}
    return name in selection.deselected or places.isdisjoint(selection.paths)


def second_tries(trials: Trials, reruns: Reruns) -> Iterator[RecordSummary]:
    """The trials of reruns that do not count.

    One does count if its case is new or was edited, or if it takes the place of an error or a skip.
    """
    if not reruns:
        return
    in_order = sorted(trials, key=attrgetter("run"))
    for (label, case), every in grouped(
        in_order, attrgetter("contestant.label", "case.id")
    ).items():
        scored: list[RecordSummary] = []
        for run, own in grouped(every, attrgetter("run")).items():
            rerun = reruns.get((run, label))
            if rerun and (planned := rerun.earlier.get(case)):
                first_tries = _first_tries(own, scored, rerun)
                since = min(planned.runs)
                gaps = planned.numbers - {one.trial for one in first_tries if one.run >= since}
                if first_tries:
                    yield from (one for one in own if one.trial not in gaps)
            scored += [one for one in own if one.is_scored]


def _first_tries(own: Trials, earlier: Trials, rerun: Rerun) -> Trials:
    """The earlier scored trials of a case that a rerun's `own` try again.

    An edit to the case makes a fresh start. So does any change to the set-up if the rerun is whole.
    """

    def starts_afresh(one: RecordSummary, other: RecordSummary) -> bool:
        if not (one.has_identity and other.has_identity) or one.is_other_variant(other):
            return False
        if not rerun.is_whole:
            return is_case_edited(one.identity, other.identity)
        is_changed = one.trial == other.trial and one.fingerprint != other.fingerprint
        return is_changed or bool(differences(one.identity, other.identity))

    outdated = {other.run for other in earlier if any(starts_afresh(one, other) for one in own)}
    return [one for one in earlier if one.run not in outdated]


def tied_to(runs: Collection[str], ties: Sequence[set[str]]) -> set[str]:
    """Those runs and all that a chain of `ties` leads to. A tie is runs that belong together."""
    family = set(runs)
    while joining := [tie for tie in ties if tie & family and not tie <= family]:
        family.update(*joining)
    return family
