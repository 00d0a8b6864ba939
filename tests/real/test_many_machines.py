"""One run on two machines that share no folder. What follows it needs no gateway."""

import shutil

import pytest

from support.machines import machine, on
from support.project import new_project
from support.provider import COST, JUDGE, KEY, answer, judges, plays, use

pytestmark = pytest.mark.real

MODEL = "acme/far"


def test_two_machines_give_one_run_to_resume_regrade_and_shard(project, provider, tmp_path):
    provider.add(MODEL, plays(use("write", path="fruit.txt", content="ripe"), answer("done")))
    provider.add(JUDGE, judges(1))
    for name in ("a", "b", "c"):
        project.asking(name, "[{file: fruit.txt, contains: ripe}]")
    project.asking("d", "[{file: fruit.txt, contains: green}]", judge="It is good.")
    options = ["--model", MODEL, "--openclaw-sandbox=local", "--openclaw-isolation=reuse"]
    options += provider.options
    keyed = {"OPENROUTER_API_KEY": KEY}  # The controller has none.
    with machine(project, "one", **keyed) as one, machine(project, "two", **keyed) as two:
        first = project.pytest(
            *on(one, two), *options, "-v", "--openclaw-budget=1", "--openclaw-record=tapes"
        )
        board, evidence = first.board, first.record("d")["folder"]
        assert {"[gw0]", "[gw1]"} <= set(first.output.split())
        assert [record["outcome"] for record in first.records] == ["passed"] * 3 + ["failed"]
        assert board["spent"]["cost"] == pytest.approx(len(provider.requests) * COST)
        assert (evidence / "outputs/fruit.txt").read_text() == "ripe"
        assert (evidence / "judge.json").exists()
        assert str(evidence.relative_to(project.path)) in first.output
        assert len(list(project.path.glob("tapes/**/1.json"))) == 4
        for far in (one.project, two.project):
            assert not [*far.path.glob("openclaw-results"), *far.path.glob("tapes")]
            assert not list(far.temporary.rglob("trial.json"))

        calls = len(provider.requests)
        resumed = project.pytest(*on(one, two), *options, "--openclaw-resume")
        assert {record["reused_from"] for record in resumed.records} == {board["run"]}
        assert resumed.board["rows"] == board["rows"]
        assert (resumed.board["spent_before"], resumed.board["budget"]) == (board["spent"], 1)
        assert (resumed.record("a")["folder"] / "workspace.tar.gz").exists()

        for copy in (project, one.project, two.project):
            copy.asking("d", "[{file: fruit.txt, contains: ripe}]", judge="It is good.")
        regraded = project.command("regrade", *on(one, two))
        assert [record["outcome"] for record in regraded.records] == ["passed"] * 4
        whole = regraded.board

    for number in (1, 2):
        job = new_project(tmp_path / "jobs" / str(number), **keyed)
        shutil.copytree(project.path, job.path, dirs_exist_ok=True)
        assert job.pytest(*options, "--openclaw-resume", f"--openclaw-shard={number}/2").code == 0
    joiner = new_project(tmp_path / "joiner", **keyed)
    merged = joiner.command("merge", tmp_path / "jobs").board
    for name in ("run", "started_at"):
        assert merged.pop(name) != whole.pop(name)
    assert merged == whole

    shutil.copytree(project.path / "cases", joiner.path / "cases")
    shutil.rmtree(tmp_path / "jobs")
    again = joiner.command("regrade")
    assert (again.board["rows"], again.board["spent_before"]) == (whole["rows"], board["spent"])
    assert len(provider.requests) == calls
