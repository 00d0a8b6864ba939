"""The sections of a task file's Markdown."""

import re
from dataclasses import dataclass

_TITLE = re.compile(r"##\s+(\S.*)")
_OPENING_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
TITLES = {"Prompt", "Expected Behavior", "Grading Criteria", "Automated Checks", "LLM Judge Rubric"}


@dataclass(frozen=True)
class Section:
    text: str = ""
    line: int | None = None
    """Of its title."""


def split_sections(body: str, first_line: int) -> dict[str, Section]:
    """A repeated title replaces the earlier one. A title in a code fence is only text."""
    lines = body.split("\n")
    fenced = _fenced(lines)
    found = {n: _TITLE.match(line) for n, line in enumerate(lines)}
    titles = {n: " ".join(title[1].split()) for n, title in found.items() if title}
    # Fences that are badly nested would otherwise hide a section that upstream finds.
    hidden = TITLES - {title for n, title in titles.items() if n not in fenced}
    starts = [n for n, title in titles.items() if n not in fenced or title in hidden]
    return {
        titles[start]: Section("\n".join(lines[start + 1 : end]), first_line + start)
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=False)
    }


def _fenced(lines: list[str]) -> set[int]:
    """The lines inside fences that are closed."""
    inside: set[int] = set()
    fence, start = "", 0
    for number, line in enumerate(lines):
        if not fence and (opening := _OPENING_FENCE.match(line)):
            fence, start = opening[1], number
        elif fence and line.strip().startswith(fence) and not line.strip().strip(fence[0]):
            inside.update(range(start, number))
            fence = ""
    return inside
