"""QwenClawBench, on small tasks in its layout. What it shares with PinchBench is tested there."""

from dataclasses import replace

import pytest

from pytest_openclaw import Agent, Entry, LocalBackend, Settings, Subject, SuiteOptions, Verdict
from pytest_openclaw.extensions.suites.qwenclawbench.loader import load
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.run.identity import checks_fingerprint, task_fingerprint
from support.collecting import Collecting, refusal
from support.evidence import evidence
from support.pinchbench import case_in, task_text, write_qwen_task, write_task
from support.project import Project, new_project

JAM = "qwenclawbench/task_00001_jam"
HYBRID = "grading_type: hybrid\ngrading_weights: {automated: 0.4, llm_judge: 0.6}"
FRUIT = "workspace_files: [{source: fruit, dest: in/fruit}]"


@pytest.fixture
def project(pytester):
    return Collecting(pytester)


@pytest.fixture(scope="module")
def code():
    local = LocalBackend(Settings().version, print)
    return CodeRunner(lambda: local)


@pytest.fixture
def written(tmp_path):
    """Without pytester, which would unload the libraries that a sandbox first imports."""

    def case(**parts):
        return load(write_qwen_task(Project(tmp_path, {}), **parts), SuiteOptions())[0]

    return case


def only_case(project, *args):
    [planned] = project.collect(*args).plan
    return planned.case


def test_a_task_is_known_alone_under_any_name(project):
    text = write_qwen_task(project, front=HYBRID).read_text()
    copy = project.write("elsewhere/jam.md", f"\ufeff{text}".replace("\n", "\r\n").encode())
    case = only_case(project, copy)
    assert (case.id, case.suite.name, case.rule.pass_mark) == (JAM, "QwenClawBench", 1)
    assert case.suite.judge == {
        "model": "anthropic/claude-opus-4.5",
        "params": {"temperature": 0, "max_tokens": 20480},
    }


def test_a_renamed_folder_keeps_its_rule_and_its_assets_are_no_tests(project):
    write_qwen_task(project, folder="mine")
    project.write("assets/task_00001_jam/test_broken.py", "this is not Python")
    collected = project.collect()
    assert (collected.cases, collected.code) == ([JAM], 0)


@pytest.mark.parametrize("sign", ["assets", "neighbours", "runner"])
def test_a_task_with_no_marks_is_known_by_what_is_around_it(project, sign):
    front = "workspace_files:\n- source: fruit\n  dest: fruit"
    path = project.write("data/mine/tasks/task_tea.md", task_text("task_tea", front).encode())
    assert only_case(project, path).id == "pinchbench/task_tea"
    if sign == "assets":
        project.write("data/mine/assets/task_tea/fruit", "plums")
    elif sign == "runner":
        project.write("scripts/lib_grading.py", "AUTO_PENALTY_THRESHOLD = 0.75")
    else:
        for name in ("task_00001_jam", "task_00002_pie"):
            write_qwen_task(project, name, folder="data/mine/tasks")
    assert only_case(project, path).id == "qwenclawbench/task_tea"


def test_pinchbenchs_tasks_keep_their_rule_beside_one_of_its_tasks(project):
    write_qwen_task(project)
    write_task(project, "task_01_tea", "subcategory: Drinks")
    write_task(project, "task_00002_pie")
    assert project.collect().cases == [JAM, "pinchbench/task_00002_pie", "pinchbench/task_01_tea"]


def test_a_pinchbench_task_keeps_its_stored_digests(project):
    project.write("assets/fruit", "plums")
    project.path.joinpath("assets/fruit").chmod(0o755)
    grader = 'import os\nreturn {"shut": os.stat(workspace_path).st_mode == 0}'
    case = case_in(write_task(project, front=f"{HYBRID}\n{FRUIT}", grader=grader))
    assert (task_fingerprint(case)[:12], checks_fingerprint(case)[:12]) == (
        "e7ea25f2adf7",
        "e3ca5ae31f37",
    )


def test_a_malformed_task_is_an_error_of_its_own(project):
    write_qwen_task(project)
    write_qwen_task(project, "task_00002_pie", "timeout_seconds: soon")
    collected = project.collect()
    assert collected.cases == [JAM]
    assert "task_00002_pie.md:4: timeout_seconds" in collected.output


def test_a_task_whose_asset_is_missing_is_skipped_with_the_reason(tmp_path):
    project = new_project(tmp_path)
    write_qwen_task(project, front=FRUIT)
    write_qwen_task(project, "task_00002_pie", FRUIT, grader='return {"ran": run("-m", "pytest")}')
    result = project.pytest("tasks", "--model=noop", "--openclaw-sandbox=local")
    assert [record["outcome"] for record in result.records] == ["skipped"] * 2
    assert "assets/task_00001_jam/fruit is missing" in result.record("jam")["reason"]


def test_keys_for_the_reader_are_silent_and_pinchbenchs_own_have_no_effect(project):
    front = """
        source_query: <ask>: "jam
          or: pie
        category: github
        grading_type: hybrid
        sessions: [Make tea.]
        prerequisites: [npm:fws]
        workspace_files: [{path: a, content: b, role: bait}]
    """
    write_qwen_task(project, front=front)
    project.write("tasks/manifest.yaml", "tasks: [task_other]")
    case = only_case(project)
    assert (case.prompts, case.skip, case.needs) == (["Make jam."], None, ())
    assert case.suite.notes == tuple(
        f"QwenClawBench: {key} has no effect." for key in ("sessions", "prerequisites")
    )


def test_a_tasks_own_asset_comes_before_a_shared_one(project):
    write_qwen_task(project, front=FRUIT)
    case = only_case(project)
    assert "assets/task_00001_jam/fruit is missing" in refusal(case.read_seed)
    project.write("assets/fruit", "pears")
    assert case.read_seed()["in/fruit"] == Entry("file", b"pears")
    project.write("assets/task_00001_jam/fruit/bin/boil", "plums").chmod(0o755)
    assert case.read_seed() == {
        **dict.fromkeys(["in", "in/fruit", "in/fruit/bin"], Entry("folder")),
        "in/fruit/bin/boil": Entry("file", b"plums", executable=True),
    }
    (project.path / "assets/task_00001_jam/fruit/out").symlink_to(project.path)
    assert "fruit/out is not a file" in refusal(case.read_seed)


def test_openclaw_writes_its_persona_files_unless_the_agent_says_otherwise(project):
    write_qwen_task(project)
    case = only_case(project)
    assert case.extend_config(Agent().config) == {"agents": {"defaults": {"skipBootstrap": False}}}
    own = {"agents": {"defaults": {"skipBootstrap": True}}, "tools": {"deny": ["exec"]}}
    assert case.extend_config(own) == own


def test_a_grader_that_runs_the_projects_tests_gets_their_libraries(project):
    front = r'workspace_files: [{path: requirements.txt, content: "# Sums\njars>=2 # new\n-e ."}]'
    write_qwen_task(project, front=front, grader='return {"ran": run("-m", "pytest")}')
    write_qwen_task(project, "task_00002_pie", front)
    tested, other = (planned.case.packages for planned in project.collect().plan)
    assert (tested.pip, other) == (("jars>=2",), None)


@pytest.mark.parametrize(
    ("front", "marks", "judged", "score", "remark"),
    [
        (HYBRID, [1, 0.5], 0.5, 0.6, None),
        (HYBRID, [1, 0.498], 1, 0.2996, "the automated score is below 0.75"),
        (HYBRID, [1, 1], None, 0.4, "no judge was named"),
        (HYBRID, [1, 1], 1, 1, None),
        ("grading_type: hybrid\ngrading_weights: {automated: 1.5, llm: 9}", [1], 0, 0.75, None),
        ("grading_type: automated", [1, 0], None, 0.5, None),
        ("grading_type: llm_judge", [], 0.5, 0.5, None),
    ],
)
def test_the_judges_share_needs_three_quarters(written, code, front, marks, judged, score, remark):
    case = written(front=front, grader=f'fence = "```"\nreturn dict(enumerate({marks}))')
    rule, left = case.rule, evidence()
    verdict = None if judged is None else Verdict(score=judged, threshold=0.7, criteria=[])
    grade = rule.score(rule.examine(Subject(left, case.path.parent, code)), verdict, left)
    assert (grade.score, grade.passed) == (score, score == 1)
    assert grade.remark == (remark and f"the judge's share counts as 0, as {remark}")


def test_a_grader_sees_the_modes_and_times_that_the_agent_left(written, code):
    grader = """
        import os
        mode, time = os.stat("box").st_mode, os.path.getmtime("box/a")
        return {"shut": mode & 0o777 == 0o700, "old": time == 5}
    """
    case, left = written(grader=grader), evidence({"box/a": "plums"})

    def after_the_agent(script, files, seconds):
        work = "chmod 700 box; python3 -c \"import os; os.utime('box/a', (5, 5))\""
        return code.run(f"{work}\n{script}", left.workspace, files, seconds)

    left = replace(left, probes=case.extensions[0].collect(after_the_agent, left))
    checks = case.rule.examine(Subject(left, case.path.parent, code))
    assert [check.earned for check in checks] == [1, 1]
