"""Joining the runs of a set of shards into one run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.record import Manifest, Selection, ShardInfo
from pytest_openclaw.core.text import counted
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.results.pooling import StoredRun, runs_in
from pytest_openclaw.results.store import RunFolder, trial_files, write_whole
from pytest_openclaw.run.pins import differences

_FAR_APART = timedelta(hours=6)
"""Shards that start further apart than this get a note on the board."""
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class ShardRun(StoredRun):
    """A stored run that is one shard of a larger one."""

    shard: ShardInfo

    def __str__(self) -> str:
        return f"shard {self.shard} ({shown(self.folder.path)})"

    def mismatch(self, other: "ShardRun") -> str:
        if self.shard.count != other.shard.count:
            return "the number of shards"
        return differences(self.shard.signature, other.shard.signature)


def choose_parts(inputs: Sequence[Path], *, may_lack_some: bool) -> list[list[ShardRun]]:
    """For each shard of the set that ran last, all its runs. The first is the one that counts."""
    found = {path: _parts_in(path) for path in inputs}
    # By id, since the same run may have been given twice, or copied with a CI cache.
    parts = {part.manifest.id: part for own in found.values() for part in own}
    ordered = [parts[name] for name in sorted(parts, reverse=True)]
    latest = ordered[0]
    tries = defaultdict(list)
    for part in ordered:
        if not part.mismatch(latest):
            tries[part.shard.number].append(part)
    mismatched = [own[0] for own in found.values() if all(part.mismatch(latest) for part in own)]
    missing = _missing(list(tries.values()))
    absent = set(range(1, latest.shard.count + 1)) - tries.keys()
    mismatched += [part for part in ordered if part.shard.number in absent]
    if mismatched:
        raise InputError(
            f"These are not parts of one run: {mismatched[0]} and {latest} differ in "
            f"{mismatched[0].mismatch(latest)}. Give all shards the same project and options."
        )
    if missing:
        problem = f"{counted(len(missing), 'shard')} missing: {', '.join(missing)}."
        if latest.manifest.experiment:
            raise InputError(f"{problem} An A/B test's verdict needs them all.")
        if not may_lack_some:
            raise InputError(f"{problem} --partial merges the others.")
    for part, *_ in tries.values():
        if len(part.manifest.planned) != part.shard.trials:
            raise InputError(
                f"The last run of {part} selected only some of its trials, as --lf does. "
                "Run it again with --openclaw-resume."
            )
    starts = {number: _recent_starts(own) for number, own in tries.items()}
    rounds = max(1, min(map(len, starts.values())))
    # Starting only some shards afresh, until their scores please, must not raise the board's.
    for number, own in starts.items():
        if first := next(filter(_has_a_models_scores, own[rounds - 1 :]), None):
            tries[number].remove(first)
            tries[number].insert(0, first)
    return [tries[number] for number in sorted(tries)]


def _missing(tries: Sequence[Sequence[ShardRun]]) -> list[str]:
    count, present = tries[0][0].shard.count, {own[0].shard.number for own in tries}
    return [f"{number}/{count}" for number in range(1, count + 1) if number not in present]


def _recent_starts(tries: Sequence[ShardRun]) -> list[ShardRun]:
    """For each time that a shard was started afresh, its last resumption. The earliest first."""
    resumed = {name for part in tries for name in part.manifest.continues}
    since = tries[0].manifest.started_at - _FAR_APART
    recent = (part for part in reversed(tries) if part.manifest.started_at > since)
    return [part for part in recent if part.manifest.id not in resumed]


def _has_a_models_scores(part: ShardRun) -> bool:
    scored = sum(bool(one.grade) for one in part.folder.records(part.manifest))
    is_whole = len(part.manifest.planned) == part.shard.trials
    return part.manifest.is_live and is_whole and scored >= _NEARLY_ALL * part.shard.trials


def _parts_in(path: Path) -> list[ShardRun]:
    if not path.is_dir():
        raise InputError(f"{shown(path)} is not a folder.")
    parts = [
        ShardRun(run.folder, run.manifest, run.manifest.shard)
        for run in runs_in(path)
        if run.manifest.shard
    ]
    if not parts:
        raise InputError(f"{shown(path)} holds no run that was made with --openclaw-shard.")
    return sorted(parts, key=lambda part: part.manifest.id, reverse=True)


def merge(tries: Sequence[Sequence[ShardRun]], target: RunFolder) -> Manifest:
    """run.json is written last, so a merge that was cut short is not a run."""
    parts = [own[0] for own in tries]
    for part in parts:
        for slot in part.manifest.planned.values():
            source = part.folder.trial(slot)
            for name in trial_files(source):
                write_whole(target.trial(slot) / name, (source / name).read_bytes())
    charges = [line for part in parts for line in part.folder.ledger().lines() if not line.stop]
    write_whole(target.ledger_file, "".join(f"{line.model_dump_json()}\n" for line in charges))
    manifest = _joined(tries, target.path.name)
    target.save_manifest(manifest)
    return manifest


def _joined(tries: Sequence[Sequence[ShardRun]], run_id: str) -> Manifest:
    last = [own[0].manifest for own in tries]
    every = [part for own in tries for part in own]
    merged = [manifest.id for manifest in last]
    passed_over = [part.manifest.id for own in tries for part in _second_tries(own)]
    spent = {name: used for part in every for name, used in part.manifest.spent_by_run.items()}
    spent |= {part.manifest.id: part.folder.spent() for part in every}
    earlier = {name for part in every for name in (part.manifest.id, *part.manifest.continues)}
    caps = [own[0].shard.budget for own in tries]
    planned = [pair for manifest in last for pair in manifest.planned.items()]
    joined = {
        "id": run_id,
        "started_at": min(manifest.started_at for manifest in last),
        "budget": None if None in caps else max(filter(None, caps)),
        "continues": sorted(earlier - {*merged, *passed_over}, reverse=True),
        "spent_before": Usage.total(used for name, used in spent.items() if name not in merged),
        "spent_by_run": spent,
        "shard": None,
        # Second tries too, or a report on the folder that holds them would pool them.
        "merges": [*merged, *passed_over],
        "notes": list(filter(None, [*map(_repeated, tries), _far_apart(tries)])),
        "suites": {name: suite for one in last for name, suite in one.suites.items()},
        "cases": {name: case for manifest in last for name, case in manifest.cases.items()},
        "contestants": {name: who for one in last for name, who in one.contestants.items()},
        "planned": dict(sorted(planned, key=lambda pair: (pair[1].trial, pair[1].case))),
    }
    if missing := _missing(tries):
        # What it lacks was left out, not deleted, so it cannot take an earlier whole run's place.
        joined |= {"missing_shards": missing, "selection": Selection()}
    return last[0].model_copy(update=joined)


def _far_apart(tries: Sequence[Sequence[ShardRun]]) -> str | None:
    """A job that died early can leave an old run of its shard in a cached folder."""
    parts = sorted((own[0] for own in tries), key=lambda part: part.manifest.started_at)
    first, last = parts[0], parts[-1]
    if last.manifest.started_at - first.manifest.started_at < _FAR_APART:
        return None
    return (
        f"Shard {first.shard} was run on {first.manifest.started_at:%Y-%m-%d at %H:%M} UTC, and "
        f"shard {last.shard} on {last.manifest.started_at:%Y-%m-%d at %H:%M}."
    )


def _second_tries(tries: Sequence[ShardRun]) -> list[ShardRun]:
    return [part for part in tries if part.manifest.id > tries[0].manifest.id]


def _repeated(tries: Sequence[ShardRun]) -> str | None:
    """Says which run counts, of a shard that was started more than once."""
    last, *earlier = tries
    if later := _second_tries(tries):
        return (
            f"Shard {last.shard} was started afresh, though it had its scores and other shards "
            f"were not: they stand, and not those of the {counted(len(later), 'run')} after them."
        )
    dropped = [part for part in earlier if part.manifest.id not in last.manifest.continues]
    if not (dropped and last.manifest.is_live):
        return None
    return (
        f"Shard {last.shard} was started afresh: its last run is shown, and not the "
        f"{counted(len(dropped), 'run')} before it."
    )
