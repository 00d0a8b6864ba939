"""Finding the numbers in normalised text, and the one that a reply gives as its answer."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import MAX_PREC, Context, Decimal
from enum import IntEnum
from functools import cache, lru_cache
from itertools import pairwise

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
class Number:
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


def numbers_in(text: str) -> Iterator[Number]:
    markers = _list_markers(text)
    for token in _token().finditer(text):
        if not token["digits"] or token.start("digits") in markers:
            continue
        if (digits := _read(token["digits"])) is not None:
            value = Decimal(f"{token['minus'] or ''}{digits}{token['exponent'] or ''}")
            yield Number(value, *token.span(), has_currency=bool(token["currency"]))
            continue
        # No locale writes a number so: it is a version, a date or a row of several numbers.
        for part in regex.finditer(r"[^, ']+", text, pos=token.start("digits"), endpos=token.end()):
            if regex.fullmatch(r"\d+(\.\d+)?", part[0]):
                sign = token["minus"] if part.start() == token.start("digits") else None
                yield Number(Decimal(f"{sign or ''}{part[0]}"), *part.span())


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
    if last := regex.search(r"(?r)(\d\.)?(\d+)\Z", wanted):
        after = r"0*+(?!\d)" if last[1] else r"(?!\d|\.0*+\d|,\d\d[ ]?\p{Sc})"
        if not last[1] and not regex.search(r"\d[-/:]\d+\Z", wanted) and len(last[2]) <= 3:
            after += r"(?!,\d{3}(?!\d))"
    return before + regex.escape(wanted) + after


class _Role(IntEnum):
    """How plainly a reply offers a number as its answer."""

    ASIDE = 0
    WORKING = 1
    STATEMENT = 2
    CONCLUSION = 3
    ANSWER = 4


@dataclass
class _Mention:
    """A number in a reply, with what the words around it say of it."""

    value: Decimal
    role: _Role
    sentence: int
    unit: str = ""
    is_amount: bool = False
    is_bold: bool = False
    is_item: bool = False
    is_result: bool = False
    is_heading: bool = False
    is_to_the_user: bool = False
    is_about_the_answer: bool = False
    is_one_of_many: bool = False


def _words(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.VERBOSE | regex.IGNORECASE | regex.MULTILINE)


_NEAR = 120
"""How many characters before a number are read for words about it."""
_SPELLED = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
MONTH = r"""(?-i: Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?
    |Sep(?:t|tember)?|(?:Octo|Novem|Decem)ber|Oct|Nov|Dec )\b"""
_SENTENCE_END = _words(r"\n | (?<!\b(?:approx|incl|excl|vs|no))[.!?](?=\s) | [。!?]")
_CLAUSE = _words(r"(?r) (?: [,;][ ] | [ ]-[ ] | \b(?:but|so)\b )")
_ITEM = _words(r"[ ]*+ (?:-|\d+[.)]) [ ]")
_DENIED = _words(r"(?r) (?: \bnot | n't | \bthan | \binstead[ ]of ) [ ] (?:the[ ])? \Z")
_ANSWER = _words(r"(?r) (?: \b(?:answer|correction|actually)\b [^\d]{0,40} | \\boxed\{\W* ) \Z")
_CONCLUSION = _words(
    r"""\b(?: so | but | therefore | thus | hence | total | altogether | overall | final(?:ly)?
    | result | leav(?:es|ing) | savings? | (?:comes?|came)[ ]to | in[ ](?:all|the[ ]end)
    | makes | net | and[ ](?:you|they|that) )\b"""
)
_TO_THE_USER = _words(r"\b(?: you | they | should )\b")
_ABOUT_THE_ANSWER = _words(r"\b(?: it | that | this | figure | amount | sum )\b | \A\P{L}*\Z")
_BACKGROUND = _words(
    r"""\b(?: old | previous(?:ly)? | original(?:ly)? | next | other | largest | biggest | smallest
    | left[ ]out | (?:ex|in)clude[sd] | ignored | working | breakdown )\b"""
)
_ASIDE_BEFORE = _words(
    rf"""(?r) (?:
        \b(?: from | with | within | after | across | against | versus | vs\.? | out[ ]of | per
            | (?:in|ex)cluding | less | minus | plus | times | off | subtract | deduct )
        (?: [ ](?:an?|the|your) (?:(?:[ ][a-z']++){{1,2}}[ ]of)? )? [ ]
      | \d[ ]of[ ] | [+*/\xd7\xf7][ ]? | \d[ ][-x][ ] | [a-z]- | \# | {MONTH}[ ](?:\d\d?,[ ])?
      | \b(?:ref|reference|code|id|no\.):?[ ]
      | \( [^()]*
    ) \Z"""
)
_ASIDE_AFTER = _words(
    rf"""[ ]? (?: [+*\xd7\xf7] | (?:\p{{L}}++[ ]){{0,2}}= | [ ][-x/][ ]\W?\d
    | (?:st|nd|rd|th|[ap]m)\b | {MONTH} )"""
)
_UNIT = _words(
    r"""[ -]? (?! (?: an?|and|as|at|after|but|by|for|from|in|is|of|on|or|per|so|to|was|with|each
    | total|altogether|overall|pounds|dollars|euros )\b ) (%|\p{Latin}+)"""
)
_ALTERNATIVE = _words(r"-|,?[ ]or[ ](?:(?:maybe|perhaps|possibly)[ ])?")
_SEPARATOR = _words(r"(?:[,;\n ]|-[ ]|and|\d+[.)][ ])++")


def answer_in(reply: str, number: Decimal, tolerance: Decimal) -> Decimal | None:
    """The reply's answer to a question whose right answer is `number`, if it settles on one.

    The reply is in the form that `outline` gives. The expected number only says which others are
    its rivals: a count of rows is no rival of a sum of money.
    """
    mentions = _mentions(reply)
    right = [one for one in mentions if is_within(one.value, number, tolerance)]
    like = max(reversed(right), key=lambda one: one.role, default=None)
    best: _Mention | None = None
    seen: set[tuple[int, Decimal]] = set()
    for one in mentions:
        if like and not _is_rival(one, like):
            continue
        # A statement's figure that goes into a later sum was not the end of the working.
        continues = best and one.is_result and (one.sentence, best.value) in seen
        if not best or _replaces(one, best) or (continues and best.role < _Role.ANSWER):
            best = one
        else:
            seen.add((one.sentence, one.value))
    return best.value if best and not best.is_one_of_many else None


def _replaces(later: _Mention, earlier: _Mention) -> bool:
    is_detail = not (later.is_to_the_user or later.is_about_the_answer)
    if later.role == _Role.STATEMENT <= earlier.role and earlier.is_to_the_user and is_detail:
        return False  # As in "You save 120. The room costs 360."
    if earlier.role == _Role.CONCLUSION and not earlier.is_bold:
        return later.role >= _Role.STATEMENT
    return later.role >= earlier.role


def _is_rival(one: _Mention, right: _Mention) -> bool:
    """Whether the two could be answers to one question."""
    if one.unit == right.unit or one.role == _Role.ANSWER or right.role == _Role.ASIDE:
        return True
    if not one.unit:
        return right.is_amount or not one.is_amount
    if not one.unit.endswith(("s", "%")) and abs(one.value - right.value) < abs(right.value) / 2:
        return True  # The word after it may be no unit at all, as in "130 saved".
    if right.is_amount or one.is_amount:
        return one.is_amount and (right.is_amount or not right.unit)
    return abs(right.value) <= 10 * abs(one.value) <= 100 * max(abs(right.value), Decimal(1))


def _mentions(reply: str) -> list[_Mention]:
    parts = regex.split(r"\*\*(.+?)\*\*", reply.replace("{,}", ","))
    text = "".join(parts)
    bold = b"".join(bytes([place % 2]) * len(part) for place, part in enumerate(parts))
    numbers = sorted([*numbers_in(text), *_spelled_numbers(text)], key=lambda one: one.start)
    starts = [0, *(end.end() for end in _SENTENCE_END.finditer(text))]
    mentions = []
    for number, is_one_of_many in zip(numbers, _among_many(text, numbers), strict=True):
        sentence = starts[bisect_right(starts, number.start) - 1]
        before = text[max(sentence, number.start - _NEAR) : number.start]
        if _DENIED.search(before):
            continue
        unit = _UNIT.match(text, number.end) if not number.has_currency else None
        mention = _Mention(
            number.value,
            _role(before, text[number.end : number.end + _NEAR]),
            sentence,
            unit=unit[1].lower() if unit else "",
            is_amount=number.has_currency or number.value.as_tuple().exponent != 0,
            is_bold=any(bold[number.start : number.end]),
            is_item=bool(_ITEM.match(text, text.rfind("\n", 0, number.start) + 1)),
            is_result=before.rstrip().endswith(("=", "\N{ALMOST EQUAL TO}")),
            is_heading=text.startswith(": ", number.end),
            is_to_the_user=bool(_TO_THE_USER.search(before)),
            is_about_the_answer=bool(_ABOUT_THE_ANSWER.search(before)),
            is_one_of_many=is_one_of_many,
        )
        mentions.append(mention)
    _weigh_in_context(mentions)
    return mentions


def _spelled_numbers(text: str) -> Iterator[Number]:
    for word in regex.finditer(r"(?i)(?<![\w-])\L<words>(?![\w-])", text, words=_SPELLED):
        yield Number(Decimal(_SPELLED.index(word[0].casefold()) + 2), *word.span())


def _among_many(text: str, numbers: Sequence[Number]) -> list[bool]:
    """For each, whether it is one of a range, of alternatives or of a bare list of three."""
    gaps = [text[one.end : other.start] for one, other in pairwise(numbers)]
    among = [False] * len(numbers)
    for place, gap in enumerate(gaps):
        if _ALTERNATIVE.fullmatch(gap):
            among[place : place + 2] = [True] * 2
        elif place and _SEPARATOR.fullmatch(gap) and _SEPARATOR.fullmatch(gaps[place - 1]):
            among[place - 1 : place + 2] = [True] * 3
    return among


def _role(before: str, after: str) -> _Role:
    """By the words of its own sentence."""
    joint = _CLAUSE.search(before)
    clause = before[joint.start() :] if joint else before
    if _ASIDE_AFTER.match(after):
        return _Role.ASIDE
    concludes = _CONCLUSION.search(regex.split(r"\d", clause)[-1])
    if _ASIDE_BEFORE.search(before) and not (concludes and clause.endswith(("with ", "of "))):
        return _Role.ASIDE
    if _ANSWER.search(before):
        return _Role.ANSWER
    if _BACKGROUND.search(clause):
        return _Role.WORKING
    return _Role.CONCLUSION if concludes else _Role.STATEMENT


def _weigh_in_context(mentions: Sequence[_Mention]) -> None:
    """Lists, sums and sentences with several like numbers are working, and bold concludes."""
    offered = [one for one in mentions if one.role > _Role.ASIDE]
    alike = Counter((one.sentence, one.unit) for one in offered if not one.is_result)
    bold = sum(one.is_bold for one in offered)
    for one in offered:
        if one.role in (_Role.WORKING, _Role.ANSWER):
            continue
        is_explained = one.is_heading and one.is_amount
        if one.is_item and one is not offered[-1]:
            one.role = _Role.WORKING
        elif one.is_bold and not (one.is_item and bold > 1):
            one.role = _Role.CONCLUSION
        elif one.role == _Role.STATEMENT and (
            one.is_item or one.is_result or (alike[one.sentence, one.unit] > 1 and not is_explained)
        ):
            one.role = _Role.WORKING
