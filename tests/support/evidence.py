"""Evidence made by hand, and checks read from YAML as a case file's are."""

from textwrap import dedent, indent

from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.trajectory import ModelCall, ToolCall, Trajectory, Turn
from pytest_openclaw.core.workspace import FOLDER, Entry, parents
from pytest_openclaw.grading.checks import BUILT_IN
from pytest_openclaw.grading.checks.base import Subject
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.grading.scoring import run_checks, score
from pytest_openclaw.network.policy import NetworkPolicy

PROMPT = "Add up the March rows."
TOO_LARGE = Entry("omitted", note="a file too large to keep (5,000,000,000 bytes)")


def link(target):
    return Entry("link", note=target)


def tree(files):
    """From paths and their text, bytes or entries."""
    made = {parent: FOLDER for path in files for parent in parents(path)}
    for path, content in files.items():
        content = content.encode() if isinstance(content, str) else content
        made[path] = content if isinstance(content, Entry) else Entry("file", content)
    return made


def call(name, /, result="done", turn=1, **arguments):
    return ToolCall(name=name, arguments=arguments, result=result, turn=turn)


def evidence(files=None, *, seed=None, reply="Done.", calls=()):
    """`reply` may be a list, with one for each turn."""
    replies = [reply] if isinstance(reply, str) else reply
    trajectory = Trajectory(
        turns=[Turn(prompt=PROMPT, reply=text) for text in replies],
        calls=[ModelCall(turn=one.turn, tool_calls=[one]) for one in calls],
    )
    return Evidence(trajectory, tree(seed or {}), tree(files or {}))


def _no_sandbox():
    raise AssertionError("this check should need no sandbox")


class Grader:
    """Grades evidence by a case whose checks start on line 4 of its file."""

    def __init__(self, folder, backend=_no_sandbox):
        self.folder = folder
        self.backend = backend

    def __call__(self, checks, files=None, *, network=True, verdict=None, **left):
        checks = checks if checks.lstrip().startswith("- ") else f"- {{{checks}}}"
        path = self.folder / "case.yaml"
        listed = indent(dedent(checks).strip(), "  ")
        path.write_text(f"turns: [One, Two]\njudge: It is right.\nchecks:\n{listed}\n")
        code = CodeRunner(self.backend, NetworkPolicy.of(network))
        subject = Subject(evidence(files, **left), self.folder, code)
        return score(run_checks(load_case(path, BUILT_IN).checks, path, subject), verdict)


def failures(grade):
    return [(f.expected, f.found) for check in grade.checks for f in check.findings if not f.holds]
