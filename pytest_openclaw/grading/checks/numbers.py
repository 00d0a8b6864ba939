"""Finding the numbers in normalised text, as a reader would."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import MAX_PREC, Context, Decimal
from functools import cache, lru_cache

import regex

_EXACT = Context(prec=MAX_PREC)
_FLOAT_DIGITS = Context(prec=12)
# The first that fits decides, so 1.234 and 1,234 are read as in English.
_LOCALES = ("en", "en_IN", "de")
_LIST_MARKER = regex.compile(
    r"""(?:^[ \t#*>-]{0,20}|(?<=[.;:,!?][ ])|(?=\(|step))
    (?: \bstep[ ](?P<n>\d{1,3})\b(?![.,]\d) | \(?(?P<n>\d{1,3})[.)]\**(?=[ \t]++\S) )""",
    regex.VERBOSE | regex.MULTILINE | regex.IGNORECASE,
)


@dataclass(frozen=True)
class WrittenNumber:
    """A number and its place in a text."""

    value: Decimal
    start: int
    end: int
    has_currency: bool = False


@cache
def _token() -> regex.Pattern[str]:
    from babel.numbers import list_currencies

    # Every repetition is bounded or never given back, so the search takes linear time.
    pattern = r"""
    (?(DEFINE) (?P<money> [A-Z]{0,2}\p{Sc} | (?<![A-Za-z])(?=[A-Z]{3})\L<codes>(?![A-Za-z]) ) )
    (?=[-.\dA-Z\p{Sc}])
    (?<![A-Za-z\d](?=[.\d])) (?<![A-Za-z\d]_) (?<!\d\.(?=\d))   # not in a word such as Q3 or v1.5
    (?:
        (?:19|20)\d\d-(?:0[1-9]|1[0-2])(?:-\d\d)?(?!\d)         # dates and times are not numbers
            (?:T[\d:.]++(?:[-+][\d:]++)?)?
      | \d{1,4}/\d\d?/\d{1,4}(?!\d) | \d\d?-\d\d?-\d{4}(?!\d)
      | \d\d?:[0-5]\d(?::[0-5]\d)?(?!\d)
      | \d{1,3}(?:\.\d{1,3}){3}(?![.,]?\d)                      # nor are addresses
      | (?P<minus>(?<![\p{Latin}\p{Cyrillic}\p{Greek}\d%)-])-)?
        (?: (?P<currency>(?&money)) [ ]? (?P<minus>-)? )?
        (?P<digits>
            (?<!\d[ ]) [1-9]\d{0,2} (?:[ ']\d{3}(?![\d:])){1,9} (?:[.,]\d++)?
          | \d++ (?:[.,]\d++){0,99} | (?<!\.)\.\d++
        )
        (?P<exponent>[eE][-+]?\d{1,3}(?!\w))?
        (?: [ ]? (?P<currency>(?&money)) (?![ ]?-?\d) )?
    )
    """
    return regex.compile(pattern, regex.VERBOSE, codes=list_currencies())


def numbers_in(text: str) -> Iterator[WrittenNumber]:
    markers = _list_markers(text)
    for token in _token().finditer(text):
        if not token["digits"] or token.start("digits") in markers:
            continue
        if (digits := _read(token["digits"])) is not None:
            value = Decimal(f"{token['minus'] or ''}{digits}{token['exponent'] or ''}")
            yield WrittenNumber(value, *token.span(), has_currency=bool(token["currency"]))
            continue
        # No locale writes a number so: it is a version, a date or a row of several numbers.
        for part in regex.finditer(r"[^, ']+", text, pos=token.start("digits"), endpos=token.end()):
            if regex.fullmatch(r"\d+(\.\d+)?", part[0]):
                sign = token["minus"] if part.start() == token.start("digits") else None
                yield WrittenNumber(Decimal(f"{sign or ''}{part[0]}"), *part.span())


@lru_cache(maxsize=256)
def _read(digits: str) -> str | None:
    """The number with a decimal point and no grouping."""
    from babel.numbers import get_group_symbol, parse_decimal

    if digits.replace(".", "", 1).isdecimal():
        return digits
    for locale in _LOCALES:
        grouped = regex.sub("[ ']", get_group_symbol(locale), digits)
        with suppress(ValueError, ArithmeticError):
            return f"{parse_decimal(grouped, locale, strict=True):f}"
    return None


def _list_markers(text: str) -> set[int]:
    """Where the numbers of a list or of steps stand: they count up from 1."""
    places, last = set(), 0
    markers = list(_LIST_MARKER.finditer(text))
    has_second = any(marker["n"] == "2" for marker in markers)
    for marker in markers:
        # In "Matches: 1. That is all." it is an answer.
        starts_a_list = marker["n"] == "1" and (
            not text.endswith((": 1.", ", 1."), 0, marker.end()) or has_second
        )
        is_line_start = text.endswith("\n", 0, marker.start())
        number = int(marker["n"])
        if starts_a_list or (last and (number == last + 1 or (is_line_start and number <= last))):
            places.add(marker.start("n"))
            last = max(last, number)
    return places


def without_float_error(value: Decimal) -> Decimal:
    """1234.5 for 1234.4999999999998, which is how a program prints a sum of floats."""
    _, digits, exponent = value.as_tuple()
    return _FLOAT_DIGITS.plus(value) if 15 <= len(digits) <= 17 and int(exponent) <= -7 else value


def is_same(one: Decimal, other: Decimal) -> bool:
    return one == other or without_float_error(one) == without_float_error(other)


def is_within(candidate: Decimal, number: Decimal, tolerance: Decimal) -> bool:
    low, high = _EXACT.subtract(number, tolerance), _EXACT.add(number, tolerance)
    return low <= candidate <= high or low <= without_float_error(candidate) <= high


def whole_number_pattern(wanted: str) -> str:
    """Matches the text, but not where a number at either end of it is part of a longer one."""
    before = after = ""
    if first := regex.match(r"\d+", wanted):
        before = r"(?<!\d)(?<!(?<![\d.])\d+\.)"
        if len(first[0]) == 3:
            before += r"(?<!(?<![\d,.:/-])\d{1,3}(?:,\d{3})*,)"
        elif regex.match(r"\d[:/ ]", wanted):  # 09:30 is 9:30, and 03 May is 3 May.
            before += "0?"
    if last := regex.search(r"(?r)(\d\.)?(\d+)\Z", wanted):
        after = r"0*+(?!\d)" if last[1] else r"(?!\d|\.0*+\d|,\d\d[ ]?\p{Sc})"
        if not last[1] and not regex.search(r"\d[-/:]\d+\Z", wanted) and len(last[2]) <= 3:
            # After a comma it is a field of a row, as in Ana,12,300.
            after += r"(?:(?<=\D,\d+)|(?!,\d{3}(?!\d)))"
    return before + regex.escape(wanted) + after
