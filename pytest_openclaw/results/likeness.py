"""Sorting trials into those that can be ranked together, and those that are listed apart."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_openclaw.results.identity import unlike
from pytest_openclaw.results.record import ContestantInfo, Manifest
from pytest_openclaw.results.second_tries import SECOND_TRY, Reruns, second_tries
from pytest_openclaw.results.summary import Summary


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


def entrants(manifest: Manifest, trials: Sequence[Summary], reruns: Reruns) -> list[Entrant]:
    reasons = {id(one): SECOND_TRY for one in second_tries(trials, reruns)}
    by_label, by_field = defaultdict(list), defaultdict(list)
    for trial in trials:
        who = trial.contestant
        by_label[who.label].append(trial)
        if trial.identity and id(trial) not in reasons:
            # One that is never ranked has only its own runs to agree with.
            by_field[never_ranked(who) and who.label].append(trial)
    reasons |= {id(one): why for own in by_field.values() for one, why in unlike(own)}
    planned = Counter(slot.contestant for slot in manifest.planned.values())
    found = [
        entrant
        for label, who in manifest.contestants.items()
        for entrant in _split(who, by_label[label], planned[label], reasons)
    ]
    for one in found:
        if not one.apart and not one.cases:
            one.apart = "none of its trials was scored"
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
        # A trial with no score goes where all the rest of its run went, unless it leaves a gap.
        rest = of_run[one.run]
        follows = not one.is_scored and len(rest) == 1 and SECOND_TRY not in rest
        by_reason[next(iter(rest)) if follows else reasons.get(id(one))].append(one)
    unrecorded = planned - len(trials)
    for reason in sorted(by_reason, key=lambda why: (why == SECOND_TRY, bool(why))) or [None]:
        own = by_reason[reason]
        yield Entrant(who, own, len(own) + unrecorded, reason or never_ranked(who))
        unrecorded = 0
