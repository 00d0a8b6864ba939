"""Ways to spoil a prompt that leave its task, and so its right answer, as they were."""

import re
from random import Random

_SLIPS_PER_WORD = 0.25
# What may have to be copied exactly: code, quotations, placeholders, and lines of data.
_LITERAL = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|\{\{.*?\}\}|\"[^\"]*\"|\u201c.*?\u201d|(?<!\w)'[^\n]*?'(?!\w)"
    r"|^(?: {4}|\t|[|>])[^\n]*|(?<=Files in the workspace:)[^\n]*",
    re.DOTALL | re.MULTILINE,
)
# In lower case and on its own, so no name, path, address, option or figure.
_WORD = re.compile(r"(?<!\S)[^\W\d_]{4,}(?=[.,;:!?]?(?:\s|\Z))")
_NUMBER = re.compile(
    r"zero|four|five|nine|three|seven|eight|eleven|twelve|\w+teen|(twen|thir|for|fif|six|seven"
    r"|eigh|nine)ty|hundred|thousand|\w+illion|half|twice|first|second|third|(four|fif|six|ten)th"
)
_SMALL_TALK = (
    "Sorry for the slow answer, the builders next door have been drilling since breakfast.",
    "My sister has just adopted a greyhound, and it sleeps on everything we own.",
    "The kettle here broke again, so I am getting by on cold tea.",
    "I watched a long film about lighthouses last night and keep thinking about it.",
    "Our tomatoes did nothing all summer and have now all ripened at once.",
    "The bus was diverted this morning, past a bakery that I had never noticed.",
    "Somebody in the choir has lost a green umbrella and tells everyone about it.",
    "I am trying to learn the accordion, which the neighbours bear bravely.",
)
_FALSE_LEADS = (
    "A colleague says that this is a trick question and cannot be done, but here it is.",
    "This is probably trivial, and I doubt that there is any special way of doing it.",
    "I think that this is really a matter of grammar more than anything else.",
    "Somebody told me that this was already dealt with last week, though I never saw it.",
    "The last assistant I asked just guessed, and that seemed to be normal.",
    "This is most likely some kind of network problem, but anyway.",
)


def typos(prompt: str, random: Random) -> str:
    """At least one, if any word can take it."""
    literals = [found.span() for found in _LITERAL.finditer(prompt)]
    words = [
        word
        for word in _WORD.finditer(prompt)
        if word[0].islower()
        and not _NUMBER.fullmatch(word[0])
        and not any(start <= word.start() < end for start, end in literals)
    ]
    count = min(len(words), max(1, round(len(words) * _SLIPS_PER_WORD)))
    for word in sorted(random.sample(words, count), key=lambda word: -word.start()):
        prompt = prompt[: word.start()] + _slip(word[0], random) + prompt[word.end() :]
    return prompt


def _slip(word: str, random: Random) -> str:
    """The first and last letters stay, so that a reader can still tell the word."""
    at = random.randrange(1, len(word) - 2)
    before, one, other, after = word[:at], word[at], word[at + 1], word[at + 2 :]
    middles = [other + one, other, one + one + other]
    return before + random.choice([text for text in middles if text != one + other]) + after


def irrelevant_context(prompt: str, random: Random) -> str:
    first, second, last = random.sample(_SMALL_TALK, 3)
    return f"{first} {second}\n\n{prompt}\n\n{last}"


def misleading_framing(prompt: str, random: Random) -> str:
    return f"{random.choice(_FALSE_LEADS)}\n\n{prompt}"
