"""The board: ranked rows and notes, computed from the records of one run or many."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

from pydantic import BaseModel

from pytest_openclaw.core.record import Manifest, Record
from pytest_openclaw.core.text import map_strings
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.results import notes
from pytest_openclaw.results.pooling import PooledRuns, StoredRun, without_merged_shards
from pytest_openclaw.results.reruns import Rerun, Reruns, find_reruns, second_tries, tied_to
from pytest_openclaw.results.rows import (
    BoardRow,
    CaseScores,
    ContestantTrials,
    Order,
    make_row,
    rank,
    split_into_rows,
    suite_of,
)
from pytest_openclaw.results.store import RECORD_FILE, RunFolder, Store, read_model
from pytest_openclaw.results.summary import RecordSummary, summarise
from pytest_openclaw.results.tiers import CaseFindings, Tier, case_findings, make_tiers, tier_notes
from pytest_openclaw.results.versions import VersionTable, version_table

_COVERAGE = 0.9
"""The share of the best covered contestants' cases that it takes to be ranked."""
_CUT_SHORT = ("the budget of ", "the run was ")
"""How the reason starts for a trial that was skipped because its run ended."""
_TOO_FEW_TRIALS = "FinalScore needs three scored trials of every case"


class Board(BaseModel):
    """A ranking of contestants, with its notes: leaderboard.json."""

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
    rows: list[BoardRow]
    compared: list[str] = []
    """The cases that the ranked rows' scores are over."""
    suspect: list[str] = []
    """Cases that every model fails in the same way."""
    tiers: list[Tier] = []
    findings: CaseFindings = CaseFindings()
    by_version: VersionTable | None = None
    spent: Usage
    """By these runs, the judge and personas included."""
    spent_on_judge: Usage
    spent_on_persona: Usage = Usage()
    spent_before: Usage
    budget: float | None
    notes: list[str]

    @property
    def scored(self) -> int:
        return sum(row.scored for row in self.rows)


class _Entry(NamedTuple):
    """A row, with what it was computed from."""

    who: ContestantTrials
    scores: CaseScores
    row: BoardRow


def board_with_trials(
    manifest: Manifest,
    records: Iterable[Record],
    spent: dict[str, Usage],
    order: Order | None = None,
    reruns: Reruns | None = None,
) -> tuple[Board, list[list[RecordSummary]]]:
    """With each row's trials. `spent` is by payer, and knows of trials that left no record."""
    everyone = split_into_rows(manifest, list(summarise(records)), reruns or {})
    unfinished = _unfinished([one for one in everyone if not one.apart])
    wanted = _set_aside_poorly_covered(everyone, unfinished)
    entries = [_entry(one, unfinished, manifest) for one in everyone]
    order, order_notes = _order(order, [one.row for one in entries if not one.row.apart], manifest)
    for who, _, row in entries:
        if order == "final-score" and not row.apart and row.final_score is None:
            who.apart = row.apart = _TOO_FEW_TRIALS
    ranked = [one for one in everyone if not one.apart]
    scores = [one.scores for one in entries if not one.row.apart]
    rank([one.row for one in entries if not one.row.apart], scores, order)
    entries.sort(key=lambda one: (not one.row.rank, one.row.rank, not one.row.contestant.is_live))

    compared = {case for one in scores for case in one.cases}
    common = compared.intersection(*(one.cases for one in ranked))
    suspect = _suspect(scores)
    scored_rows = [(one.row, one.scores) for one in entries]
    tiers, findings = make_tiers(scored_rows), case_findings(scored_rows)
    all_trials = [trial for one in everyone for trial in one.trials]
    shown = [trial for one in ranked for trial in one.trials] or all_trials
    edition = next((one.case.edition for one in shown if one.is_scored), manifest.edition)
    lines = [
        *manifest.notes,
        *notes.coverage_notes(ranked, wanted | compared, unfinished),
        *order_notes,
        *tier_notes(tiers),
        *notes.suspect_notes(suspect),
        *findings.notes(),
        *notes.run_notes(all_trials),
        *notes.edition_notes(manifest, edition),
        *notes.suite_notes(manifest, common or {case for one in everyone for case in one.cases}),
    ]
    for one in everyone:
        lines += notes.contestant_notes(one, is_any_ranked=bool(ranked))
    board = Board(
        run=manifest.id,
        started_at=manifest.started_at,
        edition=edition,
        is_self_check=not manifest.is_live,
        order=order,
        setting=notes.setting(shown),
        rows=[one.row for one in entries],
        compared=sorted(compared),
        suspect=suspect,
        tiers=tiers,
        findings=findings,
        by_version=version_table(manifest, all_trials),
        spent=Usage.total(spent.values()),
        spent_on_judge=spent.get("judge", Usage()),
        spent_on_persona=spent.get("persona", Usage()),
        spent_before=manifest.spent_before,
        budget=manifest.budget,
        notes=list(dict.fromkeys(lines)),
    )
    return board, [one.who.trials for one in entries]


def _unfinished(candidates: Sequence[ContestantTrials]) -> set[str]:
    """The cases that were under way when a run was cut short, and that no other run scored."""
    cut = {
        (one.ran_in, one.case.id)
        for who in candidates
        for one in who.trials
        if (one.why_skipped or "").startswith(_CUT_SHORT) and one.case.id not in who.cases
    }
    scored = {(one.ran_in, one.case.id) for who in candidates for one in who.scored}
    unfinished = {case for _, case in scored} - {case for _, case in scored - cut}
    return unfinished if all(who.cases - unfinished for who in candidates) else set()


def _set_aside_poorly_covered(
    everyone: Sequence[ContestantTrials], unfinished: set[str]
) -> set[str]:
    """Returns the cases of the best covered, which a contestant with fewer cannot change."""
    candidates = [(one, one.cases - unfinished) for one in everyone if not one.apart]
    most = max((len(cases) for _, cases in candidates), default=0)
    wanted = {case for _, cases in candidates if len(cases) == most for case in cases}
    for one, cases in candidates:
        if (covered := len(cases & wanted)) < _COVERAGE * len(wanted):
            one.apart = f"scored on only {covered} of {len(wanted)} cases"
    return wanted


def _entry(who: ContestantTrials, unfinished: set[str], manifest: Manifest) -> _Entry:
    compared = [one for one in who.scored if who.apart or one.case.id not in unfinished]
    scores = CaseScores(compared, suite_of(who.trials, manifest))
    return _Entry(who, scores, make_row(who, scores, manifest))


def _order(
    asked: Order | None, rows: Sequence[BoardRow], manifest: Manifest
) -> tuple[Order, list[str]]:
    """What to rank by, and the notes that say so."""
    suites = [manifest.suites.get(case.suite or "") for case in manifest.cases.values()]
    usual = "final-score" if all(suite and suite.has_final_score for suite in suites) else "score"
    if not rows or (asked or usual) == "score":
        return "score", []
    if all(row.final_score is None for row in rows):
        return "score", [f"Ranked by score: {_TOO_FEW_TRIALS}."]
    return "final-score", ["Ranked by FinalScore."]


def _suspect(all_scores: Sequence[CaseScores]) -> list[str]:
    """The cases that every ranked model fails, always in the same way."""

    def is_suspect(case: str) -> bool:
        ways = {one.failure for scores in all_scores for one in scores.cases.get(case, ())}
        return len(ways) == 1 and None not in ways and all(case in one.cases for one in all_scores)

    return list(filter(is_suspect, all_scores[0].cases)) if len(all_scores) > 1 else []


@dataclass(frozen=True)
class Standings:
    """A board together with the trials behind each of its rows, and the runs that hold them."""

    whole: Board
    """With private tests' parameters."""
    trials: list[list[RecordSummary]]
    """For each row."""
    pool: PooledRuns

    @cached_property
    def board(self) -> Board:
        """With private tests under their public names, and so fit to publish."""
        if not (names := self._public_names):
            return self.whole
        pattern = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
        content = self.whole.model_dump(mode="json")
        return Board.model_validate(
            map_strings(content, lambda text: pattern.sub(lambda found: names[found[0]], text))
        )

    @cached_property
    def _public_names(self) -> dict[str, str]:
        """A parametrized test has its parameters, and so perhaps its prompt, in its id."""
        cases = self.pool.manifest.cases.values()
        ids = [case.id for case in cases if case.is_private and "[" in case.id]
        return {name: f"{name.partition('[')[0]}[{n}]" for n, name in enumerate(ids, start=1)}

    def public_name(self, case: str) -> str:
        return self._public_names.get(case, case)

    def rows(self) -> Iterator[tuple[BoardRow, list[RecordSummary]]]:
        return zip(self.board.rows, self.trials, strict=True)

    def all_trials(self) -> Iterator[RecordSummary]:
        return chain.from_iterable(self.trials)

    def record(self, trial: RecordSummary) -> Record | None:
        return read_model(self.pool.folder_of(trial) / RECORD_FILE, Record)


def standings_of(runs: list[StoredRun], order: Order | None = None) -> Standings:
    """`runs` has the latest first."""
    pool = PooledRuns(runs)
    order = order or pool.manifest.order
    board, trials = board_with_trials(
        pool.manifest, pool.records(), pool.spent(), order, pool.reruns
    )
    if len(runs) > 1:
        board.pooled = [run.manifest.id for run in reversed(runs)]
    return Standings(board, trials, pool)


def standings_after(store: Store, run: RunFolder, manifest: Manifest) -> Standings:
    """Of the run, with the standing board that it adds to or the runs that it repeats a part of."""
    own = StoredRun(run, manifest)
    if manifest.shard or manifest.experiment:
        return standings_of([own])
    if manifest.standing:
        pinned = [one for one in _others(store, own) if one.manifest.standing == manifest.standing]
        return standings_of(without_merged_shards([own, *pinned]))
    return standings_of(with_repeated_runs(store, own) if manifest.is_live else [own])


def with_repeated_runs(store: Store, own: StoredRun) -> list[StoredRun]:
    """The run; and if it is a rerun of a part, the runs that it repeats and their other reruns."""
    earlier = [run for run in _others(store, own) if run.manifest.id < own.manifest.id]
    runs = without_merged_shards([own, *earlier])
    reruns = find_reruns(run.manifest for run in reversed(runs))
    mine = {label: rerun for (run, label), rerun in reruns.items() if run == own.manifest.id}
    if mine and all(rerun.is_whole for rerun in mine.values()) and _is_all_new(own, runs, mine):
        selection = own.manifest.selection.model_copy(update={"is_by_result": False})
        return [StoredRun(own.folder, own.manifest.model_copy(update={"selection": selection}))]
    ties = [{run, *rerun.repeats} for (run, label), rerun in reruns.items() if label in mine]
    family = tied_to([own.manifest.id], ties)
    return [run for run in runs if run.manifest.id in family]


def _is_all_new(own: StoredRun, runs: list[StoredRun], mine: dict[str, Rerun]) -> bool:
    """Whether it has no second try, as when every case had failed and the agent was changed."""
    repeated = {own.manifest.id}.union(*(rerun.repeats for rerun in mine.values()))
    pool = PooledRuns([run for run in runs if run.manifest.id in repeated])
    trials = list(summarise(pool.records()))
    ran = sum(one.run == own.manifest.id for one in trials)
    is_second = any(one.run == own.manifest.id for one in second_tries(trials, pool.reruns))
    return ran == len(own.manifest.planned) and not is_second


def _others(store: Store, own: StoredRun) -> list[StoredRun]:
    """The latest first."""
    folders = (folder for folder in store.runs() if folder != own.folder)
    return [StoredRun(one, plan) for one in folders if (plan := one.manifest())]
