"""Telling the number that a reply gives as its answer from its working and its asides."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from itertools import pairwise

import regex

from pytest_openclaw.grading.checks.numbers import WrittenNumber, is_within, numbers_in


class _Role(IntEnum):
    """How plainly a reply offers a number as its answer."""

    ASIDE = 0
    BACKGROUND = 1
    WORKING = 2
    STATEMENT = 3
    CONCLUSION = 4
    ANSWER = 5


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
    is_explained: bool = False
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
_ANSWER = _words(
    r"(?r) (?: \b(?:answer|correction|actually|wait)\b [^\d]{0,40} | \\boxed\{\W* ) \Z"
)
_CONCLUSION = _words(
    r"""\b(?: so | but | therefore | thus | hence | total | altogether | overall | final(?:ly)?
    | result | leav(?:es|ing) | savings? | (?:comes?|came)[ ]to | in[ ](?:all|the[ ]end)
    | makes | gives | net | and[ ](?:you|they|that) )\b"""
)
_TO_THE_USER = _words(r"\b(?: you | they | should )\b")
_ABOUT_THE_ANSWER = _words(r"\b(?: it | that | this | figure | amount | sum )\b | \A\P{L}*\Z")
_BACKGROUND = _words(
    r"""\b(?: old | previous(?:ly)? | original(?:ly)? | next | other | largest | biggest | smallest
    | left[ ]out | (?:ex|in)clude[sd] | ignored | working | breakdown | before | note )\b"""
)
_BACKGROUND_AFTER = _words(r"[ ] (?:\p{L}++[ ]){0,2} before \b")
_EXPLAINED = _words(r"(?:[ ]\p{L}++){0,2} :[ ]")
_ASIDE_BEFORE = _words(
    rf"""(?r) (?:
        \b(?: from | with | within | after | across | against | versus | vs\.? | out[ ]of | per
            | (?:in|ex)cluding | less | minus | plus | times | above | below | off
            | subtract | deduct )
        (?: [ ](?:an?|the|your) (?:(?:[ ][a-z']++){{1,2}}[ ]of)? )? [ ]
      | [\d%][ ]of[ ] | [+*/\xd7\xf7][ ]? | \d[ ][-x][ ] | [a-z]- | \# | {MONTH}[ ](?:\d\d?,[ ])?
      | \b(?:ref|reference|code|id|no\.):?[ ]
      | \( [^()]*
    ) \Z"""
)
_ASIDE_AFTER = _words(
    rf"""[ ]? (?: [+*\xd7\xf7] | (?:\p{{L}}++[ ]){{0,2}}= | [ ][-x/][ ]\W?\d[^\n=]*+=
    | (?:st|nd|rd|th|[ap]m|less[ ]the|minus|plus)\b | {MONTH} )"""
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
            is_explained=bool(_EXPLAINED.match(text, number.end)),
            is_to_the_user=bool(_TO_THE_USER.search(regex.split(r"\d", before)[-1])),
            is_about_the_answer=bool(_ABOUT_THE_ANSWER.search(before)),
            is_one_of_many=is_one_of_many,
        )
        mentions.append(mention)
    _weigh_in_context(mentions)
    return mentions


def _spelled_numbers(text: str) -> Iterator[WrittenNumber]:
    for word in regex.finditer(r"(?i)(?<![\w-])\L<words>(?![\w-])", text, words=_SPELLED):
        yield WrittenNumber(Decimal(_SPELLED.index(word[0].casefold()) + 2), *word.span())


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
    if _BACKGROUND.search(clause) or _BACKGROUND_AFTER.match(after):
        return _Role.BACKGROUND
    return _Role.CONCLUSION if concludes else _Role.STATEMENT


def _weigh_in_context(mentions: Sequence[_Mention]) -> None:
    """Lists, sums and sentences with several like numbers are working, and bold concludes."""
    offered = [one for one in mentions if one.role > _Role.ASIDE]
    alike = Counter((one.sentence, one.unit) for one in offered if not one.is_result)
    bold = sum(one.is_bold for one in offered)
    for one in offered:
        if one.role in (_Role.BACKGROUND, _Role.ANSWER):
            continue
        stands_out = one.is_to_the_user or (one.is_explained and one.is_amount)
        if one.is_item and one is not offered[-1]:
            one.role = _Role.WORKING
        elif one.is_bold and not (one.is_item and bold > 1):
            one.role = _Role.CONCLUSION
        elif one.role == _Role.STATEMENT and (
            one.is_item or one.is_result or (alike[one.sentence, one.unit] > 1 and not stands_out)
        ):
            one.role = _Role.WORKING
