"""A board together with the trials behind each of its rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pytest_openclaw.results.board import Board, board_with_trials
from pytest_openclaw.results.pooling import Pool, StoredRun, without_merged_shards
from pytest_openclaw.results.ranking import Order
from pytest_openclaw.results.record import Manifest, Record
from pytest_openclaw.results.row import Row
from pytest_openclaw.results.second_tries import Rerun, find_reruns, second_tries
from pytest_openclaw.results.store import RECORD_FILE, RunFolder, Store, read_model
from pytest_openclaw.results.summary import Summary, summarise
from pytest_openclaw.text import map_strings


@dataclass(frozen=True)
class Standings:
    whole: Board
    """With private tests' parameters."""
    trials: list[list[Summary]]
    pool: Pool

    @cached_property
    def board(self) -> Board:
        """Fit to publish."""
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

    def rows(self) -> Iterator[tuple[Row, list[Summary]]]:
        return zip(self.board.rows, self.trials, strict=True)

    def record(self, trial: Summary) -> Record | None:
        return read_model(self.pool.folder_of(trial) / RECORD_FILE, Record)


def standings_of(runs: list[StoredRun], order: Order | None = None) -> Standings:
    """`runs` has the latest first."""
    pool = Pool(runs)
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
    is_live = any(who.is_live for who in manifest.contestants.values())
    return standings_of(with_repeated_runs(store, own) if is_live else [own])


def with_repeated_runs(store: Store, own: StoredRun) -> list[StoredRun]:
    """The run; and if it is a rerun of a part, the runs that it repeats and their other reruns."""
    earlier = [run for run in _others(store, own) if run.manifest.id < own.manifest.id]
    runs = without_merged_shards([own, *earlier])
    reruns = find_reruns(run.manifest for run in reversed(runs))
    mine = {label: rerun for (run, label), rerun in reruns.items() if run == own.manifest.id}
    if mine and all(rerun.is_whole for rerun in mine.values()) and _is_all_new(own, runs, mine):
        selection = own.manifest.selection.model_copy(update={"is_by_result": False})
        return [StoredRun(own.folder, own.manifest.model_copy(update={"selection": selection}))]
    family = {own.manifest.id}
    ties = [{run, *rerun.repeats} for (run, label), rerun in reruns.items() if label in mine]
    while joining := [tie for tie in ties if tie & family and not tie <= family]:
        family.update(*joining)
    return [run for run in runs if run.manifest.id in family]


def _is_all_new(own: StoredRun, runs: list[StoredRun], mine: dict[str, Rerun]) -> bool:
    """Whether it has no second try, as when every case had failed and the agent was changed."""
    repeated = {own.manifest.id}.union(*(rerun.repeats for rerun in mine.values()))
    pool = Pool([run for run in runs if run.manifest.id in repeated])
    trials = list(summarise(pool.records()))
    ran = sum(one.run == own.manifest.id for one in trials)
    is_second = any(one.run == own.manifest.id for one in second_tries(trials, pool.reruns))
    return ran == len(own.manifest.planned) and not is_second


def _others(store: Store, own: StoredRun) -> list[StoredRun]:
    """The latest first."""
    folders = (folder for folder in store.runs() if folder != own.folder)
    return [StoredRun(one, plan) for one in folders if (plan := one.manifest())]
