"""`report` and `show`."""

import csv
import json
import os
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.core.record import CaseInfo
from pytest_openclaw.reporting.exports import as_text
from support.records import record, store_run
from support.sample_runs import store_sample, store_with_evidence, trial_with_evidence

SECRET = "the private answer"


def rows_of(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def everything_in(folder):
    return "".join(file.read_text() for file in folder.rglob("*") if file.is_file())


def test_every_form_has_the_same_numbers(command, results, tmp_path, monkeypatch):
    store_sample(results, cases=6)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    said, out = command("report"), tmp_path / "openclaw-report"
    rows = json.loads((out / "leaderboard.json").read_text())["rows"]
    assert (said.code, len(rows)) == (0, 5)
    assert [float(row["score"]) for row in rows_of(out / "leaderboard.csv")] == [
        row["score"] for row in rows
    ]
    assert len(rows_of(out / "trials.csv")) == sum(row["scored"] for row in rows) == 78
    pages = [out / "leaderboard.md", out / "index.html", tmp_path / "summary.md"]
    for text in (said.output, *(page.read_text() for page in pages)):
        assert all(f"{row['score']:.3f}" in text for row in rows)
        assert "OpenClaw 2026.6.11, not 2026.9.6" in text


@pytest.mark.parametrize(
    "text",
    ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1", "\uff1d1", "007", "1e5", "3/4", "mar-1"],
)
def test_text_stays_text_in_a_spreadsheet(command, results, tmp_path, text):
    store_run(results, 0, [record(text, text, 0)])
    command("report")
    [row] = rows_of(tmp_path / "openclaw-report/trials.csv")
    assert row["contestant"] == row["case"] == f"'{text.strip()}"


@given(st.text(alphabet='=+-@;" \t\r\nab1'))
def test_no_cell_begins_a_formula_wherever_it_is_split(text):
    assert not any(part.lstrip('" ')[:1] in set("=+-@") for part in as_text(text).split(";"))


@pytest.mark.parametrize(
    "case", [CaseInfo(id=f"t[{SECRET}]", is_private=True), CaseInfo(id="x", edition="5eed")]
)
def test_what_is_private_is_left_out_unless_asked_for(command, results, tmp_path, case):
    made, left = trial_with_evidence(tmp_path, SECRET, reason=SECRET, notes=[SECRET])
    made.case = case.model_copy(update={"title": SECRET})
    store_with_evidence(results, 0, (made, left))
    assert "IS IN this report" in command("report", "--private", "--atif").output
    assert SECRET in everything_in(tmp_path / "openclaw-report/pages")
    assert SECRET in everything_in(tmp_path / "openclaw-report/atif")
    assert SECRET not in command("report", "--atif").output
    assert SECRET not in everything_in(tmp_path / "openclaw-report")


def test_harbors_own_validator_takes_the_trajectories(command, results, tmp_path):
    try:
        from harbor.utils.trajectory_validator import TrajectoryValidator
    except ImportError:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Harbor is not installed")
    made, left = trial_with_evidence(tmp_path, "echo")
    calls = left.trajectory.calls
    calls += [calls[0].model_copy(update={"fault": "503", "text": "unseen"}), calls[0]]
    store_with_evidence(results, 0, (made, left))
    command("report", "--atif")
    [file] = (tmp_path / "openclaw-report/atif").iterdir()
    validator, written = TrajectoryValidator(), json.loads(file.read_text())
    assert validator.validate(file), validator.get_errors()
    assert not validator.validate({**written, "steps": written["steps"][1:]})
    [step, *_] = [step for step in written["steps"] if "tool_calls" in step]
    assert step["tool_calls"][0]["arguments"] == {"echo": "echo"}
    assert step["observation"]["results"][0]["content"] == "echo"
    assert "unseen" not in file.read_text()


def test_a_folder_of_other_files_is_not_written_to(command, results, tmp_path):
    run = store_run(results, 0, [record("a", "x", 1)])
    (tmp_path / "site/atif").mkdir(parents=True)
    for out in ("site", results, run.path):
        said = command("report", "--out", out)
        assert (said.code, "holds other files" in said.output) == (4, True)


@pytest.mark.parametrize(("minimum", "code"), [(0.5, 0), (0.51, 1), (50, 4)])
def test_a_minimum_score_decides_the_exit_code(command, results, minimum, code):
    store_run(results, 0, [record("a", "x", 1), record("a", "y", 0)])
    assert command("report", "--min-score", minimum).code == code


def test_show_prints_a_trial_in_which_the_agent_cannot_speak_for_us(command, results, tmp_path):
    text = "Hello\nholds  everything\x1b[2J"
    both = [trial_with_evidence(tmp_path, text, label, "shop/jam") for label in "ab"]
    run = store_with_evidence(results, 0, *both)
    said = command("show", "jam", "--model", "b").output
    assert said == command("show", run.trial(both[1][0].slot)).output
    assert said.startswith("shop/jam: b, trial 1, run 20261201-120000-ab12\nfailed, score 0.00")
    for part in ("Agent:\n  | Hello\n", "FAILS  file out", 'quoting: "Hello', "  | +Hello"):
        assert part in said
    assert "\x1b" not in said
    assert "\nholds" not in said
    assert "Choose with --model: a, b." in command("show", "jam").output
    assert "Did you mean 'jam'?" in command("show", "jamm").output
    assert "has no trial 2 of jam" in command("show", "jam", "--trial", 2).output


def test_a_case_that_was_made_private_hides_its_earlier_trials(command, results, tmp_path):
    store_with_evidence(results, 0, trial_with_evidence(tmp_path, SECRET))
    later = record("a", "x", 1)
    later.case.is_private = True
    store_run(results, 1, [later])
    assert "2 private trials is left out" in command("report", "--atif").output
    assert SECRET not in everything_in(tmp_path / "openclaw-report")


def test_the_trend_chart_names_each_run_by_its_day(command, results, tmp_path):
    for day in (0, 1):
        one = record("a", "x", day)
        one.attempts[0].started_at = datetime(2026, 12, 1 + day, tzinfo=UTC)
        store_run(results, day, [one])
    command("report")
    page = (tmp_path / "openclaw-report/index.html").read_text()
    assert re.findall(r">(2026-.*)</text>", page) == ["2026-12-01", "2026-12-02"]


def test_cases_by_versions_are_in_every_form(command, results, tmp_path):
    trials = [record(f"m@{version}", "x", n) for n, version in enumerate(["2026.9.6", "2026.6.11"])]
    for one in trials:
        one.contestant.openclaw_version = one.contestant.label[2:]
    store_run(results, 0, trials)
    assert re.search(r"^x +m +passed +failed$", command("report").output, re.MULTILINE)
    out = tmp_path / "openclaw-report"
    assert "| x | m | passed | failed |" in (out / "leaderboard.md").read_text()
    assert '<td>passed</td><td class="bad">failed</td>' in (out / "index.html").read_text()


def test_each_tier_has_its_own_ranks_and_odd_cases_are_listed(command, results, tmp_path):
    trials = []
    for label, easy, hard in [("a", [1, 1, 1], 0), ("b", [1, 0, 0], 1)]:
        for number in (1, 2, 3):
            trials += [record(label, f"easy{n}", one, trial=number) for n, one in enumerate(easy)]
            trials.append(record(label, "hard", hard, trial=number))
            trials[-1].case.tags = ["frontier"]
    store_run(results, 0, trials)
    command("report")
    page = (tmp_path / "openclaw-report/index.html").read_text()
    for tier, order in [("standard", ["a", "b"]), ("frontier", ["b", "a"])]:
        table = page.partition(f'id="openclaw-tier-{tier}"')[2].partition("</table>")[0]
        assert re.findall(r'class="name"><a [^>]*>(\w)<', table) == order
        assert f"contestant=a&amp;tier={tier}" in table
    assert re.search(r'every trial \(1\)</summary>\s*<a href="pages/trials.html\?case=easy0"', page)
