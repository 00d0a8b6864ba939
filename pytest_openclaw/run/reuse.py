"""Finding stored trials that need not be run again, and what their runs spent."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_openclaw.cases.model import Case
from pytest_openclaw.results.record import Manifest, Record, Slot
from pytest_openclaw.results.store import RunFolder
from pytest_openclaw.run.setup import HARNESS_VERSION
from pytest_openclaw.text import digest
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Entry, tree_digest


@dataclass(frozen=True)
class Stored:
    record: Record
    folder: Path


def stored_trials(runs: list[RunFolder], slot: Slot) -> Iterator[Stored]:
    """Those whose agent ran to its end, the latest first. Their scores play no part."""
    for run in runs:
        if (record := run.record(slot)) and record.has_evidence:
            yield Stored(record, run.trial(slot))


def matching(runs: list[RunFolder], slot: Slot, fingerprint: str) -> Iterator[Stored]:
    for stored in stored_trials(runs, slot):
        if stored.record.fingerprints and stored.record.fingerprints.agent == fingerprint:
            yield stored


def grading_fingerprint(case: Case, judge_fingerprint: str | None) -> str:
    checks = [
        [type(check).__name__, check.model_dump(mode="json", exclude={"line"})]
        for check in case.checks
    ]
    paths = sorted({path for check in case.checks for path in check.case_paths})
    helpers = [_content(case.path.parent / path) for path in paths]
    # An upgrade may have corrected a check, and checking again costs nothing.
    return digest(checks, helpers, judge_fingerprint, HARNESS_VERSION)


def _content(path: Path) -> str:
    return tree_digest(
        {"": Entry("file", path.read_bytes())} if path.is_file() else read_folder(path)
    )


def continued_runs(runs: list[RunFolder], slots: Collection[Slot]) -> list[Manifest]:
    """For each slot the latest run that planned it, and the runs that those continued."""
    unplaced = set(slots)
    inherited: set[str] = set()
    found = []
    for run in runs:
        if not (unplaced or inherited):
            break
        if not (manifest := run.manifest()):
            continue
        planned = set(manifest.planned.values())
        if manifest.id in inherited or unplaced & planned:
            found.append(manifest)
            unplaced -= planned
            inherited = (inherited | set(manifest.continues)) - {manifest.id}
    return found
