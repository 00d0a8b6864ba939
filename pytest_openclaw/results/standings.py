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
from pytest_openclaw.results.store import RECORD_FILE, RunFolder, Store, read_model
from pytest_openclaw.results.summary import Summary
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
    board, trials = board_with_trials(pool.manifest, pool.records(), pool.spent(), order)
    if len(runs) > 1:
        board.pooled = [run.manifest.id for run in reversed(runs)]
    return Standings(board, trials, pool)


def standings_after(store: Store, run: RunFolder, manifest: Manifest) -> Standings:
    """Of the run alone, or of all the runs of the standing board that it adds to."""
    runs = [StoredRun(run, manifest)]
    for other in store.runs() if manifest.standing and not manifest.shard else ():
        if other != run and (plan := other.manifest()) and plan.standing == manifest.standing:
            runs.append(StoredRun(other, plan))
    return standings_of(without_merged_shards(runs))
