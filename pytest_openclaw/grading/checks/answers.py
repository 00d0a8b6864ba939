"""Telling the number that a reply gives as its answer from its working and its asides.

A reply either leads with its answer or works towards it. So the answer is the first figure that it
states, unless a later one is worded as an outcome.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from itertools import pairwise

import regex

from pytest_openclaw.grading.checks.numbers import WrittenNumber, is_within, numbers_in


def _words(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.VERBOSE | regex.IGNORECASE | regex.MULTILINE)


MONTH = r"""(?-i: Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?
    |Sep(?:t|tember)?|(?:Octo|Novem|Decem)ber|Oct|Nov|Dec )\b"""
_NEAR = 120
"""How many characters on each side of a number are read for words about it."""
_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SPELLED = {word: value for value, word in enumerate(_SMALL)} | {
    word: value * 10 for value, word in enumerate(_TENS, start=2)
}
_SPELLED_NUMBER = _words(
    rf"""(?<![\w-] | (?:hundred|thousand)[ ](?:and[ ])?)
    (?! (?<! \A\W* | \b(?:only|just|exactly|is|found)[ ] ) one\b )   # Mostly it is a pronoun.
    (?> (?:{"|".join(_TENS)}) (?:[ -](?:{"|".join(_SMALL[1:10])})\b)? | (?:{"|".join(_SMALL)})\b )
    (?![\w-] | [ ](?:hundred|thousand|million))"""
)
_SENTENCE_END = _words(r"\n | (?<!\b(?:approx|incl|excl|vs|no))[.!?](?=\s) | [。!?]")
_CLAUSE = _words(r"(?r) (?: [,;][ ] | [ ]-[ ] | \b(?:but|so)\b )")
_ITEM = _words(r"[ ]*+ (?:-|\d+[.)]) [ ]")
_DENIED = _words(r"(?r) (?: \bnot | n't | \bthan | \binstead[ ]of ) [ ] (?:the[ ])? \Z")
_ASIDE_BEFORE = _words(
    rf"""(?r) (?:
        \b(?: from | with | within | after | across | against | versus | vs\.? | out[ ]of | per
            | (?:in|ex)cluding | less | minus | plus | times | above | below | off
            | subtract | deduct | an? | the | these | all | your )
        (?: [ ](?:an?|the|your) (?:(?:[ ][a-z']++){{1,2}}[ ]of)? )? [ ]
      | [\d%][ ]of[ ] | [+*/\xd7\xf7][ ]? | \d[ ][-x][ ] | [a-z]- | \# | {MONTH}[ ](?:\d\d?,[ ])?
      | \b(?:ref|reference|code|id|no\.):?[ ]
      | \( [^()]* | \A\W* (?:after|at|with) (?:[ ][a-z]+ing)? [ ]
    ) \Z"""
)
_ASIDE_AFTER = _words(
    rf"""[ ]? (?: [+*\xd7\xf7] | (?:[^=.,;:(\n]|[.,]\d)*+ =
    | (?:st|nd|rd|th|[ap]m|less[ ]the|minus|plus)\b | {MONTH} )"""
)
_ANSWER = _words(
    r"""(?r) (?: \b(?:answer|correction|actually|wait|(?:correct|right|real)[ ](?:total|figure))\b
    [^\d]{0,40} | \\boxed\{\W* ) \Z"""
)
_BACKGROUND = _words(
    r"""\b(?: old | previous(?:ly)? | original(?:ly)? | next | other | largest | biggest | smallest
    | left[ ]out | (?:ex|in)clude[sd] | ignored | working | breakdown | before | note
    | would[ ]have | otherwise | the[ ]remaining
    | last[ ](?:week|month|year) | I(?:'ve)?[ ](?:read|opened|checked|searched|went) )\b"""
)
_BACKGROUND_AFTER = _words(r"[ ] (?:\p{L}++[ ]){0,2} before \b")
_CONCLUSION = _words(
    r"""\b(?: so | therefore | thus | hence | final(?:ly)? | result | leav(?:es|ing) | savings?
    | (?<=\A\W*|\b(?:the|a|grand|in|your)[ ]) total | in[ ](?:all|the[ ]end) | altogether | overall
    | (?:but|and)[ ](?:it|that) | (?:that|which)[ ](?:makes|gives|means) | giving | making
    | bring(?:s|ing) | combined | due )\b"""
)
_SUM = _words(
    r"[=\N{ALMOST EQUAL TO}][ ]?\Z | \b(?:totals? | (?:comes?|came|up)[ ]to | makes? | chose)\b"
    r"| \bcheape(?:r|st)\b"
)
_TO_THE_USER = _words(r"\b(?: you | they[ ](?:pay|owe) | should )\b")
_ENDS_THE_REPLY = _words(r"(?:[ ](?:an?|per)\b)? (?:[ ]?[\p{L}%]++)? \W*+ \Z")
_UNIT = _words(
    r"""[ -]? (?! (?: an?|and|as|at|after|but|by|for|from|in|is|of|on|or|per|so|to|was|with|each
    | total|altogether|overall|pounds|dollars|euros )\b ) (%|\p{Latin}+)"""
)
_ALTERNATIVE = _words(r"-|[ ]or[ ]|,?[ ]or[ ](?:maybe|perhaps|possibly)[ ]")
_SEPARATOR = _words(r"(?:[,;\n ]|-[ ]|and|\d+[.)][ ])++")


class _Role(IntEnum):
    """How plainly a reply offers a number as its answer."""

    ASIDE = 0
    DETAIL = 1
    STATEMENT = 2
    SUM = 3
    TO_THE_USER = 4
    CONCLUSION = 5
    EMPHASISED = 6
    """In bold, or alone in the last paragraph."""
    SO = 7
    """In a sentence that opens with that word."""
    ANSWER = 8


@dataclass(frozen=True)
class _Mention:
    """A number in a reply, with what the words around it say of it."""

    value: Decimal
    role: _Role
    unit: str
    is_amount: bool
    is_result: bool
    is_one_of_many: bool


def answer_in(reply: str, number: Decimal, tolerance: Decimal) -> Decimal | None:
    """The reply's answer to a question whose right answer is `number`, if it settles on one.

    The reply is in the form that `outline` gives. The expected number only says which others are
    its rivals: a count of rows is no rival of a sum of money.
    """
    mentions = list(_mentions(reply))
    right = [one for one in mentions if is_within(one.value, number, tolerance)]
    like = max(reversed(right), key=lambda one: one.role, default=None)
    best, is_lead = None, True
    for one in mentions:
        if (not like or _is_rival(one, like)) and (not best or _replaces(one, best, is_lead)):
            best, is_lead = one, not best or best.role <= _Role.DETAIL
    return best.value if best and not best.is_one_of_many else None


def _replaces(later: _Mention, best: _Mention, is_lead: bool) -> bool:
    """`is_lead` when `best` is the first figure that the reply states."""
    if best.role in (_Role.STATEMENT, _Role.SUM, _Role.CONCLUSION, _Role.SO):
        return later.role >= _Role.SUM
    if best.role == _Role.TO_THE_USER:  # As in "You save 120. The rooms come to 360."
        return later.role >= (_Role.TO_THE_USER if is_lead else _Role.SUM)
    return later.role >= best.role


def _is_rival(one: _Mention, right: _Mention) -> bool:
    """Whether the two could be answers to one question."""
    if one.unit == right.unit or one.role == _Role.ANSWER or right.role == _Role.ASIDE:
        return True
    if one.is_result and right.is_result:  # Steps of one calculation, whatever their units.
        return True
    if not one.unit:
        return right.is_amount or not one.is_amount
    if not one.unit.endswith(("s", "%")) and abs(one.value - right.value) < abs(right.value) / 2:
        return True  # The word after it may be no unit at all, as in "130 saved".
    if right.is_amount or one.is_amount:
        return one.is_amount and (right.is_amount or not right.unit)
    return abs(right.value) <= 10 * abs(one.value) <= 100 * max(abs(right.value), Decimal(1))


def _mentions(reply: str) -> Iterator[_Mention]:
    parts = regex.split(r"\*\*(.+?)\*\*", reply.replace("{,}", ","))
    text = "".join(parts)
    bold = b"".join(bytes([place % 2]) * len(part) for place, part in enumerate(parts))
    numbers = sorted([*numbers_in(text), *_spelled_numbers(text)], key=lambda one: one.start)
    starts = [0, *(end.end() for end in _SENTENCE_END.finditer(text))]
    for number, is_one_of_many in zip(numbers, _among_many(text, numbers), strict=True):
        sentence = starts[bisect_right(starts, number.start) - 1]
        before = text[max(sentence, number.start - _NEAR) : number.start]
        if _DENIED.search(before):
            continue
        unit = None if number.has_currency else _UNIT.match(text, number.end)
        yield _Mention(
            number.value,
            _role(text, number, before, is_bold=any(bold[number.start : number.end])),
            unit=unit[1].lower() if unit else "",
            is_amount=number.has_currency or number.value.as_tuple().exponent != 0,
            is_result=before.rstrip().endswith("="),
            is_one_of_many=is_one_of_many,
        )


def _role(text: str, number: WrittenNumber, before: str, *, is_bold: bool) -> _Role:
    """`before` is the number's sentence, as far as the number."""
    after = text[number.end : number.end + _NEAR]
    line = text[max(number.start - 4 * _NEAR, 0) : number.start].rpartition("\n")[2]
    joint = _CLAUSE.search(before)
    clause = before[joint.start() :] if joint else before
    own_words = regex.split(r"\d", clause)[-1]
    concludes = _CONCLUSION.search(own_words)
    is_governed = _ASIDE_BEFORE.search(before) and not (
        concludes and clause.endswith(("with ", "of "))
    )
    if is_governed or _ASIDE_AFTER.match(after):
        return _Role.ASIDE
    if _ANSWER.search(before):
        return _Role.ANSWER
    if _BACKGROUND.search(clause) or _BACKGROUND_AFTER.match(after):
        return _Role.DETAIL
    closes = _ENDS_THE_REPLY.match(after) and not regex.search(r"\d", before)
    is_last_line = closes and not regex.search(r"\p{L}[^:]*\Z", line)
    if _ITEM.match(line) and not (concludes or _TO_THE_USER.search(own_words)):
        return _Role.DETAIL
    if is_bold or (is_last_line and text.endswith(f"\n\n{line}", 0, number.start)):
        return _Role.EMPHASISED
    if concludes:
        return _Role.SO if before.lstrip().startswith(("So ", "So, ")) else _Role.CONCLUSION
    if _TO_THE_USER.search(own_words):
        return _Role.TO_THE_USER
    return _Role.SUM if closes or _SUM.search(own_words) else _Role.STATEMENT


def _spelled_numbers(text: str) -> Iterator[WrittenNumber]:
    for found in _SPELLED_NUMBER.finditer(text):
        value = sum(_SPELLED.get(word, 0) for word in regex.split("[ -]", found[0].casefold()))
        yield WrittenNumber(Decimal(value), *found.span())


def _among_many(text: str, numbers: Sequence[WrittenNumber]) -> list[bool]:
    """For each, whether it is one of a range, of alternatives or of a bare list of three."""
    gaps = [text[one.end : other.start] for one, other in pairwise(numbers)]
    among = [False] * len(numbers)
    for place, gap in enumerate(gaps):
        if _ALTERNATIVE.fullmatch(gap):
            among[place : place + 2] = [True] * 2
        elif place and _SEPARATOR.fullmatch(gap) and _SEPARATOR.fullmatch(gaps[place - 1]):
            among[place - 1 : place + 2] = [True] * 3
    return among
