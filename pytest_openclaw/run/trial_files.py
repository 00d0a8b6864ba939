"""Writing one trial's folder."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pytest_openclaw.errors import TrialError
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.results.evidence_files import attempt_folder, save_evidence
from pytest_openclaw.results.record import Record
from pytest_openclaw.results.store import write_whole
from pytest_openclaw.run.reuse import Stored
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.setup import Planned
from pytest_openclaw.secrets import Secrets
from pytest_openclaw.text import map_strings

_JUDGE_FILE = "judge.json"


class TrialFiles:
    def __init__(self, run: Run, planned: Planned, secrets: Callable[[], Secrets]) -> None:
        self.folder = run.folder.trial(planned.slot)
        self._run, self._planned, self._secrets = run, planned, secrets

    def save_evidence(self, attempts: Sequence[Evidence]) -> None:
        key_paths = self._planned.case.key_paths
        with self._writing():
            for number, evidence in enumerate(attempts[:-1], start=1):
                save_evidence(attempt_folder(self.folder, number), evidence, key_paths)
            save_evidence(self.folder, attempts[-1], key_paths)

    def copy_evidence(self, stored: Stored) -> None:
        without_grade = shutil.ignore_patterns("trial.json", _JUDGE_FILE)
        with self._writing():
            shutil.copytree(stored.folder, self.folder, ignore=without_grade, dirs_exist_ok=True)

    def save_judging(self, exchanges: list[dict[str, Any]]) -> None:
        content = {
            "format_version": 1,
            "exchanges": map_strings(exchanges, self._secrets().scrub),
        }
        with self._writing():
            write_whole(self.folder / _JUDGE_FILE, json.dumps(content, indent=2) + "\n")

    def copy_judging(self, stored: Stored) -> None:
        if (exchanges := stored.folder / _JUDGE_FILE).exists():
            with self._writing():
                shutil.copy(exchanges, self.folder)

    def save_record(self, record: Record) -> None:
        with self._writing():
            self._run.folder.save_record(self._planned.slot, self._secrets().scrub_model(record))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """After a failure, every later trial would be paid for and lost too, so the run stops."""
        try:
            yield
        except OSError as error:
            reason = f"Cannot write results to {self._run.store.path}: {error.strerror or error}."
            self._run.ledger.stop(reason)
            raise TrialError(reason) from None
