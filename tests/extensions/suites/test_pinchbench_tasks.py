import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw import SuiteOptionError
from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.extensions.suites.pinchbench.task import split_sections
from support.collecting import Collecting, refusal
from support.pinchbench import case_in, task_text, write_task

MANIFEST = """
    run_first: [task_wake]
    core: [task_wake, task_tea]
    categories:
      kitchen: [task_tea, task_jam]
      garden: [task_weed]
      basics: [task_wake]
"""


@pytest.fixture
def project(pytester):
    return Collecting(pytester)


@pytest.fixture
def later(project):
    write_task(project, "task_jam", "grading_type: hybrid\ncategory: overruled")
    write_task(project, "task_tea", "grading_type: llm_judge")
    for name in ("task_wake", "task_weed", "task_unlisted"):
        write_task(project, name)
    project.write("tasks/manifest.yaml", MANIFEST)
    return project


def selected(project, profile):
    cases = [case_in(path, profile=profile) for path in sorted(project.path.glob("tasks/*.md"))]
    return [case.id.removeprefix("pinchbench/task_") for case in cases if case.suite.is_selected]


def test_a_checkout_is_collected_in_the_manifests_order(later):
    later.write("tasks/TASK_TEMPLATE.md", task_text("task_XX_name"))
    later.write("assets/test_broken.py", "this is not Python")
    later.write("README.md", "---\nname: notes\n---\n## Prompt\n")
    collected = later.collect()
    assert collected.cases == [f"pinchbench/task_{n}" for n in ("wake", "tea", "jam", "weed")]
    assert [one.case.domain for one in collected.plan] == ["basics", "kitchen", "kitchen", "garden"]
    assert "1 deselected" in collected.output
    assert collected.code == 0


@pytest.mark.parametrize(
    ("profile", "names"),
    [
        ("all", ["jam", "tea", "wake", "weed"]),
        ("automated-only", ["wake", "weed"]),
        ("core", ["tea", "wake"]),
        ("kitchen+garden", ["jam", "tea", "weed"]),
        ("task_weed, task_jam,", ["jam", "weed"]),
    ],
)
def test_profiles(later, profile, names):
    assert selected(later, profile) == names
    departures = case_in(later.path / "tasks/task_jam.md", profile=profile).suite.departures
    assert departures == (() if profile == "all" else (f"profile {profile}, not all",))


def test_an_unknown_id_stops_the_run_and_is_said_once(later):
    collected = later.collect("tasks", "--openclaw-profile=task_jam,task_tee")
    assert collected.code == pytest.ExitCode.USAGE_ERROR
    assert collected.output.count("no task or category \"task_tee\". Did you mean 'task_tea'?") == 1


def test_the_old_release_is_selected_by_id_not_by_file_name(project):
    write_task(project, "task_01_jam", file="task_02_jam")
    write_task(project, "task_mine", "category: own")
    assert selected(project, "task_01_jam") == ["01_jam"]
    assert selected(project, "own") == ["mine"]
    assert "The id in task_02_jam.md is task_01_jam." in refusal(selected, project, "task_02_jam")
    assert "only later releases" in refusal(selected, project, "core")


def test_the_folder_decides_the_rules_and_the_judge(project):
    path = write_task(project)
    suite = case_in(path).suite
    assert suite.name == "PinchBench (later rules)"
    assert suite.judge == {"model": "anthropic/claude-haiku-4.5"}
    write_task(project, "task_00_first")
    suite = case_in(path).suite
    assert suite.name == "PinchBench (old rules)"
    assert suite.judge == {"model": "anthropic/claude-opus-4.5"}


def test_a_flat_manifest(later):
    later.write("tasks/manifest.yaml", "tasks: [task_weed, task_jam]")
    assert selected(later, None) == ["jam", "weed"]
    case = case_in(later.path / "tasks/task_jam.md")
    assert (case.domain, case.suite.position) == ("overruled", 1)


@pytest.mark.parametrize(
    ("manifest", "problem"),
    [
        ("tasks: [task_jam, task_gone]", "task_gone.md is missing"),
        ("tasks: [task_jam]\ncore: [task_tea]", "task_tea is in `core`"),
        ("core: []", "lists no task"),
        ("tasks: [task_jam", "not valid YAML"),
        ("", "should be keys and values"),
    ],
)
def test_a_wrong_manifest_is_an_error(later, manifest, problem):
    later.write("tasks/manifest.yaml", manifest)
    with pytest.raises(SuiteOptionError, match=f"manifest.yaml.*{problem}"):
        case_in(later.path / "tasks/task_jam.md")


def test_a_page_that_shows_a_task_is_none(pytester):
    project = Collecting(pytester)
    project.write("docs/writing.md", f"# An example\n{task_text('task_jam')}")
    assert project.collect().code == pytest.ExitCode.NO_TESTS_COLLECTED


def test_only_tasks_are_recognised(project):
    project.write("todo/task_1.md", "---\nid: 1\n---\n## Prompt\n## Expected Behavior\n")
    project.write("tasks/task_empty.md")
    assert project.collect().code == pytest.ExitCode.NO_TESTS_COLLECTED
    write_task(project)
    collected = project.collect("--continue-on-collection-errors")
    assert (len(collected.cases), "ERROR tasks/task_empty.md" in collected.output) == (1, True)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("\n" + task_text("a"), ":1: a task starts with YAML"),
        (task_text("a", "grading_type: hybird"), ":3: grading_type should be"),
        (task_text("a", "timeout_seconds: soon"), ":3: timeout_seconds should be a number"),
        (task_text("a", "grading_weights: {automated: -1}"), ":3: automated should be greater"),
        (task_text("a", "sessions: [{id: one}]"), ":3: a session is text"),
        (task_text("a", "workspace_files: [{path: x}]"), ":3: a workspace file has"),
        (task_text("a", "workspace_files: [{path: ../x, content: y}]"), "stays inside"),
        (task_text("a", "workspace_files: [{source: /x, dest: y}]"), "stays inside"),
        (
            task_text("a", "workspace_files: [{path: x, content: y}, {path: x/z, content: y}]"),
            "x both as a file and as a folder",
        ),
        (task_text("a", prompt=""), ":6: a task needs text under `## Prompt`"),
        (task_text("a").replace("```python", "```"), ":14: its grading_type needs a ```python"),
        (task_text("a", "grading_type: hybrid", rubric=""), "needs `## LLM Judge Rubric`"),
        (task_text("a").replace("id: a", "name: a"), "id is missing"),
    ],
)
def test_a_broken_task_is_refused_with_the_cause(project, text, problem):
    assert problem in refusal(case_in, project.write("tasks/task_a.md", text.encode()))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("Expected B", "Expected\xa0B").encode("utf-16"),
        lambda text: text.replace("Prompt\n", "Prompt \n").replace("---\n", "--- \n").encode(),
    ],
)
def test_a_task_as_editors_save_it(project, save):
    path = write_task(project, front="grading_type: hybrid")
    clean = case_in(path)
    path.write_bytes(save(path.read_text()))
    assert project.collect().cases == [clean.id]
    assert case_in(path) == clean


def test_defaults_and_keys_that_are_not_read(project):
    case = case_in(write_task(project, front="multi_session: true\nworkspace_files:\nmine: [1]"))
    assert (case.timeout, case.domain, case.judge, case.tags) == (120, None, None, ("automated",))


@pytest.mark.parametrize(("category", "tag"), [("Data work", "Data-work"), ("skip", "skip-tasks")])
def test_any_category_can_be_a_marker(project, category, tag):
    assert case_in(write_task(project, front=f"category: {category}")).domain == tag


@pytest.mark.parametrize(
    "prompt",
    [
        "Use this form:\n```\n## Heading\n## Expected Behavior\n```\nThanks.",
        "Make {{jam}}.\n\n### Notes\n\n---",
        "Badly nested:\n```md\n```sh\nls\n```\n```",
        "Never closed:\n~~~",
    ],
)
def test_a_prompt_is_sent_whole_and_hides_no_section(project, prompt):
    case = case_in(write_task(project, front="grading_type: hybrid", prompt=prompt))
    assert [turn.prompt for turn in case.turns] == [prompt]
    assert case.judge.expected == "It boils the plums."
    assert case.rule.grader.code.startswith("def grade")


@given(st.lists(st.sampled_from(["## A", "## Prompt", "### B", "```", "```py", "~~~", "x", ""])))
def test_each_section_is_what_follows_its_title(lines):
    sections = split_sections("\n".join(lines), 0)
    assert ("Prompt" in sections) == ("## Prompt" in lines)
    for title, section in sections.items():
        assert lines[section.line] == f"## {title}"
        assert "\n".join(lines[section.line + 1 :]).startswith(section.text)


def test_sessions_replace_the_prompt(project):
    front = "sessions: [One, {id: b, message: Two}, {prompt: Three, new_session: true}]"
    case = case_in(write_task(project, front=front))
    turns = [(turn.prompt, turn.new_conversation) for turn in case.turns]
    assert turns == [("One", False), ("Two", False), ("Three", True)]


def test_the_workspace_has_the_tasks_files_and_only_the_agents_skills(project):
    for name in ("SOUL.md", "MEMORY.md", "skills/boil/SKILL.md"):
        project.write(f"agents/cook/workspace/{name}", "Mine.")
    project.write("agents/cook/agent.yaml")
    project.write("assets/plums.bin", b"\xff\r\n")
    front = """
        workspace_files:
          - {path: .env, content: "", source: unread}
          - {source: plums.bin, dest: in/plums}
          - {path: price, content: 4.10}
    """
    case = case_in(write_task(project, front=front))
    workspace = case.starting_workspace(load_agent("cook", project.path))
    assert {path: one.data for path, one in workspace.items() if one.kind == "file"} == {
        "skills/boil/SKILL.md": b"Mine.",
        ".env": b"",
        "in/plums": b"\xff\r\n",
        "price": b"4.10",
    }


@pytest.mark.parametrize(
    ("source", "problem"),
    [("gone", "is missing"), ("assets/plums", "relative to assets/"), ("out", "leaves assets/")],
)
def test_a_wrong_asset_is_an_error_only_when_its_task_runs(project, source, problem):
    project.write("assets/plums")
    (project.path / "assets/out").symlink_to(project.write("private"))
    case = case_in(write_task(project, front=f"workspace_files: [{{source: {source}, dest: x}}]"))
    assert problem in refusal(case.read_seed)


def test_prerequisites_and_the_graders_programs_are_needed(project):
    grader = 'import subprocess\nreturn {"ok": subprocess.call(["git", "status"]) == 0}'
    front = "prerequisites: ['cli:jq', 'npm:@shop/till@2']"
    case = case_in(write_task(project, front=front, grader=grader))
    assert (case.needs, case.skip) == (("jq", "till", "git"), None)


@pytest.mark.parametrize(
    ("front", "reason"),
    [
        ("prerequisites: ['npm:@someone/fws', 'cli:gh']", "fws mock"),
        ("category: gws", "fws mock"),
        ("prerequisites: ['brew:jq']", "brew:jq"),
    ],
)
def test_what_cannot_be_provided_is_skipped_with_the_reason(project, front, reason):
    assert reason in case_in(write_task(project, front=front)).skip
