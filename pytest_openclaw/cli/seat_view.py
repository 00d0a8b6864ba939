"""A request as a solver reads it: only what is new, given what the trial has shown them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher, unified_diff
from typing import Any

from pytest_openclaw.core.seat import SeatAnswer, SeatMessage, SeatRequest
from pytest_openclaw.core.text import counted, digest, printable

_WORTH_A_REFERENCE = 300
"""The length from which a message that comes again is only named."""


@dataclass
class ShownSoFar:
    """What a solver has been shown in one trial. Messages and tools are kept as digests."""

    attempt: int = 1
    systems: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    conversations: list[dict[str, Any]] = field(default_factory=list)
    """Of each: its `system` prompt's index, its `tools` and its `messages`."""
    texts: dict[str, int] = field(default_factory=dict)
    """The request in which each long message was shown."""

    def conversation_of(self, request: SeatRequest) -> int:
        """The index of the one that shares the most of the agent's messages, or of a new one."""
        own = {_key(one) for one in request["messages"] if one["role"] != "user"}
        first = [_key(one) for one in request["messages"][:1]]
        shared = {  # OpenClaw may rewrite even the first message, as when it drops an image.
            index: (one["messages"][:1] == first, len(own.intersection(one["messages"])), index)
            for index, one in enumerate(self.conversations)
            if own.intersection(one["messages"])
        }
        return max(shared, key=shared.__getitem__, default=len(self.conversations))

    def is_another(self, request: SeatRequest) -> bool:
        """Whether it starts a second conversation. A call for a summary or a title is not one."""
        is_new = self.conversation_of(request) == len(self.conversations)
        return is_new and bool(request["tools"] and self.tools)

    def add(self, request: SeatRequest, answer: SeatAnswer) -> None:
        index, tools = self.conversation_of(request), [*map(_key, request["tools"])]
        if request["system"] not in self.systems:
            self.systems.append(request["system"])
        self.attempt, self.tools = request["attempt"], list({*self.tools, *tools})
        said = SeatMessage(role="assistant", text=answer["reply"], calls=answer["calls"], tool=None)
        self.conversations[index : index + 1] = [
            {
                "system": self.systems.index(request["system"]),
                "tools": tools,
                "messages": [*map(_key, request["messages"]), _key(said)],
            }
        ]
        for message in request["messages"]:
            # A result is always shown whole: noticing that it is the same is the solver's work.
            if message["role"] != "tool" and len(message["text"]) >= _WORTH_A_REFERENCE:
                self.texts.setdefault(_key(message), request["number"])


def _key(value: Any) -> str:
    return digest(value)[:16]


class RequestView:
    """The text of one request. Our own lines carry the trial's id, which its agent cannot know."""

    def __init__(self, trial: str, request: SeatRequest, shown: ShownSoFar, *, whole: bool) -> None:
        self._trial, self._request = trial, request
        self._index = shown.conversation_of(request)
        self._is_new = self._index == len(shown.conversations)
        self._has_others = bool(shown.conversations)
        self._is_retry = request["attempt"] > shown.attempt
        self._shown = ShownSoFar() if whole else shown
        self._before = {} if whole or self._is_new else shown.conversations[self._index]

    def text(self) -> str:
        parts = [*self._heading(), *self._system(), *self._tools(), *self._messages()]
        return printable("\n".join(parts).replace("\r", r"\r"))

    def _own(self, words: str) -> str:
        return f"--- {self._trial}: {words}"

    def _heading(self) -> Iterator[str]:
        if self._is_retry:
            yield self._own("The trial met a fault, and starts again from its beginning.")
        heading = f"request {self._request['number']}, conversation {self._index + 1}"
        if self._is_new and self._has_others:
            heading += ", which is new. A model would know only what this request holds."
        yield self._own(heading)

    def _system(self) -> Iterator[str]:
        system, earlier = self._request["system"], self._shown.systems
        if not system or (self._before and earlier[self._before["system"]] == system):
            return
        if system in earlier:
            yield self._own(f"system prompt {earlier.index(system) + 1}, as shown before")
            return
        name, lines = f"system prompt {len(earlier) + 1}", system.split("\n")
        changes = [
            "\n".join(list(unified_diff(one.split("\n"), lines, lineterm="", n=1))[2:])
            for one in earlier
        ]
        if changes and len(least := min(changes, key=len)) < len(system) * 0.7:
            yield self._own(f"{name}, as a diff from system prompt {changes.index(least) + 1}")
            yield least
        else:
            yield from (self._own(name), system)

    def _tools(self) -> Iterator[str]:
        tools = self._request["tools"]
        if [*map(_key, tools)] == self._before.get("tools"):
            return
        yield self._own(f"tools: {', '.join(tool['name'] for tool in tools) or 'none'}")
        for tool in tools:
            if _key(tool) not in self._shown.tools:
                yield self._own(f"tool {tool['name']}")
                yield from filter(None, [tool.get("description")])
                yield _compact(tool.get("parameters", {}))

    def _messages(self) -> Iterator[str]:
        messages = self._request["messages"]
        before, now = self._before.get("messages", []), [*map(_key, messages)]
        edits = SequenceMatcher(None, before, now, autojunk=False).get_opcodes()
        for edit, old, old_end, start, end in edits:
            if edit == "equal":
                continue
            if gone := sum(key not in now for key in before[old:old_end]):
                yield self._own(f"{counted(gone, 'earlier message')} dropped or replaced")
            for place in range(start, end):
                if [now[place]] != before[-1:]:  # The solver's own last answer.
                    yield from self._message(messages[place], place + 1)

    def _message(self, message: SeatMessage, number: int) -> Iterator[str]:
        name = f"result of {message['tool']}" if message["tool"] else message["role"]
        heading = f"message {number}, {name}"
        if request := self._shown.texts.get(_key(message)):
            start = _compact(message["text"][:60])
            yield self._own(f"{heading}, as in request {request}, where it begins {start}")
            return
        yield self._own(heading)
        yield from filter(None, [message["text"]])
        for call in message["calls"]:
            yield self._own(f"calls {call['name']} {_compact(call['arguments'])}")


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
