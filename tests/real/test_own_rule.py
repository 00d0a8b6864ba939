"""A scoring rule from a conftest.py, in trials whose only step needs no gateway."""

import pytest

pytestmark = pytest.mark.real

FORMAT = """
from pytest_openclaw import Case, CheckResult, Extension, Grade, ScoringRule, Step

class Idle(Step):
    needs_openclaw = False

    async def run(self, context):
        pass

class OnlyIdles(Extension):
    def steps(self, steps):
        return [Idle()]

class Scaled(ScoringRule):
    scale: float

    @property
    def earns(self):
        return True

    def examine(self, subject):
        return [CheckResult(name="share", earned=SHARE, findings=[])]

    def score(self, checks, verdict, evidence):
        return Grade(score=checks[0].earned * self.scale, passed=True, checks=checks)

def pytest_openclaw_load_cases(path):
    if path.name != "own.txt":
        return None
    return [
        Case(id=name, turns=["Go."], rule=Scaled(scale=scale), extensions=[OnlyIdles()])
        for name, scale in {"share": 1, "percent": 100}.items()
    ]
"""


def test_its_score_must_be_a_share_and_follows_its_code_in_a_resumed_run(project):
    args = ["--model=noop", "--openclaw-sandbox=local", "--openclaw-resume"]
    project.write("own.txt")
    project.write("conftest.py", FORMAT.replace("SHARE", "0.5"))
    first = project.pytest(*args)
    before = first.record("share")
    assert before["grade"]["score"] == 0.5
    assert first.record("percent")["grade"] is None
    assert "Scaled gave the score 50, which is not from 0 to 1." in first.output
    project.write("conftest.py", FORMAT.replace("SHARE", "0.25"))
    after = project.pytest(*args).record("share")
    assert (after["id"], after["grade"]["score"]) == (before["id"], 0.25)
