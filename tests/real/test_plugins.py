"""Plugins and MCP servers, installed and loaded by real OpenClaw in Docker."""

import json

import pytest

from support.plugins import (
    TOKEN,
    TOOL,
    Registry,
    image_with_npm,
    plugin_files,
    tarball,
    write_plugin,
)
from support.project import new_project
from support.provider import KEY, answer, plays

PANTRY = f"""
    import jars from "jars";
    const label: string = `${{jars}} jars`;
    export default {{ register(api: any) {{ {TOOL.format(name="pantry_count", text="label")} }} }};
"""
BUILD = """
    const fs = require("fs");
    fs.mkdirSync("dist");
    fs.writeFileSync("dist/index.js", require("compiler")(fs.readFileSync("src/index.ts", "utf8")));
"""
DOORBELL = """
    const answer = (event) =>
      event.cleanedBody.includes("Ding") ? { handled: true, reply: { text: "Dong" } } : undefined;
    export default { register: (api) => api.on("before_agent_reply", answer) };
"""
AGENT = """
    plugins: [../../pantry, npm:doorbell@1.0.0]
    config:
      plugins: {entries: {doorbell: {hooks: {allowConversationAccess: true}}}}
"""
CASE = f"""
    turns:
      - prompt: Ding
        checks: [{{reply: true, contains: Dong}}]
        reference: [{{reply: The hook did not answer.}}]
      - How many jars are there?
    checks:
      - tool_called: pantry_count
    reference:
      - pantry_count: {{}}
      - exec: {{command: "grep -rls {TOKEN[:-1]}[5] /sandbox/plugins /sandbox/state/npm ~ | wc -l"}}
      - reply: There are 42.
"""
COUNTING = """
    prompt: How many jars are there?
    checks: [{tool_called: pantry_count}]
"""


@pytest.fixture(scope="module")
def image(engine):
    with image_with_npm(engine) as name:
        yield f"--openclaw-image={name}"


@pytest.fixture
def registry():
    with Registry() as running:
        yield running


@pytest.fixture
def project(tmp_path, engine, registry):
    (tmp_path / "npmrc").write_text(registry.npmrc)
    return new_project(
        tmp_path / "project",
        DOCKER_HOST=engine,
        OPENROUTER_API_KEY=KEY,
        NPM_CONFIG_USERCONFIG=str(tmp_path / "npmrc"),
        NPM_CONFIG_REGISTRY=registry.url,
        PYTEST_OPENCLAW_CACHE=str(tmp_path / "cache"),
    )


def live(provider):
    provider.add("acme/cook", plays(answer("Done.")))
    return ("--model=acme/cook", *provider.options)


def test_a_folder_and_an_npm_plugin_are_installed_once_and_run(project, image, registry):
    package = json.dumps({"name": "jars", "version": "2.0.0"})
    registry.publish({"package.json": package, "index.js": "module.exports = 6 * 7;"})
    registry.publish(plugin_files("doorbell", DOORBELL))
    wants = {"tools": ["pantry_count"], "entry": "index.ts", "dependencies": {"jars": "^2"}}
    write_plugin(project, plugin_files("pantry", PANTRY, **wants))
    project.write("agents/cook/agent.yaml", AGENT)
    project.case("jars", CASE)

    result = project.pytest("cases", "--agent=cook", image)
    assert result.record()["outcome"] == "passed"
    trajectory = result.trajectory()
    assert [turn["reply"] for turn in trajectory["turns"]] == ["Dong", "There are 42."]
    assert {call["turn"] for call in trajectory["calls"]} == {2}
    counted, searched = (call["tool_calls"][0]["result"] for call in trajectory["calls"][:2])
    assert "42 jars" in counted
    assert searched.strip() == "0"
    [cached] = project.path.parent.glob("cache/plugins/*.json")
    assert json.loads(cached.read_text())["packages"] == ["doorbell@1.0.0", "jars@2.0.0"]

    registry.requests.clear()
    again = ("cases", "--agent=cook", image, "--openclaw-resume", "--openclaw-dry")
    assert "reuse   cases/jars" in project.pytest(*again).output
    assert not registry.requests
    project.write("pantry/index.ts", PANTRY.replace("jars`", "tins`"))
    assert "run     cases/jars" in project.pytest(*again).output


@pytest.mark.extended
def test_a_built_plugin_goes_from_init_to_a_verdict_and_replaces_the_agents_copy(
    project, image, registry
):
    for name, code in {
        "jars": "6 * 7",
        "compiler": 'require("module").stripTypeScriptTypes',
    }.items():
        package = json.dumps({"name": name, "version": "2.0.0"})
        registry.publish({"package.json": package, "index.js": f"module.exports = {code};"})
    tool = TOOL.format(name="pantry_count", text='"no jars"')
    old = f"export default {{ register(api) {{ {tool} }} }};"
    registry.publish(plugin_files("pantry", old, tools=["pantry_count"], version="0.9.0"))
    jars = {"dependencies": {"jars": "^2"}}
    packed = plugin_files("doorbell", f'import "jars"; {DOORBELL}', **jars)
    built = {"devDependencies": {"compiler": "^2"}, "scripts": {"build": "node build.cjs"}, **jars}
    files = plugin_files("pantry", "", tools=["pantry_count"], entry="dist/index.js", **built)
    del files["dist/index.js"]
    write_plugin(project, {**files, "src/index.ts": PANTRY, "build.cjs": BUILD})

    assert project.command("init", "pantry").code == 0
    project.write("pantry/evals/agent/doorbell.tgz", tarball(packed))
    agent = AGENT.replace("../../pantry, npm:doorbell@1.0.0", "./doorbell.tgz, npm:pantry")
    project.write("pantry/evals/agent/agent.yaml", agent)
    run = ("pantry", image, "--trials=1", f"--openclaw-out={project.path}/openclaw-results")
    result = project.pytest(*run)
    assert result.code == 0
    assert result.junit_outcomes["loads"] == "passed"
    assert "The plugin pantry 1.0.0 loaded (tools: pantry_count)." in result.output
    assert "The plugin doorbell 1.0.0 loaded (hooks: before_agent_reply)." in result.output
    assert result.record("first", "reference (with_plugin)")["outcome"] == "passed"
    assert result.record("first", "reference (without_plugin)")["outcome"] == "failed"
    [counted] = result.trajectory("first", "reference (with_plugin)")["calls"][0]["tool_calls"]
    assert "42 jars" in counted["result"]

    assert "would install" not in project.pytest(*run, "--openclaw-dry").output
    registry.publish(plugin_files("pantry", old, tools=["pantry_count"], version="0.9.1"))
    assert "would install" in project.pytest(*run, "--openclaw-dry").output


def test_a_broken_plugin_fails_its_load_test_and_stops_its_evals(project, image, provider):
    write_plugin(project, plugin_files("pantry", "export default {{;", tools=["pantry_count"]))
    project.write("pantry/evals/count/case.yaml", COUNTING)
    result = project.pytest("pantry", image, *live(provider))
    outcomes = result.junit_outcomes
    assert outcomes["loads"] == "failure"
    assert "passed" not in outcomes.values()
    assert "The plugin pantry 1.0.0 did not load" in result.output
    assert any("SyntaxError" in (record["reason"] or "") for record in result.records)
    assert not provider.requests


def test_a_server_that_does_not_start_is_an_error_before_any_model_call(project, provider):
    server = "{command: node, args: ['{{workspace}}/server.cjs']}"
    project.write("agents/cook/agent.yaml", f"config: {{mcp: {{servers: {{pantry: {server}}}}}}}")
    project.write("agents/cook/workspace/server.cjs", "throw new Error(`no ${'data'}base`);")
    project.asking("jars")
    record = project.pytest("cases", "--agent=cook", *live(provider)).record()
    assert record["outcome"] == "error"
    assert "The MCP server pantry did not load" in record["reason"]
    assert "Error: no database" in record["reason"]
    assert not provider.requests
