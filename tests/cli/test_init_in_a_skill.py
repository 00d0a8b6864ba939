"""`pytest-openclaw init` in a skill or a plugin."""

import shutil
import subprocess

import pytest
import yaml

from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.cli import main
from pytest_openclaw.network.keys import names_of
from support.collecting import Collecting
from support.plugins import plugin_files, write_plugin
from support.skills import SKILL_MD, git, write_skill

NEEDY = SKILL_MD.replace(
    "jam.\n", 'jam: "any" {{kind}}.\nmetadata: {openclaw: {requires: {env: [JAM_TOKEN]}}}\n', 1
).replace('description: Makes jam: "any" {{kind}}.', "description: 'Makes jam: \"any\" {{kind}}.'")


@pytest.fixture
def project(pytester):
    return Collecting(pytester)


def passed_variables(workflow):
    """To the job without keys, and to the live one."""
    if shutil.which("actionlint"):
        linted = subprocess.run(["actionlint", workflow], capture_output=True, text=True)
        assert (linted.returncode, linted.stdout) == (0, "")
    jobs = yaml.safe_load(workflow.read_text())["jobs"]
    assert "secrets" not in str(jobs["check"])
    return jobs["check"]["steps"][-1].get("env", {}), jobs["compare"]["steps"][-1]["env"]


def test_a_skill_gets_an_eval_and_a_workflow_with_its_variables(project):
    folder = project.write("skills/jam/SKILL.md", NEEDY).parent
    git(project.path, "init")
    assert main(["init", "skills/jam"]) == 0
    [first, _] = project.collect("skills/jam", "--trials=1").plan
    assert first.case.id == "jam/first"
    assert 'Makes jam: "any"' in first.case.prompts[0]
    assert names_of(load_agent(first.contestant.agent, folder).env) == ["JAM_TOKEN"]
    workflow = project.path / ".github/workflows/openclaw-jam.yml"
    keyless, live = passed_variables(workflow)
    assert keyless.keys() == {"JAM_TOKEN"}
    assert live["JAM_TOKEN"] == "${{ secrets.JAM_TOKEN }}"
    assert live["OPENROUTER_API_KEY"] == "${{ secrets.OPENROUTER_API_KEY }}"
    assert 'working-directory: "skills/jam"' in workflow.read_text()
    assert not (folder / "cases").exists()


def test_a_plugin_gets_its_settings_and_keys(project):
    code = 'api.on("agent_end", () => process.env.SHOP_TOKEN ?? process.env.DEBUG)'
    schema = {"required": ["apiKey"], "properties": {"apiKey": {"type": "string"}}}
    files = plugin_files("pantry", code, tools=["count"], manifest={"configSchema": schema})
    folder = write_plugin(project, files)
    git(folder, "init")
    assert main(["init", "pantry"]) == 0
    collected = project.collect("pantry", "--trials=1")
    assert len(collected.names) == 3
    assert [move.tool for move in collected.plan[0].case.moves] == ["count", ""]
    assert load_agent("evals/agent", folder).config["plugins"]["entries"]["pantry"] == {
        "config": {"apiKey": "${PANTRY_API_KEY}"},
        "hooks": {"allowConversationAccess": True},
    }
    keyless, live = passed_variables(folder / ".github/workflows/openclaw.yml")
    assert keyless.keys() == {"SHOP_TOKEN", "PANTRY_API_KEY"} < live.keys()
    assert (folder / ".gitignore").read_text() == "openclaw-results/\npantry-workspace/\n"


@pytest.mark.parametrize(
    "parameters",
    [
        "Type.Object({\r\n jar: Type.String({ description: 'Its label.' }), many: Type.Integer(),"
        " shelf: Type.Optional(Type.String()) })",
        "{ type: 'object', properties: { jar: { description: 'Its label.', type: 'string' },"
        ' "many": { "type": "integer" }, shelf: { type: "string" } }, required: ["jar", "many"] }',
    ],
)
def test_the_first_reference_has_the_arguments_that_the_tool_requires(project, parameters):
    other = 'tool({ name: "eat", parameters: Type.Object({ spoon: Type.String() }), execute });'
    code = f'{other} tool({{ name: "count", parameters: {parameters}, execute }}); {other}'
    write_plugin(project, plugin_files("pantry", code, tools=["count"]))
    assert main(["init", "pantry"]) == 0
    move = project.collect("pantry", "--trials=1").plan[0].case.moves[0]
    assert move.arguments == {"jar": "example", "many": 1}


def test_a_skill_that_has_evals_gets_no_more(project, capsys):
    folder = write_skill(project)
    project.write("jam/pytest.ini", "[pytest]")
    assert main(["init", "jam"]) == 0
    assert not (folder / "evals/first").exists()
    assert "pytest jam --agent evals/agent" in capsys.readouterr().out
    assert passed_variables(folder / ".github/workflows/openclaw.yml")[0] == {}
