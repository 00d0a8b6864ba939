"""A bar that a run must clear, which decides its exit code in place of single trials."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from pytest_openclaw.core.editions import describe_edition, how_to_choose
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.text import counted, first_few, markdown_text, one_line
from pytest_openclaw.reporting.comparison import Side, kind_of, match, sides_of, verdicts
from pytest_openclaw.reporting.tables import name_of
from pytest_openclaw.results.board import Standings
from pytest_openclaw.results.pooling import find_runs
from pytest_openclaw.results.reruns import SECOND_TRY
from pytest_openclaw.results.summary import departure

# What decides a run as a whole: an experiment's verdict, or a gate.


@dataclass
class Decision:
    title: str
    lines: list[str]
    fails: bool

    def as_markdown(self) -> str:
        """Set in as code, which no text inside it can end."""
        code = indent("\n".join(self.lines), "    ")
        return f"## {markdown_text(self.title)}\n\n{code}\n"


ENOUGH = 0.9
"""The share of the trials that must have a score, and of the cases that must be compared."""


class _Gate(Decision):
    def add(self, line: str, *, holds: bool) -> None:
        self.lines.append(f"{'ok' if holds else 'FAILS'}: {line}")
        self.fails |= not holds


def check_stored(folder: Path, results: Path, edition: str | None) -> None:
    """Before anything is spent. `results` is the folder that this run writes to."""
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


def decide(
    standings: Standings,
    min_score: float | None,
    stored: dict[str, Side] | None,
    *,
    was_interrupted: bool = False,
) -> Decision:
    """Every model must clear it. Scripts are held to it only where there is no model."""
    every = sides_of(standings)
    models = {label: side for label, side in every.items() if side.row.contestant.is_live}
    sides, decision = models or every, _Gate("", [], fails=False)
    if was_interrupted:
        decision.add("the run was stopped.", holds=False)
    if lone := standings.pool.lone_reruns:
        few = f"{first_few(lone)} ran only what had failed in a run that is not in these results."
        decision.add(few, holds=False)
    if not sides:
        decision.add("the run has no trials.", holds=False)
    planned: Counter[str] = Counter()
    for row in standings.board.rows:
        if row.apart != SECOND_TRY:
            planned[row.contestant.label] += row.planned
    for label, side in sides.items():
        row, name = side.row, name_of(side.row)
        if row.apart == SECOND_TRY:
            decision.add(f"{name}: its only trials are {SECOND_TRY}.", holds=False)
        elif not row.scored or row.scored < ENOUGH * planned[label]:
            few = f"only {row.scored} of {planned[label]} trials have a score"
            few += f", besides {side.left_out} listed apart" if side.left_out else ""
            decision.add(f"{name}: {few}, and it takes {ENOUGH:.0%}.", holds=False)
        elif min_score is not None and row.score is not None:
            _hold_to_minimum(decision, side, min_score)
        if row.contestant.is_replayed:
            _hold_to_recordings(decision, side, standings)
    if stored is not None:
        _hold_to_stored(decision, sides, stored)
    decision.title = f"OpenClaw gate: {'failed' if decision.fails else 'passed'}"
    return decision


def _hold_to_minimum(decision: _Gate, side: Side, minimum: float) -> None:
    row = side.row
    assert row.score is not None
    holds = row.score >= minimum - 1e-9
    score = f"{row.score:.3f}" if holds or round(row.score, 3) < minimum else f"{row.score:.9g}"
    decision.add(f"{name_of(row)} scores {score}, and the minimum is {minimum:g}.", holds=holds)


def _hold_to_recordings(decision: _Gate, side: Side, standings: Standings) -> None:
    """A replay leaves nothing to chance, so one trial that departs is no noise."""
    label = side.row.contestant.label
    trials = (one for own in standings.trials for one in own if one.contestant.label == label)
    records = (standings.record(one) for one in trials if one.outcome in ("failed", "error"))
    if cases := [standings.public_name(r.case.id) for r in records if r and departure(r)]:
        which = one_line(first_few(sorted(set(cases))))
        count = counted(len(cases), "trial")
        decision.add(f"{name_of(side.row)}: {count} did not go as recorded: {which}.", holds=False)


def _hold_to_stored(decision: _Gate, sides: dict[str, Side], stored: dict[str, Side]) -> None:
    # Else a run that lacks --model would pass, as would any model against a stored `noop`.
    kinds = set(map(kind_of, sides.values()))
    try:
        pairs = match({n: side for n, side in stored.items() if kind_of(side) in kinds}, sides)
    except InputError as error:
        decision.add(str(error), holds=False)
        return
    paired = [pair.after.row.contestant.label for pair in pairs]
    if lone := [name_of(side.row) for label, side in sides.items() if label not in paired]:
        decision.add(one_line(f"the stored run does not have {first_few(lone)}."), holds=False)
    for label, pair, found in zip(paired, pairs, verdicts(pairs, one_sided=True), strict=True):
        first, *rest = pair.lines(found, len(pairs), one_sided=True)
        is_covered = len(pair.scores) >= ENOUGH * len(sides[label].cases)
        if found and not is_covered:
            rest.append(f"  It takes a stored score for {ENOUGH:.0%} of this run's cases.")
        could_fail = is_covered and pair.can_decide(len(pairs), one_sided=True)
        decision.add(first, holds=bool(found and found.verdict != "worse" and could_fail))
        decision.lines += rest
