"""The folder through which a run of `--model manual` and `pytest-openclaw seat` talk.

    SEAT/lock                      held by each run that uses the seat
    SEAT/trials/ID/lock            held while that trial lasts
    SEAT/trials/ID/solver          a link whose target is the name of whoever took the trial
    SEAT/trials/ID/N.request.json  there for as long as it waits for N.answer.json
    SEAT/solvers/NAME.json         what that solver has been shown

It is files and not a port, so only their owner can reach it, and no container can. The kernel drops
the locks of a process that is killed. The command imports this, so it has to stay light.
"""

import fcntl
import json
import os
import re
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypedDict

from platformdirs import user_state_path

from pytest_openclaw.core.errors import InputError

MANUAL = "manual"
DEFAULT_NAME = "default"
POLL_SECONDS = 0.05


class SeatCall(TypedDict):
    name: str
    arguments: Any


class SeatMessage(TypedDict):
    """An image in `text` is the path of its file. `tool` is the one whose result this is."""

    role: str
    text: str
    calls: list[SeatCall]
    tool: str | None


class SeatRequest(TypedDict):
    """All that a model is sent, and nothing of the case."""

    number: int
    attempt: int
    system: str
    tools: list[dict[str, Any]]
    messages: list[SeatMessage]


class SeatAnswer(TypedDict):
    reply: str
    calls: list[SeatCall]


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise ValueError(f"{name!r} should be up to 64 letters, digits, dots and dashes.")
    return name


def write_json(file: Path, value: Any) -> None:
    """A reader sees all of it or none."""
    draft = file.with_name(f".{secrets.token_hex(8)}")
    draft.write_text(json.dumps(value))
    draft.replace(file)


def read_json(file: Path) -> Any:
    """None when the file is not there."""
    with suppress(FileNotFoundError):
        return json.loads(file.read_text())
    return None


def _hold(folder: Path) -> IO[str]:
    lock = (folder / "lock").open("a")
    fcntl.flock(lock, fcntl.LOCK_SH)
    return lock


def _is_held(folder: Path) -> bool:
    """Those who look take turns, or one would take another's look for a run."""
    with (
        suppress(FileNotFoundError),
        (folder / "look").open("a") as look,
        (folder / "lock").open() as lock,
    ):
        fcntl.flock(look, fcntl.LOCK_EX)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class SeatTrial:
    """One trial at a seat. Its id is random, so that it tells nothing of the case."""

    def __init__(self, folder: Path, lock: IO[str] | None = None) -> None:
        self.folder, self._lock = folder, lock
        self.id = folder.name.rpartition("-")[2]

    @property
    def is_running(self) -> bool:
        return _is_held(self.folder)

    @property
    def solver(self) -> str | None:
        with suppress(FileNotFoundError):
            return str((self.folder / "solver").readlink())
        return None

    def take(self, solver: str) -> bool:
        """Of several who try at once, one gets it."""
        with suppress(FileExistsError, FileNotFoundError):
            (self.folder / "solver").symlink_to(solver)
        return self.solver == solver

    def release(self) -> None:
        (self.folder / "solver").unlink(missing_ok=True)

    def request_file(self, number: int) -> Path:
        return self.folder / f"{number}.request.json"

    def answer_file(self, number: int) -> Path:
        return self.folder / f"{number}.answer.json"

    def waiting(self) -> list[int]:
        """The numbers of the requests that have no answer, the oldest first."""
        with suppress(FileNotFoundError):
            names = {file.name for file in self.folder.iterdir()}
            asked = (int(name.split(".")[0]) for name in names if name.endswith(".request.json"))
            return sorted(one for one in asked if self.answer_file(one).name not in names)
        return []

    def close(self) -> None:
        if self._lock:
            self._lock.close()
        shutil.rmtree(self.folder, ignore_errors=True)


class Seat:
    """A named place where trials wait for someone to answer. Several runs can share one."""

    def __init__(self, name: str) -> None:
        self.name = name
        seats = user_state_path("pytest-openclaw") / "seats"
        self.folder = seats / name
        self._lock: IO[str] | None = None
        try:
            seats.mkdir(mode=0o700, parents=True, exist_ok=True)
            found = seats.lstat()
            if found.st_uid != os.geteuid() or found.st_mode & 0o077:
                raise InputError(f"Other users could take a seat in {seats}. Remove that folder.")
            for part in ("trials", "solvers"):
                (self.folder / part).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make a seat in {seats}: {error.strerror}.") from None

    @property
    def has_run(self) -> bool:
        return _is_held(self.folder)

    def open(self) -> None:
        """For a run. The first one clears what earlier runs and their solvers left."""
        left = [] if self.has_run else list(self.folder.glob("*/*"))
        for path in left:
            if path.parent.name == "solvers":
                path.unlink(missing_ok=True)
            elif not _is_held(path):
                shutil.rmtree(path, ignore_errors=True)
        self._lock = _hold(self.folder)

    def close(self) -> None:
        if self._lock:
            self._lock.close()

    def new_trial(self) -> SeatTrial:
        folder = self.folder / "trials" / f"{time.time_ns()}-{secrets.token_hex(3)}"
        folder.mkdir()
        return SeatTrial(folder, _hold(folder))

    def trial(self, folder_name: str) -> SeatTrial:
        return SeatTrial(self.folder / "trials" / folder_name)

    def trials(self) -> list[SeatTrial]:
        """Those that are running, the oldest first."""
        every = map(SeatTrial, sorted((self.folder / "trials").iterdir()))
        return [trial for trial in every if trial.is_running]

    def solver_file(self, name: str) -> Path:
        return self.folder / "solvers" / f"{name}.json"
