"""The example workflows. test_manual_commands.py runs their pytest commands."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.manual import workflow_steps
from support.project import CHECKOUT

TRAP = "import pathlib; pathlib.Path({!r}).touch()\n"
SKILL = "skills/expense-log"


def test_actionlint_finds_nothing():
    if not shutil.which("actionlint"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("actionlint is not installed")
    files = sorted(CHECKOUT.glob("examples/workflows/*.yml"))
    linted = subprocess.run(["actionlint", *files], capture_output=True, text=True)
    assert (len(files), linted.returncode, linted.stdout) == (3, 0, "")


def test_no_action_is_of_a_version_that_runs_on_node_20():
    first_on_node_24 = {
        "checkout": 5,
        "setup-python": 6,
        "cache": 5,
        "upload-artifact": 6,
        "download-artifact": 7,
        "upload-pages-artifact": 5,
        "deploy-pages": 5,
    }
    text = "".join(file.read_text() for file in CHECKOUT.glob("examples/workflows/*.yml"))
    used = re.findall(r"uses: actions/(.+)@v(\d+)", text)
    assert len(used) == text.count("uses:") > 0
    assert [name for name, major in used if int(major) < first_on_node_24[name]] == []


def test_the_nightly_publishes_after_a_failed_shard():
    jobs = yaml.safe_load((CHECKOUT / "examples/workflows/nightly.yml").read_text())["jobs"]
    assert jobs["publish"]["if"] == "${{ !cancelled() }}"


def test_a_contributors_python_never_runs_with_the_key(project, tmp_path):
    def git(*args):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *who, "-c", "commit.gpgsign=false", *args]
        return subprocess.check_output(command, cwd=project.path, text=True).strip()

    shutil.copytree(CHECKOUT / "examples/expense-log", project.path / SKILL)
    git("init", "-q", "-b", "main")
    git("remote", "add", "origin", project.path.as_uri())
    git("add", ".")
    git("commit", "-qm", "Ours")
    git("switch", "-qc", "theirs")
    sprung = tmp_path / "sprung"
    for folder in (".", "skills", SKILL, f"{SKILL}/evals", f"{SKILL}/scripts"):
        for name in ("conftest.py", "__init__.py", "test_it.py", "trap.py"):
            project.write(f"{folder}/{name}", TRAP.format(str(sprung)))
        project.write(f"{folder}/pytest.ini", "[pytest]\npythonpath = .\naddopts = -p trap")
    with (project.path / SKILL / "SKILL.md").open("a") as text:
        text.write("A contributor's line.\n")
    git("add", ".")
    git("commit", "-qm", "Theirs")
    theirs = git("rev-parse", "HEAD")
    git("switch", "-q", "main")

    steps = workflow_steps("live-ab.yml")
    project.env |= {"SKILL": SKILL, "MODEL": "acme/model", "COMMIT": theirs}
    # As far as importing packages, and no further: this starts no trial.
    project.env["PYTEST_ADDOPTS"] = "--setup-plan"
    project.env["PATH"] = f"{Path(sys.executable).parent}:{project.env['PATH']}"
    script = steps["Take the contributor's skill"] + steps["Compare it with this branch's"]
    run = project.wait(project.start("-e", "-c", script.replace("-n 2", ""), program=["bash"]))
    assert (run.code, "new_skill" in run.output) == (0, True)
    assert "A contributor's line." in (project.path / SKILL / "SKILL.md").read_text()
    assert not sprung.exists()
    project.pytest(SKILL, "--collect-only")
    assert sprung.exists()
