"""The evidence as the judge reads it."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain

from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.text import printable, shorten
from pytest_openclaw.workspace.diff import describe
from pytest_openclaw.workspace.tree import FOLDER, changed_paths, find

MAX_CHARACTERS = 200_000
_MAX_PIECE_CHARACTERS = 40_000
_MAX_FILE_CHARACTERS = 20_000
_MAX_TOOL_CHARACTERS = 6_000
_MIN_PIECE_CHARACTERS = 200
_MAX_TOOL_CALLS = 200
_MAX_FILES = 100
_HIDDEN = "[model]"

Piece = tuple[str, str, int]
"""A heading, its text, and the most characters of that to show."""


def hider(evidence: Evidence, model_names: Collection[str]) -> Callable[[str], str]:
    """What takes the contestant's names out of a text."""
    # What the user wrote is the same for every contestant, so a name in it gives none away.
    given = "\n".join(turn.prompt for turn in evidence.trajectory.turns).lower()
    names = _name_pattern([name for name in model_names if name.lower() not in given])
    return lambda text: names.sub(_HIDDEN, text)


def fit(
    pieces: Iterable[Piece], hide: Callable[[str], str], cuts: list[str]
) -> list[tuple[str, str]]:
    """Each heading with as much of its text as there is room for. What is cut joins `cuts`."""
    cleaned = [(heading, printable(hide(text)), limit) for heading, text, limit in pieces]
    ceiling = _ceiling([min(len(text), limit) for _, text, limit in cleaned])
    shown = []
    for heading, text, limit in cleaned:
        limit = min(limit, ceiling)
        if len(text) > limit:
            cuts.append(f"{heading}: {len(text) - limit:,} characters cut")
        shown.append((heading, shorten(text, limit)))
    return shown


def lay_out(sections: Iterable[tuple[str, str]]) -> str:
    """Headings are ours. Every line from the trial starts with "| ", so none can pose as one."""
    return "\n\n".join(f"## {heading}\n{text}".replace("\n", "\n| ") for heading, text in sections)


class Dossier:
    def __init__(
        self, evidence: Evidence, outputs: Collection[str], model_names: Collection[str]
    ) -> None:
        self.cuts: list[str] = []
        """What the judge does not see whole."""
        pieces = chain(
            self._conversation(evidence), self._files(evidence, outputs), _services(evidence)
        )
        shown = fit(pieces, hider(evidence, model_names), self.cuts)
        self.text = lay_out(shown)
        # With and without the headings, and with a tool call's \n read as the line end that it is.
        bare = "\n".join(text for _, text in shown)
        self._quotable = [_letters(text) for text in (self.text, bare, _unescaped(bare))]

    def holds_quote(self, quote: str) -> bool:
        """Spacing, punctuation and case may differ, and "..." may stand for a gap."""
        return any(self._holds(spelling) for spelling in {quote, _unescaped(quote)})

    def _holds(self, quote: str) -> bool:
        parts = [part for part in map(_letters, re.split(r"\.\.\.|…", quote)) if part]
        if not parts:
            return bool(quote.strip(" .…|#\n")) and quote.strip() in self.text
        return any(_has_in_order(text, parts) for text in self._quotable)

    def _conversation(self, evidence: Evidence) -> Iterator[Piece]:
        trajectory = evidence.trajectory
        calls = list(enumerate(trajectory.tool_calls, start=1))
        if len(calls) > _MAX_TOOL_CALLS:
            self.cuts.append(f"{len(calls) - _MAX_TOOL_CALLS:,} tool calls left out in the middle")
            del calls[_MAX_TOOL_CALLS // 2 : -_MAX_TOOL_CALLS // 2]
        for number, turn in enumerate(trajectory.turns, start=1):
            fresh = " (in a new conversation)" if turn.new_conversation else ""
            yield f"Turn {number}: the user's message{fresh}", turn.prompt, _MAX_PIECE_CHARACTERS
            for index, call in calls:
                if call.turn == number:
                    asked = f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"
                    yield f"Tool call {index}", asked, _MAX_TOOL_CHARACTERS
                    yield f"Result of tool call {index}", call.result or "", _MAX_TOOL_CHARACTERS
            stopped = f" (it was stopped by its {turn.stopped} limit)" if turn.stopped else ""
            yield f"Turn {number}: the agent's reply{stopped}", turn.reply, _MAX_PIECE_CHARACTERS

    def _files(self, evidence: Evidence, outputs: Collection[str]) -> Iterator[Piece]:
        changed = changed_paths(evidence.seed, evidence.workspace)
        named = dict.fromkeys([*outputs, *sorted(changed, key=lambda path: path.count("/"))])
        paths = [path for path in named if find(evidence.workspace, path) != FOLDER]
        if len(paths) > _MAX_FILES:
            self.cuts.append(f"{len(paths) - _MAX_FILES:,} changed files left out")
        for number, path in enumerate(paths[:_MAX_FILES], start=1):
            entry = find(evidence.workspace, path)
            state = "changed" if path in evidence.seed else "created"
            if not entry:
                state = "deleted" if path in evidence.seed else "expected, but missing"
            elif path not in changed:
                state = "as it was given"
            content = entry.text if entry else ""
            if content is None:
                self.cuts.append(f"File {number}: not text")
                content = f"[not shown: {describe(entry)}]"
            heading = f"File {number} ({state}): path, then content"
            yield heading, f"{path}\n{content}", _MAX_FILE_CHARACTERS


def _services(evidence: Evidence) -> Iterator[Piece]:
    if not (history := evidence.services):
        return
    heading = "The services' own log of requests, which the agent could not alter"
    yield heading, history.describe_log(), _MAX_PIECE_CHARACTERS
    for name, items in history.describe_state().items():
        yield f"What the service {name} held at the end", items, _MAX_FILE_CHARACTERS


def _ceiling(sizes: list[int]) -> int:
    """The longest that a piece may be for all to fit: the long ones are cut, and equally."""
    room = MAX_CHARACTERS
    for index, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - index)
        if size > share:
            return max(share, _MIN_PIECE_CHARACTERS)
        room -= size
    return MAX_CHARACTERS


def _name_pattern(names: Collection[str]) -> re.Pattern[str]:
    """Matches a name however it is punctuated: MiniMax M2.7 as well as minimax-m2.7."""
    spellings = [
        r"[\W_]?".join(map(re.escape, words))
        for name in sorted(names, key=len, reverse=True)
        if (words := re.findall(r"[^\W_]+", name))
    ]
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(spellings) or '(?!)'})(?![^\W_])", re.IGNORECASE)


def _has_in_order(text: str, parts: list[str]) -> bool:
    position = 0
    for part in parts:
        # "the total is 41" is no quotation of "the total is 412".
        before, after = (r"(?<!\d)" * part[0].isdigit(), r"(?!\d)" * part[-1].isdigit())
        if not (found := re.compile(before + re.escape(part) + after).search(text, position)):
            return False
        position = found.end()
    return True


def _unescaped(text: str) -> str:
    return re.sub(r"\\[nrt]", " ", text)


def _letters(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
