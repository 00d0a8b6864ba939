"""The controller's results folder, as a worker on another machine sees it.

Files pass through a scratch folder, which holds one trial at a time.
"""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pytest_openclaw.errors import TrialError
from pytest_openclaw.machines.files import inside, names_in
from pytest_openclaw.machines.link import Link
from pytest_openclaw.relay.ledger import Ledger, Line
from pytest_openclaw.results.record import Manifest, Record, Slot
from pytest_openclaw.results.store import RunFolder, Store, write_whole

_POLL_SECONDS = 1


class RemoteLedger(Ledger):
    """There is one count, the controller's. A worker that cannot reach it spends nothing."""

    def __init__(self, path: Path, cap: float | None, spent_before: float, link: Link) -> None:
        super().__init__(path, cap, spent_before)
        self._link = link
        self._spent_before = spent_before
        self._next_poll = 0.0

    def check_funds(self) -> None:
        self._next_poll = 0
        super().check_funds()

    def add(self, line: Line) -> None:
        try:
            self._link.ask("line", line.model_dump_json())
        except OSError as error:
            raise TrialError(self._give_up(error)) from None

    def _catch_up(self) -> None:
        if time.monotonic() < self._next_poll:
            return
        try:
            spent, stop = self._link.ask("totals")
            self._spent, self._stop = self._spent_before + spent, self._stop or stop
        except OSError as error:
            self._give_up(error)
        self._next_poll = time.monotonic() + _POLL_SECONDS

    def _give_up(self, error: OSError) -> str:
        self._stop = self._stop or f"Cannot keep count: {error.strerror}."
        return self._stop


@dataclass(frozen=True)
class OwnFolder(RunFolder):
    """This run's. Saving a record sends it, after its evidence."""

    link: Link
    _sent: dict[Path, tuple[int, int, int]] = field(default_factory=dict, compare=False)

    def ledger(self, cap: float | None = None, spent_before: float = 0) -> Ledger:
        return RemoteLedger(self.path, cap, spent_before, self.link)

    def save_record(self, slot: Slot, record: Record) -> None:
        super().save_record(slot, record)
        self.send(slot)

    def send(self, slot: Slot) -> None:
        """What is new or changed in the trial's folder."""
        folder = self.trial(slot)
        for name in names_in(folder):
            path = folder / name
            status = path.stat()
            if self._sent.get(path) != (
                stamp := (status.st_ino, status.st_mtime_ns, status.st_size)
            ):
                self.link.ask("file", slot.model_dump_json(), os.fsencode(name), path.read_bytes())
                self._sent[path] = stamp

    def forget(self, slot: Slot) -> None:
        """Remove this trial's files, and those fetched from earlier runs for it."""
        for run in self.path.parent.iterdir():
            shutil.rmtree(RunFolder(run).trial(slot), ignore_errors=True)
        self._sent.clear()


class _Records:
    """One request brings a trial's records from all earlier runs."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._last: tuple[Slot, dict[str, str]] | None = None

    def of(self, slot: Slot) -> dict[str, str]:
        if not self._last or self._last[0] != slot:
            try:
                self._last = slot, self._link.ask("stored_records", slot.model_dump_json())
            except OSError as error:
                raise TrialError(f"Cannot read earlier runs: {error.strerror}.") from None
        return self._last[1]


@dataclass(frozen=True)
class EarlierFolder(RunFolder):
    link: Link
    _records: _Records

    def manifest(self) -> Manifest | None:
        return Manifest.model_validate_json(self.link.ask("stored_manifest", self.path.name))

    def record(self, slot: Slot) -> Record | None:
        text = self._records.of(slot).get(self.path.name)
        return Record.model_validate_json(text) if text else None

    def fetch(self, slot: Slot) -> Path:
        if not (folder := self.trial(slot)).exists():
            with suppress(OSError):  # To the caller, it is then evidence that is missing.
                files = self.link.ask("stored_files", self.path.name, slot.model_dump_json())
                for name, content in files.items():
                    write_whole(inside(folder, name), content)
        return folder


@dataclass(frozen=True)
class RemoteStore(Store):
    own: OwnFolder
    _records: _Records

    @classmethod
    def at(cls, scratch: Path, run_id: str, link: Link) -> "RemoteStore":
        return cls(scratch, OwnFolder(Store(scratch).run(run_id).path, link), _Records(link))

    def run(self, run_id: str) -> RunFolder:
        path = super().run(run_id).path
        is_own = path == self.own.path
        return self.own if is_own else EarlierFolder(path, self.own.link, self._records)
