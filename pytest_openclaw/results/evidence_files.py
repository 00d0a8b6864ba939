"""A trial's evidence as files beside its record."""

import json
import tarfile
import zlib
from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.relay.trajectory import Trajectory
from pytest_openclaw.results.store import read_model, write_model, write_whole
from pytest_openclaw.services.history import History
from pytest_openclaw.text import printable
from pytest_openclaw.workspace.archive import pack, unpack
from pytest_openclaw.workspace.diff import diff
from pytest_openclaw.workspace.folder import write_folder
from pytest_openclaw.workspace.tree import Entry, Gaps, changed_paths, find

_MAX_UNNAMED_OUTPUTS = 20
_SERVICES_FILE = "services.json"
_GAPS_FILE = "gaps.json"
_COLLECTED = ("*.py", "test*.txt", "case.yaml", "case.yml", "skill.md")


class _Probes(BaseModel):
    format_version: Literal[1] = 1
    found: dict[str, Any] = {}


class _Services(BaseModel):
    format_version: Literal[1] = 1
    history: History
    end: dict[str, Any]
    """For readers. Grading works it out from the history."""


def save_evidence(folder: Path, evidence: Evidence, key_paths: Collection[str]) -> None:
    write_model(folder / "trajectory.json", evidence.trajectory)
    write_whole(folder / "seed.tar.gz", pack(evidence.seed))
    write_whole(folder / "workspace.tar.gz", pack(evidence.workspace))
    write_whole(folder / "workspace.diff", diff(evidence.seed, evidence.workspace))
    write_whole(folder / "openclaw.json", json.dumps(evidence.config, indent=2) + "\n")
    write_whole(folder / "openclaw.log", printable(evidence.log))
    if evidence.probes:
        write_model(folder / "probes.json", _Probes(found=evidence.probes))
    if evidence.gaps != Gaps():
        write_model(folder / _GAPS_FILE, evidence.gaps)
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
    try:
        seed = unpack((folder / "seed.tar.gz").read_bytes())
        workspace = unpack((folder / "workspace.tar.gz").read_bytes())
    except (OSError, EOFError, tarfile.TarError, zlib.error):
        return None
    trajectory = load_trajectory(folder)
    probed = folder / "probes.json"
    probes = read_model(probed, _Probes) if probed.exists() else _Probes()
    services = load_services(folder)
    gaps = read_model(folder / _GAPS_FILE, Gaps) if (folder / _GAPS_FILE).exists() else Gaps()
    lacks_services = not services and (folder / _SERVICES_FILE).exists()
    if lacks_services or not (trajectory and probes and gaps):
        return None
    return Evidence(trajectory, seed, workspace, probes=probes.found, services=services, gaps=gaps)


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


def load_diff(folder: Path) -> str:
    file = folder / "workspace.diff"
    return file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""


def load_services(folder: Path) -> History | None:
    stored = read_model(folder / _SERVICES_FILE, _Services)
    return stored.history if stored else None


def inert_name(path: str) -> str:
    """No pytest, with or without this plugin, must ever run what an agent wrote, nor OpenClaw."""
    path = "/".join(f"_{part}" if part.lower() == ".git" else part for part in path.split("/"))
    name = path.rpartition("/")[2].lower()
    return f"{path}.saved" if any(fnmatch(name, pattern) for pattern in _COLLECTED) else path
