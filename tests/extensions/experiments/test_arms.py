"""What each mode collects, and what its arms give a trial."""

import json
import shutil
from collections import Counter

import pytest

import pytest_openclaw.plugin.experimenting  # noqa: F401 (or pytester would import it for each run)
from pytest_openclaw.cases.agent import Agent, load_agent
from pytest_openclaw.extensions.experiments.experiment import MODES, arm_of
from support.collecting import Collecting
from support.manual import page
from support.project import CHECKOUT, SIMPLE_CASE, new_project
from support.skills import EVAL, SKILL_MD, write_skill

FOUR = [EVAL | {"id": number} for number in range(1, 5)]


@pytest.fixture
def project(pytester):
    return Collecting(pytester)


def arms(collected):
    return [planned.contestant.arm for planned in collected.plan]


def described(plan):
    return arm_of(plan[0].case).experiment.describe(plan, is_smoke=False)


def dry_run(project, *args):
    return (
        new_project(project.path).pytest(*args, "--openclaw-dry", "--openclaw-sandbox=local").output
    )


def workspaces(collected, agent=None):
    return {p.contestant.arm: p.case.starting_workspace(agent or Agent()) for p in collected.plan}


def test_arms_are_side_by_side_and_take_turns_at_going_first(project):
    write_skill(project, *FOUR)
    collected = project.collect("jam", "--model=a/b", "--trials=3")
    assert collected.names[:2] == [
        "eval-1[a/b-with_skill-trial1]",
        "eval-1[a/b-without_skill-trial1]",
    ]
    pairs = list(zip(collected.plan[::2], collected.plan[1::2], strict=True))
    assert len(pairs) == 12
    assert all((a.case.id, a.number) == (b.case.id, b.number) for a, b in pairs)
    assert Counter(arms(collected)[::2]) == {"with_skill": 6, "without_skill": 6}
    assert arms(collected)[::8] == ["with_skill", "without_skill", "with_skill"]


def test_a_shard_has_whole_pairs_and_smoke_has_one(project):
    write_skill(project, *FOUR)
    shard = project.collect("jam", "--openclaw-shard=2/5")
    assert set(Counter((p.case.id, p.number) for p in shard.plan).values()) == {2}
    assert arms(project.collect("jam", "--openclaw-smoke")) == ["with_skill", "without_skill"]


def test_only_evals_are_collected_and_only_when_wanted(project):
    write_skill(project, folder=".")
    project.write("evals/plum/case.yaml", SIMPLE_CASE)
    project.write("evals/draft.json", json.dumps({"draft": True, "evals": FOUR}))
    for data in ("evals/files", "jam-workspace/iteration-1"):
        project.write(f"{data}/test_data.py", "raise SystemExit")
    project.write("test_own.py", "def test_own(): pass")
    assert project.collect().names == ["test_own"]
    project.case("core/fruit")
    found = {(p.case.id, p.contestant.arm) for p in project.collect("--model=noop").plan}
    in_arms = {(c, a) for c in ("jam/eval-1", "jam/plum") for a in ("with_skill", "without_skill")}
    assert found == {("core/fruit", None), *in_arms}


@pytest.mark.parametrize("path", ["jam/evals", "jam/evals/evals.json", "jam/evals/plum"])
def test_a_fault_of_the_skill_is_told_whichever_part_pytest_is_given(project, path):
    write_skill(project, text="No front matter.")
    project.write("jam/evals/README.md")
    project.write("jam/evals/plum/case.yaml", SIMPLE_CASE)
    collected = project.collect(path, "--noconftest", "-c", "/dev/null", "--rootdir=.")
    assert (collected.code, collected.output.count("SKILL.md: bad front matter")) == (2, 1)


def test_other_cases_run_in_a_repository_whose_root_is_a_skill(project):
    write_skill(project, folder=".")
    project.case("core/fruit")
    collected = project.collect("cases", "--model=noop")
    assert (collected.code, collected.cases) == (0, ["core/fruit"])


def test_an_eval_s_inputs_are_not_run_as_tests(project):
    write_skill(project, EVAL | {"files": ["evals/inputs/", "test_sum.py"]})
    for name in ("inputs/conftest.py", "inputs/test_one.py", "test_sum.py"):
        project.write(f"jam/evals/{name}", "raise OSError")
    project.write("jam/evals/test_own.py", "def test_own(): pass")
    collected = project.collect("jam", "--trials=1")
    assert (collected.code, len(collected.plan), collected.names[-1]) == (0, 2, "test_own")


def test_a_command_on_its_own_line_is_not_sent_to_a_model(project):
    write_skill(project)
    project.write("jam/evals/boil/case.yaml", 'prompt: "/run\\ndate"\nchecks: [exit_code: 0]')
    assert set(project.collect("jam").cases) == {"jam/eval-1"}


def test_regression_says_that_it_does_not_run_a_changed_hook(project):
    write_skill(project)
    write_skill(project, folder="v1")
    project.write("jam/hooks/stir/handler.js")
    plan = project.collect("jam", "--openclaw-ab=regression", "--openclaw-against=v1").plan
    assert "runs no hook" in described(plan).notes[-1]


def test_no_trials_are_too_few_without_a_model(project):
    project.write("jam/SKILL.md", SKILL_MD)
    project.write("jam/evals/plum/case.yaml", SIMPLE_CASE)
    said = dry_run(project, "jam")
    assert "1 eval, 2 arms, 3 trials of each" in said
    assert "too few" not in said


def test_the_agent_s_own_copy_is_in_neither_arm(project):
    write_skill(project)
    project.write("agents/mine/agent.yaml")
    write_skill(project, folder="agents/mine/workspace/skills/food/preserves")
    project.write("agents/mine/workspace/skills/tea/SKILL.md", SKILL_MD.replace("jam", "tea"))
    found = workspaces(project.collect("jam"), load_agent("mine", project.path))
    assert {arm: {p for p in tree if "." in p} for arm, tree in found.items()} == {
        "with_skill": {"skills/jam/SKILL.md", "skills/tea/SKILL.md"},
        "without_skill": {"skills/tea/SKILL.md"},
    }


def test_a_description_takes_the_place_of_the_skill_s_own(project):
    write_skill(project, text=SKILL_MD.replace("Makes jam.", ">\n  Makes\n  jam.\nlicense: MIT"))
    project.write("jam/other.txt", 'Use for: "fruit"\nof any kind\\1\n')
    found = workspaces(
        project.collect("jam", "--openclaw-ab=prompt-variant", "--openclaw-against=jam/other.txt")
    )
    described = r'"Use for: \"fruit\" of any kind\\1"' + "\nlicense: MIT"
    assert found["variant"]["skills/jam/SKILL.md"].text == SKILL_MD.replace("Makes jam.", described)
    assert "skills/jam/other.txt" not in {*found["variant"], *found["current"]}


def test_an_old_version_inside_the_skill_is_not_given_to_the_new(project):
    write_skill(project)
    project.write("jam/v1/SKILL.md", SKILL_MD + "Old.")
    collected = project.collect("jam", "--openclaw-ab=regression", "--openclaw-against=jam/v1")
    found = workspaces(collected)
    assert found["new_skill"].keys() == found["old_skill"].keys()
    info = described(collected.plan)
    assert info.notes == ["The two versions differ in SKILL.md."]


def test_perturbed_prompts_are_seeded(project):
    write_skill(project)

    def prompts(*options):
        plan = project.collect("jam", "--openclaw-ab=adversarial", *options).plan
        return {(p.contestant.arm, p.number): p.case.turns[0].prompt for p in plan}

    first = prompts()
    assert first == prompts() != prompts("--openclaw-seed=another")
    assert {arm for (arm, _), text in first.items() if text == EVAL["prompt"]} == {"clean"}
    assert len({first["irrelevant_context", number] for number in (1, 2, 3)}) == 3


def test_the_first_model_is_the_control(project):
    write_skill(project)
    plan = project.collect("jam", "--openclaw-ab=model-swap", "--model=old,new,newer").plan
    info = described(plan)
    assert [(c.candidate, c.control) for c in info.comparisons] == [
        ("new", "old"),
        ("newer", "old"),
    ]
    models = {p.contestant.arm: p.contestant.model for p in plan}
    assert models == {name: name for name in ("old", "new", "newer")}


def test_what_is_said_before_a_run(project):
    write_skill(project, EVAL | {"assertions": [{"text": "It burns.", "expected": False}]})
    said = dry_run(project, "jam")
    assert "--trials=4 or more" in said
    assert "        - This must not be so: It burns." in said


def test_a_run_is_refused_when_only_one_arm_can_run(project):
    project.write("jam/SKILL.md", SKILL_MD)
    project.write("jam/evals/plum/case.yaml", "prompt: Boil.\nchecks: [file: jam.txt]")
    said = dry_run(project, "jam", "--openclaw-ab=model-swap", "--model=reference,noop")
    assert "The arm reference cannot run: it has no reference to play" in said


def test_shards_must_agree_on_the_skill_s_files(project):
    def signature():
        return arm_of(project.collect("jam").plan[0].case).experiment.signature()

    write_skill(project)
    before = signature()
    project.write("jam/notes.md", "New.")
    assert signature() != before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("jam --openclaw-ab=regresion", "Did you mean 'regression'?"),
        ("jam --openclaw-ab=regression", "needs a version to compare with"),
        ("jam --openclaw-ab=prompt-variant --openclaw-against=no.md", "no.md: cannot be read"),
        ("jam --openclaw-against=HEAD", "has no use for --openclaw-against"),
        ("jam --model=a,b", "takes one model"),
        ("jam --openclaw-ab=model-swap --model=a", "--model OLD,NEW"),
        ("jam --openclaw-ab=trigger-accuracy", "has no evals for the mode trigger-accuracy"),
        ("jam tea", "A run tests one skill"),
        ("tea", "draft.json: this is a model's draft"),
        ("cases --openclaw-ab=baseline", "needs a skill"),
    ],
)
def test_refusals(project, options, message):
    write_skill(project)
    project.write("tea/SKILL.md", SKILL_MD)
    project.write("tea/evals/draft.json", json.dumps({"draft": True, "evals": [EVAL]}))
    project.case("core/fruit")
    collected = project.collect(*options.split())
    assert collected.code in (2, 4)
    assert message in collected.output


def test_a_job_s_schedule_is_checked_before_anything_runs(project):
    shutil.copytree(CHECKOUT / "examples/expense-log", project.path / "log")
    said = dry_run(project, "log", "--openclaw-ab=cron-dryrun")
    assert "Job nightly-totals runs at 30 22 * * * (Europe/Vienna). Next: " in said

    jobs = project.path / "log/jobs.json"
    jobs.write_text(jobs.read_text().replace("30 22", "30 25"))
    refused = project.collect("log", "--openclaw-ab=cron-dryrun")
    assert refused.code == pytest.ExitCode.INTERRUPTED
    assert "jobs.json:5: " in refused.output
    assert "hour: 25" in refused.output


def test_the_manual_names_every_mode():
    assert all(f"`{mode}`" in page("skills.md") for mode in MODES)


def test_each_arm_of_the_stack_lacks_what_its_name_says(project):
    shutil.copytree(CHECKOUT / "examples/expense-log", project.path / "expense-log")
    collected = project.collect("expense-log", "--openclaw-ab=integration", "--trials=1")
    files, found = workspaces(collected), {}
    for planned in collected.plan:
        paths = "\n".join(files[arm := planned.contestant.arm])
        has = {"skill": "SKILL.md" in paths, "script": "totals.py" in paths}
        has |= {"hook": "hooks" in files[arm], "job": bool(planned.case.extensions[-1].jobs)}
        found[arm] = [part for part, is_there in has.items() if not is_there]
    assert found == {
        "full_stack": [],
        **{f"without_{part}": [part] for part in ("skill", "script", "hook", "job")},
        "skill_alone": ["script", "hook", "job"],
    }


@pytest.mark.parametrize(
    "mode", ["baseline", "script-test", "hook-dryrun", "cron-dryrun", "integration"]
)
def test_only_a_part_s_own_evals_must_pass(project, mode):
    shutil.copytree(CHECKOUT / "examples" / "expense-log", project.path / "log")
    info = described(project.collect("log", f"--openclaw-ab={mode}").plan)
    assert {one.must_pass for one in info.comparisons} == {mode != "baseline"}
