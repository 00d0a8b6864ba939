"""Reading the judge's answer, in every form that upstream accepts."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from pytest_openclaw.formats.pinchbench.checkout import Release
from pytest_openclaw.text import parse_json

_TOTAL_KEYS = {
    "old": ("total", "score"),
    "later": ("total", "score", "overall_score", "total_score", "completionScore", "overall"),
}
_SCORES_KEYS = {
    "old": ("scores", "criteria_scores"),
    "later": ("scores", "criteria_scores", "criterion_scores"),
}
_NOTES_KEYS = ("notes", "justification", "reasoning")
_FENCED = re.compile(r"```json(.*?)```", re.DOTALL)
_TOTAL_IN_PROSE = re.compile(r"(?i)(?:total|overall|final)\s*+(?:score)?[\s:]*+([01]\.\d+)")


@dataclass(frozen=True)
class Opinion:
    total: float
    scores: dict[str, float]
    notes: str


def read_opinion(answer: str, release: Release) -> Opinion:
    """Raise ValueError where upstream would score 0, or take a total that is no share."""
    if (found := _find_object(answer)) is None:
        if not (said := _TOTAL_IN_PROSE.search(answer)):
            raise ValueError("it is not the JSON that was asked for")
        found = {"total": float(said[1]), "notes": answer}
    tables = (found.get(key) for key in _SCORES_KEYS[release])
    listed: dict[str, Any] = next((table for table in tables if isinstance(table, dict)), {})
    marks = {name: _number(_unwrapped(mark)) for name, mark in listed.items()}
    scores = {name: mark for name, mark in marks.items() if mark is not None}
    are_shares = bool(scores) and all(0 <= mark <= 1 for mark in scores.values())
    totals = (_number(found.get(key)) for key in _TOTAL_KEYS[release])
    total = next((total for total in totals if total is not None), None)
    if are_shares and (total is None or (release == "later" and total > 1)):
        total = fmean(scores.values())
    if total is None or not 0 <= total <= 1:
        raise ValueError("its total is not a number from 0 to 1")
    return Opinion(total, scores, next((str(found[k]) for k in _NOTES_KEYS if found.get(k)), ""))


def _find_object(answer: str) -> dict[str, Any] | None:
    """The one in the first JSON fence, or else the last with `scores`, or else the last."""
    if fenced := _FENCED.search(answer):
        with suppress(ValueError):
            if isinstance(found := parse_json(fenced[1]), dict):
                return found
    last_first = list(_objects(answer))[::-1]
    return max(last_first, key=lambda one: "scores" in one, default=None)


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """None from inside a broken one: an answer that is cut short holds only some of its marks."""
    end = 0
    while start := re.compile(r'\{\s*"').search(text, end):
        try:
            end = json.JSONDecoder().raw_decode(text, start.start())[1]
            yield parse_json(text[start.start() : end])
        except (ValueError, RecursionError):
            raise ValueError("its JSON is broken") from None


def _unwrapped(mark: Any) -> Any:
    return mark.get("score") if isinstance(mark, dict) else mark


def _number(value: Any) -> float | None:
    with suppress(ValueError):
        value = parse_json(value) if isinstance(value, str) else value
    return float(value) if type(value) in (int, float) and abs(value) < sys.maxsize else None
