"""`pytest-openclaw merge`, on runs that are written here."""

import json
import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from pytest_openclaw.cli import main
from pytest_openclaw.core.record import Selection, ShardInfo
from pytest_openclaw.core.workspace import read_folder
from pytest_openclaw.network.ledger import LedgerLine
from pytest_openclaw.results.store import Store, write_model
from support.manual import workflow_steps
from support.records import billed, manifest, record, standings

SCORES = {"a": (1, 0.5), "b": (0, 1), "c": (0.25, "error")}
DEALT = {1: "ac", 2: "b", 3: ""}


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_run(folder, name, cases, **fields):
    run = Store(folder).run(name)
    records = [
        record(label, case, score, test=f"{case}[{label}]")
        for case in cases
        for label, score in zip(("x", "y"), SCORES[case], strict=True)
    ]
    own = {"id": name, "planned": {one.test: one.slot for one in records}, "budget": 20}
    write_model(run.manifest_file, manifest(records).model_copy(update=own | fields))
    for one in records:
        run.save_record(one.slot, one)
        (run.trial(one.slot) / "workspace.diff").write_text(name)
        run.ledger().add(LedgerLine(test=one.test, usage=one.usage))
    return run


@pytest.fixture
def write_shard(tmp_path):
    def write(number, name=None, *, folder=None, count=3, files="same", cases=None, **fields):
        signature = {"the cases' files": files}
        trials = 2 * len(DEALT[number])
        shard = ShardInfo(number=number, count=count, trials=trials, budget=20, signature=signature)
        place = tmp_path / "jobs" / (folder or str(number))
        return write_run(place, name or f"r{number}", cases or DEALT[number], shard=shard, **fields)

    return write


@pytest.fixture
def shards(write_shard):
    return [write_shard(number) for number in DEALT]


@pytest.fixture
def merge(tmp_path, capsys):
    def run(*args):
        assert main(["merge", *map(str, args)]) == 0
        return json.loads((tmp_path / "openclaw-results/leaderboard.json").read_text())

    return run


@pytest.fixture
def refusal(tmp_path, capsys):
    def run(*args):
        assert main(["merge", *map(str, args)]) == pytest.ExitCode.USAGE_ERROR
        assert not (tmp_path / "openclaw-results").exists()
        return capsys.readouterr().err

    return run


def test_the_board_is_that_of_one_run_and_the_shards_are_only_read(tmp_path, shards, merge):
    whole = write_run(tmp_path / "whole", "whole", "abc")
    expected = standings(whole).board.model_dump(mode="json")
    before = read_folder(tmp_path / "jobs")
    for inputs in (["jobs"], ["jobs/3", shards[1].path, "jobs/1", "jobs/1"]):
        board = merge(*inputs)
        assert json.loads(json.dumps(board).replace(board["run"], "whole")) == expected
    assert read_folder(tmp_path / "jobs") == before
    merged = Store(tmp_path / "openclaw-results").runs()[0]
    assert read_folder(merged.path / "trials/b") == read_folder(shards[1].path / "trials/b")


def test_a_missing_shard_is_named_even_when_it_had_no_trials(shards, refusal):
    assert "2 shards missing: 2/3, 3/3." in refusal("jobs/1")


def publish(project):
    """The board that the nightly workflow publishes from the shards in jobs/."""
    script = workflow_steps("nightly.yml")["Merge and report"].replace("shards", "jobs")
    assert [main(line.split()[1:]) for line in script.splitlines()] == [0, 0]
    return json.loads((project / "site/leaderboard.json").read_text())


def test_the_nightly_publishes_and_marks_a_missing_shard_until_it_arrives(
    tmp_path, write_shard, capsys
):
    write_shard(1), write_shard(3)
    assert [row["planned"] for row in publish(tmp_path)["rows"]] == [2, 2]
    assert "lacks the trials of shard 2/3." in (tmp_path / "site/index.html").read_text()
    assert main(["report", "--min-score=0"]) == 1
    assert "FAILS: the run lacks shard 2/3." in capsys.readouterr().out

    write_shard(2)
    board = publish(tmp_path)
    assert ([row["planned"] for row in board["rows"]], board["spent"]["cost"]) == ([3, 3], 0.06)
    assert "lacks" not in str(board["notes"])


def test_a_night_without_its_unlucky_shard_raises_no_score(tmp_path, write_shard):
    everything = {"selection": Selection(paths=["."])}
    write_run(tmp_path / "openclaw-results", "0-last-night", "abc", **everything)
    write_shard(1, **everything), write_shard(3, **everything)
    rows = [row for row in publish(tmp_path)["rows"] if row["rank"]]
    assert {row["contestant"]["label"]: row["score"] for row in rows}["x"] == pytest.approx(
        1.25 / 3
    )
    assert [row["planned"] for row in rows if row["contestant"]["label"] == "x"] == [3]


@pytest.mark.parametrize("folder", ["1", "2"])
@pytest.mark.parametrize(
    ("change", "named"),
    [({"files": "edited"}, "the cases' files"), ({"count": 4}, "the number of shards")],
)
def test_shards_of_other_runs_are_refused(write_shard, refusal, folder, change, named):
    write_shard(1), write_shard(2, folder=folder, **change), write_shard(3)
    assert f"and shard 3/3 (jobs/3/runs/r3) differ in {named}." in refusal("jobs")


def test_older_runs_of_another_project_state_are_passed_over(shards, write_shard, merge):
    write_shard(2, "r0", files="last week's")
    assert merge("jobs")["spent_before"]["cost"] == 0


@pytest.mark.parametrize("is_resumed", [True, False])
def test_a_retried_shard_counts_once_and_is_paid_for_twice(
    tmp_path, shards, write_shard, merge, is_resumed
):
    links = {"continues": ["r2"], "spent_by_run": {"r2": billed(0.02)}} if is_resumed else {}
    if not is_resumed:
        shutil.rmtree(shards[1].path / "trials")  # Its job died.
    write_shard(2, "r9", folder="2-again", **links)
    board = merge("jobs")
    assert (board["spent"]["cost"], board["spent_before"]["cost"]) == (0.06, 0.02)
    assert [row["planned"] for row in board["rows"]] == [3, 3]
    merged = Store(tmp_path / "openclaw-results").runs()[0].manifest()
    assert (merged.merges, merged.continues) == (["r1", "r9", "r3"], ["r2"])
    assert any("Shard 2/3 was started afresh" in note for note in merged.notes) != is_resumed


@pytest.mark.parametrize(("again", "score"), [([2], 1.25 / 3), ([1, 2, 3], 2.25 / 3)])
def test_starting_only_the_unlucky_shard_afresh_raises_no_score(
    tmp_path, shards, write_shard, merge, monkeypatch, again, score
):
    monkeypatch.setitem(SCORES, "b", (1, 1))
    for number in again:
        write_shard(number, f"r{number + 5}")
    rows = {row["contestant"]["label"]: row["score"] for row in merge("jobs")["rows"]}
    assert rows["x"] == pytest.approx(score)


def test_git_takes_a_runs_records_but_not_its_evidence(shards, merge):
    merge("jobs")
    subprocess.run(["git", "init", "-q"], check=True)
    command = ["git", "ls-files", "-o", "--exclude-standard", "openclaw-results/runs"]
    paths = subprocess.check_output(command, text=True).split()
    offered = {path.rpartition("/")[2] for path in paths}
    boards = {f"leaderboard.{kind}" for kind in ("json", "md", "html", "csv")} | {"trials.csv"}
    assert offered == {".gitignore", "run.json", "spend.jsonl", "trial.json", *boards}


def test_a_run_that_all_shards_resumed_is_counted_once(write_shard, merge):
    for number in DEALT:
        write_shard(number, continues=["r0"], spent_by_run={"r0": billed(5)})
    assert merge("jobs")["spent_before"]["cost"] == 5


def test_a_rerun_of_only_the_failures_is_refused(shards, write_shard, refusal):
    write_shard(1, "r9", cases="c")
    assert "selected only some of its trials" in refusal("jobs")


def test_a_shard_that_was_cut_short_is_merged_and_says_so(shards, merge, capsys):
    shutil.rmtree(shards[0].path / "trials/a")
    assert {row["planned"] for row in merge("jobs")["rows"]} == {3}
    assert "4 trials, 2 of them without a record" in capsys.readouterr().out


def test_a_link_in_a_shard_is_not_followed(tmp_path, shards, merge):
    (tmp_path / "private.txt").write_text("mine")
    (shards[1].path / "trials/b/x/1/link").symlink_to(tmp_path / "private.txt")
    merge("jobs")
    assert not list(tmp_path.glob("openclaw-results/**/link"))


def test_wrong_folders_are_named(tmp_path, shards, refusal):
    write_run(tmp_path / "whole", "whole", "abc")
    assert "nowhere is not a folder" in refusal("jobs", "nowhere")
    assert "whole holds no run that was made with --openclaw-shard" in refusal("jobs", "whole")
    assert "is inside shard 1/3" in refusal("jobs", f"--openclaw-out={shards[0].path}/out")
    assert "Cannot merge into" in refusal("jobs", "--openclaw-out=whole/runs/whole/run.json")
    shards[0].manifest_file.write_text("{")
    assert "jobs/1/runs/r1/run.json is damaged" in refusal("jobs")


def test_a_shard_from_another_day_is_pointed_out(write_shard, merge, tmp_path):
    write_shard(1)
    write_shard(2, started_at=datetime(2026, 9, 1, tzinfo=UTC))
    write_shard(3)
    assert "Shard 2/3 was run on 2026-09-01" in merge(tmp_path / "jobs")["notes"][0]
