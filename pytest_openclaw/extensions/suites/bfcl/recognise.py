"""Telling BFCL's question files from other JSON. Light to import."""

import re
from pathlib import Path

from pytest_openclaw.cases.recognise import start_of

_MARKS = (
    r'"id"\s*:\s*"\w+_\d',
    r'"question"\s*:[\s\[]*\[\s*\{\s*"(role|content)"',
    r'"(function|involved_classes)"\s*:\s*\[',
)


def holds_cases(path: Path) -> bool:
    text = start_of(path, 2**18)
    return all(re.search(mark, text) for mark in _MARKS)
