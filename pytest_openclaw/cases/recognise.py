"""Telling our case files from other projects' files of the same name. Light to import."""

import re
from difflib import get_close_matches
from pathlib import Path

from pytest_openclaw.text import decode

_OURS = ("prompt", "turns", "checks", "judge", "reference")
_COMMON = ("title", "tags")
_TOP_LEVEL_KEY = re.compile(r"""^[{,]?[ ]*["']?(\w+)["']?[ \t]*:""", re.MULTILINE)


def looks_like_case(path: Path) -> bool:
    """It goes by the text, and forgives misspelling, so a broken case is reported, not dropped."""
    try:
        with path.open("rb") as file:
            text = decode(file.read(2**20)).replace("\0", "").replace("\r", "\n")
    except OSError:
        return False
    if text.lstrip().startswith("{"):
        keys = re.findall(r"""(\w+)["']?\s*:""", text)
    else:
        found = list(_TOP_LEVEL_KEY.finditer(text))
        margin = min((match.start(1) - match.start() for match in found), default=0)
        keys = [match[1] for match in found if match.start(1) - match.start() <= margin + 1]
    known = {
        near
        for key in set(keys[:200])
        for near in get_close_matches(key.lower(), _OURS + _COMMON, n=1, cutoff=0.8)
    }
    return len(known) >= 2 and not known.isdisjoint(_OURS)
