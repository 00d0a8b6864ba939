"""Regular expressions and other library code, with a time limit for what an agent wrote."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import regex

from pytest_openclaw.core.errors import TrialError

if TYPE_CHECKING:
    from jsonpath import JSONPathEnvironment

MAX_SECONDS = 2
LIBRARY_SECONDS = 10
"""For library code with no limit of its own, such as a schema's patterns or a JSONPath."""
MAX_SIZE = 200_000
"""Of a pattern with its repetitions written out, which is what the library compiles."""

_TOKEN = r"""(?xs) \(\?\#[^)]*\) | \\. | \[\^?\]?(?:\[:\^?\w+:\]|\\.|[^]\\])*\]
    | (?:(?P<once>\+) | [*?] | \{(?P<least>[\d\s]*)(?:,[\d\s]*)?\}) [?+]? | ."""
_VERBOSE = r"\(\?[a-zA-Z01]*x"


def check_pattern(pattern: str) -> str:
    check_size(pattern)
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}.") from None
    return pattern


def check_size(pattern: str) -> None:
    """Refuse a pattern whose nested repetitions would use up the memory while it is compiled."""
    if regex.search(_VERBOSE, pattern):
        pattern = regex.sub(r"(?s)(\\.|\[(?:\\.|[^]\\])*\])|\s|#[^\n]*", r"\1", pattern)
    open_groups: list[int] = []
    size = last = 0
    for token in regex.finditer(_TOKEN, pattern):
        if token[0] == "(":
            open_groups.append(size)
        elif token[0] == ")" and open_groups:
            last = size - open_groups.pop()
        elif token["once"] or token["least"]:
            copies = last * int("".join((token["least"] or "1").split())[:10] or 0)
            size, last = size + copies, last + copies
        else:
            size, last = size + 1, 1
        if size > MAX_SIZE:
            raise ValueError(
                f"its repetitions multiply to more than {MAX_SIZE:,} parts. Use smaller counts."
            )


def check_literals(path: str) -> None:
    """Refuse such a pattern in a JSONPath's `match` or `search`."""
    for literal in regex.finditer(r"""(['"])((?:\\.|(?!\1).)*)\1\s*\)""", path):
        check_size(literal[2].replace("\\\\", "\\"))


@cache
def json_paths() -> "JSONPathEnvironment":
    """The compiler of JSONPaths. The library is slow to import, and few cases need it."""
    from jsonpath import JSONPathEnvironment
    from jsonpath.function_extensions import Match, Search

    class LimitedMatch(Match):
        """JSONPath's `match`, which refuses a pattern that is too large."""

        def check_cache(self, pattern: str) -> Any:
            try:
                check_size(pattern)  # It may come from the agent's own document.
            except ValueError as error:
                raise TrialError(f"a pattern in the JSONPath cannot be used: {error}") from None
            return super().check_cache(pattern)

    class LimitedSearch(Search, LimitedMatch):
        """JSONPath's `search`, with the same limit."""

    environment = JSONPathEnvironment()
    environment.function_extensions.update(match=LimitedMatch(), search=LimitedSearch())
    return environment


def search(pattern: str, text: str, *, ignore_case: bool) -> regex.Match[str] | None:
    flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
    try:
        return regex.search(pattern, text, flags, timeout=MAX_SECONDS)
    except (TimeoutError, MemoryError):
        raise TrialError(
            f"the pattern /{pattern}/ took over {MAX_SECONDS:g} s or too much memory. "
            "Simplify its repetitions."
        ) from None


class _Expired(BaseException):
    """The time limit was reached. It is no Exception, since a library might catch that."""


@contextmanager
def time_limit(what: str) -> Iterator[None]:
    """Counts processor time, so a busy machine changes nothing and SIGALRM stays others'."""
    if threading.current_thread() is not threading.main_thread():  # Only it gets signals.
        yield
        return

    def expire(*_: object) -> None:
        raise _Expired

    previous = signal.signal(signal.SIGVTALRM, expire)
    try:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, LIBRARY_SECONDS)
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except _Expired:
        raise TrialError(f"{what} took over {LIBRARY_SECONDS:g} s. Simplify it.") from None
    finally:
        signal.signal(signal.SIGVTALRM, previous)
