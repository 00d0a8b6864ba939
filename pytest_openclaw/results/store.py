"""The results folder: runs, records and each trial's evidence.

leaderboard.json, .md, .html        of the latest run
runs/<run>/
    run.json                        what was planned
    spend.jsonl                     every charge, as it was made
    leaderboard.json, .md, .html
    trials/<case>/<contestant>/<trial>/
        trial.json                  the record, written last
        ...                         its evidence, as `save_evidence` writes it
        attempts/<n>/               the evidence of each attempt that was given up
"""

import json
import os
import tarfile
import uuid
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from pytest_openclaw.core.chats import ChatHistory
from pytest_openclaw.core.evidence import Evidence, StepEnd
from pytest_openclaw.core.http import RequestLog
from pytest_openclaw.core.record import Manifest, Record, Slot
from pytest_openclaw.core.service_history import ServiceHistory
from pytest_openclaw.core.text import printable, slug
from pytest_openclaw.core.trajectory import Trajectory
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.core.workspace import (
    Entry,
    Gaps,
    Tree,
    changed_paths,
    diff,
    find,
    laid_over,
    pack,
    unpack,
    write_folder,
)
from pytest_openclaw.network.ledger import Ledger, by_payer

Model = TypeVar("Model", bound=BaseModel)

RECORD_FILE = "trial.json"
_GITIGNORE = """\
# Evidence holds all that the agent saw, its memory included. A baseline needs only the records.
/pages/
/trials/**
!/trials/**/
!/trials/**/trial.json
"""
_MAX_UNNAMED_OUTPUTS = 20
_SERVICES_FILE = "services.json"
_CHATS_FILE = "chats.json"
_REQUESTS_FILE = "requests.json"
_GAPS_FILE = "gaps.json"
_STEPS_FILE, _STEPS_ARCHIVE = "steps.json", "steps.tar.gz"
_COLLECTED = ("*.py", "test*.txt", "case.yaml", "case.yml", "skill.md")
"""Names that pytest or OpenClaw would pick up and run."""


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
    """One run's folder, and the places of its files."""

    path: Path

    @property
    def manifest_file(self) -> Path:
        return self.path / "run.json"

    @property
    def ledger_file(self) -> Path:
        return self.path / "spend.jsonl"

    def manifest(self) -> Manifest | None:
        return read_model(self.manifest_file, Manifest)

    def save_manifest(self, manifest: Manifest) -> None:
        """This is what makes the folder a run."""
        write_whole(self.path / ".gitignore", _GITIGNORE)
        write_model(self.manifest_file, manifest)

    def ledger(self, cap: float | None = None, spent_before: float = 0) -> Ledger:
        return Ledger(self.ledger_file, cap, spent_before)

    def spent(self) -> Usage:
        return Usage.total(by_payer(self.ledger().lines()).values())

    def trial(self, slot: Slot) -> Path:
        return self.path.joinpath(
            "trials", case_folder(slot), slug(slot.contestant), str(slot.trial)
        )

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
    """A results folder, such as openclaw-results."""

    path: Path

    def run(self, run_id: str) -> RunFolder:
        return RunFolder(self.path / "runs" / run_id)

    def runs(self) -> list[RunFolder]:
        """The latest first."""
        manifests = sorted(self.path.glob("runs/*/run.json"), reverse=True)
        return [RunFolder(manifest.parent) for manifest in manifests]


class _Probes(BaseModel):
    """What a suite looked up in the sandbox after the agent ended: probes.json."""

    format_version: Literal[1] = 1
    found: dict[str, Any] = {}


class _Services(BaseModel):
    """What the agent did to the mock services: services.json."""

    format_version: Literal[1] = 1
    history: ServiceHistory
    end: dict[str, Any]
    """For readers. Grading works it out from the history."""


class _StepEnds(BaseModel):
    """What differed at the end of each step, other than files: steps.json."""

    format_version: Literal[1] = 1
    probes: list[dict[str, Any]]
    gaps: list[Gaps]


def _save_step_ends(folder: Path, ends: Sequence[StepEnd]) -> None:
    files = {
        f"{number}/{name}/{path}": entry
        for number, end in enumerate(ends, start=1)
        for name, overlay in (("workspace", end.workspace), ("seed", end.seed))
        for path, entry in overlay.items()
    }
    write_whole(folder / _STEPS_ARCHIVE, pack(files))
    rest = _StepEnds(probes=[end.probes for end in ends], gaps=[end.gaps for end in ends])
    write_model(folder / _STEPS_FILE, rest)


def _load_step_ends(folder: Path, trajectory: Trajectory) -> tuple[StepEnd, ...]:
    if len(trajectory.steps) < 2 and not (folder / _STEPS_FILE).exists():
        return ()
    rest = _StepEnds.model_validate_json((folder / _STEPS_FILE).read_bytes())
    files = unpack((folder / _STEPS_ARCHIVE).read_bytes())

    def overlay(start: str) -> Tree:
        return {p.removeprefix(start): one for p, one in files.items() if p.startswith(start)}

    return tuple(
        StepEnd(overlay(f"{number}/workspace/"), overlay(f"{number}/seed/"), probes, gaps)
        for number, (probes, gaps) in enumerate(zip(rest.probes, rest.gaps, strict=True), start=1)
    )


def _changes(evidence: Evidence) -> str:
    """The agent's, with those that a step has since overwritten."""
    overwritten = [
        f"Before step {step} changed it:\n{diff(laid_over({}, given), laid_over({}, left))}"
        for step, given, left in evidence.overwritten()
    ]
    return "".join([diff(evidence.seed, evidence.workspace), *overwritten])


def save_evidence(folder: Path, evidence: Evidence, key_paths: Collection[str]) -> None:
    write_model(folder / "trajectory.json", evidence.trajectory)
    write_whole(folder / "seed.tar.gz", pack(evidence.seed))
    write_whole(folder / "workspace.tar.gz", pack(evidence.workspace))
    write_whole(folder / "workspace.diff", _changes(evidence))
    write_whole(folder / "openclaw.json", json.dumps(evidence.config, indent=2) + "\n")
    write_whole(folder / "openclaw.log", printable(evidence.log))
    if evidence.step_ends or len(evidence.trajectory.steps) > 1:
        _save_step_ends(folder, evidence.step_ends)
    if evidence.probes:
        write_model(folder / "probes.json", _Probes(found=evidence.probes))
    if evidence.gaps != Gaps():
        write_model(folder / _GAPS_FILE, evidence.gaps)
    if evidence.chats:
        write_model(folder / _CHATS_FILE, evidence.chats)
    if evidence.requests:
        write_model(folder / _REQUESTS_FILE, evidence.requests)
    if history := evidence.services:
        write_model(folder / _SERVICES_FILE, _Services(history=history, end=history.state()))
    paths = key_paths or changed_paths(evidence.seed, evidence.workspace)[:_MAX_UNNAMED_OUTPUTS]
    outputs = {
        inert_name(path): Entry("file", entry.data)
        for path in paths
        if (entry := find(evidence.workspace, path)) and entry.kind == "file"
    }
    if outputs:
        write_folder(folder / "outputs", outputs)


def load_evidence(folder: Path) -> Evidence | None:
    """What grading needs of it; None when that is missing or damaged."""
    if not (trajectory := load_trajectory(folder)):
        return None
    try:
        step_ends = _load_step_ends(folder, trajectory)
        seed = unpack((folder / "seed.tar.gz").read_bytes())
        workspace = unpack((folder / "workspace.tar.gz").read_bytes())
    except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error):
        return None
    probed = folder / "probes.json"
    probes = read_model(probed, _Probes) if probed.exists() else _Probes()
    services = load_services(folder)
    gaps = read_model(folder / _GAPS_FILE, Gaps) if (folder / _GAPS_FILE).exists() else Gaps()
    lacks_services = not services and (folder / _SERVICES_FILE).exists()
    if not (chats := load_chats(folder)) and (folder / _CHATS_FILE).exists():
        return None
    requests = load_requests(folder)
    lacks_requests = not requests and (folder / _REQUESTS_FILE).exists()
    if lacks_services or lacks_requests or not (probes and gaps):
        return None
    return Evidence(
        trajectory,
        seed,
        workspace,
        probes=probes.found,
        services=services,
        gaps=gaps,
        requests=requests,
        step_ends=step_ends,
        chats=chats,
    )


def load_attempts(trial: Path, count: int) -> list[Evidence]:
    """What each of a trial's attempts left; nothing when any of it is missing or damaged."""
    folders = [*(attempt_folder(trial, number) for number in range(1, count)), trial]
    found = [evidence for evidence in map(load_evidence, folders) if evidence]
    return found if len(found) == len(folders) else []


def attempt_folder(trial: Path, number: int) -> Path:
    """Where the evidence of an attempt before the last is."""
    return trial / "attempts" / str(number)


def load_trajectory(folder: Path) -> Trajectory | None:
    return read_model(folder / "trajectory.json", Trajectory)


def load_chats(folder: Path) -> ChatHistory | None:
    return read_model(folder / _CHATS_FILE, ChatHistory)


def load_diff(folder: Path) -> str:
    file = folder / "workspace.diff"
    return file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""


def load_requests(folder: Path) -> RequestLog | None:
    return read_model(folder / _REQUESTS_FILE, RequestLog)


def load_services(folder: Path) -> ServiceHistory | None:
    stored = read_model(folder / _SERVICES_FILE, _Services)
    return stored.history if stored else None


def trial_files(folder: Path) -> list[str]:
    """The names of its plain files, with the record last. No link is followed."""
    paths = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    plain = [path for path in paths if path.is_file() and not path.is_symlink()]
    names = sorted(path.relative_to(folder).as_posix() for path in plain)
    return sorted(names, key=lambda name: name == RECORD_FILE)


def inert_name(path: str) -> str:
    """A name under which no pytest, with or without this plugin, nor OpenClaw runs the file."""
    path = "/".join(f"_{part}" if part.lower() == ".git" else part for part in path.split("/"))
    name = path.rpartition("/")[2].lower()
    return f"{path}.saved" if any(fnmatch(name, pattern) for pattern in _COLLECTED) else path
