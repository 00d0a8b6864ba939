"""Finding stored trials that need not be run again."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pytest_openclaw.cases.model import Case
from pytest_openclaw.results.record import Record, Slot
from pytest_openclaw.results.store import RunFolder
from pytest_openclaw.run.setup import HARNESS_VERSION
from pytest_openclaw.text import digest
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Entry, tree_digest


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


def graded_alike(
    runs: list[RunFolder], slot: Slot, trial_id: str, part: Literal["grading", "judge"], value: str
) -> Stored | None:
    """A stored grade of that very evidence, made when that part of the fingerprint was `value`."""
    for stored in stored_trials(runs, slot):
        record = stored.record
        if record.id == trial_id and record.grade and getattr(record.fingerprints, part) == value:
            return stored
    return None


def grading_fingerprint(case: Case, judge_fingerprint: str | None) -> str:
    # An upgrade may have corrected a check, and checking again costs nothing.
    return digest(checks_fingerprint(case), judge_fingerprint, HARNESS_VERSION)


def checks_fingerprint(case: Case) -> str:
    checks = [
        [type(check).__name__, check.model_dump(mode="json", exclude={"line"})]
        for check in case.checks
    ]
    paths = sorted({path for check in case.checks for path in check.case_paths})
    helpers = [_content(case.path.parent / path) for path in paths]
    return digest(checks, helpers, case.rule.inputs())


def _content(path: Path) -> str:
    return tree_digest(
        {"": Entry("file", path.read_bytes())} if path.is_file() else read_folder(path)
    )
