"""What a release stored opens whole. Each folder here is one scripted run, and is never edited.

Only OpenClaw's own prompt, config and log are left out.
"""

import json
import shutil
from pathlib import Path

import pytest

from pytest_openclaw.cli import main
from pytest_openclaw.results.pooling import find_runs
from pytest_openclaw.results.store import load_evidence, read_model
from pytest_openclaw.run.recording import Recording, recording_file
from support.experiments import literal_judge
from support.provider import JUDGE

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
    pairs = [(read(run.folder.manifest_file), run.manifest)]
    for slot in run.manifest.planned.values():
        trial = run.folder.trial(slot)
        evidence = load_evidence(trial)
        recording = recording_file(folder / "recordings", slot)
        pairs += [
            (read(trial / "trial.json"), run.folder.record(slot)),
            (read(trial / "trajectory.json"), evidence.trajectory),
            (read(recording), read_model(recording, Recording)),
        ]
        if (services := trial / "services.json").exists():
            pairs.append((read(services)["history"], evidence.services))
        [output] = (trial / "outputs").iterdir()
        assert evidence.workspace[output.name].data == output.read_bytes()
    charges = map(json.loads, run.folder.ledger_file.read_text().splitlines())
    assert len(pairs) > 4
    for stored, model in (*pairs, *zip(charges, run.folder.ledger().lines(), strict=True)):
        assert lost(stored, model.model_dump(mode="json")) == []


def test_its_board_is_rebuilt(folder, tmp_path):
    assert main(["report", str(folder), "--out", str(tmp_path / "report")]) == 0
    stored = read(*folder.glob("runs/*/leaderboard.json"))
    assert lost(stored["rows"], read(tmp_path / "report/leaderboard.json")["rows"]) == []


def test_an_ab_run_is_graded_again_to_the_same_scores(keyed_project, provider):
    stored = Path(__file__).with_name("format-1-ab")
    shutil.copytree(stored / "expense-log", keyed_project.path / "expense-log")
    shutil.copytree(stored / "runs", keyed_project.path / "openclaw-results" / "runs")
    provider.add(JUDGE, literal_judge)
    regraded = keyed_project.command("regrade", f"--openclaw-judge={JUDGE}", *provider.options)
    scores = [(one["contestant"]["arm"], one["grade"]["score"]) for one in regraded.records]
    assert scores == [("with_skill", 1)] * 2 + [("without_skill", 0.5)] * 2
    assert "with_skill against without_skill" in regraded.output
