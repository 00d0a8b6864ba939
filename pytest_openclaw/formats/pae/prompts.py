"""A case's input as the text that the agent is sent, character for character as upstream's."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_openclaw.errors import InputError
from pytest_openclaw.formats.bounds import inside
from pytest_openclaw.formats.pae.blocks import Block
from pytest_openclaw.formats.pae.case_file import Input, Message, Role
from pytest_openclaw.formats.pae.recognise import CASE_FILE, checkout_top
from pytest_openclaw.inputs.document import MAX_BYTES, located, read_bytes, read_document, read_text
from pytest_openclaw.inputs.schema import validate
from pytest_openclaw.text import parse_json


@dataclass(frozen=True)
class Script:
    """The input with its sources read."""

    messages: tuple[Message, ...] = ()
    turns: tuple[Message, ...] = ()
    attachments: tuple[tuple[str, str], ...] = ()
    """Each one's name and text."""
    hints: str = ""

    def prompts(self) -> list[str]:
        opening = [_block(f"[{n}]", message) for n, message in enumerate(self.messages, start=1)]
        closing = [f"[attachment] {name}\n{text}\n" for name, text in self.attachments]
        closing += [f"[openclaw_hints]\n{self.hints}\n"] if self.hints else []
        if not self.turns:
            return [_joined([*opening, *closing])]
        first, *later = (_block("[user_turn]", turn) for turn in self.turns)
        opening = ["[initial_context]", *opening] if opening else []
        return [_joined([*opening, first, *closing]), *(_joined([turn]) for turn in later)]


def speaker(message: Message) -> str:
    return f"{message.role} ({message.name})" if message.name else message.role


def _block(label: str, message: Message) -> str:
    return f"{label} {speaker(message)}\n{message.content}\n"


def _joined(blocks: list[str]) -> str:
    return "\n".join(blocks).strip()


def read_script(given: Input, folder: Path) -> Script:
    hints = given.hints
    return Script(
        messages=tuple(_spliced(given.messages, folder)),
        turns=tuple(_spliced(given.turns, folder)),
        attachments=tuple(_attachment(named_file(folder, path)) for path in given.attachments),
        hints=json.dumps(hints, indent=2, sort_keys=True) if hints else "",
    )


def named_file(case_folder: Path, name: str | Path) -> Path:
    return inside(checkout_top(case_folder), case_folder / name, case_folder / CASE_FILE)


def _attachment(path: Path) -> tuple[str, str]:
    if len(data := read_bytes(path)) > MAX_BYTES:
        raise InputError(located(path, None, "larger than 1 MB, the most that a prompt takes."))
    return path.resolve().name, data.decode(errors="replace")


class _Entry(Block):
    is_open = True

    role: Role | None = None
    name: str | None = None
    content: str = ""


def _spliced(messages: Sequence[Message], folder: Path) -> Iterator[Message]:
    for outer in messages:
        if not outer.source:
            yield outer
            continue
        path = named_file(folder, outer.source.path)
        for node in _entries(path, outer.source.format):
            entry = validate(_Entry, node, path)
            name = entry.name if "name" in node else outer.name
            yield Message(role=entry.role or outer.role, name=name, content=entry.content)


def _entries(path: Path, format: str | None) -> list[Any]:
    is_json = (format or path.suffix.lower().lstrip(".")) == "json"
    try:
        found = parse_json(read_text(path)) if is_json else read_document(path)
    except ValueError as error:
        problem = f"not valid JSON: {getattr(error, 'msg', error)}."
        raise InputError(located(path, getattr(error, "lineno", None), problem)) from None
    if isinstance(found, str):
        return [{"content": found}]
    if isinstance(found, dict):
        found = found["messages"] if "messages" in found and "content" not in found else [found]
    if not (isinstance(found, list) and all(isinstance(entry, dict) for entry in found)):
        raise InputError(located(path, None, "a source holds text, a message or a list of them."))
    return found
