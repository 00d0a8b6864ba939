"""Telling case and agent files from other projects' files of the same name. Light to import.

It goes by the text and forgives misspelling, so that a file which does not parse is still ours.
"""

import re
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from pytest_openclaw.core.text import decode

CASE_KEYS = (
    *("title", "domain", "tags", "context", "prompt", "turns", "checks", "judge", "reference"),
    "history",
    *("needs", "env", "network", "browser", "timeout", "max_calls", "outputs", "masks"),
    *("packages", "user"),
    *("difficulty", "private", "validation"),
    *("channel", "people", "groups"),
    *("now", "timezone", "jobs", "heartbeat"),
    *("services", "http"),
    *("tools", "openclaw_tools"),
)
AGENT_KEYS = (
    *("description", "config", "env", "http", "needs", "packages", "plugins"),
    *("network", "jobs", "heartbeat", "people", "groups", "approvals"),
)

_TASK, _GRADING = {"prompt", "turns"}, {"checks", "judge"}
_KEY_ON_A_LINE = r"""(?m)^([ ]*)["']?([\w-]+)["']?[ \t]*:"""
_KEY_IN_BRACES = r"""[{,]\s*["']?([\w-]+)["']?\s*:"""


def files_named(stem: str, folder: Path) -> list[Path]:
    """`stem`.yaml and `stem`.yml, in capitals too, so that every file system gives one answer."""
    try:
        names = (f"{stem}.yaml", f"{stem}.yml")
        return sorted(path for path in folder.iterdir() if path.name.lower() in names)
    except OSError:
        return []


def cases_folder(path: Path) -> Path | None:
    """The `cases` of cases/<domain>/<name>/case.yaml, or of a shallower layout."""
    return next((folder for folder in path.parents[:3] if folder.name == "cases"), None)


def looks_like_case(path: Path) -> bool:
    keys = set(_known_keys(path, CASE_KEYS))
    if keys & _TASK and keys & _GRADING:
        return True
    is_half_written = bool(keys & (_TASK | _GRADING)) and None not in keys
    return is_half_written and cases_folder(path) is not None


def holds_cases(folder: Path) -> bool:
    patterns = ("case.y*ml", "*/case.y*ml", "*/*/case.y*ml")
    return any(looks_like_case(path) for pattern in patterns for path in folder.glob(pattern))


def looks_like_agent(path: Path) -> bool:
    if not (keys := _known_keys(path, AGENT_KEYS)):
        return path.parent.parent.name == "agents"
    return keys.count(None) * 2 < len(keys)


def start_of(path: Path, size: int = 2**20) -> str:
    """The text of a file's first bytes. Empty when it cannot be read."""
    try:
        if not path.is_file():  # Opening a pipe would wait for ever.
            return ""
        with path.open("rb") as file:
            return decode(file.read(size)).replace("\0", "").replace("\r", "\n")
    except OSError:
        return ""


def top_level_keys(path: Path) -> list[str]:
    """The keys of a YAML or JSON file, which need not parse."""
    text = start_of(path)
    if text.lstrip().startswith("{"):
        return re.findall(_KEY_IN_BRACES, text)
    found = re.findall(_KEY_ON_A_LINE, text)
    margin = min((len(indent) for indent, _ in found), default=0)
    # One stray space is a slip, not a level.
    return [key for indent, key in found if len(indent) <= margin + 1]


def _known_keys(path: Path, known: tuple[str, ...]) -> list[str | None]:
    """For each key, the known one that it is or nearly is, and otherwise None."""
    keys = list(dict.fromkeys(top_level_keys(path)))
    return [_nearest(key.lower(), known) for key in keys[:200]]


@cache
def _nearest(key: str, known: tuple[str, ...]) -> str | None:
    return next(iter(get_close_matches(key, known, n=1, cutoff=0.8)), None)
