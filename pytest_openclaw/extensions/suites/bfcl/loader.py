"""A question file's rows as cases, with their functions as OpenAI tools."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case, Suite
from pytest_openclaw.cases.steps import Prompt
from pytest_openclaw.cases.tools import CaseTools
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located, shown
from pytest_openclaw.core.text import counted, one_line
from pytest_openclaw.extensions.suites.bfcl.grading import ExpectedCalls, RowRule, reference_for
from pytest_openclaw.extensions.suites.bfcl.rows import (
    BfclAnswer,
    BfclQuestion,
    BfclRow,
    Function,
    read_rows,
)
from pytest_openclaw.extensions.suites.common import unread_keys, unread_notes
from pytest_openclaw.network.client_tools import Json

_ANSWERS = "possible_answer"
_GRADED = re.compile(r"simple_python|(live_)?(simple|multiple|parallel(_multiple)?|irrelevance)")
_REASONS = {
    "java": "its arguments are Java or JavaScript source, which has other rules",
    "multi_turn|memory|web_search|exec|rest": "it needs BFCL's own programs to run the calls",
    "": "only simple, multiple, parallel, parallel_multiple, irrelevance and their live_ "
    "namesakes are graded",
}
_NAME = "BFCL"
# The default persona sends the model to files and tools that it does not have here.
_AGENT = Agent(name="bfcl", description="OpenClaw with no persona.")

_JSON_TYPES = {
    "dict": "object",
    "float": "number",
    "tuple": "array",
    **{name: name for name in ("object", "number", "array", "integer", "boolean")},
}


def load(path: Path) -> list[Case]:
    rows = read_rows(path).values()
    graded = [row for row in rows if _GRADED.fullmatch(_category(row))]
    answers = _read_answers(path) if any(map(_has_an_answer, graded)) else {}
    others = Counter(name for name in map(_category, rows) if not _GRADED.fullmatch(name))
    skipped = [_skipped(path, category, count) for category, count in others.items()]
    return [*(_case(row, answers) for row in graded), *skipped]


def _category(row: BfclRow) -> str:
    return re.sub(r"_\d[^_]*(?:-.*)?$", "", row.id)


def _has_an_answer(row: BfclRow) -> bool:
    return not _category(row).endswith("irrelevance")


def _answer_file(questions: Path) -> Path:
    return questions.parent / _ANSWERS / questions.name


def _read_answers(questions: Path) -> dict[str, BfclRow]:
    if not (file := _answer_file(questions)).is_file():
        raise InputError(located(questions, None, f"its answers should be in {shown(file)}."))
    return read_rows(file)


def _case(row: BfclRow, answers: dict[str, BfclRow]) -> Case:
    question = row.read_as(BfclQuestion)
    *opening, last = question.question[0]
    if len(question.question) > 1 or last.role != "user":
        row.refuse("the question should be one turn, which ends with the user's message.")
    if not all(one.content.strip() for one in question.question[0] if one.role == "user"):
        row.refuse("the user's message is empty.")
    functions = {function.name: function for function in question.function}
    if len(functions) < len(question.function):
        row.refuse("two functions have the same name.")
    expected, unread = _expected(row, functions, answers) if _has_an_answer(row) else ((), [])
    notes = unread_notes(_NAME, [*unread_keys(row.fields, question), *unread])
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
        suite=Suite(
            name=_NAME,
            notes=notes,
            folder=row.path.parent,
            patterns=(f"*{row.path.suffix}",),
            agent=_AGENT,
        ),
    )


def _expected(
    row: BfclRow, functions: dict[str, Function], answers: dict[str, BfclRow]
) -> tuple[tuple[ExpectedCalls, ...], list[str]]:
    """The calls that the row's answer expects, and the answer's keys that have no effect."""
    if not (answer := answers.get(row.id)):
        row.refuse(f"{shown(_answer_file(row.path))} has no answer with this id.")
    parsed = answer.read_as(BfclAnswer)
    calls = [call for one in parsed.ground_truth for call in one.items()]
    for name, _ in calls:
        if name not in functions:
            answer.refuse(f"the question does not offer {name}.")
    expected = tuple(ExpectedCalls(functions[name], accepted) for name, accepted in calls)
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


class Functions(CaseTools):
    """A row's functions as tools. Their calls are graded, and never answered."""

    gives_results = False

    offered: tuple[Function, ...]

    def schemas(self) -> list[Json]:
        return [{"type": "function", "function": _as_json(one)} for one in self.offered]


def _as_json(function: Function) -> Json:
    parameters = _json_schema({"type": "dict", **function.parameters.model_dump()})
    return {"name": function.name, "description": function.description, "parameters": parameters}


def _json_schema(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    converted = {**schema, "type": _JSON_TYPES.get(str(schema.get("type")), "string")}
    if schema.get("type") == "float":
        converted["format"] = "float"
    if isinstance(properties := schema.get("properties"), dict):
        converted["properties"] = {key: _json_schema(one) for key, one in properties.items()}
    if "items" in schema:
        converted["items"] = _json_schema(schema["items"])
    return converted
