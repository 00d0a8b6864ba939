"""A run's spending and its stop signal, shared by its processes through the run's folder."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ValidationError

from pytest_openclaw.core.errors import NotRun, TrialError
from pytest_openclaw.core.usage import Usage, dollars

Payer = Literal["agent", "judge", "persona"]

DEFAULT_BUDGET = 20.0
"""Dollars, for a run or a client that is given no budget."""

_LINES_HELD = 1000


def budget_spent(cap: float) -> str:
    """The reason that a trial is skipped with."""
    return f"the budget of {dollars(cap)} is spent"


class RunStopped(NotRun):
    """The whole run was stopped, for instance because a key was refused."""


class LedgerLine(BaseModel):
    """One charge, or the reason that the run stops."""

    format_version: Literal[1] = 1
    test: str = ""
    payer: Payer = "agent"
    usage: Usage = Usage()
    stop: str | None = None
    contestant: str | None = None
    """The one that `stop` is for, if it is not for the whole run."""


def by_payer(lines: Iterable[LedgerLine]) -> dict[str, Usage]:
    parts: dict[str, list[Usage]] = {payer: [] for payer in get_args(Payer)}
    for line in lines:
        (own := parts[line.payer]).append(line.usage)
        if len(own) > _LINES_HELD:
            own[:] = [Usage.total(own)]
    return {payer: Usage.total(own) for payer, own in parts.items()}


class Ledger:
    """A run's spending and its stop signal, in a file that all its processes append to."""

    def __init__(self, path: Path, cap: float | None = None, spent_before: float = 0) -> None:
        self._path = path
        self._cap = cap
        self._spent = spent_before
        self._stop: str | None = None
        self.stopped_contestants: dict[str, str] = {}
        """The reason for each, as of the last look at `spent`."""
        self.has_unknown_costs = False
        """As of the last look at `spent`."""
        self._read_to = 0
        self._lock = threading.Lock()

    def lines(self) -> Iterator[LedgerLine]:
        return (line for line, _ in self._read(0) if line)

    def _catch_up(self) -> None:
        with self._lock:
            for line, size in self._read(self._read_to):
                self._read_to += size
                if line:
                    self._spent += line.usage.cost or 0
                    self.has_unknown_costs |= line.usage.cost_basis == "unknown"
                    if line.contestant and line.stop:
                        self.stopped_contestants.setdefault(line.contestant, line.stop)
                    else:
                        self._stop = self._stop or line.stop

    def _read(self, start: int) -> Iterator[tuple[LedgerLine | None, int]]:
        """Each whole line, with its size."""
        with suppress(FileNotFoundError, NotADirectoryError), self._path.open("rb") as file:
            file.seek(start)
            for text in takewhile(lambda text: text.endswith(b"\n"), file):
                line = None
                with suppress(ValidationError):  # Half a line, from a full disk.
                    line = LedgerLine.model_validate_json(text)
                yield line, len(text)

    @property
    def spent(self) -> float:
        self._catch_up()
        return self._spent

    @property
    def stop_reason(self) -> str | None:
        self._catch_up()
        return self._stop

    def check_running(self) -> None:
        if self.stop_reason:
            raise RunStopped("the run was stopped")

    def check_funds(self) -> None:
        self.check_running()
        if self._cap is not None and self._spent >= self._cap:
            raise NotRun(budget_spent(self._cap))

    def stop(self, reason: str) -> None:
        self._stop = self._stop or reason
        with suppress(TrialError):
            self.add(LedgerLine(stop=reason))

    def add(self, line: LedgerLine) -> None:
        # One write to a file opened for appending, so the lines of two processes never mix.
        data = f"{line.model_dump_json()}\n".encode()
        try:
            with self._path.open("ab", buffering=0) as file:
                if file.write(data) < len(data):
                    raise OSError(28, os.strerror(28))
        except OSError as error:
            self._stop = self._stop or f"Cannot keep count in {self._path}: {error.strerror}."
            raise TrialError(self._stop) from None


@dataclass(frozen=True)
class Account:
    """The ledger, as one trial's agent, judge or persona uses it."""

    ledger: Ledger
    test: str
    payer: Payer
    contestant: str | None = None
    """The label of the one whose agent it is."""

    def check_funds(self) -> None:
        self.ledger.check_funds()
        if reason := self.ledger.stopped_contestants.get(self.contestant or ""):
            raise NotRun(f"{self.contestant} was stopped, as {reason}")

    def stop(self, reason: str) -> None:
        """Stop the contestant, and let the others go on."""
        self.ledger.add(LedgerLine(stop=reason, contestant=self.contestant))

    def charge(self, usage: Usage) -> None:
        self.ledger.add(LedgerLine(test=self.test, payer=self.payer, usage=usage))
