"""The leaderboard, computed from records."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.results.board_notes import (
    contestant_notes,
    coverage_notes,
    edition_notes,
    run_notes,
    setting,
    suite_notes,
    suspect_notes,
)
from pytest_openclaw.results.likeness import Entrant, entrants
from pytest_openclaw.results.ranking import Order, rank
from pytest_openclaw.results.record import Manifest, Record
from pytest_openclaw.results.row import Row, make_row, suite_of
from pytest_openclaw.results.second_tries import Reruns
from pytest_openclaw.results.summary import Summary, summarise
from pytest_openclaw.results.tally import Tally

_COVERAGE = 0.9
"""The share of the best covered contestants' cases that it takes to be ranked."""
_CUT_SHORT = ("the budget of ", "the run was ")
"""How the reason starts for a trial that was skipped because its run ended."""
_TOO_FEW_TRIALS = "FinalScore needs three scored trials of every case"


class Board(BaseModel):
    format_version: Literal[1] = 1
    run: str
    """The latest, when there are several."""
    pooled: list[str] = []
    """All of them, when there are several."""
    started_at: datetime
    edition: str | None = None
    """The digest of the seed. Only boards of one edition can be compared."""
    is_self_check: bool
    order: Order = "score"
    setting: list[str]
    rows: list[Row]
    compared: list[str] = []
    """The cases that the ranked rows' scores are over."""
    suspect: list[str] = []
    """Cases that every model fails in the same way."""
    spent: Usage
    """By these runs, the judge included."""
    spent_on_judge: Usage
    spent_before: Usage
    budget: float | None
    notes: list[str]

    @property
    def scored(self) -> int:
        return sum(row.scored for row in self.rows)


def board_with_trials(
    manifest: Manifest,
    records: Iterable[Record],
    spent: dict[str, Usage],
    order: Order | None = None,
    reruns: Reruns | None = None,
) -> tuple[Board, list[list[Summary]]]:
    """With each row's trials. `spent` is by payer, and knows of trials that left no record."""
    everyone = entrants(manifest, list(summarise(records)), reruns or {})
    unfinished = _unfinished([one for one in everyone if not one.apart])
    wanted = _set_aside_poorly_covered(everyone, unfinished)
    lines = [_line(one, unfinished, manifest) for one in everyone]
    order, order_notes = _order(order, [row for row, _, _ in lines if not row.apart], manifest)
    for one, (row, _, _) in zip(everyone, lines, strict=True):
        if order == "final-score" and not row.apart and row.final_score is None:
            one.apart = row.apart = _TOO_FEW_TRIALS
    rivals = [one for one in everyone if not one.apart]
    ranked = [(row, tally) for row, tally, _ in lines if not row.apart]
    compared = {case for _, tally in ranked for case in tally.cases}
    rank([row for row, _ in ranked], [tally for _, tally in ranked], order)
    lines.sort(key=lambda line: (not line[0].rank, line[0].rank, not line[0].contestant.is_live))
    suspect = _suspect([tally for _, tally in ranked])
    everything = [trial for one in everyone for trial in one.trials]
    shown = [trial for one in rivals for trial in one.trials] or everything
    edition = next((one.case.edition for one in shown if one.is_scored), manifest.edition)
    common = compared.intersection(*(one.cases for one in rivals))
    notes = [
        *manifest.notes,
        *coverage_notes(rivals, wanted | compared, unfinished),
        *order_notes,
        *suspect_notes(suspect),
        *run_notes(everything),
        *edition_notes(manifest, edition),
        *suite_notes(manifest, common or {case for one in everyone for case in one.cases}),
        *(note for one in everyone for note in contestant_notes(one, has_rivals=bool(rivals))),
    ]
    board = Board(
        run=manifest.id,
        started_at=manifest.started_at,
        edition=edition,
        is_self_check=not any(who.is_live for who in manifest.contestants.values()),
        order=order,
        setting=setting(shown),
        rows=[row for row, _, _ in lines],
        compared=sorted(compared),
        suspect=suspect,
        spent=Usage.total(spent.values()),
        spent_on_judge=spent.get("judge", Usage()),
        spent_before=manifest.spent_before,
        budget=manifest.budget,
        notes=list(dict.fromkeys(notes)),
    )
    return board, [trials for _, _, trials in lines]


def _unfinished(rivals: Sequence[Entrant]) -> set[str]:
    """The cases that were under way when a run was cut short, and that no other run scored."""
    cut = {
        (one.ran_in, one.case.id)
        for who in rivals
        for one in who.trials
        if (one.why_skipped or "").startswith(_CUT_SHORT) and one.case.id not in who.cases
    }
    scored = {(one.ran_in, one.case.id) for who in rivals for one in who.scored}
    unfinished = {case for _, case in scored} - {case for _, case in scored - cut}
    return unfinished if all(who.cases - unfinished for who in rivals) else set()


def _set_aside_poorly_covered(everyone: Sequence[Entrant], unfinished: set[str]) -> set[str]:
    """Returns the cases of the best covered, which a contestant with fewer cannot change."""
    rivals = [(one, one.cases - unfinished) for one in everyone if not one.apart]
    most = max((len(cases) for _, cases in rivals), default=0)
    wanted = {case for _, cases in rivals if len(cases) == most for case in cases}
    for one, cases in rivals:
        if (covered := len(cases & wanted)) < _COVERAGE * len(wanted):
            one.apart = f"scored on only {covered} of {len(wanted)} cases"
    return wanted


def _line(
    who: Entrant, unfinished: set[str], manifest: Manifest
) -> tuple[Row, Tally, list[Summary]]:
    counted = [one for one in who.scored if who.apart or one.case.id not in unfinished]
    tally = Tally(counted, suite_of(who.trials, manifest))
    return make_row(who, tally, manifest), tally, who.trials


def _order(asked: Order | None, rows: Sequence[Row], manifest: Manifest) -> tuple[Order, list[str]]:
    suites = [manifest.suites.get(case.suite or "") for case in manifest.cases.values()]
    usual = "final-score" if all(suite and suite.has_final_score for suite in suites) else "score"
    if not rows or (asked or usual) == "score":
        return "score", []
    if all(row.final_score is None for row in rows):
        return "score", [f"Ranked by score: {_TOO_FEW_TRIALS}."]
    return "final-score", ["Ranked by FinalScore."]


def _suspect(tallies: Sequence[Tally]) -> list[str]:
    def is_suspect(case: str) -> bool:
        ways = {one.failure for tally in tallies for one in tally.cases.get(case, ())}
        return len(ways) == 1 and None not in ways and all(case in one.cases for one in tallies)

    return list(filter(is_suspect, tallies[0].cases)) if len(tallies) > 1 else []
