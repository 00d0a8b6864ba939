"""The results folder.

leaderboard.json, .md, .html        of the latest run
runs/<run>/
    run.json                        what was planned
    spend.jsonl                     every charge, as it was made
    leaderboard.json, .md, .html
    trials/<case>/<contestant>/<trial>/
        trial.json                  the record, written last
        ...                         its evidence (see evidence_files.py)
        attempts/<n>/               the evidence of each attempt that was given up
"""

import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from pytest_openclaw.relay.ledger import Ledger, by_payer
from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.results.record import Manifest, Record, Slot
from pytest_openclaw.text import slug

Model = TypeVar("Model", bound=BaseModel)

RECORD_FILE = "trial.json"


def case_folder(slot: Slot) -> Path:
    return Path(*map(slug, slot.case.split("/", 1)))


def write_whole(path: Path, content: str | bytes) -> None:
    """After a crash or on a full disk, the file is as it was or as it should be, never between."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_model(path: Path, model: BaseModel) -> None:
    write_whole(path, model.model_dump_json(indent=2) + "\n")


def read_model(path: Path, model: type[Model]) -> Model | None:
    """None for a file that is missing, damaged or of a later format."""
    try:
        return model.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def manifest_file(self) -> Path:
        return self.path / "run.json"

    @property
    def ledger_file(self) -> Path:
        return self.path / "spend.jsonl"

    def manifest(self) -> Manifest | None:
        return read_model(self.manifest_file, Manifest)

    def ledger(self, cap: float | None = None, spent_before: float = 0) -> Ledger:
        return Ledger(self.ledger_file, cap, spent_before)

    def spent(self) -> Usage:
        return Usage.total(by_payer(self.ledger().lines()).values())

    def trial(self, slot: Slot) -> Path:
        return self.path / "trials" / case_folder(slot) / slug(slot.contestant) / str(slot.trial)

    def fetch(self, slot: Slot) -> Path:
        """The trial's folder, to read. One on another machine is brought here first."""
        return self.trial(slot)

    def record(self, slot: Slot) -> Record | None:
        return read_model(self.trial(slot) / RECORD_FILE, Record)

    def save_record(self, slot: Slot, record: Record) -> None:
        write_model(self.trial(slot) / RECORD_FILE, record)

    def records(self, manifest: Manifest) -> Iterator[Record]:
        return filter(None, map(self.record, manifest.planned.values()))


@dataclass(frozen=True)
class Store:
    path: Path

    def run(self, run_id: str) -> RunFolder:
        return RunFolder(self.path / "runs" / run_id)

    def runs(self) -> list[RunFolder]:
        """The latest first."""
        manifests = sorted(self.path.glob("runs/*/run.json"), reverse=True)
        return [RunFolder(manifest.parent) for manifest in manifests]
