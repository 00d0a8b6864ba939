"""What a trial ran under, in named parts: which trials belong together, and how others differ.

Pooling needs every part equal. Ranking needs all but the contestant's own. A gate, `compare` and a
replay go on whatever differs, and name it.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_openclaw.core.record import Environment, Fingerprints, Record
from pytest_openclaw.core.text import first_few, one_line

if TYPE_CHECKING:
    from pytest_openclaw.results.summary import RecordSummary

FROM_A_FIXTURE = "fixture-"
"""Starts the fingerprint of a judge that a conftest.py supplies, which is equal to no other."""
_ABSENT = ""
_MOST_OF = 0.9
"""A run with less than this share of another's cases is a rerun of a part of them."""


class Identity(NamedTuple):
    """A part is None when it was not recorded, and empty when the trial has no such part."""

    version: str | None
    driver: str
    sandbox: str
    isolation: str
    image: str | None
    seconds: float
    calls: int
    dollars: float
    task: str | None = None
    test: str | None = None
    fixture_files: str | None = None
    case_variables: str | None = None
    case_packages: str | None = None
    agent_files: tuple[tuple[str, str], ...] | None = None
    agent_config: str | None = None
    config: str | None = None
    packages: str | None = None
    build: str | None = None
    arm: str | None = None
    checks: str | None = None
    criteria: str | None = None
    agent_id: str | None = None
    has_parts: bool | None = None
    edition: str | None = None
    agent: str | None = None
    source: str | None = None
    model: str | None = None
    canonical_model: str | None = None
    thinking: str | None = None
    base_url: str | None = None
    params: str | None = None
    routing: str | None = None
    context_window: int | None = None
    max_tokens: int | None = None
    judge: str | None = None
    judging: str | None = None
    release: str | None = None
    grading: str | None = None
    """Checks, judging and release in one digest, which is all that the earliest records have."""

    @property
    def case_parts(self) -> tuple[str | None, ...]:
        """The parts that come from the case's own files."""
        return self.task, self.test, self.case_packages, self.checks, self.criteria


def _other_files(own: Iterable[tuple[str, str]], usual: Iterable[tuple[str, str]]) -> str:
    paths = sorted({path for path, _ in set(own) ^ set(usual)})
    names = [one_line(path) for path in paths if path]
    names += ["others"] * (bool(names) and "" in paths)
    return "other files of the agent" + (f" ({first_few(names)})" if names else "")


def _other_judging(own: str, usual: str) -> str:
    if own.startswith(FROM_A_FIXTURE) or usual.startswith(FROM_A_FIXTURE):
        return "a judge from a fixture, which cannot be known to be the same"
    return "other criteria or settings of the judge, or evidence rendered otherwise for it"


class _IdentityPart(NamedTuple):
    describe: Callable[[Any, Any], str]
    """A difference, from the trial's own value and the one that it is compared with."""
    follows: Collection[str] = ()
    """Parts whose change changes this one too, which is then no difference of its own."""


def _values(name: str, *follows: str) -> _IdentityPart:
    return _IdentityPart(f"{name} {{}}, not {{}}".format, follows)


def _other(words: str, *follows: str) -> _IdentityPart:
    return _IdentityPart(words.format, follows)


_PARTS = {
    "model": _values("model"),
    "canonical_model": _values("canonical model"),
    "agent": _values("agent"),
    "source": _values("moves"),
    "thinking": _values("thinking", "source"),
    "base_url": _values("base url", "source"),
    "params": _values("params", "source"),
    "routing": _values("routing", "source"),
    "context_window": _values("context window", "model", "source"),
    "max_tokens": _values("max tokens", "model", "source"),
    "arm": _other("another skill or treatment in its arm"),
    "edition": _values("edition"),
    "version": _values("OpenClaw"),
    "driver": _values("driver"),
    "sandbox": _values("sandbox"),
    "isolation": _values("isolation", "source"),
    "image": _other("another image", "version"),
    "seconds": _other("a limit of {:g} s, not {:g} s"),
    "calls": _other("a limit of {} calls, not {} calls"),
    "dollars": _other("a limit of ${:g}, not ${:g}"),
    "task": _other("another prompt or other files in the case", "edition"),
    "test": _other("other code in the test"),
    "fixture_files": _other("other files from a fixture or the test", "test"),
    "case_variables": _other("other values of the case's variables", "task"),
    "case_packages": _other("other packages for the case"),
    "agent_files": _IdentityPart(_other_files, ["agent"]),
    "agent_config": _other("another config of the agent", "agent"),
    "config": _other(
        "another config from a fixture, or other values of the agent's variables",
        *("agent", "agent_config", "arm", "task"),
    ),
    "packages": _other("other packages in the image", "agent", "case_packages", "sandbox"),
    "build": _other(
        "another build of the image", "agent", "version", "image", "packages", "case_packages"
    ),
    "judge": _values("judge", "source"),
    "criteria": _other("other criteria", "edition"),
    "judging": _IdentityPart(_other_judging, ["judge", "criteria", "source", "edition"]),
    "checks": _other("other checks", "edition"),
    "release": _other("grading by another release of pytest-openclaw"),
    "grading": _other(
        "other checks, or another release of pytest-openclaw",
        *("judge", "judging", "checks", "release", "source", "edition"),
    ),
}
_PLACE = ("edition", "version", "driver", "sandbox", "isolation", "has_parts")
_AGENT_OWN = ("agent_files", "agent_config", "config", "packages", "build")
_CONTESTANT_OWN = (
    *("model", "canonical_model", "agent", "source", "thinking", "base_url", "params", "routing"),
    *("context_window", "max_tokens", "arm"),
)
_VARYING = ("task", "fixture_files", "case_packages", "criteria", "judging", "checks", "grading")
"""The parts that differ between the variants of one case."""
_SHARED = tuple(name for name in _PARTS if name not in (*_AGENT_OWN, *_CONTESTANT_OWN))
_OPTIONS = ("seconds", "calls", "dollars", "judge")
_WITHIN_A_RUN = (*_OPTIONS, "task", "checks")
"""The parts of a case in which one run must agree. Its fixtures may choose others by contestant."""
_UNRECORDED = {
    "has_parts": "the agent's files and config",
    "version": "OpenClaw's version",
    "image": "the image",
}


def identity_from(where: Environment, prints: Fingerprints | None) -> Identity:
    """The parts that need no contestant and no grade, as a recording keeps them."""
    parts = prints.parts if prints else None
    # A case's or an agent's Dockerfile may choose the base, which is then among its packages.
    has_dockerfile = any(name.startswith("dockerfile:") for name in where.packages)
    has_own_base = parts.has_own_base if parts else has_dockerfile
    identity = Identity(
        version=where.openclaw_version,
        driver=where.driver,
        sandbox=where.sandbox,
        isolation=where.isolation,
        image=_ABSENT if has_own_base or not where.image else where.image_digest,
        seconds=where.limits.seconds,
        calls=where.limits.calls,
        dollars=where.limits.dollars,
        packages=json.dumps(where.packages),
        build=where.built_image or _ABSENT,
        task=prints.task if prints else None,
        checks=prints.checks if prints else None,
        criteria=prints.criteria if prints else None,
    )
    if not parts:
        return identity
    return identity._replace(
        **parts.model_dump(exclude={"agent_files", "has_own_base"}),
        agent_files=tuple(sorted(parts.agent_files.items())),
        has_parts=True,
    )


def identity_of(record: Record) -> Identity | None:
    """None for a trial without a score."""
    if not (record.grade and (where := record.environment)):
        return None
    who, prints = record.contestant, record.fingerprints or Fingerprints(agent="", task="")
    # A hand-written test, which has no `grading`, can fail before it comes to ask its judge.
    no_judge = "none" if prints.grading else _ABSENT
    judge = (record.judging and record.judging.model) or no_judge
    return identity_from(where, record.fingerprints)._replace(
        edition=record.case.edition or "public",
        agent=who.agent,
        source="live" if who.is_live else "replayed" if who.is_replayed else "scripted",
        model=who.model,
        canonical_model=who.canonical_model,
        thinking=who.thinking or "unset",
        base_url=who.base_url or "unset",
        params=json.dumps(who.params, sort_keys=True) if who.params else "unset",
        routing=json.dumps(who.routing, sort_keys=True) if who.routing else "unset",
        context_window=where.context_window,
        max_tokens=where.max_tokens,
        judge=judge,
        judging=prints.judge or no_judge,
        release=prints.release if judge else _ABSENT,
        grading=prints.grading,
    )


def differences(own: Identity, usual: Identity, names: Collection[str] = _PARTS) -> list[str]:
    """Words for each of those parts that is known to differ, such as "driver cli, not gateway"."""
    pairs = {name: (getattr(own, name), getattr(usual, name)) for name in _PARTS if name in names}
    changed = {
        name: pair
        for name, pair in pairs.items()
        if pair[0] != pair[1] and None not in pair and _ABSENT not in pair
    }
    return [
        _PARTS[name].describe(*pair)
        for name, pair in changed.items()
        if changed.keys().isdisjoint(_PARTS[name].follows)
    ]


class Changes(NamedTuple):
    """Between two sets of trials."""

    found: list[str]
    """Words for each part that differs."""
    unknown: list[str]
    """The names of the parts that were not recorded on both sides, and so may differ."""

    def lines(self) -> Iterator[str]:
        same = "the same, as far as it was recorded" if self.unknown else "the same"
        yield one_line(f"Set-up: {'; '.join(self.found) or same}.", 2000)
        if self.unknown:
            yield f"Not recorded on both sides, and so may differ: {'; '.join(self.unknown)}."


def changes(before: Iterable["RecordSummary"], after: Iterable["RecordSummary"]) -> Changes:
    """How the set-up of `after` differs from that of `before`, in the cases that both scored."""
    old, new = (_grouped(side, lambda one: one.case.id) for side in (before, after))
    found: dict[str, None] = {}
    unknown: dict[str, None] = {}
    for case in (case for case in new if case in old):
        earlier = {one.trial: one for one in old[case]}
        twins = [(earlier[one.trial], one) for one in new[case] if one.trial in earlier]
        for then, now in twins or [(old[case][0], new[case][0])]:
            own, usual = _identity(now), _identity(then)
            names = _PARTS.keys() - (_VARYING if _are_other_variants(now, then) else ())
            words = differences(own, usual, names)
            # The digest of all that the agent met includes the trial's number.
            is_comparable = bool(twins and then.agent and now.agent)
            if is_comparable and then.agent != now.agent and not words:
                words = [_unexplained(own, usual)]
            found |= dict.fromkeys(words)
            if not (is_comparable and then.agent == now.agent):
                lacking = _unrecorded(own, usual, _UNRECORDED)
                lacking += [] if own.has_parts else [_UNRECORDED["has_parts"]]
                unknown |= dict.fromkeys(lacking)
    return Changes(list(found), list(unknown))


def unlike(trials: Iterable["RecordSummary"]) -> Iterator[tuple["RecordSummary", str]]:
    """Each scored trial that cannot be pooled and ranked with most of the others, and why."""
    kept = sorted((one for one in trials if one.identity), key=attrgetter("run"), reverse=True)
    for group_of, names, may_vary in _ACROSS_CASES:
        groups = _grouped(kept, group_of)
        groups.pop(None, None)
        left_out = [pair for own in groups.values() for pair in _unusual(own, names, may_vary)]
        yield from left_out
        gone = {id(one) for one, _ in left_out}
        kept = [one for one in kept if id(one) not in gone]
    sizes = Counter(run for run, _ in {(one.run, one.case.id) for one in kept})
    for own in _grouped(kept, lambda one: one.case.id).values():
        yield from _unusual_in_case(own, sizes)


def _identity(trial: "RecordSummary") -> Identity:
    assert trial.identity
    return trial.identity


def _grouped(
    trials: Iterable["RecordSummary"], key: Callable[["RecordSummary"], Hashable]
) -> dict[Hashable, list["RecordSummary"]]:
    groups = defaultdict(list)
    for one in trials:
        if one.identity:
            groups[key(one)].append(one)
    return dict(groups)


def _unrecorded(own: Identity, usual: Identity, names: Collection[str]) -> list[str]:
    """The parts that only one of the two has a record of."""
    return [
        noun
        for name, noun in _UNRECORDED.items()
        if name in names and (getattr(own, name) is None) != (getattr(usual, name) is None)
    ]


def _unexplained(own: Identity, usual: Identity) -> str:
    """What is left when the digest of all that the agent met differs, and no named part does."""
    if not (own.has_parts and usual.has_parts):
        return "other files or settings of the agent"
    return "other reference moves" if own.source == "scripted" else "other facts about the model"


def _are_other_variants(one: "RecordSummary", other: "RecordSummary") -> bool:
    return bool(one.case.variant and other.case.variant) and one.trial != other.trial


def _image_kind(trial: "RecordSummary") -> bool | None:
    """The official image has a twin, which the cases that need a browser get."""
    assert trial.environment
    if _identity(trial).image == _ABSENT:
        return None
    return (trial.environment.image or "").endswith("-browser")


# What must hold over all the cases: among which trials, in which parts, and whether one
# contestant's run may have several values, as a fixture can give it.
_ACROSS_CASES: list[tuple[Callable[["RecordSummary"], Hashable], Sequence[str], bool]] = [
    (lambda _: True, _PLACE, True),
    (_image_kind, ["image"], True),
    (lambda one: _identity(one).agent_id, ["agent_files"], False),
    (lambda one: _identity(one).agent_id, ["agent_config"], True),
    (
        lambda one: (one.contestant.label, one.contestant.agent),
        ["agent_files", "agent_config", *_CONTESTANT_OWN],
        True,
    ),
]


def _contestants(trials: Iterable["RecordSummary"]) -> int:
    return len({one.contestant.label for one in trials})


def _unusual(
    trials: Sequence["RecordSummary"], names: Sequence[str], may_vary: bool
) -> Iterator[tuple["RecordSummary", str]]:
    """The usual value is that of most contestants, or the latest that is no rerun of a part."""
    value_of = attrgetter(*names)
    groups = list(_grouped(trials, lambda one: value_of(_identity(one))).values())
    enough = _MOST_OF * max(len({one.case.id for one in group}) for group in groups)
    usual = max(groups, key=lambda g: (_contestants(g), len({one.case.id for one in g}) >= enough))
    visits = {(one.run, one.contestant.label) for one in usual} if may_vary else set()
    for group in (group for group in groups if group is not usual):
        if not any((one.run, one.contestant.label) in visits for one in group):
            own, other = _identity(group[0]), _identity(usual[0])
            lacking = [f"only some trials recorded {n}" for n in _unrecorded(own, other, names)]
            if reason := "; ".join([*differences(own, other, names), *lacking]):
                yield from product(group, [reason])


@dataclass
class _Kind:
    """Trials of one case that agree with each other."""

    trials: list["RecordSummary"] = field(default_factory=list)
    examples: dict[Hashable, "RecordSummary"] = field(default_factory=dict)
    """One for each variant, agent and judge."""
    by_slot: dict[tuple[str, int], "RecordSummary"] = field(default_factory=dict)
    """By contestant and trial number."""

    def objection(self, trials: Sequence["RecordSummary"]) -> str:
        distinct = {(one.identity, one.case.variant and one.trial): one for one in trials}
        for one, other in product(distinct.values(), self.examples.values()):
            if found := differences(_identity(one), _identity(other), _compared(one, other)):
                return "; ".join(found)
        for one in trials:
            if (
                twin := self.by_slot.get((one.contestant.label, one.trial), one)
            ).agent != one.agent:
                return _unexplained(_identity(one), _identity(twin))
        return ""

    def add(self, trials: Sequence["RecordSummary"]) -> None:
        self.trials += trials
        for one in trials:
            own = _identity(one)
            key = one.case.variant and one.trial, own.agent_id or own.agent, own.judge
            self.examples.setdefault(key, one)
            self.by_slot.setdefault((one.contestant.label, one.trial), one)


def _compared(one: "RecordSummary", other: "RecordSummary") -> Collection[str]:
    agents = {own.agent_id or own.agent for own in map(_identity, (one, other))}
    if one.run == other.run:
        names = set(_WITHIN_A_RUN)
    else:
        names = {*_SHARED, *(_AGENT_OWN if len(agents) == 1 else ())}
    return names.difference(_VARYING) if _are_other_variants(one, other) else names


def _unusual_in_case(
    trials: Sequence["RecordSummary"], sizes: Mapping[str, int]
) -> Iterator[tuple["RecordSummary", str]]:
    """The kind with the most contestants is kept, or the latest of those.

    A rerun of a few cases does not bring in other limits or another judge for just those cases.
    `sizes` is the number of cases in each run.
    """
    batches = _grouped(
        trials,
        lambda one: (one.run, one.contestant.label, bool(one.case.variant) or _identity(one).task),
    ).values()
    kinds: list[_Kind] = []
    kind_of = []
    for batch in batches:
        if not (kind := next((one for one in kinds if not one.objection(batch)), None)):
            kinds.append(kind := _Kind())
        kind.add(batch)
        kind_of.append(kind)
    enough = _MOST_OF * max(sizes[one.run] for one in trials)
    whole = _identity(next(one for one in trials if sizes[one.run] >= enough))

    def weight(kind: _Kind) -> tuple[int, bool]:
        other_options = differences(_identity(kind.trials[0]), whole, _OPTIONS)
        return _contestants(kind.trials), not other_options

    usual = max(kinds, key=weight)
    for batch, kind in zip(batches, kind_of, strict=True):
        if kind is not usual and (reason := usual.objection(batch)):
            yield from product(batch, [reason])
