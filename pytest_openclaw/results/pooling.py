"""Many runs as one. Every trial counts once, however often it was resumed, regraded or merged."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.record import ContestantInfo, Manifest, Record, Slot
from pytest_openclaw.core.text import counted, first_few
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.network.ledger import LedgerLine, by_payer
from pytest_openclaw.results.identity import identity_of, is_case_edited
from pytest_openclaw.results.reruns import find_reruns
from pytest_openclaw.results.store import RECORD_FILE, RunFolder
from pytest_openclaw.results.summary import RecordSummary

_PLACES = ("run.json", "*/run.json", "runs/*/run.json", "*/runs/*/run.json", "*/*/runs/*/run.json")
"""Where runs are looked for. The deeper ones are as CI leaves downloaded artifacts."""


@dataclass(frozen=True)
class StoredRun:
    """A run's folder, with its manifest read."""

    folder: RunFolder
    manifest: Manifest


def find_runs(paths: Iterable[Path]) -> list[StoredRun]:
    """The latest first. A path is a run's folder, a results folder or a folder of those."""
    runs: dict[str, StoredRun] = {}
    for path in paths:
        if not (found := list(runs_in(path))):
            problem = "holds no results" if path.is_dir() else "is not a folder"
            raise InputError(f"{shown(path)} {problem}. Name one such as openclaw-results.")
        for run in found:
            runs.setdefault(run.manifest.id, run)
    return without_merged_shards([runs[name] for name in sorted(runs, reverse=True)])


def runs_in(path: Path) -> Iterator[StoredRun]:
    for file in (file for place in _PLACES for file in sorted(path.glob(place))):
        folder = RunFolder(file.parent)
        if not ((manifest := folder.manifest()) and _is_whole(manifest)):
            raise InputError(f"{shown(file)} is damaged, or is of a later release.")
        yield StoredRun(folder, manifest)


def _is_whole(manifest: Manifest) -> bool:
    return all(
        slot.case in manifest.cases and slot.contestant in manifest.contestants
        for slot in manifest.planned.values()
    )


def without_merged_shards(runs: list[StoredRun]) -> list[StoredRun]:
    """Also without a partial merge whose shards were all merged again later."""
    merged: set[str] = set()
    for plan in (run.manifest for run in runs):
        if plan.missing_shards and merged.issuperset(plan.merges):
            merged.add(plan.id)
        merged.update(plan.merges)
    return [run for run in runs if run.manifest.id not in merged]


class PooledRuns:
    """Several runs, the latest first, read as if they were one.

    `manifest` is whole only once `records` has been read to its end.
    """

    def __init__(self, runs: list[StoredRun]) -> None:
        self.runs = runs
        self._by_id = {run.manifest.id: run for run in runs}
        self._labels: dict[str, str] = {}
        """By a contestant's settings."""
        self._own_labels: dict[str, str] = {}
        """What its run called a contestant that is renamed here."""
        self.manifest = runs[0].manifest.model_copy(update={"planned": {}, "contestants": {}})
        if len(runs) > 1:
            plans = [run.manifest for run in reversed(runs)]
            self.manifest = self.manifest.model_copy(update=_joined(plans))
        # A model keeps its label, even when a replay of it is later.
        everyone = (who for run in runs for who in run.manifest.contestants.values())
        for who in sorted(everyone, key=lambda who: who.is_replayed):
            self._label(who)
        in_order = sorted((run.manifest for run in runs), key=lambda plan: plan.id)
        found = find_reruns(in_order, are_pooled=True)
        self.reruns = {
            (run, self._label(self._by_id[run].manifest.contestants[label])): rerun
            for (run, label), rerun in found.items()
        }
        """By run and contestant."""
        chosen = {run.manifest.id for run in runs if run.manifest.selection.is_by_result}
        self.lone_reruns = sorted(chosen - {run for run, _ in found})
        """Runs of only what had failed in a run that is not here."""
        if self.lone_reruns:
            lone = first_few(self.lone_reruns)
            self._note(f"Only what had failed in an earlier run was run: {lone}.")
        for plan in in_order:
            if plan.missing_shards:
                self._note(
                    f"Incomplete: the run of {plan.started_at:%Y-%m-%d} lacks the trials of "
                    f"shard {', '.join(plan.missing_shards)}."
                )

    def spent(self) -> dict[str, Usage]:
        return by_payer(line for index in range(len(self.runs)) for line in self._charges(index))

    def _charges(self, index: int) -> Iterator[LedgerLine]:
        """When a shard was merged twice, both runs have copies of its charges."""
        run = self.runs[index]
        copies: Counter[str] = Counter()
        for later in self.runs[:index]:
            if set(later.manifest.merges) & set(run.manifest.merges):
                copies |= Counter(map(LedgerLine.model_dump_json, later.folder.ledger().lines()))
        for line in run.folder.ledger().lines():
            if copies and copies[text := line.model_dump_json()]:
                copies[text] -= 1
            else:
                yield line

    def folder_of(self, trial: RecordSummary) -> Path:
        label = self._own_labels[trial.contestant.label]
        slot = Slot(case=trial.case.id, contestant=label, trial=trial.trial)
        return self._by_id[trial.run].folder.trial(slot)

    def records(self) -> Iterator[Record]:
        """Each trial once, from the latest run that has it. It also fills in `manifest`."""
        seen: set[str] = set()
        planned_again: dict[str, set[Slot]] = defaultdict(set)
        damaged = 0
        for run in self.runs:
            plan = run.manifest
            labels = {label: self._label(who) for label, who in plan.contestants.items()}
            for test, slot in plan.planned.items():
                record, label = run.folder.record(slot), labels[slot.contestant]
                damaged += not record and (run.folder.trial(slot) / RECORD_FILE).exists()
                if (
                    record
                    and (plan.id, label) in self.reruns
                    and (first := self._first_grade(record))
                ):
                    if not record.grade or identity_of(record) == identity_of(first):
                        continue
                    record.id += plan.id  # A second try by another judge, beside the first.
                if record and record.id in seen:
                    continue
                is_gap = not (record and record.grade)
                if is_gap and (
                    slot in planned_again[plan.id] or self._was_kept(plan, slot, record)
                ):
                    continue
                if label != slot.contestant:
                    slot = slot.model_copy(update={"contestant": label})
                self.manifest.planned[f"{plan.id}/{test}"] = slot
                if record:
                    seen.add(record.id)
                    record.run, record.contestant.label = plan.id, label
                    # A case that has been made private since is so in its earlier trials too.
                    record.case.is_private |= self.manifest.cases[slot.case].is_private
                    yield record
            reruns = (self.reruns.get((plan.id, label)) for label in labels.values())
            for earlier in set(plan.continues).union(*(one.repeats for one in reruns if one)):
                planned_again[earlier].update(plan.planned.values())
        used = {slot.contestant for slot in self.manifest.planned.values()}
        self.manifest.contestants = {
            n: c for n, c in self.manifest.contestants.items() if n in used
        }
        if damaged:
            self._note(
                f"{counted(damaged, 'record')} left out, being damaged or of a later release."
            )

    def _note(self, note: str) -> None:
        # The list may still be that of the run's own manifest.
        self.manifest.notes = [*self.manifest.notes, note]

    def _first_grade(self, record: Record) -> Record | None:
        """A reused trial as it was first graded, unless its case has been changed since."""
        if not (origin := self._by_id.get(record.reused_from or "")):
            return None
        first = origin.folder.record(record.slot)
        if not (first and first.id == record.id and first.grade):
            return None
        return None if is_case_edited(identity_of(record), identity_of(first)) else first

    def _was_kept(self, plan: Manifest, slot: Slot, record: Record | None) -> bool:
        """Whether a resume never came to a trial that has a score in a run that it continues."""
        if record and record.attempts:
            return False
        who = plan.contestants[slot.contestant]
        earlier = (self._by_id[name] for name in plan.continues if name in self._by_id)
        alike = (run for run in earlier if run.manifest.contestants.get(slot.contestant) == who)
        return any((stored := run.folder.record(slot)) and stored.grade for run in alike)

    def _label(self, who: ContestantInfo) -> str:
        """Its label in the pool. One label with other settings is another contestant: "a (2)"."""
        # A path would differ between checkouts, and is not for publishing.
        who = who.model_copy(update={"agent": agent_folder(who.agent).name or who.agent})
        if (settings := who.model_dump_json()) not in self._labels:
            label, number = who.label, 1
            while label in self.manifest.contestants:
                label = f"{who.label} ({(number := number + 1)})"
            self._labels[settings], self._own_labels[label] = label, who.label
            self.manifest.contestants[label] = who.model_copy(update={"label": label})
            if number > 1:
                first = self.manifest.contestants[who.label]
                other = ", ".join(n for n, value in who if value != getattr(first, n))
                self._note(f"{label} is not pooled with {who.label}: they differ in {other}.")
        return self._labels[settings]


def agent_folder(given: str) -> Path:
    """An agent is given by its name, its folder or its file."""
    path = Path(given)
    return path.parent if path.suffix.lower() in (".yaml", ".yml") else path


def _joined(plans: list[Manifest]) -> dict[str, object]:
    """The earliest first, so that the latest has the last word."""
    profiles = {plan.choices.get("profile") for plan in plans}
    return {
        "cases": {name: case for plan in plans for name, case in plan.cases.items()},
        "suites": {
            name: suite.model_copy(update={"departures": _departures(plans, name)})
            for plan in plans
            for name, suite in plan.suites.items()
        },
        "notes": list(dict.fromkeys(note for plan in plans for note in plan.notes)),
        "choices": plans[-1].choices if len(profiles) == 1 else {},
        "budget": None,
        "spent_before": Usage(),
        "shard": None,
    }


def _departures(plans: list[Manifest], suite: str) -> list[str]:
    own = [plan.suites[suite] for plan in plans if suite in plan.suites]
    return list(dict.fromkeys(departure for one in own for departure in one.departures))
