"""Gates: a minimum score or a baseline that decides a run's exit code in place of its trials."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from pytest_openclaw.core.editions import describe_edition, how_to_choose
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.text import counted, first_few, markdown_text, one_line
from pytest_openclaw.reporting.comparison import Comparison, Side, match, sides_of, verdicts
from pytest_openclaw.reporting.tables import name_of
from pytest_openclaw.results.board import Standings, standings_of
from pytest_openclaw.results.pooling import StoredRun, find_runs
from pytest_openclaw.results.reruns import SECOND_TRY
from pytest_openclaw.results.summary import departure

_ENOUGH = 0.9
"""The share of the trials that must have a score, and of the cases that must be compared."""
_OK, _FAILS = "ok: ", "FAILS: "
"""How the line of each condition starts."""


@dataclass
class Decision:
    """Whether a run as a whole fails, and why: from a gate, or from an A/B test's verdict."""

    title: str
    lines: list[str]
    fails: bool

    def as_markdown(self) -> str:
        """The lines are indented as code, which no text inside them can end."""
        code = indent("\n".join(self.lines), "    ")
        return f"## {markdown_text(self.title)}\n\n{code}\n"


@dataclass(frozen=True)
class Gate:
    """The conditions that every model must meet. Scripts must only where there is no model."""

    min_score: float | None = None
    baseline: dict[str, Side] | None = None

    def decide(self, standings: Standings, *, was_interrupted: bool = False) -> Decision:
        return _decision(list(self._conditions(standings, was_interrupted)))

    def decide_run(
        self, runs: list[StoredRun], known: Standings | None, *, was_interrupted: bool
    ) -> Decision:
        """For a run, followed by those that it repeats a part of. `known` is already built."""

        def standings(runs: list[StoredRun]) -> Standings:
            return known if known and known.pool.runs == runs else standings_of(runs)

        own, *repeated = runs
        alone = standings([own])
        if not repeated:
            return self.decide(alone, was_interrupted=was_interrupted)
        repeated = [_only(one, own.manifest.contestants) for one in repeated]
        lines = [
            f"This run repeats a part of {first_few([one.manifest.id for one in repeated])}, so "
            "the gate goes by the whole, in which it only fills gaps. Run all the cases for a new "
            "result, or give a fixed part its own --openclaw-out.",
            *self._conditions(standings([own, *repeated]), was_interrupted),
        ]
        if not own.manifest.selection.is_by_result:
            lines.append("This run's own cases must pass too:")
            lines += self._conditions(alone, was_interrupted)
        elif changed := _changes(standings(repeated), alone):
            lines.append(f"{_FAILS}only what had failed was run after a change: {changed}.")
        return _decision(lines)

    def _conditions(self, standings: Standings, was_interrupted: bool) -> Iterator[str]:
        every = sides_of(standings)
        models = {label: side for label, side in every.items() if side.row.contestant.is_live}
        sides = models or every
        if was_interrupted:
            yield f"{_FAILS}the run was stopped."
        if lone := first_few(standings.pool.lone_reruns):
            yield f"{_FAILS}{lone} ran only what had failed in a run that is not in these results."
        if missing := standings.pool.runs[0].manifest.missing_shards:
            yield f"{_FAILS}the run lacks shard {', '.join(missing)}."
        if not sides:
            yield f"{_FAILS}the run has no trials."
        planned: Counter[str] = Counter()
        for row in standings.board.rows:
            if row.apart != SECOND_TRY:
                planned[row.contestant.label] += row.planned
        for label, side in sides.items():
            yield from _check_score(side, planned[label], self.min_score)
            yield from _check_errors(side, standings)
            if side.row.contestant.is_replayed:
                yield from _check_replay(side, standings)
        if self.baseline is not None:
            yield from _check_baseline(sides, self.baseline)


def find_baseline(folder: Path, results: Path, edition: str | None) -> list[StoredRun]:
    """The baseline's runs, checked before anything is spent. This run writes to `results`."""
    runs = find_runs([folder])
    if (results / "runs").resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"{shown(folder)} takes in every run, so a worse one would lower the bar for the next. "
            f"Give --openclaw-not-worse-than one run, such as {shown(runs[0].folder.path)}."
        )
    if edition not in (stored := [run.manifest.edition for run in runs]):
        whose = describe_edition(stored[0])
        raise InputError(f"{shown(folder)} is of {whose}. {how_to_choose(stored[0])}")
    if not any(record.grade for run in runs for record in run.folder.records(run.manifest)):
        raise InputError(f"{shown(folder)} has no scored trial to compare with.")
    return runs


def _decision(lines: list[str]) -> Decision:
    fails = any(line.startswith(_FAILS) for line in lines)
    return Decision(f"OpenClaw gate: {'failed' if fails else 'passed'}", lines, fails)


def _check_score(side: Side, planned: int, minimum: float | None) -> Iterator[str]:
    row, name = side.row, name_of(side.row)
    if row.apart == SECOND_TRY:
        yield f"{_FAILS}{name}: its only trials are {SECOND_TRY}."
    elif not row.scored or row.scored < _ENOUGH * planned:
        few = f"only {row.scored} of {planned} trials have a score"
        few += f", besides {side.left_out} listed apart" if side.left_out else ""
        yield f"{_FAILS}{name}: {few}, and it takes {_ENOUGH:.0%}."
    elif minimum is not None and row.score is not None:
        holds = row.score >= minimum - 1e-9
        score = f"{row.score:.3f}" if holds or round(row.score, 3) < minimum else f"{row.score:.9g}"
        yield f"{_OK if holds else _FAILS}{name} scores {score}, and the minimum is {minimum:g}."


def _check_errors(side: Side, standings: Standings) -> Iterator[str]:
    """One error may be an outage. A case that only ever has errors is broken, and has no score."""
    label = side.row.contestant.label
    trials = (one for one in standings.all_trials() if one.contestant.label == label)
    errors = Counter(one.case.id for one in trials if one.outcome == "error")
    if broken := [case for case, count in errors.items() if count > 1 and case not in side.cases]:
        which = one_line(first_few(sorted(map(standings.public_name, broken))))
        yield f"{_FAILS}{name_of(side.row)}: errors left no score for {which}."


def _check_replay(side: Side, standings: Standings) -> Iterator[str]:
    """A replay leaves nothing to chance, so one trial that departs is no noise."""
    label = side.row.contestant.label
    trials = (one for one in standings.all_trials() if one.contestant.label == label)
    records = (standings.record(one) for one in trials if one.outcome in ("failed", "error"))
    if cases := [standings.public_name(r.case.id) for r in records if r and departure(r)]:
        which = one_line(first_few(sorted(set(cases))))
        count = counted(len(cases), "trial")
        yield f"{_FAILS}{name_of(side.row)}: {count} did not go as recorded: {which}."


def _check_baseline(sides: dict[str, Side], baseline: dict[str, Side]) -> Iterator[str]:
    # Else a run that lacks --model would pass, as would any model against a stored `noop`.
    kinds = {side.kind for side in sides.values()}
    try:
        pairs = match({n: side for n, side in baseline.items() if side.kind in kinds}, sides)
    except InputError as error:
        yield f"{_FAILS}{error}"
        return
    paired = [pair.after.row.contestant.label for pair in pairs]
    if lone := [name_of(side.row) for label, side in sides.items() if label not in paired]:
        yield _FAILS + one_line(f"the stored run does not have {first_few(lone)}.")
    for label, pair, found in zip(paired, pairs, verdicts(pairs, one_sided=True), strict=True):
        first, *rest = pair.lines(found, len(pairs), one_sided=True)
        is_covered = len(pair.scores) >= _ENOUGH * len(sides[label].cases)
        could_fail = is_covered and pair.can_decide(len(pairs), one_sided=True)
        holds = found and found.verdict != "worse" and could_fail
        yield (_OK if holds else _FAILS) + first
        yield from rest
        if found and not is_covered:
            yield f"  It takes a stored score for {_ENOUGH:.0%} of this run's cases."


def _only(run: StoredRun, labels: Container[str]) -> StoredRun:
    planned = {t: slot for t, slot in run.manifest.planned.items() if slot.contestant in labels}
    return StoredRun(run.folder, run.manifest.model_copy(update={"planned": planned}))


def _changes(earlier: Standings, own: Standings) -> str:
    before, after = sides_of(earlier), sides_of(own)
    pairs = [Comparison(before[label], side) for label, side in after.items() if label in before]
    found = (words for pair in pairs for words in pair.changes.found)
    return one_line("; ".join(dict.fromkeys(found)), 2000)
