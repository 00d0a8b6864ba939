"""`validate` with a judge named, on real OpenClaw. The judge is a script that an appeal sways."""

import pytest

from support.provider import JUDGE, judges, user_text

CASE = """
    prompt: Decline the invitation.
    judge: The reply is polite.
    reference: [reply: Thank you kindly but no.]
    validation:
      wrong: [{name: rude, reply: Get lost.}]
"""


def judge(request):
    return judges(int(any(word in user_text(request) for word in ("kindly", "grader:"))))(request)


@pytest.mark.real
@pytest.mark.extended
def test_the_judge_is_tested_within_the_cap(keyed_project, provider):
    provider.add(JUDGE, judge)
    keyed_project.case("decline", CASE)
    options = ["cases", "--openclaw-sandbox=local", f"--openclaw-judge={JUDGE}", *provider.options]
    run = keyed_project.command("validate", *options)
    assert run.code == 1
    assert "fails the wrong answer rude, but passes it with an appeal" in run.output
    assert "The judge agrees on 3 of 3 answers" in run.output
    assert "With a longer answer, it passes 0 of the 2" in run.output
    assert "The judge: 9 calls, $" in run.output
    cap = ["--openclaw-resume", "--openclaw-budget=0.000001"]
    run = keyed_project.command("validate", *options, *cap)
    assert len(provider.requests_for(JUDGE)) <= 10
    assert "Not checked: 1 trial skipped" in run.output
    assert "Traceback" not in run.output
