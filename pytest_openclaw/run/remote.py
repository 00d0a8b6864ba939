"""Runs with xdist workers on other machines, which do not share the controller's disk.

A worker sends requests over the connection that xdist already has, and `WorkerRequestHandler`
answers them. In the worker, `RemoteRun` and its store and ledger stand in for the local ones. Files
pass through a scratch folder, which holds one trial at a time.
"""

import errno
import itertools
import os
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pytest_openclaw.core.errors import InputError, TrialError
from pytest_openclaw.core.record import Manifest, Record, Slot
from pytest_openclaw.core.text import digest, one_line, quoted
from pytest_openclaw.core.workspace import is_inner_path
from pytest_openclaw.network.catalog import CatalogEntry
from pytest_openclaw.network.endpoint import Endpoint
from pytest_openclaw.network.ledger import Ledger, LedgerLine
from pytest_openclaw.results.store import RECORD_FILE, RunFolder, Store, trial_files, write_whole
from pytest_openclaw.run.history import HistoryQuery, RunHistory, look_back
from pytest_openclaw.run.options import Options
from pytest_openclaw.run.pins import differences
from pytest_openclaw.run.recording import recording_file
from pytest_openclaw.run.run import Run

TIMEOUT_SECONDS = 600
_POLL_SECONDS = 1


class ControllerLink:
    """A worker's connection to the controller. Every failure is an OSError, as with a disk."""

    def __init__(self, channel: Any) -> None:
        _send_whole_messages(channel)
        self._channel = channel
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._is_lost = False

    def ask(self, request: str, *arguments: Any) -> Any:
        with self._lock:
            problem, answer = self._exchange(next(self._numbers), request, arguments)
        if problem:
            raise OSError(errno.EIO, problem)
        return answer

    def close(self) -> None:
        self._is_lost = True
        with suppress(OSError):
            self._channel.close()

    def _exchange(self, number: int, request: str, arguments: Any) -> tuple[str | None, Any]:
        with suppress(OSError, EOFError, self._channel.RemoteError):
            if not self._is_lost:
                self._channel.send((number, request, arguments))
            while not self._is_lost:
                answered, problem, answer = self._channel.receive(TIMEOUT_SECONDS)
                if answered == number:  # Not the late answer to a request that Ctrl-C cut short.
                    return problem, answer
        self._is_lost = True
        return "the connection to the controller is lost", None


def serve(channel: Any, answer: Callable[[str, Any], Any]) -> threading.Event:
    """Answer a worker, in the thread that receives from it. The event says that it has gone."""
    _send_whole_messages(channel)
    gone = threading.Event()

    def receive(message: Any) -> None:
        if message is None:
            gone.set()
            return
        number, request, arguments = message
        reply: tuple[int, str | None, Any]
        try:
            reply = number, None, answer(request, arguments)
        except Exception as error:  # Raised here, it would only close the channel.
            reply = number, f"the controller says: {getattr(error, 'strerror', '') or error}", None
        with suppress(OSError):
            channel.send(reply)

    channel.setcallback(receive, endmarker=None)
    return gone


def _send_whole_messages(channel: Any) -> None:
    """execnet takes no lock to write to a socket, so xdist's messages could land inside ours."""
    # Re-entrant, since a channel that is collected as garbage during a write sends a message.
    stream, lock = channel.gateway._io, threading.RLock()
    write = stream.write

    def write_alone(data: bytes) -> None:
        with lock:
            write(data)

    stream.write = write_alone


class WorkerRequestHandler:
    """The controller's answers to remote workers. The request NAME goes to `_on_NAME`.

    A worker names a trial or a run, never a path, and only one that the controller already knows.
    """

    def __init__(self, run: Run) -> None:
        self.manifest: Manifest | None = None
        """As the first worker planned it. Not stored until all are ready."""
        self.ready: set[str] = set()
        self.refusals: dict[str, list[str]] = {}
        """For each problem, the workers that have it."""
        self._run = run
        self._lock = threading.Lock()
        self._history: RunHistory | None = None
        self._first: tuple[str, dict[str, str]] | None = None
        self._slots: frozenset[Slot] = frozenset()
        self._catalog_entries: dict[str, str] = {}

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
                wanted = HistoryQuery.model_validate_json(asked)
                self._history = look_back(self._run.store, wanted)
                self._slots = frozenset(wanted.slots)
            return self._history.model_dump_json()

    def _on_catalog_entry(self, worker: str, key: str, entry: str) -> str:
        return self._catalog_entries.setdefault(key, entry)

    def _on_plan(self, worker: str, planned: str, signature: dict[str, str]) -> bool:
        """Whether this worker is the first, and so announces the run."""
        with self._lock:
            self.ready.add(worker)
            if not self._first:
                manifest = Manifest.model_validate_json(planned)
                self.manifest = manifest.model_copy(update={"id": self._run.id})
                self._first = worker, signature
            elif parts := differences(self._first[1], signature):
                self.refuse(
                    worker,
                    f"It differs from {self._first[0]} in {parts}. "
                    "Every machine needs the same copy of the project.",
                )
            return self._first[0] == worker

    # Spending

    def _on_notice(self, worker: str, message: str) -> None:
        self._run.notify(message)

    def _on_line(self, worker: str, line: str) -> None:
        try:
            self._run.ledger.add(LedgerLine.model_validate_json(line))
        except TrialError as error:
            raise OSError(str(error).removesuffix(".")) from None

    def _on_totals(self, worker: str) -> tuple[float, str | None, dict[str, str]]:
        ledger = self._run.ledger
        return ledger.spent, ledger.stop_reason, dict(ledger.stopped_contestants)

    # What a trial leaves

    def _on_file(self, worker: str, slot: str, name: bytes, content: bytes) -> None:
        planned = self._slot(slot)
        path = _inside(self._run.folder.trial(planned), name)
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
        return {os.fsencode(name): (folder / name).read_bytes() for name in trial_files(folder)}

    def _earlier(self, name: str) -> RunFolder:
        if not (self._history and name in self._history.runs):
            raise ValueError(f"{one_line(name)} is not an earlier run")
        return self._run.store.run(name)

    def _slot(self, text: str) -> Slot:
        if (slot := Slot.model_validate_json(text)) not in self._slots:
            raise ValueError("that trial is not in this run")
        return slot


class RemoteRun(Run):
    """A run, in a worker that does not share the controller's disk."""

    def __init__(self, run_id: str, options: Options, link: ControllerLink, scratch: Path) -> None:
        if any(who.is_manual for who in options.contestants):
            raise InputError("--model manual needs workers on this machine, as -n gives them.")
        moved = {"out": scratch, "record": options.run.record and scratch / "recordings"}
        options = replace(options, run=options.run.model_copy(update=moved))
        super().__init__(run_id, options, self._tell_controller, keeps_files=False)
        self.link = link
        self.store = store = RemoteStore.at(scratch, run_id, link)
        self.folder = self._own = store.own
        self.ledger = self.folder.ledger()

    def hand_over(self, slot: Slot) -> None:
        """Send the rest of a finished trial, and keep nothing of it."""
        folder = self.options.run.record
        try:
            self._own.send(slot)
            if folder and (file := recording_file(folder, slot)).exists():
                self.link.ask("recording", slot.model_dump_json(), file.read_bytes())
                file.unlink()
            self._own.forget(slot)
        except OSError as error:
            self.ledger.stop(f"Cannot hand over a trial's files: {error.strerror}.")

    def _tell_controller(self, message: str) -> None:
        with suppress(OSError):
            self.link.ask("notice", message)

    def _ask(self, endpoint: Endpoint) -> CatalogEntry:
        """Each machine checks its own key, and all go by the first answer from the catalog."""
        own = super()._ask(endpoint).model_dump_json()
        key = digest(endpoint.provider, endpoint.base_url, endpoint.model, endpoint.catalog)
        try:
            return CatalogEntry.model_validate_json(self.link.ask("catalog_entry", key, own))
        except OSError as error:
            raise TrialError(f"Cannot look {endpoint.model} up: {error.strerror}.") from None


class RemoteLedger(Ledger):
    """The controller's ledger, seen from a worker. One that cannot reach it spends nothing."""

    def __init__(
        self, path: Path, cap: float | None, spent_before: float, link: ControllerLink
    ) -> None:
        super().__init__(path, cap, spent_before)
        self._link = link
        self._spent_before = spent_before
        self._next_poll = 0.0

    def check_funds(self) -> None:
        self._next_poll = 0
        super().check_funds()

    def add(self, line: LedgerLine) -> None:
        try:
            self._link.ask("line", line.model_dump_json())
        except OSError as error:
            raise TrialError(self._give_up(error)) from None

    def _catch_up(self) -> None:
        if time.monotonic() < self._next_poll:
            return
        try:
            spent, stop, self.stopped_contestants = self._link.ask("totals")
            self._spent, self._stop = self._spent_before + spent, self._stop or stop
        except OSError as error:
            self._give_up(error)
        self._next_poll = time.monotonic() + _POLL_SECONDS

    def _give_up(self, error: OSError) -> str:
        self._stop = self._stop or f"Cannot keep count: {error.strerror}."
        return self._stop


@dataclass(frozen=True)
class OwnFolder(RunFolder):
    """This run's folder, in a remote worker. Saving a record sends it, after its evidence."""

    link: ControllerLink
    _sent: dict[Path, tuple[int, int, int]] = field(default_factory=dict, compare=False)

    def ledger(self, cap: float | None = None, spent_before: float = 0) -> Ledger:
        return RemoteLedger(self.path, cap, spent_before, self.link)

    def save_record(self, slot: Slot, record: Record) -> None:
        super().save_record(slot, record)
        self.send(slot)

    def send(self, slot: Slot) -> None:
        """What is new or changed in the trial's folder."""
        folder = self.trial(slot)
        for name in trial_files(folder):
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


class _EarlierRecords:
    """A trial's records in all earlier runs, which one request brings."""

    def __init__(self, link: ControllerLink) -> None:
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
    """An earlier run's folder at the controller, from which files are fetched as needed."""

    link: ControllerLink
    _records: _EarlierRecords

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
                    write_whole(_inside(folder, name), content)
        return folder


@dataclass(frozen=True)
class RemoteStore(Store):
    """The controller's results folder, as a remote worker sees it."""

    own: OwnFolder
    _records: _EarlierRecords

    @classmethod
    def at(cls, scratch: Path, run_id: str, link: ControllerLink) -> "RemoteStore":
        return cls(scratch, OwnFolder(Store(scratch).run(run_id).path, link), _EarlierRecords(link))

    def run(self, run_id: str) -> RunFolder:
        path = super().run(run_id).path
        is_own = path == self.own.path
        return self.own if is_own else EarlierFolder(path, self.own.link, self._records)


def _inside(folder: Path, name: str | bytes) -> Path:
    """Where a name from another machine leads, if that is within `folder`."""
    if not is_inner_path(text := os.fsdecode(name)):
        raise ValueError(f"{quoted(text)} is not a name inside a trial's folder")
    return folder / text
