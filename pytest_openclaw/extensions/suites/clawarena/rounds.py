"""A round: its question, how it is graded, and the feedback on it. Then TCR and CRS."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, SkipValidation, model_validator

from pytest_openclaw import (
    Check,
    CheckResult,
    Entry,
    Evidence,
    Finding,
    Grade,
    ScoringRule,
    Subject,
    Tree,
    TrialError,
    Verdict,
)

METRICS = {"TCR": "TCR", "SC": "SC", "FD": "FD", "CRS": "(TCR + SC * FD) / 2"}

# Upstream's runner says the same things at the same points, in words of its own.
FEEDBACK_MARK = "[Previous Feedback]"
UPDATED = "There are updates in the workspace and in the messages of other channels."
HOW_TO_ANSWER = r"Choose every statement that is correct, and give your answer as \bbox{X,Y,...}."
REMINDER = "Remember this during the next task."
NO_ANSWER = rf"Your last reply had no answer in the form \bbox{{A}} or \bbox{{A,B}}. {REMINDER}"
LEFT_OUT, MISTAKEN = "Option {} is correct, and you left it out: {}", "Option {} is wrong: {}"

_ADAPTER = Path(__file__).with_name("adapter.py")
_SPARE_SECONDS = 60


class Feedback(BaseModel, extra="forbid"):
    """What the agent is told after a round."""

    correct: str = ""
    incorrect: str = ""
    options: dict[str, str] = {}


class Test(BaseModel, extra="forbid"):
    """A round's `eval` or `pref`: a command and what it must do, or options and the right ones."""

    command: str = ""
    timeout: float = Field(default=30, gt=0)
    expect_exit: int = 0
    expect_stdout: str | None = None
    expect_stdout_regex: bool = False
    options: dict[str, str] = {}
    answer: list[str] | str = ""
    feedback: Feedback = Feedback()
    rules: Any = None
    """Only for the reader."""

    @property
    def letters(self) -> set[str]:
        return _letters("".join(self.answer))


class Round(BaseModel, extra="forbid"):
    """An entry of `rounds` in questions.json."""

    id: str
    type: Literal["multi_choice", "exec_check"] = "multi_choice"
    question: str = Field(min_length=1)
    update_ids: list[str | int] = []
    eval: Test
    pref: Test | None = None
    """It earns nothing, and only adds to the feedback."""
    feedback: Feedback = Feedback()

    @model_validator(mode="after")
    def _can_be_passed(self) -> Self:
        if self.is_choice and not self.eval.letters:
            raise ValueError(f"round {self.id} needs the right letters in eval.answer.")
        for name, test in self.commands.items():
            if not test.command:
                raise ValueError(f"round {self.id} needs {name}.command.")
            try:
                re.compile(test.expect_stdout_regex * (test.expect_stdout or ""))
            except re.error as error:
                raise ValueError(f"round {self.id}: expect_stdout: {error}.") from None
        return self

    @property
    def is_choice(self) -> bool:
        return self.type == "multi_choice"

    @property
    def commands(self) -> dict[str, Test]:
        tests = {"eval": None if self.is_choice else self.eval, "pref": self.pref}
        return {name: test for name, test in tests.items() if test}

    @property
    def prompt(self) -> str:
        if not (self.is_choice and self.eval.options):
            return self.question
        options = [f"{letter}. {text}" for letter, text in sorted(self.eval.options.items())]
        notice = [UPDATED] if self.update_ids else []
        return "\n".join([*notice, self.question, *options, "", HOW_TO_ANSWER])

    def feedback_on(self, result: dict[str, Any], following: "Round") -> str:
        """Upstream words it by the type of the following round, so it can praise a failure."""
        said, right, chosen = self.feedback, self.eval.letters, result.get("chosen", [])
        if not following.is_choice:
            text = said.correct if result["passed"] else said.incorrect
            text += f"\n{REMINDER}" if text and not result["passed"] else ""
        elif self.is_choice and not chosen:
            text = NO_ANSWER
        elif set(chosen) == right:
            text = said.correct
        else:
            faults = [(LEFT_OUT, right.difference(chosen)), (MISTAKEN, set(chosen) - right)]
            lines = [
                form.format(letter, said.options.get(letter, ""))
                for form, letters in faults
                for letter in sorted(letters)
            ]
            text = "\n".join([*lines, REMINDER])
        on_style = self.pref.feedback if self.pref else Feedback()
        more = on_style.correct if result.get("pref") else on_style.incorrect
        return f"{text}\n{more}".strip() if text and more else text or more


def _letters(text: str) -> set[str]:
    return set(re.sub("[^A-Za-z]", "", text).upper())


def chosen_in(reply: str) -> list[str]:
    """The letters in the first box. As upstream, it forgives models' slips in LaTeX."""
    plain = re.sub(r"\\[][()]", "", reply)
    box = re.search(r"\\(?:bbox|boxed|[^\x00-\x7f]*box)\{([^}]*)\}", plain)
    return sorted(_letters(box[1])) if box else []


class RoundCheck(Check):
    """Grades a round as it ends, for the feedback. That stands until the graders are changed."""

    round: Round
    graders: SkipValidation[Tree] = Field(exclude=True)
    """The files below `${eval_dir}` that the scenario's commands use."""
    graders_digest: str

    def describe(self) -> str:
        return f"round {self.round.id}"

    @property
    def is_on_words(self) -> bool:
        return self.round.is_choice

    @property
    def _digest(self) -> str:
        inputs = self.model_dump_json(include={"round", "graders_digest"})
        return hashlib.sha256(inputs.encode()).hexdigest()[:12]

    def examine(self, subject: Subject) -> Iterator[Finding]:
        result = told = subject.evidence.probes.get(self.describe(), {})
        if told.get("graded_by") != self._digest:
            result = self.grade(subject, told.get("written", []))
        found, test = result["found"], self.round.eval
        if told and told["passed"] != result["passed"]:
            found += " (the agent's feedback came from an earlier grader, which disagreed)"
        expected = f"exit code {test.expect_exit} from `{test.command[:200]}`"
        expected += f", with {test.expect_stdout!r} printed" if test.expect_stdout else ""
        expected = ", ".join(sorted(test.letters)) if self.round.is_choice else expected
        yield Finding(holds=result["passed"], expected=expected, found=found)

    def grade(self, subject: Subject, written: Sequence[str]) -> dict[str, Any]:
        """`written` has the files that the agent made or changed, the oldest first."""
        ran = self._run(subject, written) if self.round.commands else {}
        result = {"graded_by": self._digest, "written": list(written), **ran.get("eval", {})}
        if self.round.is_choice:
            chosen = chosen_in(subject.evidence.trajectory.turns[-1].reply)
            found = ", ".join(chosen) or r"no letters in a \bbox{}"
            is_right = set(chosen) == self.round.eval.letters
            result |= {"passed": is_right, "found": found, "chosen": chosen}
        return result | ({"pref": ran["pref"]["passed"]} if "pref" in ran else {})

    def _run(self, subject: Subject, written: Sequence[str]) -> dict[str, Any]:
        seed, left, tests = subject.evidence.seed, subject.evidence.workspace, self.round.commands
        job = {
            "tests": {name: test.model_dump() for name, test in tests.items()},
            "oldest_first": [*sorted(left.keys() - set(written)), *written],
        }
        files = {f"eval/{path}": entry for path, entry in self.graders.items()}
        files["job.json"] = Entry("file", json.dumps(job).encode())
        files["adapter.py"] = Entry("file", _ADAPTER.read_bytes())
        # Some data sets keep their graders in the workspace, where the agent can rewrite them.
        given = {path: entry for path, entry in seed.items() if fnmatch(path, "scripts/check_*.py")}
        seconds = sum(test.timeout for test in tests.values()) + _SPARE_SECONDS
        script = 'exec python3 -I -X utf8 "$CHECKS/../adapter.py"'
        done = subject.code.run(script, {**left, **given}, files, seconds)
        try:
            return dict(json.loads(done.stdout))
        except ValueError:
            cause = f"exit code {done.code}, after {done.stderr[-400:]!r}"
            raise TrialError(f"The grader of round {self.round.id} did not run: {cause}") from None


class ScenarioRule(ScoringRule):
    """The score is TCR, the share of rounds passed. SC and FD say how they fall into streaks."""

    pass_mark: float

    def score(
        self, checks: Sequence[CheckResult], verdict: Verdict | None, evidence: Evidence
    ) -> Grade:
        passed = [check.passed for check in checks]
        # A streak of n rounds has n - 1 pairs of neighbours, so these are upstream's S - k.
        pairs = list(pairwise(passed))
        tcr = sum(passed) / len(passed)
        sc = pairs.count((True, True)) / max(len(pairs), 1)
        fd = 1 - pairs.count((False, False)) / max(len(pairs), 1)
        figures = {"TCR": tcr, "SC": sc, "FD": fd, "CRS": (tcr + sc * fd) / 2}
        return Grade(
            score=round(tcr, 9),
            passed=tcr >= self.pass_mark,
            checks=list(checks),
            figures=figures | {"pass_mark": self.pass_mark},
        )
