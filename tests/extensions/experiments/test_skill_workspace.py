"""The files beside the skill."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_openclaw.cli import main
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.record import ShardInfo
from pytest_openclaw.core.trajectory import Trajectory, Turn
from pytest_openclaw.core.withholding import read_without_answers
from pytest_openclaw.core.workspace import Entry
from pytest_openclaw.extensions.experiments.report import report
from pytest_openclaw.results.store import save_evidence
from support.records import billed
from support.verdicts import Lab, graded


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.fsync", lambda _: None)
    return tmp_path / "jam-workspace"


def read(path):
    return json.loads(path.read_text())


def test_the_files_of_an_iteration(tmp_path, workspace):
    lab = Lab(with_skill="111 110 11E", without_skill="100 100 001")
    for one in lab.of("with_skill"):
        one.attempts[0].usage = billed(0.01, input_tokens=100 * one.trial)
    assert lab.report(tmp_path).lines[-1] == "Benchmark: jam-workspace/iteration-1/benchmark.md"
    folder = workspace / "iteration-1"
    assert read(folder / "eval-2/eval_metadata.json") == {
        "format_version": 1,
        "eval_id": 2,
        "eval_name": "eval-2",
        "prompt": "Make jam.",
        "assertions": [],
    }
    timing = {"total_tokens": 200, "duration_ms": 10_000, "total_duration_seconds": 10}
    assert read(folder / "eval-2/with_skill/timing.json").items() >= timing.items()
    grading = read(folder / "eval-2/with_skill/grading.json")
    assert grading["summary"] == {"passed": 2, "failed": 1, "total": 3, "pass_rate": 0.6667}
    failed = {"text": "claim 1", "passed": False, "evidence": "Expected jam; found a pear."}
    assert grading["expectations"][2] == {**failed, "trial": 3}
    assert (folder / "eval-2/with_skill/outputs/trial-3/missing.txt").is_file()
    assert not list(folder.rglob("trigger_grading.json"))

    benchmark = read(folder / "benchmark.json")
    assert benchmark["metadata"] == {
        "skill_name": "jam",
        "mode": "baseline",
        "model": "m",
        "run": lab.manifest.id,
        "timestamp": "2026-12-25T00:00:00Z",
        "evals_run": [1, 2, 3],
        "arms": ["with_skill", "without_skill"],
    }
    assert benchmark["evals"][2]["arms"]["without_skill"] == {
        "pass_rate": 0,
        "passed": 0,
        "total": 2,
        "tokens": 0,
        "duration_seconds": 10,
        "trials": 2,
        "score": 0,
    }
    assert [own["pass_rate"] for own in benchmark["totals"].values()] == [0.875, 0.25]
    assert (benchmark["delta"]["pass_rate"], benchmark["delta"]["tokens"]) == ("+0.62", "+183")
    assert benchmark["verdict"]["result"] == "better"
    assert "1 trial ended in an error" in benchmark["notes"][0]
    page = (folder / "benchmark.md").read_text()
    assert "| eval-2 | with\\_skill | 3 | 0.67 | 2/3 | 0.67 | 200 | 10.0 s |" in page
    assert "- Failed in 2 of 3: claim 1\n  > Trial 2: Expected jam; found a pear." in page


def test_a_failure_is_shown_with_the_notes_that_set_its_trial_apart(tmp_path, workspace):
    lab = Lab(new="0111", old="1111")
    for one in lab.records:
        one.notes = ["Unconfined."] + ["The hook threw."] * (one.outcome == "failed")
    lab.report(tmp_path)
    page = (workspace / "iteration-1/benchmark.md").read_text()
    assert "found a pear.\n- Note: The hook threw.\n" in page


def test_trigger_grading(tmp_path, workspace):
    lab = Lab(trigger="11 00", about={"mode": "trigger-accuracy"})
    for one in lab.records:
        one.skill_loaded = True
        lab.experiment.evals[one.case.id].should_trigger = one.outcome == "passed"
    lab.report(tmp_path)
    files = [workspace / f"iteration-1/{at}/trigger_grading.json" for at in (".", "eval-2/trigger")]
    counts = [[read(file)[key] for key in ("tp", "fp", "tn", "fn")] for file in files]
    assert counts == [[2, 2, 0, 0], [0, 2, 0, 0]]


def test_trigger_grading_does_not_add_a_variant_to_the_skill(tmp_path, workspace):
    lab = Lab(trigger="1111", variant="0000", about={"mode": "trigger-accuracy"})
    lab.experiment.evals["jam/eval-1"].should_trigger = True
    for one in lab.records:
        one.skill_loaded = one.outcome == "passed"
    lab.report(tmp_path)
    counts = read(workspace / "iteration-1/trigger_grading.json")
    assert (counts["tp"], counts["fn"]) == (4, 0)


def test_what_an_agent_left_stays_text_and_inside_outputs(tmp_path, workspace):
    lab = Lab(new="0", old="1", who={"is_live": False})
    hostile = "\x1b[2J\n# ![x](http://x.example) <img src=x> | @you"
    lab.records[0].grade = graded([False], found=hostile)
    (tmp_path / "secret").write_text("mine")
    seed = {"given.txt": Entry("file", b"as it was")}
    left = {name: Entry("file", b"x", executable=True) for name in ("a/SKILL.md", "conftest.py")}
    left |= {"response.txt": Entry("file", b"its own")}
    left |= {"out": Entry("link", note=str(tmp_path)), "out/secret": Entry("file", b"theirs")}
    evidence = Evidence(Trajectory(turns=[Turn(prompt="", reply=hostile)]), seed, seed | left)
    save_evidence(lab.store(tmp_path).trial(lab.records[0].slot), evidence, ["given.txt"])
    lab.experiment.evals["jam/eval-1"].name = "../../eval-1"

    made = lab.report(tmp_path)
    (outputs,) = workspace.glob("iteration-1/eval-1-*/new/outputs")
    files = {str(path.relative_to(outputs)): path for path in outputs.rglob("*") if path.is_file()}
    kept = {"a/SKILL.md.saved", "conftest.py.saved", "response.txt", "_response.txt"}
    assert files.keys() - {"out/secret"} == kept
    assert files["_response.txt"].read_text().startswith("\\x1b[2J")
    assert not [path for path in files.values() if path.stat().st_mode & 0o111]
    assert not [path for path in workspace.rglob("*") if path.is_symlink()]
    assert (tmp_path / "secret").read_text() == "mine"
    page = (workspace / "iteration-1/benchmark.md").read_text()
    assert r"\\x1b\[2J \# !\[x\](http\://x.example) \<img src=x\> \| \@you" in page
    assert "scripted" in made.title
    assert "scripted" in page.splitlines()[0]
    silent = {one.name for one in workspace.rglob("*.json*") if "scripted" not in one.read_text()}
    assert silent == {"eval_metadata.json"}


def test_iterations_are_never_overwritten_and_the_trend_keeps_to_like_runs(tmp_path, workspace):
    (workspace / "iteration-2").mkdir(parents=True)
    (workspace / "history.jsonl").write_text('{"theirs": 1}')
    Lab(new="1000", old="0000").report(tmp_path)
    Lab(new="1111", old="0000", who={"is_live": False}).report(tmp_path)
    (workspace / "iteration-4").rename(tmp_path / "put-away")
    lines = Lab(new="1110", old="0000").report(tmp_path).lines
    assert lines[-2] == "Pass rate of new in iterations 3, 5: 0.25, 0.75."
    page = (workspace / "iteration-5/benchmark.md").read_text()
    assert page.splitlines()[-2:] == [
        "| 3 | 2026-12-25 | 1 | 0.25 | 0.00 | +0.25 | inconclusive |",
        "| 5 | 2026-12-25 | 1 | 0.75 | 0.00 | +0.75 | inconclusive |",
    ]
    history = [*map(json.loads, (workspace / "history.jsonl").read_text().splitlines())]
    assert [line.get("iteration") for line in history] == [None, 3, 4, 5]
    assert not list((workspace / "iteration-2").iterdir())


def test_runs_that_end_at_once_get_an_iteration_each(tmp_path, workspace):
    lab = Lab(new="1111", old="0000")
    run = lab.store(tmp_path)
    (tmp_path / "jam").mkdir()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: report(run, lab.manifest, tmp_path), range(6)))
    history = filter(None, (workspace / "history.jsonl").read_text().splitlines())
    assert sorted(json.loads(line)["iteration"] for line in history) == [1, 2, 3, 4, 5, 6]
    assert len(list(workspace.glob("iteration-*/benchmark.md"))) == 6


def test_a_workspace_that_cannot_be_written_loses_nothing(tmp_path, workspace):
    workspace.write_text("A file is in the way.")
    lines = Lab(new="1111", old="0000").report(tmp_path).lines
    assert lines[-2].startswith("Cannot write to jam-workspace: ")
    assert list(tmp_path.glob("openclaw-results/runs/*/jam-workspace/iteration-1/benchmark.md"))


@pytest.mark.parametrize(
    ("new", "is_strict", "code", "result"),
    [("0000", False, 1, "worse"), ("1111", False, 0, "inconclusive"), ("1111", True, 1, "incon")],
)
def test_the_verdict_of_shards_comes_with_the_merge(
    tmp_path, workspace, capsys, new, is_strict, code, result
):
    for number, arm in enumerate(("new", "old"), 1):
        lab = Lab(new=new, old="1111")
        lab.records = lab.of(arm)
        lab.manifest.id += arm
        lab.manifest.requires_better = is_strict
        lab.manifest.planned = {one.test: one.slot for one in lab.records}
        lab.manifest.shard = ShardInfo(number=number, count=2, trials=4, budget=None, signature={})
        assert not lab.report(tmp_path).fails
    assert not workspace.exists()
    assert main(["merge", "openclaw-results", "--openclaw-out=merged"]) == code
    assert f"jam, baseline: {result}" in capsys.readouterr().out
    assert (workspace / "iteration-1/benchmark.json").exists()


def test_the_results_of_a_skill_that_is_a_repository_stay_inside_it(tmp_path, workspace):
    (tmp_path / "jam/.git").mkdir(parents=True)
    lines = Lab(new="1111", old="1111").report(tmp_path).lines
    assert lines[-1] == "Benchmark: jam/jam-workspace/iteration-1/benchmark.md"
    assert not workspace.exists()
    assert read_without_answers(tmp_path / "jam") == {}
