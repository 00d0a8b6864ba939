"""Writing a new project's files, and a trial's moves as a case's reference."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml

from pytest_openclaw.core.code_mode import CELL
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import (
    DocumentDumper,
    Fields,
    located,
    parse_document,
    write_document,
)
from pytest_openclaw.core.schema import as_data
from pytest_openclaw.core.text import decode, map_strings
from pytest_openclaw.core.trajectory import Trajectory
from pytest_openclaw.core.workspace import Entry, Tree, read_folder

SCHEMA = Path(__file__).with_name("case.schema.json")
_PACKAGE = Path(__file__).parents[1]

_CASE = """\
# yaml-language-server: $schema=../../../case.schema.json
title: Count the guests
prompt: Write how many guests said yes in replies.txt to count.txt, and tell me who said no.
checks:
  - file: count.txt
    number: 2
  - reply: true
    contains: Tariq
  # A guard: it earns nothing, and breaking it makes the score 0.
  - file: replies.txt
    unchanged: true
# A solution. With no --model, it is played through real OpenClaw.
reference:
  - exec: {command: "grep -c yes replies.txt > count.txt"}
  - reply: Two said yes, and Tariq said no.
# For `pytest-openclaw validate`.
validation:
  right:
    - files: {count.txt: 2 guests}
      reply: Only **Tariq** declined.
"""
_INI = """\
[pytest]
# Any of our options can be set here, such as:
# openclaw_budget = 5
"""
# A pytest.ini would take the place of what these hold.
_OTHER_CONFIGS = {
    **dict.fromkeys(["pytest.toml", ".pytest.toml", ".pytest.ini"], ""),
    "pyproject.toml": "[tool.pytest",
    "tox.ini": "[pytest]",
    "setup.cfg": "[tool:pytest]",
}

Moves = list[dict[str, Any]]


def settings_files(
    folder: Path, *, agent: str | None = None, ignored: Sequence[str] = ()
) -> Iterator[tuple[str, Entry]]:
    if not any(_holds(folder / name, mark) for name, mark in _OTHER_CONFIGS.items()):
        yield "pytest.ini", _text(_INI + (f"openclaw_agent = {agent}\n" if agent else ""))
    yield ".gitignore", _text("".join(f"{name}/\n" for name in ("openclaw-results", *ignored)))


def parts(folder: Path, *, with_suite: bool) -> Iterator[tuple[str, Entry | Tree]]:
    """A new project's files and folders. Each is written whole or not at all."""
    yield from settings_files(folder)
    yield SCHEMA.name, Entry("file", SCHEMA.read_bytes())
    yield "agents/basic", read_folder(_shipped("agents", "agents") / "basic")
    replies = _text("Mira: yes\nTariq: no\nJo: yes\n")
    yield "cases/examples/guests", {"case.yaml": _text(_CASE), "workspace/replies.txt": replies}
    if with_suite:
        suite = _shipped("suite", "cases")
        yield "cases/shared", read_folder(suite / "shared")
        for file in sorted(suite.glob("*/*/case.yaml")):
            yield f"cases/{file.parent.relative_to(suite)}", read_folder(file.parent)


def _shipped(in_a_wheel: str, in_a_checkout: str) -> Path:
    packed = _PACKAGE / in_a_wheel
    return packed if packed.is_dir() else _PACKAGE.parent / in_a_checkout


def _text(content: str) -> Entry:
    return Entry("file", content.encode())


def _holds(file: Path, mark: str) -> bool:
    return file.is_file() and mark in decode(file.read_bytes())


def moves_of(trajectory: Trajectory, *, has_site: bool) -> Moves:
    """A trial as a reference, with placeholders for what differs in every sandbox."""
    prompts = "\n".join(turn.prompt for turn in trajectory.turns)
    site = re.search(r"http://127\.0\.0\.1:\d+", prompts) if has_site else None
    places = {trajectory.workspace: "{{workspace}}", site[0] if site else "": "{{site}}"}

    def portable(text: str) -> str:
        for place, placeholder in places.items():
            text = re.sub(rf"{re.escape(place)}(?![\w-])", placeholder, text) if place else text
        return text

    moves: Moves = []
    for number, turn in enumerate(trajectory.turns, start=1):
        answered = [call for call in trajectory.calls if call.turn == number and not call.fault]
        if not answered:  # OpenClaw itself answers a command such as /new.
            continue
        moves += [
            {tool.name: tool.arguments}
            for call in answered
            for tool in call.tool_calls
            if tool.name != CELL
        ]
        moves.append({"reply": turn.reply if turn.reply.strip() else "Done."})
    return list(map_strings(moves, portable))


def with_reference(text: str, moves: Moves, path: Path) -> str:
    """A case file with this reference, in its author's layout. It is read back to be sure."""
    document = parse_document(text, path)
    if not isinstance(document, Fields):
        raise InputError(located(path, None, "this is not a case."))
    wanted = as_data(document, keep_spelling=True) | {"reference": moves}
    for written in _spellings(moves):
        try:
            changed = _spliced(text, written)
            if as_data(parse_document(changed, path), keep_spelling=True) == wanted:
                return changed
        except (InputError, yaml.YAMLError):
            continue
    problem = "the reference cannot be put into this layout. Add it by hand:"
    raise InputError(f"{located(path, None, problem)}\n{next(_spellings(moves))}")


class _QuotingDumper(DocumentDumper):
    """Quotes all text, for odd line ends or blank lines that would not survive indenting."""


_QuotingDumper.add_representer(str, lambda dumper, text: dumper.represent_text(text, '"'))


def _spellings(moves: Moves) -> Iterator[str]:
    for dumper in (DocumentDumper, _QuotingDumper):
        yield write_document(moves, dumper)


def _spliced(text: str, moves: str) -> str:
    text += "" if text.endswith("\n") else "\n"
    root = yaml.compose(text, yaml.BaseLoader)
    assert root
    keys = [key for key, _ in root.value]
    margin = " " * keys[0].start_mark.column
    start = end = root.end_mark.index
    comments: list[str] = []
    if old := next((key for key in keys if key.value == "reference"), None):
        start = old.start_mark.index - len(margin)
        limit = next(
            (k.start_mark.index for k in keys if k.start_mark.line > old.start_mark.line), end
        )
        spans = [
            (token.start_mark.index, token.end_mark.index)
            for token in yaml.scan(text, yaml.BaseLoader)
            if start <= token.start_mark.index < min(token.end_mark.index, limit)
        ]
        end = text.index("\n", spans[-1][1] - 1) + 1
        gaps = (text[left[1] : right[0]] for left, right in pairwise([*spans, (end, end)]))
        comments = [f"{comment}\n" for gap in gaps for comment in re.findall("#.*", gap)]
    block = "reference:\n" + indent("".join([*comments, moves]), "  ")
    return text[:start] + indent(block, margin) + text[end:]
