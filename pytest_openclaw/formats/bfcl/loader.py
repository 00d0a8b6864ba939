"""A question file's rows as cases."""

import re
from collections import Counter
from pathlib import Path

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.model import Case, Prompt
from pytest_openclaw.cases.suite import Suite
from pytest_openclaw.errors import InputError
from pytest_openclaw.formats.bfcl.functions import Functions
from pytest_openclaw.formats.bfcl.matching import Expected
from pytest_openclaw.formats.bfcl.reference import reference_for
from pytest_openclaw.formats.bfcl.rows import Answer, Function, Question, Row, read_rows
from pytest_openclaw.formats.bfcl.rule import RowRule
from pytest_openclaw.formats.block import unread_keys, unread_notes
from pytest_openclaw.formats.choices import Choices
from pytest_openclaw.inputs.document import located, shown
from pytest_openclaw.text import counted, one_line

_ANSWERS = "possible_answer"
_GRADED = re.compile(r"simple_python|(live_)?(simple|multiple|parallel(_multiple)?|irrelevance)")
_REASONS = {
    "java": "its arguments are Java or JavaScript source, which has other rules",
    "multi_turn|memory|web_search|exec|rest": "it needs BFCL's own programs to run the calls",
    "": "only simple, multiple, parallel, parallel_multiple, irrelevance and their live_ "
    "namesakes are graded",
}
_SUITE = Suite(name="BFCL")
# The default persona sends the model to files and tools that it does not have here.
_AGENT = Agent(name="bfcl", description="OpenClaw with no persona.")


def load(path: Path, choices: Choices) -> list[Case]:
    rows = read_rows(path).values()
    graded = [row for row in rows if _GRADED.fullmatch(_category(row))]
    answers = _read_answers(path) if any(map(_has_an_answer, graded)) else {}
    others = Counter(name for name in map(_category, rows) if not _GRADED.fullmatch(name))
    skipped = [_skipped(path, category, count) for category, count in others.items()]
    return [*(_case(row, answers) for row in graded), *skipped]


def _category(row: Row) -> str:
    return re.sub(r"_\d[^_]*(?:-.*)?$", "", row.id)


def _has_an_answer(row: Row) -> bool:
    return not _category(row).endswith("irrelevance")


def _answer_file(questions: Path) -> Path:
    return questions.parent / _ANSWERS / questions.name


def _read_answers(questions: Path) -> dict[str, Row]:
    if not (file := _answer_file(questions)).is_file():
        raise InputError(located(questions, None, f"its answers should be in {shown(file)}."))
    return read_rows(file)


def _case(row: Row, answers: dict[str, Row]) -> Case:
    question = row.read_as(Question)
    *opening, last = question.question[0]
    if len(question.question) > 1 or last.role != "user":
        row.refuse("the question should be one turn, which ends with the user's message.")
    if not all(one.content.strip() for one in question.question[0] if one.role == "user"):
        row.refuse("the user's message is empty.")
    functions = {function.name: function for function in question.function}
    if len(functions) < len(question.function):
        row.refuse("two functions have the same name.")
    expected, unread = _expected(row, functions, answers) if _has_an_answer(row) else ((), [])
    notes = unread_notes(_SUITE.name, [*unread_keys(row.fields, question), *unread])
    return Case(
        id=f"bfcl/{row.id}",
        path=row.path,
        title=one_line(last.content, 100),
        domain=_category(row),
        turns=(Prompt(prompt=last.content),),
        tools=Functions(offered=tuple(question.function), opening=tuple(map(dict, opening))),
        openclaw_tools=False,
        reference=reference_for(expected),
        rule=RowRule(expected=expected, line=row.line),
        suite=_SUITE.replace(notes=notes) if notes else _SUITE,
        agent=_AGENT,
    )


def _expected(
    row: Row, functions: dict[str, Function], answers: dict[str, Row]
) -> tuple[tuple[Expected, ...], list[str]]:
    """The calls that the row's answer expects, and the answer's keys that have no effect."""
    if not (answer := answers.get(row.id)):
        row.refuse(f"{shown(_answer_file(row.path))} has no answer with this id.")
    parsed = answer.read_as(Answer)
    calls = [call for one in parsed.ground_truth for call in one.items()]
    for name, _ in calls:
        if name not in functions:
            answer.refuse(f"the question does not offer {name}.")
    expected = tuple(Expected(functions[name], accepted) for name, accepted in calls)
    return expected, [f"{key} in an answer" for key in unread_keys(answer.fields, parsed)]


def _skipped(path: Path, category: str, count: int) -> Case:
    """One for all the category's rows, and outside the suite, whose score they are no part of."""
    reason = next(said for pattern, said in _REASONS.items() if re.search(pattern, category))
    return Case(
        id=f"bfcl/{path.stem}/{category}",
        path=path,
        turns=(Prompt(prompt=category),),
        skip=f"BFCL's {category} ({counted(count, 'row')}) is not run: {reason}",
    )
