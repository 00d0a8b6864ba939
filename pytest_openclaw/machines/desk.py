"""The controller's answers to workers that do not share its disk.

A worker names a trial or a run, never a path, and only one that the controller already knows.
"""

import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pytest_openclaw.errors import TrialError
from pytest_openclaw.machines.files import inside, names_in
from pytest_openclaw.relay.ledger import Line
from pytest_openclaw.replay.recording import recording_file
from pytest_openclaw.results.record import Manifest, Record, Slot
from pytest_openclaw.results.store import RECORD_FILE, RunFolder, write_whole
from pytest_openclaw.run.history import History, Wanted, look_back
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.signature import differences
from pytest_openclaw.text import one_line


class Desk:
    def __init__(self, run: Run) -> None:
        self.manifest: Manifest | None = None
        """As the first worker planned it. Not stored until all are ready."""
        self.ready: set[str] = set()
        self.refusals: dict[str, list[str]] = {}
        """For each problem, the workers that have it."""
        self._run = run
        self._lock = threading.Lock()
        self._history: History | None = None
        self._first: tuple[str, dict[str, str]] | None = None
        self._slots: frozenset[Slot] = frozenset()
        self._listings: dict[str, str] = {}

    def answer(self, worker: str, request: str, arguments: Sequence[Any]) -> Any:
        handler: Callable[..., Any] = getattr(self, f"_on_{request}")
        return handler(worker, *arguments)

    def refuse(self, worker: str, problem: str) -> None:
        self.refusals.setdefault(problem, []).append(worker)
        if self._run.folder.manifest_file.exists():  # It came late, to replace one that crashed.
            self._run.ledger.stop(f"{worker}: {problem}")

    # Before the first trial

    def _on_refusal(self, worker: str, problem: str) -> None:
        self.refuse(worker, problem)

    def _on_history(self, worker: str, asked: str) -> str:
        with self._lock:
            if not self._history:
                wanted = Wanted.model_validate_json(asked)
                self._history = look_back(self._run.store, wanted)
                self._slots = frozenset(wanted.slots)
            return self._history.model_dump_json()

    def _on_listing(self, worker: str, key: str, listing: str) -> str:
        return self._listings.setdefault(key, listing)

    def _on_plan(self, worker: str, planned: str, signature: dict[str, str]) -> bool:
        """Whether this worker is the first, and so announces the run."""
        with self._lock:
            self.ready.add(worker)
            if not self._first:
                manifest = Manifest.model_validate_json(planned)
                self.manifest = manifest.model_copy(update={"id": self._run.id})
                self._first = worker, signature
            elif unlike := differences(self._first[1], signature):
                self.refuse(
                    worker,
                    f"It differs from {self._first[0]} in {unlike}. "
                    "Every machine needs the same copy of the project.",
                )
            return self._first[0] == worker

    # Spending

    def _on_notice(self, worker: str, message: str) -> None:
        self._run.notify(message)

    def _on_line(self, worker: str, line: str) -> None:
        try:
            self._run.ledger.add(Line.model_validate_json(line))
        except TrialError as error:
            raise OSError(str(error).removesuffix(".")) from None

    def _on_totals(self, worker: str) -> tuple[float, str | None]:
        return self._run.ledger.spent, self._run.ledger.stop_reason

    # What a trial leaves

    def _on_file(self, worker: str, slot: str, name: bytes, content: bytes) -> None:
        planned = self._slot(slot)
        path = inside(self._run.folder.trial(planned), name)
        if os.fsdecode(name) == RECORD_FILE and Record.model_validate_json(content).slot != planned:
            raise ValueError("that is another trial's record")
        self._write(path, content)

    def _on_recording(self, worker: str, slot: str, content: bytes) -> None:
        if not (folder := self._run.options.run.record):
            raise ValueError("this run does not record")
        self._write(recording_file(folder, self._slot(slot)), content)

    def _write(self, path: Path, content: bytes) -> None:
        try:
            write_whole(path, content)
        except OSError as error:
            self._run.ledger.stop(f"Cannot write {path}: {error.strerror}.")
            raise

    # Earlier runs

    def _on_stored_manifest(self, worker: str, run: str) -> bytes:
        return self._earlier(run).manifest_file.read_bytes()

    def _on_stored_records(self, worker: str, slot: str) -> dict[str, str]:
        planned, runs = self._slot(slot), self._history.runs if self._history else []
        found = {name: self._earlier(name).record(planned) for name in runs}
        return {name: record.model_dump_json() for name, record in found.items() if record}

    def _on_stored_files(self, worker: str, run: str, slot: str) -> dict[bytes, bytes]:
        folder = self._earlier(run).trial(self._slot(slot))
        return {os.fsencode(name): (folder / name).read_bytes() for name in names_in(folder)}

    def _earlier(self, name: str) -> RunFolder:
        if not (self._history and name in self._history.runs):
            raise ValueError(f"{one_line(name)} is not an earlier run")
        return self._run.store.run(name)

    def _slot(self, text: str) -> Slot:
        if (slot := Slot.model_validate_json(text)) not in self._slots:
            raise ValueError("that trial is not in this run")
        return slot
