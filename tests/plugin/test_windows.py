"""Windows, imitated: its name, and the lack of what the package's imports need."""

import sys

import pytest

from support.project import COMMAND

WINDOWS = """
    import os, platform, random, sys, threading

    platform.system = lambda: "Windows"
    del os.sysconf, os.geteuid, os.register_at_fork, os.fork
    sys.modules["resource"] = None
"""
CAUSE = "needs Linux or macOS. On Windows, run it in WSL 2."


@pytest.fixture
def run(project):
    project.env["PYTHONPATH"] = str(project.write("../windows/sitecustomize.py", WINDOWS).parent)
    project.write("tests/test_own.py", "def test_own(): pass")
    return lambda *args, **how: project.wait(project.start(*args, **how))


def test_another_projects_tests_run(project, run):
    project.write("pytest.ini", "[pytest]\nopenclaw_budget = 5")
    project.write("cases/one/case.yaml", "input: 1")
    done = run("-n", "auto", "--maxprocesses=1")
    assert (done.code, done.junit_outcomes) == (0, {"test_own": "passed"})


def test_cases_are_refused_once(project, run):
    project.case("core/apple"), project.case("core/pear")
    project.write("cases/core/pear/workspace/conftest.py", "raise SystemError")
    done = run("-rN")
    assert (done.code, done.output.count(CAUSE)) == (pytest.ExitCode.INTERRUPTED, 1)
    assert "1 error" in done.output


def test_every_other_way_in_names_the_cause(project, run):
    project.write("test_agent.py", "def test_it(openclaw_session): pass")
    for done in (
        run("test_agent.py"),
        run("tests", "--model=acme/model"),
        run("doctor", program=COMMAND),
        run("-c", "from pytest_openclaw import OpenClawClient", program=[sys.executable]),
    ):
        assert done.code
        assert CAUSE in done.output
        assert "INTERNALERROR" not in done.output
