"""Telling BFCL's question files from other JSON. Light to import."""

import re
from pathlib import Path

from pytest_openclaw.core.text import decode

_BYTES_READ = 2**18
_START = re.compile(r'[\s\[]*\{\s*"(id|question|function)"')
_MARKS = (
    r'"id"\s*:\s*"\w+_\d',
    r'"question"\s*:[\s\[]*\[\s*\{\s*"(role|content)"',
    r'"(function|involved_classes)"\s*:\s*\[',
)


def holds_cases(path: Path) -> bool:
    try:
        if not path.is_file():  # Opening a pipe would wait for ever.
            return False
        with path.open("rb") as file:
            if not _START.match(_text(start := file.read(256))):
                return False
            text = _text(start + file.read(_BYTES_READ))
    except OSError:
        return False
    return all(re.search(mark, text) for mark in _MARKS)


def _text(data: bytes) -> str:
    return decode(data).replace("\0", "")


def suite_files(questions: Path) -> list[Path]:
    return sorted(questions.parent.glob(f"*{questions.suffix}"))
