"""Finding the secrets in a text that say what they are, by their shape or by a label."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_SHAPED = re.compile(
    r"(?<![\w-])(?=[\w-]*\d)(?:(?:sk|pplx|tvly|xai|xox[a-z]|xapp|glpat|fc)-[\w-]{20,}"
    r"|(?:gh[opsur]|github_pat|gsk|hf|npm|ntn|[sr]k_live)_\w{20,}|AIza[\w-]{30,}"
    r"|\d{8,}:AA[\w-]{30,})|\bAKIA[A-Z0-9]{16}\b|\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]{40,}-----END [A-Z ]*PRIVATE KEY-----",
    re.ASCII,
)
_IN_PROTOCOL = re.compile(
    r"://[^/\s:@]+:([^/\s@${<\[]{4,})@"
    r"""|Authorization["']?[:=, ]+["']?Basic +([A-Za-z0-9+/]{8,}=*)(?![\w-])"""
    r"|\bBearer +(?![\w.]*[(\[])(?=[\w+/=-]*\d)([\w+/=-]{10,}(?:\.[\w+/=-]+)*)",
    re.ASCII | re.IGNORECASE,
)
_LABELLED = re.compile(
    r"(?P<label>(?P<password>pass(?:word|wd|phrase)|pwd|_pass)|token|secret|(?-i:_KEY)"
    r"|(?:api|secret|private|access|signing|encryption|license|master)[_ -]?key)"
    r"""["'`*]{0,3}[ \t]?(?P<sign>:=|[:=|])(?![=|:])[ \t*]*(?P<quote>["'`]?)"""
    # It ends where the next field of a query or a connection string begins.
    r"""(?P<value>(?:(?![;,&][\w ]+=|\\[nrt"])[^\s"'`]){1,4000})""",
    re.ASCII | re.IGNORECASE,
)
# A variable, a placeholder, a path, an address or a call.
_STANDS_FOR_ONE = re.compile(
    r"[$<{\[(%]|[~.]+/|/([a-z]+|Users)/|https?://|[\w.]+[(\[]|[A-Z]+(_[A-Z]+\d?|_\d)+$"
)
_NAME_IN_CODE = re.compile(r"[a-z]+\d{0,3}([_.]([a-z]+\d{0,3}|\d))+")
_IN_COMMAND = re.compile(
    r"(?:^|\s)(?:-p(?=\S*[A-Za-z])(?![a-z-]+(?:\s|$))(\S{4,})"
    r"|(?:-u ?|--user[= ])[^\s:]+:(?!\d{1,5}(?:\s|$))(\S+)"
    r"|--[\w-]*(?:key|token|secret|password)[= ](\S+))"
)


def find_secrets(text: str, *, is_code: bool = False) -> list[Span]:
    """In order. In code, what stands outside quotes is a name and not a value."""
    spans = [found.span() for found in _SHAPED.finditer(text)]
    spans += [found.span(found.lastindex or 0) for found in _IN_PROTOCOL.finditer(text)]
    for found in _LABELLED.finditer(text):
        value = found["value"] if found["quote"] else found["value"].rstrip(".,;)]}>*|")
        start = found.start("value")
        if _is_a_value(found, value) and (not is_code or _is_in_quotes(text, start)):
            spans.append((start, start + len(value)))
    return sorted(spans)


def secrets_in_command(command: str) -> Iterator[str]:
    return (found[found.lastindex or 0] for found in _IN_COMMAND.finditer(command))


def _is_a_value(found: re.Match[str], value: str) -> bool:
    if _STANDS_FOR_ONE.match(value):
        return False
    has_digit = bool(re.search(r"\d", value))
    if not found["password"]:
        is_mixed = has_digit and not value.replace("_", "").isdigit()
        return is_mixed and len(value) >= 10 and not _NAME_IN_CODE.fullmatch(value)
    is_assignment = found["sign"] == "=" and not found["quote"] and found["label"].islower()
    if is_assignment and _NAME_IN_CODE.fullmatch(value):
        return False
    # A short word, as in "Password: required", is prose.
    return (has_digit and len(value) >= 6) or (value.isalpha() and len(value) >= 16)


def _is_in_quotes(text: str, place: int) -> bool:
    before = text[text.rfind("\n", 0, place) + 1 : place]
    return any(before.count(quote) % 2 for quote in "\"'`")
