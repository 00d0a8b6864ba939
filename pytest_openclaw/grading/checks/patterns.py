"""Regular expressions that cannot hang on what an agent wrote."""

import regex

from pytest_openclaw.errors import TrialError

MAX_SECONDS = 2


def check_pattern(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}.") from None
    return pattern


def search(pattern: str, text: str, *, ignore_case: bool) -> regex.Match[str] | None:
    flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
    try:
        return regex.search(pattern, text, flags, timeout=MAX_SECONDS)
    except (TimeoutError, MemoryError):
        raise TrialError(
            f"the pattern /{pattern}/ took over {MAX_SECONDS:g} s or too much memory. "
            "Simplify its repetitions."
        ) from None
