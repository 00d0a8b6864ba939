"""Which names can be a tag. Every tag becomes a pytest marker."""

import re

# Markers that make pytest or a common plugin act, and the words of a -m expression.
_TAKEN = frozenset(
    {
        *("skip", "skipif", "xfail", "parametrize", "usefixtures", "filterwarnings"),
        *("tryfirst", "trylast", "xdist_group", "timeout", "flaky", "repeat", "asyncio", "anyio"),
        *("judge", "openclaw", "and", "or", "not"),
    }
)


def is_marker_name(name: str) -> bool:
    return bool(re.fullmatch(r"[^\W_][\w.+-]*", name))


def why_not_a_tag(name: str) -> str | None:
    if name in _TAKEN:
        return f"'{name}' cannot be a tag or domain: as a pytest marker it has another meaning."
    if "," in name:
        return f"'{name}' cannot be a tag. Write several as [{name}]."
    if not is_marker_name(name):
        return f"'{name}' cannot be a tag: use one word of letters, digits, '-' and '_'."
    return None
