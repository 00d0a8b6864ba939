"""The parts of a text that differ from one run to the next without anything being wrong."""

import re
from collections.abc import Mapping, Sequence

import regex

from pytest_openclaw.errors import TrialError
from pytest_openclaw.grading.checks.patterns import MAX_SECONDS
from pytest_openclaw.secrets import MASK

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_WEEKDAY = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT|[+-]\d\d:?\d\d))?"

_IDS = (
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    r"\b[0-9A-F]{32}\b",  # A browser's tab. A checksum is in lower case, and does count.
    r'(?<=CONTENT id=\\*")[0-9a-f]{16}',
    r"(?<=agent:main:)[0-9a-f]{12}\b",
    r"(?<=\(session )[a-z0-9-]+(?=, pid )",
    r'(?<=\bpid\\*"?:? )\d+',
    r"(?<=(?:127\.0\.0\.1|localhost):)\d{4,5}\b",
)
_DATES = (
    rf"\b{_WEEKDAY}\d{{4}}-\d\d-\d\d(?:[T ]{_TIME})?",
    rf"\b{_WEEKDAY}{_MONTH} +\d\d?(?:st|nd|rd|th)?,? "
    rf"(?:{_TIME}(?: \d{{4}})?|\d{{4}}(?: - {_TIME})?)",
    rf"\b{_WEEKDAY}\d\d? {_MONTH} \d{{4}}(?: {_TIME})?",
    r"\b1[7-9]\d{11}\b",  # Milliseconds since 1970.
    r'(?<=Ms\\*": )\d+',
)
_NAMES_A_PROCESS = r"(?<=\bkill(?: -\w+| \d+)* |\bpid\W{1,4}|-p |/proc/|(?:\.1|localhost):)"
# What `ls -l` says of the owner, the disk and the time depends on the sandbox, not on the work.
_LISTING = re.compile(
    r"^total \d+(?=\n[-dl][-rwx]{2})"
    rf"|^([-dl])[-rwxsStT]{{9}}[.+@]? +\d+ +\S+ +\S+ +(\S+) {_MONTH} +\d+ +[\d:]+ ",
    re.MULTILINE,
)


def hollow(text: str, places: Mapping[str, str]) -> str:
    """The text with a sandbox's own paths and addresses replaced by their names."""
    for name, place in sorted(places.items(), key=lambda item: len(item[1]), reverse=True):
        text = re.sub(
            rf"(?:(?<![\w.-])|(?<=\\n)){re.escape(place)}(?![\w-])", f"{{{{@{name}}}}}", text
        )
    return text


def fill(text: str, places: Mapping[str, str]) -> str:
    return re.sub(r"\{\{@([\w-]+)\}\}", lambda found: places.get(found[1], found[0]), text)


def mask(text: str, own_masks: Sequence[str] = ()) -> tuple[str, list[str]]:
    """The text without its dates and ids, and those ids. A case's own masks count as ids."""
    ids = []

    def note(found: regex.Match[str]) -> str:
        ids.append(found[0])
        return "<id>"

    # A secret that can be filled in again has a name; on another machine it may only be masked.
    text = re.sub(r"\{\{@env_\w+\}\}", MASK, text)
    for pattern in own_masks:
        try:
            text = regex.sub(pattern, note, text, flags=regex.MULTILINE, timeout=MAX_SECONDS)
        except TimeoutError:
            raise TrialError(f"The mask /{pattern}/ took over {MAX_SECONDS} s.") from None
    text = regex.sub("|".join(_IDS), note, _LISTING.sub(_plain_listing, text))
    return regex.sub("|".join(_DATES), "<date>", text), ids


def _plain_listing(found: re.Match[str]) -> str:
    kind, size = found.groups()
    return f"file {size} " if kind == "-" else {"d": "folder ", "l": "link "}.get(kind, "total")


def rename(text: str, new_ids: Mapping[str, str]) -> str:
    if not new_ids:
        return text
    # A short number is a pid or a port only where one is expected, and not in `head -n 57`.
    known = "|".join(
        (_NAMES_A_PROCESS if old.isdigit() and len(old) < 6 else "") + regex.escape(old)
        for old in sorted(new_ids, key=len, reverse=True)
    )
    return regex.sub(rf"(?<!\w)(?:{known})(?!\w)", lambda found: new_ids[found[0]], text)
