"""No case is dropped unnoticed, and nothing that is not a case is touched."""

import textwrap

import pytest

from support.project import SIMPLE_CASE, new_project

CASE = textwrap.dedent(SIMPLE_CASE)
TEST = "def test_it(): pass"
BOOM = "raise SystemError('this is data')"

BROKEN = {
    "misspelt": CASE.replace("prompt", "promt").replace("checks", "cheks"),
    "only a prompt": "prompt: Hi",
    "bad syntax": CASE + "\t- [",
    "latin-1": (CASE + "title: é").encode("latin-1"),
    "utf-16 without a mark": CASE.encode("utf-16-le"),
    "utf-32": CASE.encode("utf-32"),
    "json": '{"prompt": "Hi", "checks": [',
}
UNRECOGNISABLE = {"empty": "", "binary": bytes(range(256)), "other keys": "task: Hi\nasserts: []"}


@pytest.mark.parametrize("content", BROKEN.values(), ids=BROKEN)
def test_a_broken_case_is_an_error_even_alone(project, content):
    project.case("core/bad", content)
    project.write("test_other.py", TEST)
    collected = project.collect()
    assert collected.code == pytest.ExitCode.INTERRUPTED
    assert "\ncases/core/bad/case.yaml:" in collected.output


def test_among_cases_any_case_yaml_is_one_and_the_others_still_run(project):
    for name, content in UNRECOGNISABLE.items():
        project.case(f"bad/{name}", content)
    project.case("core/fruit")
    collected = project.collect("--continue-on-collection-errors")
    assert (collected.code, collected.cases) == (1, ["core/fruit"])
    assert all(f"\ncases/bad/{name}/case.yaml:" in collected.output for name in UNRECOGNISABLE)


def test_an_unrecognisable_case_alone(project):
    project.case("core/bad", "")
    assert "case.yaml:1: PytestCollectionWarning: not collected" in project.collect().output
    assert "should be keys and values" in project.collect("cases/core/bad/case.yaml").output


def test_cases_that_pytest_would_pass_over_are_warned_of(project):
    project.case("core/fruit")
    project.case("build/make")
    project.write("cases/core/loose.yaml", CASE)
    project.write("cases/core/notepad/case.yaml.txt", CASE)
    project.write("cases/core/data.yaml", "rows: 3")
    project.write("cases/core/link/x").with_name("case.yaml").symlink_to("gone")
    collected = project.collect("-W", "error")
    assert collected.cases == ["core/fruit"]
    assert collected.output.count("not collected") == 4
    assert "pytest skips a folder named build" in collected.output
    assert "it is a link to nothing" in collected.output


def test_yml_utf_16_and_indented_files_are_found(project):
    project.write("cases/a/case.yml", CASE.replace("\n", "\r\n").encode("utf-16"))
    project.write("evals/b/case.yaml", SIMPLE_CASE.encode("utf-8-sig"))
    assert project.collect().cases == ["a", "evals/b"]


def test_both_spellings_in_one_folder_run_neither(project):
    project.case("core/fruit")
    project.write("cases/core/fruit/case.yml", CASE)
    collected = project.collect("--continue-on-collection-errors")
    assert collected.cases == []
    assert "Keep one of them." in collected.output


def test_two_cases_cannot_share_an_id(project):
    project.case("core/fruit")
    project.write("more/core/fruit/case.yaml", CASE)
    collected = project.collect("--continue-on-collection-errors")
    assert collected.ids == ["cases/core/fruit/case.yaml::fruit[reference-trial1]"]
    assert "cases/core/fruit/case.yaml are both the case core/fruit" in collected.output


def test_data_is_never_collected(project):
    project.case("core/fruit")
    project.case("core/workspace")
    project.write("agents/mine/agent.yaml")
    project.write("elsewhere/agent.yml", "descripton: Mine")
    project.write("openclaw-results/runs/1/run.json", "{}")
    for folder in (
        *(f"cases/core/fruit/{name}" for name in ("workspace", "checks", "site")),
        *("agents/mine/workspace", "elsewhere/workspace", "openclaw-results/runs/1/trials"),
    ):
        project.write(f"{folder}/conftest.py", BOOM)
        project.write(f"{folder}/test_data.py", BOOM)
        project.write(f"{folder}/inner/case.yaml", CASE)
    collected = project.collect("--doctest-modules")
    assert (collected.code, collected.cases) == (0, ["core/fruit", "core/workspace"])


def write_unrelated(project):
    project.write("cases/login/case.yaml", "title: Login\ntags: [a]\nsteps: []\nchecks: []")
    project.write("cases/llm/case.yaml", "title: Sum\nprompt: Add\nreference: 3\nmodel: m")
    project.write("cases/empty/case.yml")
    project.write("cases/login/workspace/test_one.py", TEST)
    project.write("agents/bot/agent.yaml", "name: Bot\ndescription: Theirs\nmodel: m")
    project.write("agents/bot/workspace/test_two.py", TEST)
    project.write("workspace/checks/test_three.py", TEST)
    project.write("README.md", "# Ours")
    project.write("assets/package.json", '{"name": "ours"}')
    project.write("datasets/compose.yaml", "services: {}")


def test_an_unrelated_project_collects_the_same_and_imports_nothing_heavy(tmp_path):
    project = new_project(tmp_path)
    write_unrelated(project)
    project.write(
        "conftest.py",
        """
        import sys

        def pytest_unconfigure():
            heavy = {"pydantic", "yaml", "docker", "openai", "aiohttp"}
            heavy.add("pytest_openclaw.extensions.suites")
            print("imported:", sorted(heavy & sys.modules.keys()))
        """,
    )
    args = ["-v", "--disable-plugin-autoload", "--assert=plain"]
    ours, plain = project.wait(project.start(*args, "-p", "openclaw")), project.pytest(*args)
    assert "plugins: openclaw" in ours.output
    assert "imported: []" in ours.output
    assert "warning" not in ours.output
    assert ours.code == 0
    assert ours.output.count("PASSED") == plain.output.count("PASSED") == 3


def test_collecting_a_case_imports_no_library_that_only_a_trial_or_a_report_needs(tmp_path):
    project = new_project(tmp_path)
    project.case("core/fruit")
    project.write(
        "conftest.py",
        """
        import sys

        def pytest_unconfigure():
            heavy = {"aiohttp", "babel", "docker", "jinja2", "jsonpath", "jsonschema", "openai"}
            print("imported:", sorted(heavy & sys.modules.keys()))
        """,
    )
    args = ["--collect-only", "--disable-plugin-autoload", "-p", "openclaw"]
    result = project.wait(project.start(*args))
    assert (result.code, "imported: []" in result.output) == (0, True)


def test_another_plugins_case_yaml_stays_its_own_when_named(project):
    write_unrelated(project)
    project.write(
        "conftest.py",
        """
        import pytest

        class Step(pytest.Item):
            def runtest(self): ...

        class Steps(pytest.File):
            def collect(self):
                yield Step.from_parent(self, name="step")

        def pytest_collect_file(file_path, parent):
            if file_path.name == "case.yaml":
                return Steps.from_parent(parent, path=file_path)
        """,
    )
    collected = project.collect("cases/login/case.yaml")
    assert (collected.code, collected.names) == (0, ["step"])
