"""Firing a trial's hook events, and showing that each hook was loaded and called."""

import asyncio
import re
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pytest_openclaw.cases.director import Stage
from pytest_openclaw.cases.treatment import Unproved
from pytest_openclaw.errors import TransientError, TrialError
from pytest_openclaw.experiments.parts.events import FIRED_BY, Cause
from pytest_openclaw.experiments.parts.rpc import gateway_of
from pytest_openclaw.inputs.schema import Schema
from pytest_openclaw.text import one_line, parse_json
from pytest_openclaw.workspace.tree import Entry

IDLE_MINUTES = 1
"""The least after which OpenClaw can be told to reset a conversation."""

_POLL_SECONDS = 0.1
_CALL_SECONDS = 20
_HANDLER_SECONDS = 120

Call = dict[str, Any]


class Watched(Schema):
    """A hook that the trial's workspace has."""

    name: str
    events: tuple[str, ...]


async def wake(stage: Stage) -> None:
    """Tell the witnesses that a trial begins, and whether their gateway is older than it."""
    copy = uuid.uuid4().hex if stage.instance.cleaner else ""
    await stage.instance.sandbox.put("witness", {"trial": Entry("file", copy.encode())})


async def prove_loaded(stage: Stage, hook: Watched) -> None:
    why: str | None = None
    # An older gateway says that it is ready before it loads hooks.
    with suppress(TimeoutError):
        async with asyncio.timeout(_CALL_SECONDS):
            while not why:
                if hook.name in await _read(stage, "loaded"):
                    return
                why = await _why_not_loaded(stage, hook.name)
                await asyncio.sleep(_POLL_SECONDS)
    raise Unproved(f"OpenClaw did not load the hook {hook.name}: {why or 'it gives no reason.'}")


async def fire(stage: Stage, cause: Cause, hooks: Sequence[Watched]) -> None:
    """The same is done with and without the hooks, so that only they differ."""
    if cause == "rename":
        await gateway_of(stage).call("sessions.patch", key=stage.session, label="Renamed")
    elif cause == "idling":
        await asyncio.sleep(IDLE_MINUTES * 60 + 1)
        await stage.chat("I am back.")
    elif cause == "restart":
        if not hooks:
            return  # It leaves nothing in the workspace, and no turn follows.
        with suppress(TransientError):  # It may hang up before it answers.
            await gateway_of(stage).call("gateway.restart.request", reason="hook test")
    elif cause != "start":
        await stage.chat("Hello." if cause == "message" else cause)
    for event in {event for hook in hooks for event in hook.events if FIRED_BY[event] == cause}:
        await _await_call(stage, event)
    if hooks:
        await settle(stage)


async def settle(stage: Stage) -> list[Call]:
    """Wait for the handlers that OpenClaw does not wait for. Return all calls so far."""
    try:
        async with asyncio.timeout(_HANDLER_SECONDS):
            while len(ended := await _read(stage, "ended")) < len(await _read(stage, "begun")):
                await asyncio.sleep(_POLL_SECONDS)
    except TimeoutError:
        raise TrialError(f"A hook's handler did not return in {_HANDLER_SECONDS} s.") from None
    return [call for call in ended if isinstance(call, dict)]


async def prove_fired(stage: Stage, hooks: Sequence[Watched], *, must_have: bool) -> None:
    calls = stage.probes["hooks"] = await settle(stage)
    for hook in hooks:
        own = [call for call in calls if call.get("hook") == hook.name]
        if must_have and not own:
            events = " or ".join(hook.events)
            raise Unproved(f"The hook {hook.name} loaded, but OpenClaw never fired {events}.")
        failures = {call.get("event"): call["error"] for call in own if "error" in call}
        for event, error in failures.items():
            stage.notes.append(one_line(f"The hook {hook.name} threw on {event}: {error}"))


async def _await_call(stage: Stage, event: str) -> None:
    """Some events come a little after their cause. One that never does is missed by the proof."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_CALL_SECONDS):
            while not any(call["event"] == event for call in await _read(stage, "begun")):
                await asyncio.sleep(_POLL_SECONDS)


async def _read(stage: Stage, name: str) -> list[Any]:
    sandbox, entries = stage.instance.sandbox, []
    for line in (await sandbox.run(["cat", f"{sandbox.root}/witness/{name}"])).stdout.split("\n"):
        with suppress(ValueError):
            entries.append(parse_json(line))
    return entries


async def _why_not_loaded(stage: Stage, name: str) -> str | None:
    log = stage.instance.sandbox.log
    if failed := re.search(rf"Failed to load hook {re.escape(name)}: (.*)", log):
        return one_line(failed[1].replace(".tested.", "."))
    try:
        listed = (await gateway_of(stage).call("hooks.status"))["hooks"]
    except TransientError:  # Older versions lack it.
        return None
    if not (status := next((hook for hook in listed if hook["name"] == name), None)):
        return "it finds no hook of that name. Save HOOK.md as UTF-8, and check its front matter."
    if status["source"] != "openclaw-workspace":
        return f"a hook of that name comes with it ({status['source']}). Choose another name."
    missing = [f"{kind} {', '.join(names)}" for kind, names in status["missing"].items() if names]
    if missing:
        return f"the sandbox lacks what HOOK.md requires: {'; '.join(missing)}."
    return None if status["loadable"] else f"{status.get('blockedReason')}."
