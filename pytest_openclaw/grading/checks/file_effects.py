"""Which tool call left a file as it is, where the calls themselves prove it.

Only the workspace at the end is kept, so this reads what each call does. A call that it cannot read
may have done anything, and no call is named if another may have been the one.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Literal

from pytest_openclaw.core.code_mode import without_cells
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.trajectory import ToolCall, Trajectory
from pytest_openclaw.core.workspace import Entry, parents, resolve
from pytest_openclaw.grading.checks.tools import exit_code, has_failed

_READING_TOOLS = (
    *("read", "ls", "tool_search", "tool_describe", "web_search", "web_fetch", "ask_user"),
    *("memory_get", "memory_search", "session_status", "sessions_list", "sessions_history"),
)
_READING_PROGRAMS = (
    *("[", "cat", "cut", "date", "diff", "du", "echo", "false", "file", "grep", "head", "jq", "ls"),
    *("nl", "printf", "pwd", "sleep", "stat", "tail", "test", "tr", "true", "wc", "which"),
)
_FIND_ACTS = re.compile(r"-(delete|exec|ok|fprint|fls)")
_SEPARATORS = (";", "&&", "||", "|")
_NO_FILE = re.compile(r"\d?>&\d|[\d&]?>\s*/dev/null")
_UNREAD = re.compile(r"""[$`\\{}()~#]|<<|(?<!&)&(?!&)|["'][;&|<>]+["']""")
"""Shell syntax whose meaning is not in the words alone."""
_SINGLE_QUOTED = re.compile(r"""("[^"]*")|'[^';&|<>][^']*'""")
_PATCHED = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)|^\*\*\* Move to: ", re.MULTILINE)
_GOES_ON = re.compile(r"(?<![&>])&(?![&>])|\b(nohup|setsid)\b")

_Effect = Literal["may change", "writes", "edits", "removes", "removes if there"]
"""What writes a file decides all that is in it, and what edits it only a part."""


@dataclass(frozen=True)
class _Act:
    """What one call did to the file."""

    call: ToolCall
    reply: int
    """The place of the model call that made it. Calls of one reply may run side by side."""
    effect: _Effect


def call_that_changed(evidence: Evidence, path: str) -> ToolCall | None:
    """The call that removed the file or last wrote it. None if it is not changed, or not known."""
    trajectory, left = without_cells(evidence.trajectory), evidence.workspace.get(path)
    given, trees = evidence.seed.get(path), (evidence.seed, evidence.workspace)
    by_steps = {one for step in trajectory.steps for one in step.paths}
    linked = {resolve(tree, name) for tree in trees for name in tree if tree[name].kind == "link"}
    if left == given or (by_steps | linked) & {path, *parents(path)}:
        return None
    acts = [
        _Act(call, place, effect)
        for place, reply in enumerate(trajectory.calls)
        for call in reply.tool_calls
        if not reply.fault and (effect := _effect(call, path, trajectory))
    ]
    if len(acts) == 1 and acts[0].effect == "may change":
        # OpenClaw and its plugins write files too, so being the only one is not enough.
        only = acts[0].call
        return only if _mentions(only, path) and not _was_refused(only, trajectory) else None
    return _last_writer(acts, left) if left else _remover(acts, path)


def _mentions(call: ToolCall, path: str) -> bool:
    """The file or a folder above it, by name or by a pattern."""
    words = re.split(r"[^\w.*?-]+", " ".join(map(str, call.arguments.values())))
    return any(fnmatchcase(name, word) for name in path.split("/") for word in words)


def _remover(acts: list[_Act], path: str) -> ToolCall | None:
    """`rm -f` succeeds without a file too, so it counts only if nothing can have come before it."""
    sure = [one for one in acts if one.effect == "removes"]
    if not (removals := sure[-1:] or [one for one in acts if one.effect == "removes if there"]):
        return None
    removal = removals[0]
    others = [one for one in acts if not one.effect.startswith("removes")]
    if any(
        one.effect != "may change" or _mentions(one.call, path)
        for one in others
        if one.reply >= removal.reply
    ):
        return None  # It may have been put back, and removed again.
    is_rivalled = any(one.effect == "may change" and one.reply <= removal.reply for one in others)
    return None if is_rivalled and not sure else removal.call


def _last_writer(acts: list[_Act], left: Entry) -> ToolCall | None:
    """An edit is named only if it is alone, since the fault may be in what it left as it was."""
    if [one.effect for one in acts] == ["edits"]:
        return acts[0].call
    if not (writes := [one for one in acts if one.effect == "writes"]):
        return None
    last = writes[-1]
    if last.call.name == "write" and str(last.call.arguments.get("content")).encode() == left.data:
        return last.call
    others = (one for one in acts if one is not last)
    return None if any(o.reply >= last.reply or _goes_on(o.call) for o in others) else last.call


def _goes_on(call: ToolCall) -> bool:
    """Whether it may have still been at work after it gave its result."""
    if call.name != "exec":
        return call.name not in ("write", "edit", "apply_patch")
    return exit_code(call) is None or bool(_GOES_ON.search(str(call.arguments.get("command"))))


def _was_refused(call: ToolCall, trajectory: Trajectory) -> bool:
    return call.result is not None and has_failed(call, trajectory)


def _effect(call: ToolCall, path: str, trajectory: Trajectory) -> _Effect | None:
    """None if it cannot have changed the file."""
    if call.name in trajectory.case_tools:
        return "may change"
    if call.name in _READING_TOOLS:
        return None
    if (call.agent or trajectory.agents[0]) != trajectory.agents[0]:
        return "may change"  # Its paths start from another folder.
    root, given = trajectory.workspace or "/workspace", call.arguments
    target, has_run = posixpath.join(root, path), not has_failed(call, trajectory)
    if call.name in ("write", "edit") and isinstance(written := given.get("path"), str):
        if written.startswith(("~", "@")):
            return "may change"
        if not _is_within(_joined(root, written), target) or _was_refused(call, trajectory):
            return None
        if not has_run:
            return "may change"
        return "writes" if call.name == "write" else "edits"
    if call.name == "apply_patch" and has_run:
        effects = list(_patch_effects(str(given.get("input")), root, target))
    elif call.name == "exec" and isinstance(command := given.get("command"), str):
        if (workdir := str(given.get("workdir") or ".")).startswith("~"):
            return "may change"
        folder = _joined(root, workdir)
        has_run = has_run and exit_code(call) == 0 and given.get("host") != "node"
        effects = list(_shell_effects(command, folder, target, has_succeeded=has_run))
    else:
        return "may change"
    return (effects[0] if len(set(effects)) == 1 else "may change") if effects else None


def _patch_effects(patch: str, root: str, target: str) -> Iterator[_Effect]:
    for kind, name in _PATCHED.findall(patch) or [("", "")]:
        if not kind:
            yield "may change"
        elif _is_within(_joined(root, name.strip()), target):
            yield "removes" if kind == "Delete" else "writes" if kind == "Add" else "edits"


def _shell_effects(
    line: str, folder: str, target: str, *, has_succeeded: bool
) -> Iterator[_Effect]:
    """The exit code speaks only for the commands that `&&` joins to the last."""
    if (commands := _commands(line)) is None:
        yield "may change"
        return
    for place, (before, words) in enumerate(commands):
        if words[0] == "cd" and len(words) == 2 and before in ("", "&&") and words[1] != "-":
            if any(joint != "&&" for joint, _ in commands[place + 1 :]):
                yield "may change"
            folder = _joined(folder, words[1])
            continue
        is_last = all(joint == "&&" for joint, _ in commands[place + 1 :])
        is_sure = has_succeeded and is_last and all(joint != "||" for joint, _ in commands)
        for effect in _command_effects(words, folder, target):
            yield effect if is_sure else "may change"


def _commands(line: str) -> list[tuple[str, list[str]]] | None:
    """Each command's words, after the operator before it. None for a line that is not so plain."""
    line = _NO_FILE.sub(" ", line.strip())
    if _UNREAD.search(_SINGLE_QUOTED.sub(r"\1", line)):
        return None
    lexer = shlex.shlex(line.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        parts = [list(own) for _, own in groupby(lexer, _SEPARATORS.__contains__)]
    except ValueError:
        return None
    joints = ["", *(own[0] for own in parts[1::2])]
    return list(zip(joints, parts[::2], strict=False))


def _command_effects(words: list[str], folder: str, target: str) -> Iterator[_Effect]:
    """Of one command, if it succeeded."""
    words = list(words)
    while place := next((at for at, word in enumerate(words[:-1]) if word in (">", ">>")), 0):
        if _is_within(written := _joined(folder, words[place + 1]), target):
            yield "writes" if words[place] == ">" else "edits"
        elif _may_match(target, written):
            yield "may change"
        del words[place : place + 2]
    program, *rest = words
    flags = [word for word in rest if word.startswith("-")]
    paths = [_joined(folder, word) for word in rest if not word.startswith("-")]
    if any(">" in word and not word.strip("<>&|") for word in rest):
        yield "may change"
    elif program == "rm" and all(re.fullmatch(r"-[rRfv]+|--", flag) for flag in flags):
        if any(_is_within(target, one) for one in paths):
            is_exact = target in paths and not any("f" in flag for flag in flags)
            yield "removes" if is_exact else "removes if there"
        elif any(_is_within(one, target) or _may_match(target, one) for one in paths):
            yield "may change"
    elif program == "mv" and not flags and target in paths[:-1]:
        yield "removes"
    elif not (
        program in _READING_PROGRAMS
        or (program == "find" and not any(map(_FIND_ACTS.match, flags)))
        or (program == "mkdir" and not any(_is_within(one, target) for one in paths))
    ):
        yield "may change"


def _may_match(target: str, pattern: str) -> bool:
    return fnmatchcase(target, pattern) or fnmatchcase(target, f"{pattern}/*")


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(f"{folder.rstrip('/')}/")
