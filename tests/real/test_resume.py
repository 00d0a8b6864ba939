"""One results folder through a capped run, a spent key, resumes and a regrade."""

import shutil
from dataclasses import dataclass

import pytest

from support.project import CHECKOUT, Result, new_project
from support.provider import (
    COST,
    JUDGE,
    KEY,
    Provider,
    answer,
    first,
    http_error,
    judges,
    plays,
    shell,
)

pytestmark = pytest.mark.real

MODEL = "acme/model"
WORKS = plays(shell("echo ripe > out.txt"), answer("done"))
RIPE = "[{file: out.txt, contains: ripe}]"
# One model twice, so that both contestants can share a gateway.
CONTESTANTS = f"""
    - {{label: cold, model: {MODEL}, params: {{temperature: 0}}}}
    - {{label: warm, model: {MODEL}, params: {{temperature: 1}}, routing: {{order: [one]}}}}
"""


@dataclass
class Step:
    run: Result
    agent_calls: int
    judge_calls: int


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("resume"), OPENROUTER_API_KEY=KEY)
    project.write("contestants.yaml", CONTESTANTS)
    project.asking("a", RIPE, judge="It is done.")
    project.asking("b", "[{file: out.txt, contains: rotten}]")
    project.asking("c", RIPE)
    found = {}

    def step(name, *args, regrade=False):
        provider.requests.clear()
        usual = ["cases", "--openclaw-contestants=contestants.yaml", *provider.options]
        usual += ["--openclaw-sandbox=local", "--openclaw-isolation=reuse"]
        run = project.command("regrade", *args) if regrade else project.pytest(*usual, *args)
        run.results = shutil.copytree(run.results, tmp_path_factory.mktemp(name) / "results")
        run.junit = shutil.copy(run.junit, run.results.parent)
        calls = [len(provider.requests_for(model)) for model in (MODEL, JUDGE)]
        found[name] = Step(run, *calls)

    with Provider() as provider:
        provider.add(MODEL, WORKS)
        provider.add(JUDGE, judges(1))
        # Enough for case a (2 x 3 calls), b (2 x 2), and c for the first contestant.
        step("capped", "--trials=2", "--openclaw-budget=0.0119", "-n", "1")
        step("still-capped", "--trials=2", "--openclaw-resume")
        spent = http_error(402, "Insufficient credits", limit_source="openrouter_credits")
        provider.add(MODEL, first([shell("ls"), answer("no"), spent], WORKS))
        step("spent-key", "--trials=2", "--openclaw-resume", "--openclaw-budget=1", "-n", "1")
        step("dry", "--trials=2", "--openclaw-resume", "--openclaw-dry", "-n", "2")
        project.asking("b", RIPE)
        project.write("cases/c/workspace/new.txt", "Something else to see.")
        step("edited", "--trials=2", "--openclaw-resume")
        # From here on every trial is reused, so no gateway starts.
        project.asking("b", "[{file: out.txt, contains: rotten}]")
        project.env["GITHUB_STEP_SUMMARY"] = str(summary := project.path / "summary.md")
        gates = (
            "--openclaw-min-score=0.6",
            f"--openclaw-not-worse-than={found['edited'].run.folder}",
        )
        step("gated", "--trials=2", "--openclaw-resume", *gates, "-n", "1")
        found["summary"] = summary.read_text()
        project.asking("c", "[{file: out.txt, contains: rotten}]")
        step("fallen", "--trials=2", "--openclaw-resume", gates[1], "--model=cold")
        project.asking("c", RIPE)
        project.asking("b", RIPE)
        standing = "--openclaw-standing=board.json"
        step("pinned", "--trials=2", standing, "--model=cold")
        project.asking("new", RIPE)
        step("added", standing, "--model=warm")
        shutil.rmtree(project.path / "cases/new")
        shutil.copytree(CHECKOUT / "agents/basic", project.path / "agents/basic")
        project.write("agents/basic/workspace/AGENTS.md", "Be brief.")
        step("other-agent", standing, "--model=warm")
        runs = [found[name].run.board["run"] for name in ("pinned", "other-agent")]
        found["compared"] = project.command("compare", *runs).output
        shutil.rmtree(project.path / "agents")
        step("whole", "--trials=2", "--openclaw-resume")
        whole = shutil.copytree(project.path / "openclaw-results", project.path / "kept")
        project.asking("b", "[{file: out.txt, contains: rotten}]")
        step("failing", "--trials=2", "--openclaw-resume", "--model=cold")
        high = "--trials=2", "--model=cold", "--openclaw-min-score=0.9"
        step("passes-only", *high, "--openclaw-resume", "--deselect=cases/b")
        provider.add(MODEL, plays(shell("echo rotten > out.txt"), answer("done")))
        step("lucky", *high, "--lf")
        shutil.rmtree(project.path / "openclaw-results")
        whole.rename(project.path / "openclaw-results")
        project.asking("b", RIPE)
        project.asking("a", RIPE, judge="It is done well.")
        project.case("c", f"prompt: Another task.\nchecks: {RIPE}")
        provider.add(JUDGE, judges(0.5))
        step("regraded", "-n", "2", regrade=True)
    return found


def outcomes(step):
    return {
        (record["trial"], record["case"]["id"], record["contestant"]["label"]): record["outcome"]
        for record in step.run.records
    }


def test_a_cap_holds_and_what_it_cuts_off_is_skipped(steps):
    step = steps["capped"]
    assert (step.agent_calls, step.judge_calls) == (10, 2)
    assert step.run.board["spent"]["cost"] == pytest.approx(12 * COST)
    in_order = [outcome for _, outcome in sorted(outcomes(step).items())]
    assert in_order == ["passed"] * 2 + ["failed"] * 2 + ["passed"] + ["skipped"] * 7


def test_a_run_cut_short_is_ranked_on_the_cases_that_all_finished(steps):
    rows = steps["capped"].run.rows
    assert [(rows[who]["score"], rows[who]["rank"]) for who in ("cold", "warm")] == [(0.5, 1)] * 2
    assert "The budget of $0.0119 cut off 7 trials." in steps["capped"].run.output
    assert "Left out, as the run was cut short in them: c" in steps["capped"].run.output


def test_the_cap_holds_over_resumes(steps):
    step = steps["still-capped"]
    assert (step.agent_calls, step.judge_calls) == (0, 0)
    assert outcomes(step) == outcomes(steps["capped"])
    assert "12 live trials planned; 5 stored will be reused" in step.run.output
    assert "already spent: $0.0120 billed" in step.run.output


def test_a_spent_key_stops_the_run_with_one_message(steps):
    step = steps["spent-key"]
    assert step.agent_calls == 3
    assert step.run.code == pytest.ExitCode.INTERRUPTED
    assert step.run.output.count("Insufficient credits") == 1
    assert outcomes(step)[2, "a", "cold"] == "skipped"
    assert "error" not in outcomes(step).values()


def test_a_dry_run_lists_and_prices_what_is_left(steps):
    step = steps["dry"]
    assert (step.run.code, step.agent_calls, step.judge_calls) == (0, 0, 0)
    fates = [line.split()[0] for line in step.run.output.splitlines() if "case.yaml::" in line]
    assert fates == ["reuse"] * 6 + ["run"] * 6
    assert "cold: 3 trials, $0.0060 to $0.0060 (basis: the cheapest and dearest" in step.run.output
    assert "6 of the 6 paid trials fit" in step.run.output
    assert step.run.board["run"] == steps["spent-key"].run.board["run"]


def test_resume_regrades_changed_checks_and_reruns_changed_files(steps):
    step = steps["edited"]
    assert set(outcomes(step).values()) == {"passed"}
    reused = {(r["trial"], r["case"]["id"]) for r in step.run.records if r["reused_from"]}
    assert reused == {(1, "a"), (1, "b")}
    assert (step.agent_calls, step.judge_calls) == (16, 2)
    assert step.run.record("a", "cold")["id"] == steps["capped"].run.record("a", "cold")["id"]
    assert step.run.board["spent_before"]["cost"] == pytest.approx(14 * COST)


def test_a_gate_decides_in_place_of_single_failures(steps):
    run = steps["gated"].run
    assert (run.code, list(outcomes(steps["gated"]).values()).count("failed")) == (0, 4)
    assert run.junit_outcomes["gate"] == "passed"
    for text in (run.output, steps["summary"]):
        assert "ok: cold scores 0.667, and the minimum is 0.6." in text
        assert "ok: warm against warm: not shown to be worse" in text
    assert "| cold | 0.667 |" in steps["summary"]
    assert "It could have missed a drop in the score of" in run.output


def test_a_gate_asks_a_one_sided_question(steps):
    run = steps["fallen"].run
    assert (run.code, run.junit_outcomes["gate"]) == (1, "failure")
    assert "FAILS: cold against cold: worse, on these 3 cases." in run.output
    assert "-0.667, one-sided p = 0.028." in run.output


@pytest.mark.parametrize("name", ["passes-only", "lucky"])
def test_a_rerun_chosen_by_results_passes_no_gate_and_leaves_the_score(steps, name):
    run = steps[name].run
    assert set(outcomes(steps[name]).values()) == {"passed"}
    assert (run.code, run.junit_outcomes["gate"]) == (1, "failure")
    assert "FAILS: cold scores 0.667, and the minimum is 0.9." in run.output
    ranked, *apart = [row for row in run.board["rows"] if row["contestant"]["label"] == "cold"]
    assert (ranked["score"], ranked["scored"]) == (pytest.approx(2 / 3), 6)
    assert [row["case_scores"] for row in apart] == ([{"b": 1}] if name == "lucky" else [])


def test_a_standing_board_keeps_its_models_cases_and_trials(steps):
    assert list(steps["pinned"].run.rows) == ["cold"]
    step = steps["added"]
    assert (step.run.code, step.agent_calls, step.judge_calls) == (0, 0, 0)
    assert {record["contestant"]["label"] for record in step.run.records} == {"warm"}
    for who in ("cold", "warm"):
        row = step.run.rows[who]
        assert (row["rank"], row["scored"], list(row["case_scores"])) == (1, 6, ["a", "b", "c"])


def test_a_standing_board_ranks_no_models_that_met_other_files_of_one_agent(steps):
    step, edit = steps["other-agent"], "other files of the agent (AGENTS.md)"
    assert step.agent_calls == 12
    rows = [(r["contestant"]["label"], r["scored"], r["apart"]) for r in step.run.board["rows"]]
    assert sorted(rows[:2]) + rows[2:] == [("cold", 6, None), ("warm", 6, None), ("warm", 6, edit)]
    assert f"; {edit}." in steps["compared"]


def test_earlier_runs_are_never_changed(steps):
    before = steps["capped"].run
    after = steps["regraded"].run.results / "runs" / before.board["run"]
    for file in before.folder.rglob("*.json"):
        assert (after / file.relative_to(before.folder)).read_bytes() == file.read_bytes()


def test_regrade_needs_no_agent(steps):
    step = steps["regraded"]
    assert (step.agent_calls, step.judge_calls) == (0, 4)
    assert step.run.rows["warm"]["case_scores"] == {"a": 0.5, "b": 1}
    assert step.run.rows["warm"]["contestant"]["routing"] == {"order": ["one"]}
    assert "its prompt or files have changed" in step.run.record("c", "cold")["reason"]


def test_one_cap_and_one_order_hold_over_workers(keyed_project, provider):
    provider.add(MODEL, WORKS)
    for name in "abcd":
        keyed_project.asking(name, RIPE)
    run = keyed_project.pytest(
        *(
            "-n",
            "2",
            "--trials=10",
            "--model",
            MODEL,
            "--openclaw-budget=0.0199",
            *provider.options,
        ),
        *("--openclaw-sandbox=local", "--openclaw-isolation=reuse"),
    )
    assert len(provider.requests) in (20, 21)  # The other worker may have a call in flight.
    assert run.board["spent"]["cost"] == pytest.approx(len(provider.requests) * COST)
    assert {record["outcome"] for record in run.records} == {"passed", "skipped"}
    # The cap pays for ten trials, and each worker holds two at a time.
    assert max(record["trial"] for record in run.records if record["grade"]) <= 4
