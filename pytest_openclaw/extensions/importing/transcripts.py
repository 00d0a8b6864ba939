"""Finding and reading OpenClaw's transcripts: in SQLite, in JSONL files and in an export.

All three hold the same entries, which `conversations.py` makes sense of.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import zstandard

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located, read_bytes
from pytest_openclaw.core.text import block, decode, one_line, parse_json
from pytest_openclaw.core.trajectory import MAIN_AGENT
from pytest_openclaw.extensions.importing.database import read_database, rows
from pytest_openclaw.extensions.importing.installation import Installation, find_installation

Json = Mapping[str, Any]

_DATABASE = "openclaw-agent.sqlite"
_EVENTS = "events.jsonl"
# After a reset the old transcript stays under a longer name. So does a deleted one, which is left.
_TRANSCRIPT = re.compile(r"[^.]+\.jsonl(\.reset\..+)?")
_DAMAGED = "Run `openclaw doctor`, or name a backup of the state folder."


@dataclass(frozen=True)
class Transcript:
    """The entries of one session, as OpenClaw stored them."""

    key: str
    """The conversation that it belongs to, such as agent:main:main."""
    entries: Sequence[Json]
    route: Json = field(default_factory=dict)
    """What OpenClaw keeps about that conversation, such as its group's name."""


@dataclass(frozen=True)
class TranscriptSource:
    """What the user named, which is only ever read."""

    path: Path
    installation: Installation | None
    """None for an export or a file that was moved out of its state folder."""

    @property
    def config(self) -> Json:
        if self.installation:
            return self.installation.config
        return block(_read_object(self.path / "metadata.json"), "config", "redacted")

    @property
    def default_agent(self) -> str:
        if self.installation:
            return self.installation.default_agent
        return Installation(self.path, dict(self.config), frozenset()).default_agent

    def transcripts(self) -> Iterator[Transcript]:
        if (self.path / _EVENTS).is_file():
            yield _exported(self.path)
        elif self.path.is_dir():
            for folder in _listed(self.path / "agents"):
                yield from _in_folder(folder / "sessions")
                if os.path.lexists(database := folder / "agent" / _DATABASE):
                    yield from _in_database(database)
        elif self.path.suffix == ".sqlite":
            yield from _in_database(self.path)
        else:
            yield _in_file(self.path, _routes(self.path.parent))

    @cached_property
    def telegram_messages(self) -> list[Json]:
        """What people wrote, whether or not the model got it, with the second when it was `seen`.

        OpenClaw keeps the latest few thousand, since 2026.6.
        """
        path = self.installation and self.installation.state / "state" / "openclaw.sqlite"
        if not (path and path.exists()):
            return []
        with read_database(path) as database:
            kept = [
                {**block(_parsed(row["value_json"], path), "sourceMessage")}
                | {"seen": row["created_at"] / 1000}
                for row in rows(database, "plugin_state_entries")
                if row["namespace"].endswith("telegram.message-cache")
            ]
        own = (one for one in kept if isinstance(one.get("message_id"), int))
        return [one for one in own if not block(one, "from").get("is_bot")]


def find_source(path: Path) -> TranscriptSource:
    """`path` is a state folder, its config or its home, one file of transcripts, or an export."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 - a link's name may say what it is
    if path.is_file() and (path.parent / _EVENTS).is_file():
        path = path.parent
    is_one_file = path.is_file() and (path.suffix == ".sqlite" or ".jsonl" in path.name)
    if is_one_file or (path / _EVENTS).is_file():
        # Where OpenClaw puts them, both are four levels down in the state folder.
        states = [up for up in path.parents[3:4] if (up / "openclaw.json").is_file()]
        return TranscriptSource(path, find_installation(states[0]) if states else None)
    has_any = any(path.glob("agents/*/sessions")) or any(path.glob(f"agents/*/agent/{_DATABASE}"))
    if has_any and not (path / "openclaw.json").exists():
        return TranscriptSource(path, Installation(path, {}, frozenset()))
    installation = find_installation(path)
    return TranscriptSource(installation.state, installation)


def _in_database(path: Path) -> Iterator[Transcript]:
    with read_database(path) as database:
        routes = {
            row["session_key"]: block(_parsed(row["entry_json"], path))
            for row in rows(database, "session_nodes")
        }
        # Up to 2026.6 this database exists too, but holds no transcripts.
        for window in sorted(rows(database, "session_windows"), key=lambda row: row["created_at"]):
            query = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq"
            entries = [
                block(_parsed(row["event_json"] or _unpacked(row["event_zstd"], path), path))
                for row in database.execute(query, [window["session_id"]])
            ]
            yield Transcript(key := window["session_key"], entries, routes.get(key, {}))


def _in_folder(folder: Path) -> Iterator[Transcript]:
    routes = _routes(folder)
    for path in _listed(folder):
        if _TRANSCRIPT.fullmatch(path.name):
            yield _in_file(path, routes)


def _routes(folder: Path) -> Mapping[str, tuple[str, Json]]:
    """From sessions.json, each conversation's key and settings by the name of its file."""
    routes = {}
    for key, route in _read_object(folder / "sessions.json").items():
        name = block(route).get("sessionFile") or block(route).get("sessionId")
        routes[PurePosixPath(str(name)).name.partition(".")[0]] = key, block(route)
    return routes


def _in_file(path: Path, routes: Mapping[str, tuple[str, Json]]) -> Transcript:
    name, folders = path.name.partition(".")[0], path.parts[-4:-1]
    agent = folders[1] if folders[::2] == ("agents", "sessions") else MAIN_AGENT
    key, route = routes.get(name, (f"agent:{agent}:{name}", {}))
    return Transcript(key, _read_lines(path), route)


def _exported(folder: Path) -> Transcript:
    """From its events, since session-branch.json is cut off after a dozen entries."""
    events = [one for one in _read_lines(folder / _EVENTS) if one.get("source") == "transcript"]
    entries: list[Json] = [{"type": "session", "cwd": "$WORKSPACE_DIR"}]
    for event in events:
        data, kind = block(event, "data"), str(event.get("type"))
        if kind != "tool.call":  # The assistant's message has it too.
            kind = "message" if "message" in data else kind.removeprefix("session.")
            ids = {"id": event.get("entryId"), "parentId": event.get("parentEntryId")}
            entries.append({**data, **ids, "type": kind, "timestamp": event.get("ts")})
    key = next((one["sessionKey"] for one in events if one.get("sessionKey")), "export")
    return Transcript(str(key), entries)


def _read_lines(path: Path) -> list[Json]:
    data = read_bytes(path, is_limited=False)
    *lines, last = decode(_unpacked(data, path) if path.suffix == ".zst" else data).split("\n")
    entries = [block(_parsed(line, path, n)) for n, line in enumerate(lines, 1) if line.strip()]
    with suppress(ValueError):  # The gateway may be in the middle of writing it.
        entries.append(block(parse_json(last)))
    return entries


def _listed(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []


def _read_object(path: Path) -> Json:
    if not path.exists():
        return {}
    return block(_parsed(decode(read_bytes(path, is_limited=False)), path))


def _parsed(text: str | bytes, path: Path, line: int | None = None) -> Any:
    try:
        return parse_json(text)
    except ValueError as error:
        problem = f"this is damaged, and not JSON ({one_line(str(error), 100)}). {_DAMAGED}"
        raise InputError(located(path, line, problem)) from None


def _unpacked(data: bytes | None, path: Path) -> bytes:
    try:
        return zstandard.ZstdDecompressor().decompressobj().decompress(data or b"")
    except zstandard.ZstdError as error:
        raise InputError(located(path, None, f"this is damaged ({error}). {_DAMAGED}")) from None
