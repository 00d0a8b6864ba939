"""A small checkout in ClawProBench's layout."""

import yaml

from pytest_openclaw import Subject, SuiteOptions
from pytest_openclaw.extensions.suites.clawprobench.loader import load
from pytest_openclaw.grading.code_runner import CodeRunner

HELPERS = """
    import json
    import subprocess

    def ask(*words):
        done = subprocess.run(["openclaw", *words], capture_output=True, text=True, timeout=0.01)
        if done.returncode:
            raise RuntimeError(f"exit code {done.returncode}")
        return json.loads(done.stdout)

    def list_agents():
        return ask("agents", "list", "--json")

    def mentions_openclaw(trace):
        return "openclaw" in str(trace)

    def trace_native_surface_snapshot(trace, surface):
        return trace["audit_state"]["native_environment"][surface]

    def collect_native_environment_snapshot(surfaces):
        return {name: {"workspace": list_agents()[0]["workspace"]} for name in surfaces}
"""


def write_scenario(project, name="plums", /, **keys):
    fields = {
        "id": name,
        "dimension": "tool_use",
        "benchmark_group": "intelligence",
        "benchmark_core": True,
        "execution_mode": "live",
        "prompt": f"Do <{name}>.\n",
        "checks": [{"type": "response_contains", "pattern": "done"}],
    }
    text = yaml.safe_dump(fields | keys, sort_keys=False)
    return project.write(f"scenarios/orchard/{name}.yaml", text)


def write_checked(project, source, name="plums", **keys):
    project.write("harness/__init__.py")
    project.write("harness/openclaw_native.py", HELPERS)
    project.write(f"custom_checks/{name}.py", source)
    return write_scenario(project, name, custom_check=f"{name}.py", **keys)


def case_at(path):
    [case] = load(path, SuiteOptions())
    return case


def grade(case, evidence, backend=None):
    subject = Subject(evidence, case.path.parent, CodeRunner(lambda: backend))
    return case.rule.score(case.rule.examine(subject), None, evidence)
