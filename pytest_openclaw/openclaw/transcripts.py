"""Putting conversations that happened elsewhere into a running OpenClaw's own store."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pytest_openclaw.core.errors import TransientError, TrialError
from pytest_openclaw.core.text import one_line
from pytest_openclaw.core.workspace import Entry
from pytest_openclaw.openclaw.command import needs_gateway
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.openclaw.instance import START_SECONDS, Instance
from pytest_openclaw.sandbox.install import release_of

_WRITER = Path(__file__).with_name("transcripts.cjs")
_FOLDER = "conversations"


@dataclass(frozen=True)
class Conversation:
    """Messages for one of the default agent's sessions, which its session tools can read."""

    name: str
    """The session's id, and the last part of its key."""
    messages: Sequence[Mapping[str, Any]]
    """As in OpenClaw's transcripts: each has a `role`, and `content` that is a list of parts."""
    channel: str | None = None
    replaces: bool = False
    """Whether the session loses the messages that it has. Otherwise these follow them."""


async def store_conversations(
    instance: Instance, conversations: Sequence[Conversation]
) -> list[str]:
    """Return the key of each one's session."""
    gateway, sandbox, agent = instance.driver, instance.sandbox, instance.roster.default
    if not isinstance(gateway, GatewayDriver):
        raise needs_gateway("earlier conversations")
    # A reset leaves transcripts in the store, where the same names would find them again.
    instance.cleaner = None
    keyed = [asdict(one) | {"key": f"agent:{agent}:{one.name.lower()}"} for one in conversations]
    for one in keyed:
        if one["replaces"]:
            await gateway.call("sessions.delete", key=one["key"], deleteTranscript=True)
    package, _ = await sandbox.find_openclaw()
    has_database = release_of(gateway.version) >= (2026, 9)
    job = {"package": package, "hasDatabase": has_database, "agent": agent, "conversations": keyed}
    files = {"write.cjs": _WRITER.read_bytes(), "job.json": json.dumps(job).encode()}
    await sandbox.put(_FOLDER, {name: Entry("file", data) for name, data in files.items()})
    argv = ["node", f"{sandbox.root}/{_FOLDER}/write.cjs"]
    done = await sandbox.run(argv, env=instance.env, seconds=START_SECONDS)
    await sandbox.remove(_FOLDER)
    if done.code:
        raise TransientError(f"Cannot store the conversations: {one_line(done.stderr[-600:], 600)}")
    for one in keyed:
        # The gateway lists a session from its memory, until it has written to it itself.
        await gateway.call("sessions.patch", key=one["key"])
        shown = await gateway.call("chat.history", sessionKey=one["key"])
        if one["messages"] and not shown.get("messages"):
            raise TrialError(f"OpenClaw {gateway.version} did not take the session {one['name']}.")
    # The first listing is slow, and the agent's own would be given up after ten seconds.
    await gateway.call("sessions.list")
    return [one["key"] for one in keyed]
