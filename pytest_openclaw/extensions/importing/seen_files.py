"""The files that an agent saw in a conversation, as they were when a message came.

The paths come from a transcript, which anyone in a chat can have put there. They are only ever
looked up inside the agent's workspace and OpenClaw's folder of received files.
"""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pytest_openclaw.core.text import block, parse_json
from pytest_openclaw.core.workspace import MAX_FILE_BYTES, is_inner_path, parents
from pytest_openclaw.extensions.importing.conversations import Exchange, SentFile, StoredCall
from pytest_openclaw.extensions.importing.paths import WORKSPACE, PathMap
from pytest_openclaw.extensions.importing.secrets import edited, is_secret_file, is_text
from pytest_openclaw.extensions.importing.transcripts import TranscriptSource

NAMED_LIKE_A_SECRET = "it is named like a file of secrets"

# A case's copy would hide the agent's, and with it the owner's fix.
_THE_AGENTS_OWN = re.compile(
    r"(AGENTS|SOUL|IDENTITY|USER|TOOLS|HEARTBEAT|BOOT|BOOTSTRAP)\.md|[^/]+\.(sh|py|[cm]?js|ts)"
    r"|(skills|\.agents|hooks|scripts|bin|\.git|\.openclaw|media/inbound)/.*"
)
_NOT_THE_WHOLE_FILE = re.compile(
    r"\[(Showing lines|Read output capped|\d+ more lines|Malformed diag|Truncated\]|More content)"
    r"|\btruncated\b[^\n]{0,200}[\])]|\ARead image file|\ACommand still running|\A\(no output\)"
)
_MISSING = re.compile(r"ENOENT|not found|no such file", re.IGNORECASE)
_READERS = ("read", "memory_get")
_RECEIVED = re.compile(r"(?:^media://|(?:^|/)media/)(inbound/.+)")


class SeenFiles:
    """Finds what the agent saw, in the transcript or else in the installation."""

    def __init__(self, chosen: Exchange, source: TranscriptSource) -> None:
        self._chosen = chosen
        self._installation = installation = source.installation
        self._paths = PathMap(installation) if installation else None
        folder = "" if chosen.agent == source.default_agent else chosen.agent
        folder = self._paths.folders.get(chosen.agent, folder) if self._paths else folder
        self.folder = f"/{folder}" if folder else ""
        """The agent's, to put after the path of a trial's workspace."""
        is_known = installation and chosen.agent in installation.agents
        self._root = installation.workspace(chosen.agent) if installation and is_known else None
        self.left_out: dict[str, str] = {}
        """What it read and the case does not get, with the reason."""
        self.absent: list[str] = []
        """What was not there yet."""
        self.changed_since: list[str] = []
        """What only the disk has, in a later state."""

    def portable(self, text: str) -> str:
        """With {{workspace}} for the paths that a trial has there, and without the owner's home."""
        text = self._paths.in_setting(text) if self._paths else text
        if own := re.escape(self._chosen.workspace):
            text = re.sub(rf"{own}(?![\w-])", lambda _: WORKSPACE + self.folder, text)
        return self._paths.in_prompt(text) if self._paths else text

    def in_workspace(self, earlier: Sequence[Exchange]) -> dict[str, bytes]:
        """By their paths in the workspace. `earlier` has the history, the oldest first."""
        known: dict[str, str | None] = {}  # None where the transcript does not have the content.
        for call in (call for exchange in earlier for call in exchange.calls if not call.is_error):
            for path in self._paths_in(call):
                known[path] = _content_after(call, known.get(path))
        touched: dict[str, list[StoredCall]] = {path: [] for path in known}
        for call in self._chosen.calls:
            for path in self._paths_in(call):
                touched.setdefault(path, []).append(call)
        found = {
            path: self._at_the_time(path, calls, known.get(path))
            for path, calls in touched.items()
            if not _THE_AGENTS_OWN.fullmatch(path)
        }
        if "MEMORY.md" not in found:  # Every prompt has it, and it may have the correction by now.
            self._from_disk("MEMORY.md")
        return {path: self._moved(data) for path, data in found.items() if data is not None}

    def received(self, file: SentFile) -> bytes:
        """Empty if it is gone."""
        if self._installation and (found := _RECEIVED.search(file.path)):
            for root in filter(None, (self._installation.state, self._root)):
                if path := _inside(root / "media" / "inbound", found[1].removeprefix("inbound/")):
                    return path.read_bytes()
        return file.data

    def _at_the_time(self, path: str, calls: list[StoredCall], known: str | None) -> bytes | None:
        """`calls` touched it in answer to the chosen message, and `known` is from before that."""
        first = calls[0] if calls else StoredCall("", "", {})
        was_missing = first.name == "read" and first.is_error and _MISSING.search(str(first.result))
        if was_missing or (first.name == "write" and first.details.get("created")):
            self.absent.append(path)
            return None
        if _names_a_secret(path):
            if known is not None or first.name in _READERS:
                self.left_out[path] = NAMED_LIKE_A_SECRET
            return None
        read = _content_read(first)
        if (text := known if read is None else read) is not None:
            return text.encode()
        if (data := self._from_disk(path)) is None:
            if first.name in _READERS and not first.is_error:
                self.left_out[path] = "the transcript lacks some of it, and it is not on the disk"
            return None
        for call in (call for call in reversed(calls) if not call.is_error):
            for old, new in reversed(_edits(call)):
                data = data.replace(new.encode(), old.encode(), 1) if new else data
        return None if first.name == "write" else data

    def _moved(self, data: bytes) -> bytes:
        """With the paths in it rewritten, as they are in the imported agent's copy."""
        return edited(data, self._paths.in_file) if self._paths and is_text(data) else data

    def _from_disk(self, path: str) -> bytes | None:
        if not (self._root and self._installation and (real := _inside(self._root, path))):
            return None
        root, state = self._root.resolve(), self._installation.state.resolve()
        # A workspace can be the home folder, or another that holds the state folder.
        is_state = state.is_relative_to(root) and real.is_relative_to(state) and state != root
        if is_state or _names_a_secret(real.relative_to(root).as_posix()):
            return None
        if real.stat().st_mtime > self._chosen.at.timestamp():
            self.changed_since.append(path)
        return real.read_bytes()

    def _paths_in(self, call: StoredCall) -> Iterator[str]:
        """Those in the workspace that a call may have read or changed."""
        folder = str(call.arguments.get("workdir") or "")
        for written in dict.fromkeys(_words_that_may_be_paths(call)):
            if path := self._relative(posixpath.join(folder, written)):
                yield path
            elif call.name in _READERS and not call.is_error and "skills/" not in written:
                self.left_out[written] = "it is outside the workspace"

    def _relative(self, written: str) -> str | None:
        path = posixpath.normpath(self.portable(written)).removeprefix(f"{WORKSPACE}{self.folder}/")
        return path if is_inner_path(path) and not path.startswith(("$", "~", "{{")) else None


def _inside(root: Path, path: str) -> Path | None:
    """The ordinary file at that path, unless a link or a .. leads out of `root`."""
    with suppress(OSError, ValueError):
        real = Path(os.path.realpath(root / path))
        is_file = real.is_relative_to(root.resolve()) and real.is_file()
        return real if is_file and real.stat().st_size <= MAX_FILE_BYTES else None
    return None


def _names_a_secret(path: str) -> bool:
    return is_secret_file(path) or any(is_secret_file(up, is_folder=True) for up in parents(path))


def _words_that_may_be_paths(call: StoredCall) -> list[str]:
    given = call.arguments
    if call.name == "exec":
        return [word for word in _words(given.get("command"))[1:] if not word.startswith("-")]
    if call.name == "memory_search":
        return re.findall(r'"path": ?"([^"]+\.md)"', call.result or "")
    if call.name == "apply_patch":
        return re.findall(r"(?m)^\*\*\* (?:Update|Delete) File: (.+)", str(given.get("input")))
    named = (given.get(key) for key in ("path", "file_path", "image", "pdf"))
    return [path for path in named if isinstance(path, str) and "://" not in path]


def _words(command: object) -> list[str]:
    words = shlex.shlex(str(command), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    try:
        return list(words)
    except ValueError:  # A quote that is never closed, as in a here-document.
        return str(command).split()


def _content_read(call: StoredCall) -> str | None:
    """The whole of the file that a call read, if its result is that."""
    given, result = call.arguments, call.result
    is_a_part = given.get("limit") or (given.get("offset") or 1) != 1
    if result is None or call.is_error or is_a_part or _NOT_THE_WHOLE_FILE.search(result):
        return None
    if call.name == "read":
        return result
    if call.name == "exec" and re.fullmatch(r"cat [\w./~$][\w./-]*", str(given.get("command"))):
        return None if "Command exited with code" in result else f"{result}\n"
    if call.name == "memory_get" and not given.keys() & {"from", "lines"}:
        with suppress(ValueError):
            told = block(parse_json(result))
            if told.get("text") and not told.get("truncated"):
                return f"{str(told['text']).rstrip()}\n"
    return None


def _content_after(call: StoredCall, before: str | None) -> str | None:
    if call.name == "write" and isinstance(content := call.arguments.get("content"), str):
        return content
    if call.name == "edit" and before is not None:
        for old, new in _edits(call):
            if old not in before:
                return None
            before = before.replace(old, new, 1)
        return before
    if (content := _content_read(call)) is not None:
        return content
    return None if call.name in ("exec", "apply_patch") else before


def _edits(call: StoredCall) -> list[tuple[str, str]]:
    listed = call.arguments.get("edits")
    edits = map(block, listed if isinstance(listed, list) else [call.arguments])
    return [(str(one["oldText"]), str(one.get("newText", ""))) for one in edits if "oldText" in one]
