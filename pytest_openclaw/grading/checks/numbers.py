"""Finding the numbers in text, as a reader would."""

import re
from collections.abc import Iterator
from decimal import MAX_PREC, Context, Decimal

# Every repetition is bounded or never given back, so the search takes linear time.
_TOKEN = re.compile(
    r"""
    (?=[-\u2212\u2013.\d])
    (?<![A-Za-z\d]) (?<![A-Za-z\d]_) (?<!\d\.)         # not inside a word such as Q3 or v1.5
    (?:
        (?:19|20)\d\d-(?:0[1-9]|1[0-2])(?:-\d\d)?(?!\d)  # dates and times are not numbers
            (?:T[\d:.]++(?:[-+][\d:]++)?)?
      | \d{1,4}/\d\d?/\d{1,4}(?!\d) | \d\d?-\d\d?-\d{4}(?!\d)
      | \d\d?:[0-5]\d(?::[0-5]\d)?(?!\d)
      | \d++(?:\.\d++){2,9}                            # nor are versions and addresses
      | (?P<minus>(?<![%)])[-\u2212\u2013][$€£¥]?)?
        (?P<digits>
            (?: (?:[1-9]\d{0,2}(?:,\d{3}(?!\d)){1,99} | \d++) (?:\.\d++)? | (?<!\.)\.\d++ )
            (?:[eE][-+]?\d{1,3}(?!\w))?
        )
    )
    """,
    re.VERBOSE | re.ASCII,
)
_EXACT = Context(prec=MAX_PREC)


def numbers_in(text: str) -> Iterator[Decimal]:
    """A number that is spelled the same way twice comes once."""
    seen = set()
    for token in _TOKEN.finditer(text):
        if token["digits"] and (spelling := token[0]) not in seen:
            seen.add(spelling)
            yield Decimal(("-" if token["minus"] else "") + token["digits"].replace(",", ""))


def is_within(candidate: Decimal, number: Decimal, tolerance: Decimal) -> bool:
    return _EXACT.subtract(number, tolerance) <= candidate <= _EXACT.add(number, tolerance)
