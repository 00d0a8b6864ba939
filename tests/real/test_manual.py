"""The manual's examples, an agent with an MCP server, and pytest's everyday flags."""

import re
import sys

import pytest

from support.manual import examples
from support.project import CHECKOUT, SIMPLE_CASE

pytestmark = pytest.mark.real

# For one case alone, since a gateway with an MCP server is never shared.
WITH_MCP = """
    import pytest

    @pytest.fixture
    def openclaw_config():
        pantry = {"command": "node", "args": ["{{workspace}}/pantry.cjs"]}
        return {"mcp": {"servers": {"pantry": pantry}}}
"""
MCP_SERVER = """
    const inputSchema = { type: "object" };
    const results = {
      initialize: ({ protocolVersion }) => ({
        protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "pantry", version: "1" },
      }),
      "tools/list": () => ({
        tools: ["count", "spill", "empty"].map((name) => ({ name, inputSchema })),
      }),
      "tools/call": ({ name }) => ({
        content: [{ type: "text", text: `${6 * 7} jars` }], isError: name === "spill",
      }),
    };
    require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      if (id === undefined) return;
      console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method]?.(params) ?? {} }));
    });
"""
MCP_CASE = """
    prompt: How many jars are there?
    checks:
      - {tool_called: pantry__count, result: {contains: 42 jars}}
      - {tool_called: pantry__spill, failed: true}
      - {tool_called: read, failed: true}
      - tool_not_called: pantry__empty
    reference:
      - pantry__count: {}
      - pantry__spill: {}
      - read: {path: missing.txt}
      - reply: Forty-two.
"""


def test_the_examples_pass_and_a_failure_can_be_stopped_at_and_run_again(project):
    readme = (CHECKOUT / "README.md").read_text()
    project.case("a-guests", re.search("```yaml\n(.*?)```", readme, re.DOTALL)[1])
    project.write("cases/a-guests/workspace/replies.txt", "Ada: yes\nMira:\nZoe: yes\n")
    test, conftest = examples("python-tests.md", "python")
    project.write("test_example.py", test)
    project.write("conftest.py", conftest)
    project.write("cases/b-jars/conftest.py", WITH_MCP)
    project.write("cases/b-jars/workspace/pantry.cjs", MCP_SERVER)
    project.case("b-jars", MCP_CASE)
    [extension] = examples("../CONTRIBUTING.md#add-an-extension", "python")
    project.write("cases/b-late/conftest.py", extension)
    project.case("b-late", *examples("../CONTRIBUTING.md#add-an-extension", "yaml"))
    project.case("c-wrong", SIMPLE_CASE.replace("contains: ripe", "contains: rotten"))
    project.case("d-later")

    run = project.pytest("test_example.py", "cases", "-x")
    assert list(run.junit_outcomes.values()) == [*["passed"] * 4, "failure"]
    assert (run.rows["reference"]["scored"], run.rows["reference"]["planned"]) == (5, 6)
    [reader] = examples("reference/results.md", "python")
    printed = project.wait(project.start("-c", reader, program=[sys.executable])).output
    assert "c-wrong reference failed 0.0" in printed
    first_run = run.folder.name

    project.case("c-wrong")
    run = project.pytest("cases", "--lf", "--openclaw-resume")
    assert run.junit_outcomes == {"c-wrong[reference-trial1]": "passed"}
    assert (run.code, run.rows["reference"]["planned"]) == (0, 1)

    project.case("b-jars", MCP_CASE.replace("pantry__empty", "pantry__emty"))
    regraded = project.command("regrade", "--run", first_run)
    assert "no tool named pantry__emty. Did you mean 'pantry__empty'?" in regraded.output


def test_a_config_that_openclaw_refuses_is_an_error_in_its_own_words(project):
    project.write("agents/basic/agent.yaml", "config: {tools: {nonsense: true}}")
    project.case("fruit")
    record = project.pytest().record("fruit")
    assert (record["outcome"], len(record["attempts"])) == ("error", 1)
    assert "OpenClaw refuses its config" in record["reason"]
    assert "nonsense" in record["reason"]
