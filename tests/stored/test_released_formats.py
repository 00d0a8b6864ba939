"""What a release stored opens whole. Each folder here is one scripted run, and is never edited."""

import json
from pathlib import Path

import pytest

from pytest_openclaw.cli import main
from pytest_openclaw.results.pooling import find_runs
from pytest_openclaw.results.store import load_evidence
from pytest_openclaw.run.recording import first_recordings

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))


def lost(stored, now, path=""):
    """The places where `now` lacks, or differs from, what was stored. It may have more."""
    if isinstance(stored, dict) and isinstance(now, dict):
        return [at for key in stored for at in lost(stored[key], now.get(key), f"{path}/{key}")]
    if isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        return lost(dict(enumerate(stored)), dict(enumerate(now)), path)
    return [] if stored == now else [path]


def read(file):
    return json.loads(file.read_text())


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


def test_no_field_is_lost(folder):
    [run] = find_runs([folder])
    [slot] = run.manifest.planned.values()
    trial = run.folder.trial(slot)
    evidence = load_evidence(trial)
    pairs = [
        (read(run.folder.manifest_file), run.manifest),
        (read(trial / "trial.json"), run.folder.record(slot)),
        (read(trial / "trajectory.json"), evidence.trajectory),
        (read(trial / "services.json")["history"], evidence.services),
        (read(*folder.glob("recordings/**/1.json")), *first_recordings(folder / "recordings")),
    ]
    charges = map(json.loads, run.folder.ledger_file.read_text().splitlines())
    for stored, model in (*pairs, *zip(charges, run.folder.ledger().lines(), strict=True)):
        assert lost(stored, model.model_dump(mode="json")) == []
    assert evidence.workspace["sent.txt"].data == b"Noor\n"


def test_its_board_is_rebuilt(folder, tmp_path):
    assert main(["report", str(folder), "--out", str(tmp_path / "report")]) == 0
    stored = read(*folder.glob("runs/*/leaderboard.json"))
    assert lost(stored["rows"], read(tmp_path / "report/leaderboard.json")["rows"]) == []
