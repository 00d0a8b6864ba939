"""A model's drafts wait in a file that no run reads, until the author approves them."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.layout import list_key
from pytest_openclaw.inputs.document import located
from pytest_openclaw.inputs.json_document import read_json
from pytest_openclaw.results.store import write_whole
from pytest_openclaw.text import one_line, printable

DRAFT_FILE = "evals/draft.json"
EVALS_FILE = "evals/evals.json"

Evals = Sequence[dict[str, Any]]


def save_draft(skill: Path, name: str, evals: Evals, model: str) -> None:
    labelled = [
        {"id": number, **one, "written_by_model": model} for number, one in enumerate(evals, 1)
    ]
    _write(skill / DRAFT_FILE, {"skill_name": name, "draft": True, "evals": labelled})


def approve(skill: Path) -> int:
    """Add the drafts after the author's evals, under ids and names that are free."""
    draft, drafted = read_entries(skill / DRAFT_FILE)
    target = skill / EVALS_FILE
    if target.exists():
        whole, evals = read_entries(target)
    else:
        evals = []
        whole = {"skill_name": draft["skill_name"]} if "skill_name" in draft else {}
        whole["evals"] = evals
    before = len(evals)
    for one in drafted:
        if any(_is_same(one, other) for other in evals):
            continue
        ids = [str(own.get("id", own.get("eval_id", place))) for place, own in enumerate(evals, 1)]
        names = [str(own.get("name", own.get("eval_name"))) for own in evals]
        number = 1 + max([len(ids), *map(int, filter(str.isdecimal, ids))])
        name = re.sub(r"\W+", "-", str(one.get("name", "")).lower()).strip("-")[:50] or "eval"
        while name in names:
            name = f"{name}-{number}"
        evals.append({**one, "id": number, "name": name})
    _write(target.resolve(), whole)
    (skill / DRAFT_FILE).unlink()
    return len(evals) - before


def _is_same(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return all(one.get(key) == other.get(key) for key in ("prompt", "should_trigger"))


def read_entries(path: Path) -> tuple[Any, list[dict[str, Any]]]:
    """The whole document, and the list of evals in it. A run checks what those hold."""
    whole = read_json(path)
    evals = whole.get(list_key(whole)) if isinstance(whole, dict) else whole
    if not (isinstance(evals, list) and all(isinstance(one, dict) for one in evals)):
        raise InputError(located(path, None, 'it should have a list of "evals".'))
    return whole, evals


def _write(path: Path, content: Any) -> None:
    write_whole(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def as_lines(evals: Evals) -> Iterator[str]:
    """Nothing is cut, since this is what the author approves."""
    for number, one in enumerate(evals, 1):
        yield f"{number}. {one_line(one['name'])}"
        parts = [("prompt", one["prompt"])]
        if "should_trigger" in one:
            parts.append(("loads the skill", "yes" if one["should_trigger"] else "no"))
        else:
            parts.append(("expected", one["expected_output"]))
        for assertion in one.get("assertions", ()):
            parts.append(("must hold" if assertion["expected"] else "must not", assertion["text"]))
        for label, text in parts:
            yield f"   {label}: " + printable(text).replace("\n", "\n     | ")
