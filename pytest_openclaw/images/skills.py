"""The packages that a skill declares in the front matter of its SKILL.md."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from pytest_openclaw.cases.packages import Packages
from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import located
from pytest_openclaw.inputs.schema import Schema, explain, faults
from pytest_openclaw.text import parse_json5
from pytest_openclaw.workspace.tree import Tree, parents

_OUR_KEY = "pytest-openclaw"
_ROOTS = ("skills/", ".agents/skills/")
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---", re.DOTALL | re.MULTILINE)


class _Ours(Schema):
    packages: Packages


def skill_files(workspace: Tree) -> list[str]:
    """As for OpenClaw, nothing inside a skill is another skill."""
    found = {
        name
        for name, entry in workspace.items()
        if name.startswith(_ROOTS) and name.endswith("/SKILL.md") and entry.kind == "file"
    }
    return sorted(
        name
        for name in found
        if not any(f"{folder}/SKILL.md" in found for folder in parents(name)[:-1])
    )


def front_matter(text: str, key: str) -> Any:
    """One key's value, or None. It is read alone, since OpenClaw forgives bad YAML around it."""
    front = _FRONT_MATTER.match(text.replace("\r", "\n"))
    block = front and re.search(rf"^{key}[ \t]*:(.*\n(?:(?:[^\w\n].*)?\n)*)", front[1], re.M)
    if not block:
        return None
    # A TypeError when no space follows the colon, which makes the line one text.
    with suppress(ValueError, RecursionError, TypeError, KeyError):
        return parse_json5(block[1]) if block[1].lstrip().startswith("{") else _yaml(block[0])[key]
    with suppress(ValueError, TypeError, KeyError):
        return _yaml(block[0])[key]
    return None


def _yaml(text: str) -> Any:
    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError from error


def skill_packages(text: str, path: Path) -> Packages | None:
    front = _FRONT_MATTER.match(text.replace("\r", "\n"))
    ours = front and re.search(rf"""(^|[{{,])[ \t]*["']?{_OUR_KEY}["']?[ \t]*:""", front[0], re.M)
    if not ours:
        return None
    line = ours.string.count("\n", 0, ours.end()) + 1
    metadata = front_matter(text, "metadata")
    if not isinstance(metadata, dict) or not isinstance(metadata.get(_OUR_KEY), dict):
        problem = f"{_OUR_KEY} should be a block directly under metadata, in valid YAML or JSON5."
        raise InputError(located(path, line, problem))
    try:
        return _Ours.model_validate(metadata[_OUR_KEY]).packages
    except ValidationError as error:
        problems = (located(path, line, explain(details)) for details in faults(error))
        raise InputError("\n".join(problems)) from None
