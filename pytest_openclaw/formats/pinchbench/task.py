"""One task file, as it is written."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pytest_openclaw.errors import InputError
from pytest_openclaw.formats.block import Block, unread_keys
from pytest_openclaw.formats.pinchbench.sections import TITLES, Section, split_sections
from pytest_openclaw.inputs.document import located, parse_document, read_text
from pytest_openclaw.inputs.schema import InnerPath, OneOrMore, Positive, Text, problem_at, validate

_FRONT_MATTER = re.compile(r"(---[ \t]*\n.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
# As upstream reads it: the code ends at the next three backticks, even in the middle of a line.
_CODE = re.compile(r"```python\s*+(.*?)```", re.DOTALL)
_CRITERION = re.compile(r"^[ \t]*-[ \t]+\[[ x]\][ \t]+(.*\S)", re.MULTILINE)


class WorkspaceFile(Block):
    path: InnerPath | None = None
    content: str | None = None
    source: InnerPath | None = None
    dest: InnerPath | None = None

    @property
    def target(self) -> str:
        return (self.dest if self.content is None else self.path) or ""

    def unused_fields(self) -> Iterable[str]:
        return ["path"] if self.content is None else ["source", "dest"]

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if not self.target or (self.content is None and not self.source):
            raise ValueError("a workspace file has `path` and `content`, or `source` and `dest`.")
        return self


class Session(Block):
    descriptive_keys = ("id", "message")

    prompt: str
    new_session: bool = False


def _read_session(node: Any) -> Any:
    fields = node if isinstance(node, dict) else {"prompt": node}
    prompt = fields.get("prompt") or fields.get("message")
    if not (isinstance(prompt, str) and prompt.strip()):
        raise problem_at(node, "a session is text, or has a `prompt` that is text.")
    return {"prompt": prompt, "new_session": fields.get("new_session") or False}


class Weights(Block):
    automated: Annotated[float, Field(ge=0)] = 0.5
    llm_judge: Annotated[float, Field(ge=0)] = 0.5

    @property
    def automated_share(self) -> float:
        total = self.automated + self.llm_judge
        return self.automated / total if total else 0.5


class FrontMatter(Block):
    descriptive_keys = ("description", "multi_session")

    id: Text
    name: str = ""
    category: str = ""
    grading_type: Literal["automated", "llm_judge", "hybrid"] = "automated"
    timeout_seconds: Positive = 120
    grading_weights: Weights = Field(default_factory=Weights)
    automated_weights: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    """By the names that grade() returns. Forks have this key, and upstream does not."""
    workspace_files: tuple[WorkspaceFile, ...] = ()
    sessions: tuple[Annotated[Session, BeforeValidator(_read_session)], ...] = ()
    prerequisites: OneOrMore[Text] = ()

    @model_validator(mode="after")
    def _weighs_something(self) -> Self:
        if self.automated_weights and not any(self.automated_weights.values()):
            raise ValueError("automated_weights needs a weight above 0.")
        return self

    def unused_fields(self) -> Iterable[str]:
        return {
            "automated": ["grading_weights"],
            "llm_judge": ["grading_weights", "automated_weights"],
            "hybrid": [],
        }[self.grading_type]


@dataclass(frozen=True)
class Task:
    path: Path
    front: FrontMatter
    sections: dict[str, Section]
    unread_keys: tuple[str, ...]

    def unread(self) -> Iterator[str]:
        """The keys, and the sections that look meant for grading, that have no effect."""
        yield from self.unread_keys
        kind = self.front.grading_type
        unused = {"automated": "LLM Judge Rubric", "llm_judge": "Automated Checks"}.get(kind)
        for title in filter(self.text, self.sections):
            if title == unused:
                yield f"`## {title}` in a task whose grading_type is {kind}"
            elif title not in TITLES and get_close_matches(title.title(), TITLES, cutoff=0.8):
                yield f"`## {title}`"

    def text(self, title: str) -> str:
        return self.sections.get(title, Section()).text.strip()

    def sessions(self) -> tuple[Session, ...]:
        if not (self.front.sessions or self.text("Prompt")):
            raise self._lacks("Prompt", "a task needs text under `## Prompt`, or `sessions`.")
        return self.front.sessions or (Session(prompt=self.text("Prompt")),)

    def code(self) -> tuple[str, int]:
        """The grader, and the line of the file on which it starts."""
        section = self.sections.get("Automated Checks", Section())
        if not (section.line and (found := _CODE.search(section.text)) and found[1]):
            problem = "its grading_type needs a ```python block under `## Automated Checks`."
            raise self._lacks("Automated Checks", problem)
        return found[1].rstrip(), section.line + 1 + section.text.count("\n", 0, found.start(1))

    def rubric(self) -> str:
        checklist = "\n".join(f"- {x}" for x in _CRITERION.findall(self.text("Grading Criteria")))
        if not (rubric := self.text("LLM Judge Rubric") or checklist):
            problem = "its grading_type needs `## LLM Judge Rubric` or `## Grading Criteria`."
            raise self._lacks("LLM Judge Rubric", problem)
        return rubric

    def _lacks(self, title: str, problem: str) -> InputError:
        return InputError(located(self.path, self.sections.get(title, Section()).line, problem))


def read_task(path: Path) -> Task:
    text = read_text(path).replace("\r", "\n")
    if not (found := _FRONT_MATTER.match(text)):
        raise InputError(located(path, 1, "a task starts with YAML between two lines of ---."))
    document = parse_document(found[1], path)
    front = validate(FrontMatter, document, path)
    sections = split_sections(text[found.end() :], found[0].count("\n") + 1)
    return Task(path, front, sections, tuple(unread_keys(document, front)))
