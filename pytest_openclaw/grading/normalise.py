"""One spelling for text that reads the same, whatever its typography or Markdown."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

import regex

from pytest_openclaw.core.text import parse_json

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_PLAIN_CHARACTERS = [
    (regex.compile(pattern), plain)
    for pattern, plain in (
        (r"\p{Default_Ignorable_Code_Point}+", ""),
        (r"[\x85\p{Zl}\p{Zp}]", "\n"),
        (r"[\p{Dash}\N{HYPHEN BULLET}\N{HEAVY MINUS SIGN}]", "-"),
        (r"[\u2018-\u201b\u2039\u203a\N{MODIFIER LETTER APOSTROPHE}\N{PRIME}\xb4]", "'"),
        (r"[\u201c-\u201f\xab\xbb\N{DOUBLE PRIME}]", '"'),
    )
]
_MANY_ACCENTS = regex.compile(r"[\p{M}\uff9e\uff9f]{30}(?=[\p{M}\uff9e\uff9f])")
# NFKC would make 102 of 10 squared, and 31/2 of three and a half.
_NOT_SUPERSCRIPT_OR_FRACTION = regex.compile(r"\P{No}+")
_OTHER_DIGIT = regex.compile(r"[^\D0-9]")
_MULTIPLICATION = regex.compile(r"(?<=\d)\*(?=\d)")
# CommonMark leaves these in `**Total:**5`, and in most Chinese and Japanese.
_LEFTOVER_BOLD = regex.compile(r"(?<!\d)\*\*|\*\*(?!\d)")
_INDENTED_FENCE = regex.compile(r"(?m)^[ \t]++(?=```|~~~)")
_JSON_ESCAPES = regex.compile(r"(?:\\u\p{AHex}{4})++")
_BLANKS = regex.compile(r"[ \t\n]{2,}+|[\t\n]")
_MARKS = {"strong_open": "**", "strong_close": "**", "list_item_open": "- ", "tr_open": "- "}


def normalise(text: str) -> str:
    """Plain hyphens, quotes, spaces, digits and line ends, and nothing invisible."""
    text = text.replace("\r\n", "\n")
    if text.isascii():
        return text
    for pattern, plain in _PLAIN_CHARACTERS:
        text = pattern.sub(plain, text)
    text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], digit[0])), text)
    return _NOT_SUPERSCRIPT_OR_FRACTION.sub(lambda run: _compose("NFKC", run[0]), text)


def as_written(text: str) -> str:
    """The text with one spelling for line ends and accented letters, and no other change."""
    return _compose("NFC", text.removeprefix("\N{BYTE ORDER MARK}").replace("\r\n", "\n"))


def _compose(form: Literal["NFC", "NFKC"], text: str) -> str:
    # Normalising a run of accents takes quadratic time, so a long one is broken up.
    return unicodedata.normalize(form, _MANY_ACCENTS.sub("\\g<0>\N{ZERO WIDTH SPACE}", text))


def readings(
    text: str, *, is_markdown: bool = False, spelling: Callable[[str], str] | None = None
) -> list[str]:
    """The forms in which text is matched, from the plainest to the text as written."""
    forms = [text]
    if is_markdown:
        forms = [strip_markdown(text), _strip_inline_markdown(text), text]
    spellings = (normalise, as_written) if spelling is None else (spelling,)
    return list(dict.fromkeys(spell(form) for spell in spellings for form in forms))


def guard_readings(text: str, *, is_markdown: bool = False) -> list[str]:
    """The forms in which forbidden text is looked for, starting with the text as written."""
    forms = readings(text, is_markdown=is_markdown)
    unescaped = _JSON_ESCAPES.sub(lambda escapes: parse_json(f'"{escapes[0]}"'), forms[0])
    return list(dict.fromkeys([*reversed(forms), unwrap(forms[0]), normalise(unescaped)]))


def unwrap(text: str) -> str:
    """With one space between words, also where a line was wrapped. Paragraphs stay apart."""
    return _BLANKS.sub(lambda blanks: " " if blanks[0].count("\n") < 2 else blanks[0], text)


def strip_markdown(text: str) -> str:
    """The words of rendered Markdown. Ordered lists keep their numbers, and tables their rows."""
    return "".join(_words(_parse(_MULTIPLICATION.sub(r"\\*", text)))).strip()


def outline(text: str) -> str:
    """Like `strip_markdown`, but with `**` around bold text and `- ` before each item and row."""
    return "".join(_words(_parse(_MULTIPLICATION.sub(r"\\*", text)), keep_marks=True))


def _strip_inline_markdown(text: str) -> str:
    """Without emphasis, escapes and links, but with the marks of headings, lists and tables."""
    return "".join(_words(_parser().parseInline(_MULTIPLICATION.sub(r"\\*", text))))


def code_blocks(text: str) -> list[tuple[str, str]]:
    """The language and the content of each block of code, at any depth of list or quotation."""
    tokens = _parse(_INDENTED_FENCE.sub("", text))
    blocks = (token for token in tokens if token.type in ("fence", "code_block"))
    return [(block.info.strip().lower(), block.content) for block in blocks]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Either rule would take whole lines out of the text.
    left_out = ["html_block", "reference"]
    return MarkdownIt("js-default", {"html": True, "maxNesting": 20}).disable(left_out)


@lru_cache(maxsize=16)
def _parse(text: str) -> "list[Token]":
    return _parser().parse(text)


def _words(tokens: Iterable["Token"], *, keep_marks: bool = False) -> Iterator[str]:
    for token in tokens:
        if token.children:
            yield from _words(token.children, keep_marks=keep_marks)
        elif token.type == "text":
            yield token.content if keep_marks else _LEFTOVER_BOLD.sub("", token.content)
        elif token.type == "html_inline":
            yield "\n" if token.content.lower().startswith("<br") else ""
        elif token.type == "list_item_open" and token.info:
            yield f"{token.info}{token.markup} "
        elif keep_marks and token.type in _MARKS:
            yield _MARKS[token.type]
        elif token.type in ("th_close", "td_close"):
            yield "\t"
        elif token.type in ("softbreak", "hardbreak", "tr_close"):
            yield "\n"
        elif token.type in ("paragraph_close", "heading_close"):
            yield "\n" if token.hidden else "\n\n"
        elif token.type in ("bullet_list_close", "ordered_list_close", "table_close"):
            yield "\n"
        else:
            yield token.content
