"""The commands that open the reference pages, run as they are written.

Their case has one step, which needs a sandbox and no OpenClaw, so no gateway starts.
"""

import json
import os
import shlex
from contextlib import ExitStack

import pytest
from filelock import FileLock

from pytest_openclaw.sandbox.install import cache_folder
from support.manual import examples

NO_GATEWAY = """
    import pytest

    from pytest_openclaw import Extension, Step

    class WriteFruit(Step):
        needs_openclaw = False

        async def run(self, context):
            sandbox = context.instance.sandbox
            await sandbox.run(["sh", "-c", "echo ripe > fruit.txt"], cwd=sandbox.workspace)

    class OnlyThat(Extension):
        def steps(self, steps):
            return [WriteFruit()]

    @pytest.hookimpl(wrapper=True)
    def pytest_openclaw_load_cases():
        cases = yield
        return cases and [one.with_extension(OnlyThat()) for one in cases]
"""


@pytest.fixture
def run(project):
    project.case("core/fruit")
    project.write("conftest.py", NO_GATEWAY)

    def opening_example(page):
        program, *args = shlex.split(examples(f"reference/{page}.md", "sh")[0])
        return (project.pytest if program == "pytest" else project.command)(*args)

    return opening_example


def test_options(project, run):
    assert run("options").code == 0
    rows = json.loads((project.path / "results/leaderboard.json").read_text())["rows"]
    assert {row["contestant"]["label"]: row["scored"] for row in rows} == {
        "reference": 3,
        "noop": 3,
    }


def test_errors_and_then_statistics(project, run):
    done = run("errors")
    assert (done.code, done.record()["outcome"]) == (0, "passed")
    assert run("statistics").code == 0
    board = json.loads((project.path / "openclaw-report/leaderboard.json").read_text())
    assert board["rows"] == done.board["rows"]


def test_sandboxes(project, run, engine):
    project.env["DOCKER_HOST"] = engine
    record = run("sandboxes").record()
    assert (record["outcome"], record["environment"]["sandbox"]) == ("passed", "docker")


def test_such_a_trial_does_not_wait_for_gateways_that_are_starting(project, run, tmp_path):
    cache = tmp_path / "cache"
    cache.mkdir()
    for installed in cache_folder().iterdir():
        if installed.name != "starting":
            (cache / installed.name).symlink_to(installed)
    project.env["PYTEST_OPENCLAW_CACHE"] = str(cache)
    with ExitStack() as held:
        for number in range(os.cpu_count()):
            held.enter_context(FileLock(cache / "starting" / f"{number}.lock"))
        assert project.wait(project.start("cases"), timeout=300).code == 0
