"""A skill's hooks: reading them, firing their events and showing that each was called.

OpenClaw logs neither which hooks it loaded nor when it calls one, so each handler gets a wrapper
that does, in the sandbox's witness/ folder.
"""

import asyncio
import json
import re
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pytest_openclaw.cases.extension import StepContext
from pytest_openclaw.cases.waiting import Wait
from pytest_openclaw.core.errors import InputError, TransientError, TrialError, Unproved
from pytest_openclaw.core.parsing import (
    Fields,
    located,
    parse_document,
    read_text,
    split_front_matter,
)
from pytest_openclaw.core.schema import Schema, as_data
from pytest_openclaw.core.text import (
    one_line,
    parse_json,
    parse_json5,
    printable,
    quoted,
    suggestion,
)
from pytest_openclaw.core.withholding import read_without_answers
from pytest_openclaw.core.workspace import FOLDER, Entry, Tree
from pytest_openclaw.openclaw.instance import RENEWABLE_MARK

Cause = Literal["start", "message", "/new", "/reset", "/compact", "rename", "idling", "restart"]

# In the order in which they can follow one another in one conversation.
FIRED_BY: dict[str, Cause] = {
    "gateway:startup": "start",
    "message:received": "message",
    "message:preprocessed": "message",
    "agent:bootstrap": "message",
    "session:patch": "rename",
    "session:compact:before": "/compact",
    "session:compact:after": "/compact",
    "command:new": "/new",
    "command:reset": "/reset",
    "session:auto-reset": "idling",
    "gateway:shutdown": "restart",
    "gateway:pre-restart": "restart",
}

CANNOT_BE_FIRED = {
    "command:stop": "a chat channel, since the gateway's own chat stops a run without it",
    "message:sent": "a chat channel to deliver to",
    "message:transcribed": "a voice message and a model that transcribes it",
}

HANDLERS = ("handler.ts", "handler.js", "index.ts", "index.js")
"""In the order in which OpenClaw looks for them."""

_EXAMPLE = 'metadata: {"openclaw": {"events": ["command:new"]}}'

# Its text is part of a trial's identity, so an edit keeps stored trials from being reused.
_WRAPPER = Path(__file__).with_name("witness.js")

_IMPORT = re.compile(r"""\b(?:from|import)\s*["']([^"'\n]*)["']""")
_EXPORT = re.compile(r"(^|[;}])\s*export\b", re.MULTILINE)
_KEEPS_NOTHING = re.compile(r"(node:)?(fs|fs/promises|path|os|url|util|crypto)")
_OUTLIVES_A_CALL = re.compile(
    r"\b(global|globalThis|require|eval|Function|prototype|void|delete|"
    r"set(Interval|Timeout|Immediate)|watch\w*|create\w+Stream|fetch|WebSocket)\b"
    r"|\bimport\s*\(|\bprocess\b(?!\.env\.\w+\b(?!\s*[?|&+]*=(?!=))|\.cwd\(|\.platform\b)"
)

IDLE_MINUTES = 1
"""The least after which OpenClaw can be told to reset a conversation."""

_POLL_SECONDS = 0.1
_CALL_SECONDS = 20
_HANDLER_SECONDS = 120

Call = dict[str, Any]


def covered_by(subscriptions: Iterable[str], events: Iterable[str]) -> list[str]:
    """A subscription is an event, or its family: the part before the first colon."""
    wanted = set(subscriptions)
    return [event for event in events if wanted & {event, event.partition(":")[0]}]


@dataclass(frozen=True)
class SkillHook:
    """A hook as its author keeps it: a folder with HOOK.md and a handler."""

    name: str
    key: str
    """Its entry in openclaw.json."""
    folder: Path
    files: Tree
    handler: str
    export: str
    subscriptions: tuple[str, ...]
    """As written: events, or families of them such as `command`."""

    @property
    def events(self) -> list[str]:
        """Those that can be fired here."""
        return covered_by(self.subscriptions, FIRED_BY)

    def describe(self) -> str:
        line = f"The hook {self.name} listens for {', '.join(self.subscriptions)}."
        for event in covered_by(self.subscriptions, CANNOT_BE_FIRED):
            line += f" {event} is not fired: it needs {CANNOT_BE_FIRED[event]}."
        return printable(line)


def find_hooks(root: Path) -> list[SkillHook]:
    """Each folder under `root`/hooks that is one; or `root` itself, or `root`/hooks itself."""
    for single in (root, root / "hooks"):
        if (single / "HOOK.md").exists():
            return [read_hook(single)]
    folders = [folder for folder in sorted((root / "hooks").glob("*")) if folder.is_dir()]
    hooks = [
        read_hook(folder)
        for folder in folders
        if any((folder / name).exists() for name in ("HOOK.md", *HANDLERS[:2]))
    ]
    seen: dict[str, SkillHook] = {}
    for hook in hooks:
        if (first := seen.setdefault(hook.name, hook)) is not hook:
            problem = f"{first.folder.name}/HOOK.md has the name {quoted(hook.name)} too."
            raise InputError(located(hook.folder / "HOOK.md", None, problem))
    return hooks


def read_hook(folder: Path) -> SkillHook:
    path = folder / "HOOK.md"
    front = _front_matter(path)
    settings = _settings(front, path)
    line = getattr(front.get("metadata"), "line", None)
    events = settings.get("events")
    events = events.replace(",", " ").split() if isinstance(events, str) else events
    if not (isinstance(events, list) and events):
        raise InputError(located(path, line, f"it names no event. Add one, as in {_EXAMPLE}"))
    subscriptions = tuple(str(event).strip() for event in events)
    if problem := _why_never_fired(subscriptions):
        raise InputError(located(path, line, problem))
    files = read_without_answers(folder)
    if not (handler := next((name for name in HANDLERS if name in files), None)):
        raise InputError(located(folder, None, f"a hook needs one of {', '.join(HANDLERS)}."))
    if files[handler].kind != "file":
        raise InputError(located(folder / handler, None, "a handler must be a file, not a link."))
    name = str(front.get("name") or folder.name).strip()
    key = str(settings.get("hookKey") or name)
    export = str(settings.get("export") or "default")
    return SkillHook(name, key, folder, files, handler, export, subscriptions)


def _front_matter(path: Path) -> Fields:
    found = split_front_matter(read_text(path))
    front = parse_document(f"\n{found.yaml}", path) if found else None
    if not isinstance(front, Fields):
        problem = f"it must begin with front matter between two --- lines, holding {_EXAMPLE}"
        raise InputError(located(path, 1, problem))
    return front


def _settings(front: Fields, path: Path) -> dict[str, Any]:
    metadata = as_data(front.get("metadata"))
    if isinstance(metadata, str):
        try:
            metadata = parse_json5(metadata)
        except ValueError:
            line = getattr(front["metadata"], "line", None)
            raise InputError(located(path, line, f"metadata should look like {_EXAMPLE}")) from None
    if not isinstance(metadata, dict):
        return {}
    settings = metadata.get("openclaw") or metadata.get("clawdbot")
    return settings if isinstance(settings, dict) else {}


def _why_never_fired(subscriptions: tuple[str, ...]) -> str | None:
    known = [*FIRED_BY, *CANNOT_BE_FIRED]
    for event in subscriptions:
        if not covered_by([event], known):
            hint = suggestion(event, known) or f" Its events are: {', '.join(sorted(known))}."
            return f"OpenClaw has no event {quoted(event)}.{hint}"
    if covered_by(subscriptions, FIRED_BY):
        return None
    reasons = "; ".join(f"{event} needs {CANNOT_BE_FIRED[event]}" for event in subscriptions)
    return f"none of its events can be fired in a trial: {reasons}."


def is_renewable(hook: SkillHook) -> bool:
    """Whether a new copy of its module is as good as a new gateway. In doubt, it is not."""
    source = hook.files[hook.handler].text or ""
    return (
        not any(event.startswith("gateway:") for event in hook.events)
        and not _is_commonjs(hook)
        and not _OUTLIVES_A_CALL.search(source)
        and all(_KEEPS_NOTHING.fullmatch(module) for module in _IMPORT.findall(source))
    )


def wrapped_files(hook: SkillHook, place: str) -> Tree:
    """The hook's files under `place` in the workspace, with a wrapper around its handler."""
    tested = hook.handler.replace(".", ".tested.")
    files = {**hook.files, tested: hook.files[hook.handler]}
    files[hook.handler] = Entry("file", _wrapper(hook, f"./{tested}").encode())
    if is_renewable(hook):
        files[RENEWABLE_MARK] = Entry("file", hook.key.encode())
    inside = {f"{place}/{path}": entry for path, entry in files.items()}
    return {"hooks": FOLDER, place: FOLDER, **inside}


def _wrapper(hook: SkillHook, tested: str) -> str:
    facts = {"name": hook.name, "export": hook.export, "file": tested}
    middle = f"const hook = {json.dumps(facts | {'renewable': is_renewable(hook)})};\n"
    middle += _WRAPPER.read_text(encoding="utf-8")
    file, export = json.dumps(tested), json.dumps(hook.export)
    if _package_type(hook) == "commonjs":
        return (
            f'const fs = require("node:fs"), exported = require({file});\n'
            f"const tested = {{ ...exported, default: exported }};\n{middle}"
            f"module.exports = witnessed;\nmodule.exports.{hook.export} = witnessed;\n"
        )
    return (
        f'import fs from "node:fs";\nimport * as tested from {file};\n{middle}'
        f"export * from {file};\nexport {{ witnessed as {export} }};\n"
    )


def _is_commonjs(hook: SkillHook) -> bool:
    """Node keeps one copy of such a module, whatever name it is asked for by."""
    return not _EXPORT.search(hook.files[hook.handler].text or "")


def _package_type(hook: SkillHook) -> object:
    with suppress(LookupError, ValueError, TypeError):
        return parse_json(hook.files["package.json"].text or "")["type"]
    return None


class WatchedHook(Schema):
    """A hook that the trial's workspace has."""

    name: str
    events: tuple[str, ...]


async def begin_trial(context: StepContext) -> None:
    """Tell the wrappers that a trial begins, and whether their gateway is older than it."""
    copy = uuid.uuid4().hex if context.instance.cleaner else ""
    await context.instance.sandbox.put("witness", {"trial": Entry("file", copy.encode())})


async def prove_loaded(context: StepContext, hook: WatchedHook) -> None:
    why: str | None = None
    # An older gateway says that it is ready before it loads hooks.
    with suppress(TimeoutError):
        async with asyncio.timeout(_CALL_SECONDS):
            while not why:
                if hook.name in await _read(context, "loaded"):
                    return
                why = await _why_not_loaded(context, hook.name)
                await asyncio.sleep(_POLL_SECONDS)
    raise Unproved(f"OpenClaw did not load the hook {hook.name}: {why or 'it gives no reason.'}")


async def fire(context: StepContext, cause: Cause, hooks: Sequence[WatchedHook]) -> None:
    """The same is done with and without the hooks, so that only they differ."""
    if cause == "rename":
        await context.gateway.call("sessions.patch", key=context.session, label="Renamed")
    elif cause == "idling":
        await Wait(wait=f"{IDLE_MINUTES}m1s").run(context)
        await context.chat("I am back.")
    elif cause == "restart":
        if not hooks:
            return  # It leaves nothing in the workspace, and no turn follows.
        with suppress(TransientError):  # It may hang up before it answers.
            await context.gateway.call("gateway.restart.request", reason="hook test")
    elif cause != "start":
        await context.chat("Hello." if cause == "message" else cause)
    for event in {event for hook in hooks for event in hook.events if FIRED_BY[event] == cause}:
        await _await_call(context, event)
    if hooks:
        await wait_for_handlers(context)


async def wait_for_handlers(context: StepContext) -> list[Call]:
    """Wait for the handlers that OpenClaw does not wait for. Return all calls so far."""
    try:
        async with asyncio.timeout(_HANDLER_SECONDS):
            while len(ended := await _read(context, "ended")) < len(await _read(context, "begun")):
                await asyncio.sleep(_POLL_SECONDS)
    except TimeoutError:
        raise TrialError(f"A hook's handler did not return in {_HANDLER_SECONDS} s.") from None
    return [call for call in ended if isinstance(call, dict)]


async def prove_fired(
    context: StepContext, hooks: Sequence[WatchedHook], *, must_have: bool
) -> None:
    calls = context.probes["hooks"] = await wait_for_handlers(context)
    for hook in hooks:
        own = [call for call in calls if call.get("hook") == hook.name]
        if must_have and not own:
            events = " or ".join(hook.events)
            raise Unproved(f"The hook {hook.name} loaded, but OpenClaw never fired {events}.")
        failures = {call.get("event"): call["error"] for call in own if "error" in call}
        for event, error in failures.items():
            context.notes.append(one_line(f"The hook {hook.name} threw on {event}: {error}"))


async def _await_call(context: StepContext, event: str) -> None:
    """Some events come a little after their cause. One that never does is missed by the proof."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_CALL_SECONDS):
            while not any(call["event"] == event for call in await _read(context, "begun")):
                await asyncio.sleep(_POLL_SECONDS)


async def _read(context: StepContext, name: str) -> list[Any]:
    sandbox, entries = context.instance.sandbox, []
    for line in (await sandbox.run(["cat", f"{sandbox.root}/witness/{name}"])).stdout.split("\n"):
        with suppress(ValueError):
            entries.append(parse_json(line))
    return entries


async def _why_not_loaded(context: StepContext, name: str) -> str | None:
    log = context.instance.sandbox.log
    if failed := re.search(rf"Failed to load hook {re.escape(name)}: (.*)", log):
        return one_line(failed[1].replace(".tested.", "."))
    try:
        listed = (await context.gateway.call("hooks.status"))["hooks"]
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
