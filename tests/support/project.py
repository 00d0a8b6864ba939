"""A user's project in a temporary folder, and what a run of pytest leaves in it."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar
from xml.etree import ElementTree

from support.forking import run_forked

CHECKOUT = Path(__file__).parents[2]
PYTEST = (sys.executable, "-m", "pytest", "--junitxml=junit.xml")
COMMAND = (sys.executable, "-m", "pytest_openclaw.cli")
_OF_THIS_RUN = ("PYTEST_CURRENT_TEST", "PYTEST_XDIST_")
_TIMEOUT = 3600

SIMPLE_CASE = """
    prompt: Write the word ripe to fruit.txt.
    checks:
      - file: fruit.txt
        contains: ripe
    reference:
      - write: {path: fruit.txt, content: ripe}
      - reply: Done.
"""


@dataclass
class Result:
    code: int
    output: str
    """Standard output and standard error."""
    results: Path
    junit: Path

    @property
    def board(self):
        return json.loads((self.results / "leaderboard.json").read_text())

    @property
    def rows(self):
        return {row["contestant"]["label"]: row for row in self.board["rows"]}

    @property
    def folder(self):
        return self.results / "runs" / self.board["run"]

    @property
    def records(self):
        """Each trial.json of the latest run, with its `folder` added."""
        files = sorted(self.folder.glob("trials/**/trial.json"))
        return [{**json.loads(file.read_text()), "folder": file.parent} for file in files]

    def record(self, case="", contestant=None, trial=1):
        [found] = [
            record
            for record in self.records
            if record["case"]["id"].endswith(case)
            and contestant in (None, record["contestant"]["label"])
            and record["trial"] == trial
        ]
        return found

    def trajectory(self, *which):
        return json.loads((self.record(*which)["folder"] / "trajectory.json").read_text())

    @property
    def junit_outcomes(self):
        """By test name: passed, failure, error or skipped."""
        return {
            case.get("name"): next(
                (part.tag for part in case if part.tag in ("failure", "error", "skipped")), "passed"
            )
            for case in ElementTree.parse(self.junit).iter("testcase")
        }


@dataclass
class Project:
    path: Path
    env: dict
    forks: ClassVar[bool] = False
    """Whether `pytest` and `command` save time by forking. `start` always starts a new Python."""

    @property
    def temporary(self):
        return Path(self.env["TMPDIR"])

    def write(self, name, content=""):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        is_text = isinstance(content, str)
        file.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if is_text else content)
        return file

    def case(self, name, content=SIMPLE_CASE):
        return self.write(f"cases/{name}/case.yaml", content)

    def asking(self, name, checks="[{reply: true, contains: done}]", **keys):
        """A case whose prompt names it, for a model made with `by_prompt`."""
        more = "".join(f"{key}: {value}\n" for key, value in keys.items())
        return self.case(name, f"prompt: Do <{name}>.\nchecks: {checks}\n{more}")

    def start(self, *args, program=PYTEST, **options):
        return subprocess.Popen(
            [*program, *map(str, args)],
            cwd=self.path,
            env=self._environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def wait(self, process, timeout=_TIMEOUT):
        try:
            output, _ = process.communicate(timeout=timeout)
        finally:
            process.kill()
        return self._result(process.returncode, output)

    def pytest(self, *args):
        return self._run(PYTEST, args)

    def command(self, *args):
        """Runs `pytest-openclaw`."""
        return self._run(COMMAND, args)

    def _run(self, program, args):
        if not self.forks:
            return self.wait(self.start(*args, program=program))
        module, *args = map(str, [*program[2:], *args])
        return self._result(*run_forked(module, args, self.path, self._environment(), _TIMEOUT))

    def _environment(self):
        return {name: value for name, value in self.env.items() if value is not None}

    def _result(self, code, output):
        print(output)  # Shown when the test fails.
        return Result(code, output, self.path / "openclaw-results", self.path / "junit.xml")


def new_project(path, **env):
    path.mkdir(parents=True, exist_ok=True)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_OF_THIS_RUN)}
    # Not under `path`: Chromium puts a socket in it, and a socket's path must be short.
    temporary = tempfile.mkdtemp(prefix="po-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    project = Project(path, {**inherited, "COLUMNS": "200", "TMPDIR": temporary, **env})
    project.write("pytest.ini", "[pytest]")
    return project
