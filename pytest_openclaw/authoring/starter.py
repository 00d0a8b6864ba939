"""The files of a new project."""

from collections.abc import Iterator
from pathlib import Path

from pytest_openclaw.text import decode
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Entry, Tree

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


def parts(folder: Path, *, with_suite: bool) -> Iterator[tuple[str, Entry | Tree]]:
    """Each is a file or a folder that is written whole or not at all."""
    if not any(_holds(folder / name, mark) for name, mark in _OTHER_CONFIGS.items()):
        yield "pytest.ini", _text(_INI)
    yield ".gitignore", _text("openclaw-results/\n")
    yield SCHEMA.name, Entry("file", SCHEMA.read_bytes())
    yield "agents/basic", read_folder(_shipped("agents", "agents") / "basic")
    replies = _text("Mira: yes\nTariq: no\nJo: yes\n")
    yield "cases/examples/guests", {"case.yaml": _text(_CASE), "workspace/replies.txt": replies}
    if with_suite:
        suite = _shipped("suite", "cases")
        for file in sorted(suite.glob("*/*/case.yaml")):
            yield f"cases/{file.parent.relative_to(suite)}", read_folder(file.parent)


def _shipped(in_a_wheel: str, in_a_checkout: str) -> Path:
    packed = _PACKAGE / in_a_wheel
    return packed if packed.is_dir() else _PACKAGE.parent / in_a_checkout


def _text(content: str) -> Entry:
    return Entry("file", content.encode())


def _holds(file: Path, mark: str) -> bool:
    return file.is_file() and mark in decode(file.read_bytes())
