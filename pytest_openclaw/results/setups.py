"""Whether trials had the same set-up, judged by the parts of their identities.

A board must not mix set-ups: `find_outliers` picks the trials that differ from most others, and
the board lists them apart. A gate or `compare` exists to test a change, so it uses every trial,
and `changes` says what differs between its two sides.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from itertools import product
from operator import attrgetter
from typing import NamedTuple

from pytest_openclaw.core.text import one_line
from pytest_openclaw.results.identity import ALL_PARTS, NOT_APPLICABLE, Identity, differences
from pytest_openclaw.results.summary import RecordSummary, Trials, grouped

Outliers = Iterator[tuple[RecordSummary, str]]
"""Trials, each with the words for how it differs."""

_CONTESTANT_PARTS = frozenset(
    {"model", "canonical_model", "agent", "source", "arm"}
    | {"thinking", "provider", "base_url", "params", "routing", "context_window", "max_tokens"}
)
"""These are what a board compares, so they differ between its rows."""
_AGENT_PARTS = frozenset({"agent_files", "agent_config", "config", "plugins", "packages", "build"})
"""These differ between contestants that name different agents."""
_VERSION_PARTS = frozenset({"version", "image", "build", "plugins", "config"})
"""These differ between the contestants of a run on several versions, whose labels say so."""
_VARIANT_PARTS = frozenset(
    {"task", "fixture_files", "case_packages", "criteria", "judging", "checks", "grading"}
)
"""These differ between the variants of one case."""
_OPTION_PARTS = frozenset({"seconds", "calls", "dollars", "memory", "judge"})
"""A run's options set these, though a case may have its own."""
_MAY_BE_UNRECORDED = {
    "has_parts": "the agent's files and config",
    "version": "OpenClaw's version",
    "image": "the image",
}
_MOST_OF = 0.9
"""With less than this share of the most cases that any has, a run or a set-up is only a part."""


class SetupChanges(NamedTuple):
    """How the set-up of one set of trials differs from that of another."""

    found: list[str]
    """Words for each part that differs."""
    unknown: list[str]
    """Words for each part that was not recorded on both sides, and so may differ."""

    def lines(self) -> Iterator[str]:
        same = "the same, as far as it was recorded" if self.unknown else "the same"
        yield one_line(f"Set-up: {'; '.join(self.found) or same}.", 2000)
        if self.unknown:
            yield f"Not recorded on both sides, and so may differ: {'; '.join(self.unknown)}."


def changes(before: Mapping[str, Trials], after: Mapping[str, Trials]) -> SetupChanges:
    """Both sides are by case. Only the cases that both scored are looked at."""
    found: dict[str, None] = {}
    unknown: dict[str, None] = {}
    for then, now in (pair for case in after for pair in _pairs(before.get(case, ()), after[case])):
        names = ALL_PARTS - _VARIANT_PARTS if now.is_other_variant(then) else ALL_PARTS
        words = differences(now.identity, then.identity, names)
        # A fingerprint covers all that the agent met, but also the trial's number.
        has_fingerprints = then.trial == now.trial and then.fingerprint and now.fingerprint
        is_same = has_fingerprints and then.fingerprint == now.fingerprint
        if has_fingerprints and not is_same and not words:
            if (now.identity.canonical_model is None) != (then.identity.canonical_model is None):
                unknown["the canonical model"] = None
            else:
                words = [_unexplained(now.identity, then.identity)]
        found |= dict.fromkeys(words)
        if not is_same:
            unknown |= dict.fromkeys(_unrecorded(now.identity, then.identity, _MAY_BE_UNRECORDED))
            if not now.identity.has_parts:
                unknown[_MAY_BE_UNRECORDED["has_parts"]] = None
    return SetupChanges(list(found), list(unknown))


def _pairs(before: Trials, after: Trials) -> list[tuple[RecordSummary, RecordSummary]]:
    """Of one case: trials of the same number, or else the first of each side."""
    old, new = ([one for one in side if one.has_identity] for side in (before, after))
    by_number = {one.trial: one for one in old}
    same = [(by_number[one.trial], one) for one in new if one.trial in by_number]
    return same or list(zip(old[:1], new[:1], strict=False))


def _unrecorded(own: Identity, usual: Identity, names: Collection[str]) -> list[str]:
    """Words for those parts that only one of the two has a record of."""
    return [
        noun
        for name, noun in _MAY_BE_UNRECORDED.items()
        if name in names and (getattr(own, name) is None) != (getattr(usual, name) is None)
    ]


def _unexplained(own: Identity, usual: Identity) -> str:
    """What is left when two trials' fingerprints differ, and no named part does."""
    if not (own.has_parts and usual.has_parts):
        return "other files or settings of the agent"
    return "other reference moves" if own.source == "scripted" else "other facts about the model"


class _Rule(NamedTuple):
    """Parts that must be equal in a group of trials, whatever their cases."""

    parts: Collection[str]
    group_of: Callable[[RecordSummary], Hashable]
    """None for a trial that the rule does not apply to."""
    may_vary_in_a_run: bool = True
    """Whether one contestant's run may have several values, as a fixture can give it."""


def _kind_of_image(trial: RecordSummary) -> Hashable:
    """The official image has a second form, which the cases that need a browser get."""
    if trial.identity.image == NOT_APPLICABLE or not trial.environment:
        return None
    return (trial.environment.image or "").endswith("-browser"), trial.contestant.openclaw_version


_RULES = (
    _Rule(["edition", "driver", "sandbox", "isolation", "has_parts"], lambda _: "all"),
    _Rule(["version"], lambda one: one.contestant.openclaw_version or "all"),
    _Rule(["image"], _kind_of_image),
    _Rule(["agent_files"], attrgetter("identity.agent_id"), may_vary_in_a_run=False),
    _Rule(["agent_config"], attrgetter("identity.agent_id")),
    _Rule(["plugins"], lambda one: one.identity.agent_id and _agent_on_version(one)),
    _Rule(
        ["agent_files", "agent_config", *_CONTESTANT_PARTS],
        attrgetter("contestant.label", "contestant.agent"),
    ),
)


def find_outliers(trials: Iterable[RecordSummary]) -> Outliers:
    """Each scored trial that cannot be pooled and ranked with most of the others.

    The rules over all cases come first. The trials that keep to them are then held, case by case,
    to the remaining parts. The latest come first throughout, and so win ties.
    """
    kept = sorted((one for one in trials if one.has_identity), key=attrgetter("run"), reverse=True)
    for rule in _RULES:
        groups = grouped(kept, rule.group_of)
        groups.pop(None, None)
        outliers = [pair for group in groups.values() for pair in _outliers_by_rule(group, rule)]
        yield from outliers
        gone = {id(one) for one, _ in outliers}
        kept = [one for one in kept if id(one) not in gone]
    cases_by_run = Counter(run for run, _ in {(one.run, one.case.id) for one in kept})
    by_label = grouped(kept, attrgetter("contestant.label"))
    enough = _MOST_OF * max(map(_case_count, by_label.values()), default=0)
    covered = {label for label, own in by_label.items() if _case_count(own) >= enough}
    kept.sort(key=lambda one: one.contestant.label not in covered)
    for of_case in grouped(kept, attrgetter("case.id")).values():
        yield from _outliers_in_case(of_case, cases_by_run, covered)


def _contestant_count(trials: Trials) -> int:
    return len({one.contestant.label for one in trials})


def _case_count(trials: Trials) -> int:
    return len({one.case.id for one in trials})


def _outliers_by_rule(trials: Trials, rule: _Rule) -> Outliers:
    """The usual values are those of most contestants, or the latest that cover most cases."""
    values_of = attrgetter(*rule.parts)
    groups = grouped(trials, lambda one: values_of(one.identity)).values()
    enough = _MOST_OF * max(map(_case_count, groups))
    usual = max(groups, key=lambda group: (_contestant_count(group), _case_count(group) >= enough))
    run_of = attrgetter("run", "contestant.label")
    excused = set(map(run_of, usual)) if rule.may_vary_in_a_run else set()
    for group in groups:
        if group is not usual and excused.isdisjoint(map(run_of, group)):
            own, other = group[0].identity, usual[0].identity
            words = differences(own, other, rule.parts)
            words += [f"only some trials recorded {n}" for n in _unrecorded(own, other, rule.parts)]
            if words:
                yield from product(group, ["; ".join(words)])


class _Cluster:
    """Trials of one case whose set-ups agree with each other."""

    def __init__(self) -> None:
        self.trials: list[RecordSummary] = []
        self._examples: dict[Hashable, RecordSummary] = {}
        """One for each variant, agent, version and judge."""
        self._by_slot: dict[tuple[str, int], RecordSummary] = {}
        """By contestant and trial number."""

    def add(self, trials: Trials) -> None:
        self.trials += trials
        for one in trials:
            key = one.case.variant and one.trial, _agent_on_version(one), one.identity.judge
            self._examples.setdefault(key, one)
            self._by_slot.setdefault((one.contestant.label, one.trial), one)

    def mismatch(self, trials: Trials) -> str:
        """Words for how those trials differ from these. Empty if they can join them."""
        distinct = {(one.identity, one.case.variant and one.trial): one for one in trials}
        for one, other in product(distinct.values(), self._examples.values()):
            if words := differences(one.identity, other.identity, _must_agree(one, other)):
                return "; ".join(words)
        for one in trials:
            other = self._by_slot.get((one.contestant.label, one.trial), one)
            if one.fingerprint != other.fingerprint:
                return _unexplained(one.identity, other.identity)
        return ""


def _agent_of(trial: RecordSummary) -> str | None:
    return trial.identity.agent_id or trial.identity.agent


def _agent_on_version(trial: RecordSummary) -> Hashable:
    return _agent_of(trial), trial.contestant.openclaw_version


def _must_agree(one: RecordSummary, other: RecordSummary) -> frozenset[str]:
    """The parts in which two trials of one case must be equal."""
    if one.run == other.run:
        # A run's fixtures may choose the rest by contestant.
        names = _OPTION_PARTS | {"task", "checks"}
    elif _agent_of(one) == _agent_of(other):
        names = ALL_PARTS - _CONTESTANT_PARTS
    else:
        names = ALL_PARTS - _CONTESTANT_PARTS - _AGENT_PARTS
    if one.contestant.openclaw_version != other.contestant.openclaw_version:
        names -= _VERSION_PARTS
    return names - _VARIANT_PARTS if one.is_other_variant(other) else names


def _outliers_in_case(
    trials: Trials, cases_by_run: Mapping[str, int], covered: Collection[Hashable]
) -> Outliers:
    """The usual cluster is the one with most of the `covered` contestants, who have most cases.

    Among equals it is one with the options of the latest whole run, so that a rerun of a few cases
    does not bring in other limits or another judge for just those.
    """
    # A contestant's trials in one run stay together, unless the case was edited during it.
    batches = grouped(
        trials,
        lambda one: (one.run, one.contestant.label, bool(one.case.variant) or one.identity.task),
    )
    clusters: list[_Cluster] = []
    placed = []
    for batch in batches.values():
        if not (cluster := next((one for one in clusters if not one.mismatch(batch)), None)):
            clusters.append(cluster := _Cluster())
        cluster.add(batch)
        placed.append((batch, cluster))
    enough = _MOST_OF * max(cases_by_run[one.run] for one in trials)
    of_whole_run = next(one for one in trials if cases_by_run[one.run] >= enough)

    def weight(cluster: _Cluster) -> tuple[int, bool]:
        options = differences(cluster.trials[0].identity, of_whole_run.identity, _OPTION_PARTS)
        voters = [one for one in cluster.trials if one.contestant.label in covered]
        return _contestant_count(voters), not options

    usual = max(clusters, key=weight)
    for batch, cluster in placed:
        if cluster is not usual and (words := usual.mismatch(batch)):
            yield from product(batch, [words])
