"""The status line of a run: trials done, spend against the cap, and time left."""

import os
import shutil
import threading
import time
from collections.abc import Generator
from contextlib import suppress

import pytest

from pytest_openclaw.core.record import Manifest
from pytest_openclaw.core.usage import dollars
from pytest_openclaw.network.ledger import Ledger
from pytest_openclaw.run.run import Run

LINE_SECONDS = 30
_REDRAW_SECONDS = 1
_INSTANT_SECONDS = 0.1
"""A trial that ends sooner was skipped or reused, and says nothing of the pace."""
_ERASE_BELOW = "\x1b[J"
# Make room for a line below the cursor, write it there, and go back.
_BELOW = "\x1bD\x1b[A\x1b7\x1b[B\r\x1b[K{}\x1b8"


def status(done: int, ran: int, seconds: float, manifest: Manifest, ledger: Ledger) -> str:
    """The line's text. Of the `done` trials, `ran` were really run and took `seconds` in all."""
    parts = [f"{done}/{len(manifest.planned)} trials"]
    is_live = any(who.is_live for who in manifest.contestants.values())
    if (is_live and manifest.budget is not None) or ledger.spent or ledger.has_unknown_costs:
        spent = dollars(ledger.spent) + (" + unknown" if ledger.has_unknown_costs else "")
        cap = "(no cap)" if manifest.budget is None else f"of {dollars(manifest.budget)}"
        parts.append(f"spent {spent} {cap}")
    if ran and (left := len(manifest.planned) - done):
        minutes = round(left * seconds / ran / 60)
        hours = f"{minutes // 60} h " if minutes >= 60 else ""
        parts.append(f"about {hours}{minutes % 60} min left" if minutes else "under a minute left")
    return ", ".join(parts)


class ProgressPlugin:
    """The controller's plugin that shows the status: on a terminal, in a line below pytest's."""

    def __init__(self, config: pytest.Config, run: Run, manifest: Manifest) -> None:
        self._run, self._manifest = run, manifest
        self._ledger = run.folder.ledger(spent_before=manifest.spent_before.cost or 0)
        self._began = time.monotonic()
        self._seconds: dict[str, float] = {}
        self._done = self._ran = 0
        self._lock, self._is_over = threading.RLock(), threading.Event()
        # Others write to the terminal unannounced when nothing is captured, and so does pdb.
        is_shared = config.getoption("capture") == "no" or config.getoption("usepdb", False)
        is_plain = os.environ.get("CI") or os.environ.get("TERM", "dumb") == "dumb" or is_shared
        self._terminal = os.dup(1) if os.isatty(1) and not is_plain else None
        self._ticker = threading.Thread(target=self._tick, daemon=True)
        self._ticker.start()

    def _status(self) -> str:
        seconds = time.monotonic() - self._began
        return status(self._done, self._ran, seconds, self._manifest, self._ledger)

    def _tick(self) -> None:
        while not self._is_over.wait(LINE_SECONDS if self._terminal is None else _REDRAW_SECONDS):
            if self._terminal is None:
                self._run.notify(self._status())
            self._draw()

    def _draw(self) -> None:
        if self._terminal is not None:
            width = shutil.get_terminal_size().columns - 1
            self._write(_BELOW.format(f"openclaw: {self._status()}"[:width]))

    def _write(self, text: str) -> None:
        with self._lock, suppress(OSError):
            if self._terminal is not None:
                os.write(self._terminal, text.encode())

    def _while_pytest_writes(self) -> Generator[None]:
        with self._lock:
            self._write(_ERASE_BELOW)
            yield
            self._draw()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logstart(self) -> Generator[None]:
        yield from self._while_pytest_writes()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logfinish(self) -> Generator[None]:
        yield from self._while_pytest_writes()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        if (test := report.nodeid) in self._manifest.planned:
            self._seconds[test] = self._seconds.get(test, 0) + report.duration
            if report.when == "teardown":
                self._done += 1
                self._ran += self._seconds.pop(test) > _INSTANT_SECONDS
        yield from self._while_pytest_writes()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._is_over.set()
        self._ticker.join()
        self._write(_ERASE_BELOW)
        if self._terminal is not None:
            os.close(self._terminal)
            self._terminal = None
