"""A plugin as pytest's argument, and `plugins` in an agent. No OpenClaw is started."""

import json

import pytest

import pytest_openclaw.plugin.experimenting  # (or pytester would import them for each run)
import pytest_openclaw.plugin.load_test  # noqa: F401
from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.core.text import slug
from pytest_openclaw.extensions.experiments.experiment import MODES
from pytest_openclaw.grading.checks.tools import ToolCatalog
from pytest_openclaw.openclaw.plugins import InstalledPlugins, read_plugin
from support.collecting import Collecting, refusal
from support.plugins import plugin_files, write_plugin
from support.project import SIMPLE_CASE, new_project
from support.skills import commit, git, write_skill

TAKES_A_PLUGIN = {
    "baseline": ([], ["with_plugin", "without_plugin"]),
    "regression": (["--openclaw-against=HEAD"], ["new_plugin", "old_plugin"]),
    "model-swap": (["--model=a/b,c/d"], [slug("a/b"), slug("c/d")]),
    "adversarial": ([], ["clean", "typos", "irrelevant_context", "misleading_framing"]),
}


@pytest.fixture
def project(pytester):
    project = Collecting(pytester)
    write_plugin(project)
    project.write("pantry/evals/count/case.yaml", f"{SIMPLE_CASE}    tags: [hook]\n")
    return project


def by_arm(project, *args):
    collected = project.collect("pantry", "--trials=1", *args)
    return {planned.contestant.arm: planned.case for planned in collected.plan}


def installed(case, *own):
    [extension] = case.extensions
    return extension.plugins(own)


def test_the_load_test_is_collected_only_for_a_plugin_that_is_named(project):
    assert project.collect("pantry").ids[0] == "pantry/openclaw.plugin.json::loads"
    assert project.collect("pantry/openclaw.plugin.json").names == ["loads"]
    assert project.collect().names == []
    assert "loads" not in project.collect(".", "--model=a/b").names


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_takes_a_plugin_or_is_refused_by_name(project, mode):
    commit(project.path / "pantry")
    options, arms = TAKES_A_PLUGIN.get(mode, ([], None))
    if arms:
        assert sorted(by_arm(project, f"--openclaw-ab={mode}", *options)) == sorted(arms)
    else:
        output = project.collect("pantry", f"--openclaw-ab={mode}").output
        assert f"The mode {mode} is for a skill, and pantry is a plugin" in output


def test_the_control_lacks_the_plugin_even_when_the_agent_has_it(project):
    own = read_plugin(str(write_plugin(project, folder="copy"))), read_plugin("npm:bell@1.0.0")
    arms = by_arm(project)
    assert [one.name for one in installed(arms["with_plugin"], *own)] == [own[1].name, "pantry"]
    assert installed(arms["without_plugin"], *own) == [own[1]]
    config = arms["without_plugin"].extend_config({"plugins": {"slots": {"memory": "pantry"}}})
    assert config["plugins"] == {"slots": {}, "entries": {"pantry": {"enabled": False}}}
    catalog = ToolCatalog(config=config, is_complete=True)
    assert not catalog.unknown_name("pantry_count")
    assert catalog.unknown_name("pantry_cuont")


def test_the_control_keeps_a_tool_of_openclaws_that_the_plugin_replaces(project):
    write_plugin(project, plugin_files("pantry", "", tools=["memory_search", "recall"]))
    assert by_arm(project)["without_plugin"].extend_config({})["tools"] == {"deny": ["recall"]}


def test_each_version_is_installed_without_evals_secrets_or_dependencies(project):
    for name in (".env", ".npmrc", "node_modules/left/index.js"):
        project.write(f"pantry/{name}", "private")
    project.write("pantry/.gitignore", "node_modules")
    (project.path / "pantry/node_modules/out").symlink_to("/")
    project.write("pantry/index.js", "old")
    for words in (["init"], ["add", "."], ["commit", "-m", "Old"]):
        git(project.path / "pantry", *words)
    project.write("pantry/index.js", "new")
    arms = by_arm(project, "--openclaw-ab=regression", "--openclaw-against=HEAD")
    for name in ("new", "old"):
        [source] = installed(arms[f"{name}_plugin"])
        assert source.files.keys() == {"index.js", "package.json", "openclaw.plugin.json"}
        assert source.files["index.js"].text == name


def test_the_old_version_does_not_get_the_new_ones_compiled_code(project):
    project.write("pantry/.gitignore", "dist")
    commit(project.path / "pantry")
    project.write("pantry/dist/index.js", "new")
    arms = by_arm(project, "--openclaw-ab=regression", "--openclaw-against=HEAD")
    assert "dist/index.js" in installed(arms["new_plugin"])[0].files
    assert "dist/index.js" not in installed(arms["old_plugin"])[0].files


def test_evals_that_name_a_skill_inside_the_plugin_are_the_skills(project):
    skill = write_skill(project, folder="pantry/skills/jam")
    (skill / "evals/evals.json").rename(project.path / "pantry/evals/evals.json")
    (skill / "evals").rmdir()
    collected = project.collect("pantry/skills/jam", "--trials=1")
    assert {one.contestant.arm for one in collected.plan} == {"with_skill", "without_skill"}


@pytest.mark.parametrize(
    ("manifest", "problem"), [("{", "not JSON"), ("[]", "it has no id"), ("", "not JSON")]
)
def test_a_damaged_manifest_is_named(project, manifest, problem):
    project.write("pantry/openclaw.plugin.json", manifest)
    assert f"openclaw.plugin.json: {problem}" in project.collect("pantry").output


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ("npm:bell@^1", "is not a name with one exact version or tag"),
        ("npm:--registry=x", "is not a name"),
        ("bell", "give a folder, a .tgz file or npm:name@1.2.3"),
        ("../../pantry/evals", "has no openclaw.plugin.json"),
        ("../../pantry/index.js", "is none of these"),
    ],
)
def test_a_wrong_entry_is_refused_with_its_line(project, entry, problem):
    entries = f"plugins:\n  - ../../pantry\n  - {json.dumps(entry)}\n"
    project.write("agents/cook/agent.yaml", entries)
    said = refusal(load_agent, "cook", project.path)
    assert said.startswith("agents/cook/agent.yaml:3: plugins: ")
    assert problem in said


def test_nothing_is_installed_without_docker(project):
    result = new_project(project.path).pytest("pantry/openclaw.plugin.json")
    assert result.junit_outcomes == {"loads": "failure"}
    assert "Plugins are installed only in Docker" in result.output


def test_an_install_adds_to_the_agents_own_lists():
    settings = {"load": {"paths": ["/a"]}, "entries": {"a": {"enabled": True}}}
    own = {"allow": ["b"], "load": {"paths": ["/b"]}, "entries": {"a": {"config": {"x": 1}}}}
    plugins = InstalledPlugins(sources=(), ids=("a",), settings=settings)
    assert plugins.configure({"plugins": own})["plugins"] == {
        "enabled": True,
        "allow": ["b", "a"],
        "load": {"paths": ["/a", "/b"]},
        "entries": {"a": {"enabled": True, "config": {"x": 1}}},
    }
