"""Sorting trials into those that can be ranked together, and those that are listed apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pytest_openclaw.results.conditions import Conditions, Place, differences, place_differences
from pytest_openclaw.results.record import ContestantInfo, Manifest
from pytest_openclaw.results.second_tries import SECOND_TRY, second_tries
from pytest_openclaw.results.summary import Summary

_Sitting = list[Summary]
"""One contestant's scored trials of one case in one run."""


@dataclass
class Entrant:
    """What becomes a row."""

    contestant: ContestantInfo
    trials: list[Summary]
    planned: int
    apart: str | None = None

    @cached_property
    def scored(self) -> list[Summary]:
        return [one for one in self.trials if one.is_scored]

    @cached_property
    def cases(self) -> set[str]:
        return {one.case.id for one in self.scored}


def entrants(manifest: Manifest, trials: Sequence[Summary]) -> list[Entrant]:
    by_label, by_field = defaultdict(list), defaultdict(list)
    for trial in trials:
        who = trial.contestant
        by_label[who.label].append(trial)
        if trial.conditions:
            # One that is never ranked has only its own runs to agree with.
            by_field[never_ranked(who) and who.label].append(trial)
    unlike = (pair for own in by_field.values() for pair in _unlike(own))
    reasons = {id(one): why for sitting, why in unlike for one in sitting}
    for own in by_label.values():
        alike = [one for one in own if one.contestant.is_live and id(one) not in reasons]
        reasons |= {id(one): SECOND_TRY for one in second_tries(alike)}
    planned = Counter(slot.contestant for slot in manifest.planned.values())
    found = [
        entrant
        for label, who in manifest.contestants.items()
        for entrant in _split(who, by_label[label], planned[label], reasons)
    ]
    most = max((len(one.cases) for one in found if not one.apart), default=0)
    for one in found:
        if not one.apart and not one.cases:
            one.apart = "none of its trials was scored"
        elif not one.apart and len(one.cases) < most / 2:
            one.apart = f"scored on only {len(one.cases)} of {most} cases"
    return found


def never_ranked(who: ContestantInfo) -> str | None:
    if not who.is_live:
        return "replayed" if who.is_replayed else "scripted"
    return "an arm of an A/B test" if who.arm else None


def _split(
    who: ContestantInfo, trials: list[Summary], planned: int, reasons: dict[int, str]
) -> Iterator[Entrant]:
    of_run = defaultdict(set)
    for one in (one for one in trials if one.is_scored):
        of_run[one.run].add(reasons.get(id(one)))
    by_reason: dict[str | None, list[Summary]] = defaultdict(list)
    for one in trials:
        # A trial with no score goes where all the rest of its run went.
        follows = not one.is_scored and len(of_run[one.run]) == 1
        by_reason[next(iter(of_run[one.run])) if follows else reasons.get(id(one))].append(one)
    unrecorded = planned - len(trials)
    for reason in sorted(by_reason, key=bool) or [None]:
        own = by_reason[reason]
        yield Entrant(who, own, len(own) + unrecorded, reason or never_ranked(who))
        unrecorded = 0


def _conditions(trial: Summary) -> Conditions:
    assert trial.conditions
    return trial.conditions


def _unlike(trials: Sequence[Summary]) -> Iterator[tuple[_Sitting, str]]:
    sittings: dict[tuple[str, str, str], _Sitting] = defaultdict(list)
    for one in sorted(trials, key=lambda one: one.run, reverse=True):
        sittings[one.run, one.contestant.label, one.case.id].append(one)
    places = _usual_places(sittings.values())
    by_case = defaultdict(list)
    for sitting in sittings.values():
        if (place := _conditions(sitting[0]).place) in places:
            by_case[sitting[0].case.id].append(sitting)
        else:
            yield sitting, "; ".join(place_differences(place, places[0]))
    for own in by_case.values():
        yield from _unlike_in_case(own)


def _usual_places(sittings: Iterable[_Sitting]) -> list[Place]:
    """Where most contestants ran, or the latest of those; then what fixtures made of it."""
    visits: dict[Place, set[tuple[str, str]]] = defaultdict(set)
    for first, *_ in sittings:
        visits[_conditions(first).place].add((first.run, first.contestant.label))
    ordered = sorted(visits, key=lambda place: -len({label for _, label in visits[place]}))
    return [place for place in ordered if visits[place] & visits[ordered[0]]]


@dataclass
class _Kind:
    """Sittings of one case that agree with each other."""

    sittings: list[_Sitting] = field(default_factory=list)
    examples: dict[int | None, Summary] = field(default_factory=dict)
    """By trial number, when that chooses a variant."""
    agents: dict[tuple[str, int], str | None] = field(default_factory=dict)

    def objection(self, sitting: _Sitting) -> str:
        for one in sitting if self.sittings else ():
            twin = self.examples.get(one.trial if one.case.variant else None)
            other = twin or self.sittings[0][0]
            is_same_kind = bool(one.case.variant) == bool(other.case.variant)
            same_files = one.run == other.run or (is_same_kind and not twin)
            if found := "; ".join(
                differences(_conditions(one), _conditions(other), same_files=same_files)
            ):
                return found
            if self.agents.get((one.contestant.label, one.trial), one.agent) != one.agent:
                return "its agent, model or image has changed since"
        return ""

    def add(self, sitting: _Sitting) -> None:
        self.sittings.append(sitting)
        for one in sitting:
            number = one.trial if one.case.variant else None
            if one.judge or number not in self.examples:
                self.examples[number] = one
            self.agents.setdefault((one.contestant.label, one.trial), one.agent)


def _unlike_in_case(sittings: Iterable[_Sitting]) -> Iterator[tuple[_Sitting, str]]:
    """The kind with the most contestants is kept, or the latest of those."""
    kinds: list[_Kind] = []
    for sitting in sittings:
        if not (kind := next((one for one in kinds if not one.objection(sitting)), None)):
            kinds.append(kind := _Kind())
        kind.add(sitting)
    usual = max(kinds, key=lambda kind: len({own[0].contestant.label for own in kind.sittings}))
    for sitting in (own for kind in kinds if kind is not usual for own in kind.sittings):
        if reason := usual.objection(sitting):
            yield sitting, reason
