"""What a run takes over from earlier ones: trials to reuse, and what is already spent."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from pytest_openclaw.core.editions import describe_edition, how_to_choose
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.record import Manifest, Record, Shard, Slot
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.network.ledger import DEFAULT_BUDGET
from pytest_openclaw.results.reruns import find_reruns, tied_to
from pytest_openclaw.results.store import RunFolder, Store


class HistoryQuery(BaseModel):
    """What a run asks of the results folder."""

    slots: list[Slot]
    paid: list[Slot] = []
    may_reuse: bool = True
    resumes: bool = False
    regrades: str | None = None
    budget: float | None = None
    is_uncapped: bool = False
    shard: Shard | None = None
    edition: str | None = None


class RunHistory(BaseModel):
    """The answer to a `HistoryQuery`: the earlier runs that matter, and the budget that is left."""

    runs: list[str] = []
    """In the order in which they are searched for a trial to reuse."""
    continues: list[str] = []
    budget: float | None = None
    """The one given, or inherited, or else the default. For a shard, that of the whole run."""
    has_default_budget: bool = False
    files: list[str] = []
    """Those that the earlier runs' cases came from, from pytest's root directory."""
    spent: dict[str, Usage] = {}
    """By run."""
    spent_by_all_shards: float = 0
    """For a shard, the part of `spent` that the other shards count too."""


@dataclass(frozen=True)
class StoredTrial:
    """A trial of an earlier run, and where its files are."""

    record: Record
    run: RunFolder
    slot: Slot

    @property
    def folder(self) -> Path:
        return self.run.fetch(self.slot)


@dataclass(frozen=True)
class _EarlierRun:
    """What is kept of an earlier run while the results folder is searched."""

    folder: RunFolder
    manifest: Manifest
    """Without its plan, which can be large."""
    shared: frozenset[Slot]
    """The trials that both it and this run plan."""
    files: frozenset[str]


def look_back(store: Store, wanted: HistoryQuery) -> RunHistory:
    """Each run.json is read once."""
    earlier = _in_search_order(store, wanted) if wanted.may_reuse else []
    earlier = _of_the_edition(earlier, wanted)
    family = _continued(earlier, wanted.paid) if wanted.resumes else []
    chosen = [wanted.budget] if wanted.budget or wanted.is_uncapped else []
    chosen += [(r.manifest.shard or r.manifest).budget for r in family if _chose_budget(r.manifest)]
    budget = chosen[0] if chosen else DEFAULT_BUDGET
    spent, common = _spending(family), {}
    if wanted.shard:
        common = _spending([run for run in family if not run.manifest.shard])
        if budget is not None:
            _refuse_another_split(family, wanted.shard, common)
        # The other shards answer for their own earlier runs.
        spent = _spending([run for run in family if _is_run_of(run, wanted.shard)]) | common
    return RunHistory(
        runs=[run.folder.path.name for run in earlier],
        continues=[run.manifest.id for run in family],
        budget=budget,
        has_default_budget=not chosen,
        files=sorted({file for run in earlier for file in run.files}),
        spent=spent,
        spent_by_all_shards=Usage.total(common.values()).cost or 0,
    )


def _chose_budget(manifest: Manifest) -> bool:
    """The earliest records have no source, and a budget only if one was given."""
    source = manifest.budget_source
    return source == "given" if source else manifest.budget is not None


def _in_search_order(store: Store, wanted: HistoryQuery) -> list[_EarlierRun]:
    """Those that planned most of the same trials first, then the latest.

    Reruns of a part come last, and the earliest of those first, so that no trial is replaced by a
    new try that was made because of its result.
    """
    slots, found = frozenset(wanted.slots), []

    def manifests() -> Iterator[Manifest]:
        for folder in reversed(store.runs()):
            # A replay has a live run's slots, but neither its trials nor its budget.
            if (manifest := folder.manifest()) and not manifest.is_replay:
                shared = slots.intersection(manifest.planned.values())
                files = frozenset(test.partition("::")[0] for test in manifest.planned)
                slim = manifest.model_copy(update={"planned": {}, "cases": {}})
                found.append(_EarlierRun(folder, slim, shared, files))
                yield manifest

    reruns = {run for run, _ in find_reruns(manifests())}
    whole = [run for run in reversed(found) if run.manifest.id not in reruns]
    whole.sort(key=lambda run: -len(run.shared))
    parts = [run for run in found if run.manifest.id in reruns]
    return sorted([*whole, *parts], key=lambda run: run.manifest.id != wanted.regrades)


def _of_the_edition(earlier: Sequence[_EarlierRun], wanted: HistoryQuery) -> list[_EarlierRun]:
    """A resume whose seed was forgotten would pay for every trial again, with no cap."""
    own = [run for run in earlier if run.manifest.edition == wanted.edition]
    other = next((run.manifest for run in earlier if run.shared), None)
    if wanted.resumes and other and not any(run.shared for run in own):
        raise InputError(
            f"Run {other.id} is of {describe_edition(other.edition)}, and cannot be resumed as "
            f"{describe_edition(wanted.edition)}. {how_to_choose(other.edition)} Or start afresh, "
            "without --openclaw-resume."
        )
    return own


def _continued(earlier: Sequence[_EarlierRun], slots: Collection[Slot]) -> list[_EarlierRun]:
    """The first to plan each slot, and all that are tied to those by a resume or a merge."""
    unplaced, family = set(slots), set[str]()
    for run in earlier:
        if not unplaced.isdisjoint(run.shared):
            family.add(run.manifest.id)
            unplaced -= run.shared
    # A later rerun of a part can supply trials that the whole run lacks, so it is paid for too.
    first = min(family, default="")
    later = [run for run in earlier if run.manifest.id > first]
    family |= {run.manifest.id for run in later if not run.shared.isdisjoint(slots)}
    manifests = [run.manifest for run in earlier]
    ties = [{manifest.id, *manifest.continues, *manifest.merges} for manifest in manifests]
    family = tied_to(family, ties)
    members = [run for run in earlier if run.manifest.id in family]
    return sorted(members, key=lambda run: run.manifest.id, reverse=True)


def _spending(runs: Sequence[_EarlierRun]) -> dict[str, Usage]:
    """By run, so that nothing counts twice: a merged run's charges are copies of its shards'."""
    recorded = {name: used for run in runs for name, used in run.manifest.spent_by_run.items()}
    return recorded | {
        run.manifest.id: run.folder.spent() for run in runs if not run.manifest.merges
    }


def _is_run_of(run: _EarlierRun, shard: Shard) -> bool:
    return str(run.manifest.shard) == str(shard)


def _refuse_another_split(
    family: Sequence[_EarlierRun], shard: Shard, known: Collection[str]
) -> None:
    for run in family:
        other = run.manifest.shard
        if other and other.count != shard.count and run.manifest.id not in known:
            raise InputError(
                f"Shard {shard} would resume shard {other} (run {run.manifest.id}), and cannot "
                "tell what the rest of those spent. Join them with `pytest-openclaw merge` first."
            )


def stored_trials(runs: list[RunFolder], slot: Slot) -> Iterator[StoredTrial]:
    """Those whose agent ran to its end, in the order of `runs`. Their scores play no part."""
    for run in runs:
        if (record := run.record(slot)) and record.has_evidence:
            yield StoredTrial(record, run, slot)


def matching(runs: list[RunFolder], slot: Slot, fingerprint: str) -> Iterator[StoredTrial]:
    """The stored trials in which the agent met exactly what it would meet now."""
    for stored in stored_trials(runs, slot):
        if stored.record.fingerprints and stored.record.fingerprints.agent == fingerprint:
            yield stored


def gradings_of(runs: list[RunFolder], slot: Slot, trial_id: str) -> Iterator[StoredTrial]:
    """The stored grades of that very evidence."""
    stored = stored_trials(runs, slot)
    return (one for one in stored if one.record.id == trial_id and one.record.grade)


def graded_alike(
    runs: list[RunFolder], slot: Slot, trial_id: str, grading: str
) -> StoredTrial | None:
    """The first of its stored grades that was made under that fingerprint of the grading."""
    for stored in gradings_of(runs, slot, trial_id):
        if (prints := stored.record.fingerprints) and prints.grading == grading:
            return stored
    return None
