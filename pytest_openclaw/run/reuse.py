"""Finding stored trials that need not be run again."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_openclaw.results.record import Record, Slot
from pytest_openclaw.results.store import RunFolder


@dataclass(frozen=True)
class Stored:
    record: Record
    run: RunFolder
    slot: Slot

    @property
    def folder(self) -> Path:
        return self.run.fetch(self.slot)


def stored_trials(runs: list[RunFolder], slot: Slot) -> Iterator[Stored]:
    """Those whose agent ran to its end, in the order of `runs`. Their scores play no part."""
    for run in runs:
        if (record := run.record(slot)) and record.has_evidence:
            yield Stored(record, run, slot)


def matching(runs: list[RunFolder], slot: Slot, fingerprint: str) -> Iterator[Stored]:
    for stored in stored_trials(runs, slot):
        if stored.record.fingerprints and stored.record.fingerprints.agent == fingerprint:
            yield stored


def graded_alike(runs: list[RunFolder], slot: Slot, trial_id: str, grading: str) -> Stored | None:
    """A stored grade of that very evidence, made under that fingerprint of the grading."""
    for stored in stored_trials(runs, slot):
        record, prints = stored.record, stored.record.fingerprints
        if record.id == trial_id and record.grade and prints and prints.grading == grading:
            return stored
    return None
