"""Taking out of the evidence what would tell a judge which arm it is from."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from pytest_openclaw.experiments.loading import loading_calls
from pytest_openclaw.experiments.skill import SKILL_FILE
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.relay.trajectory import ToolCall
from pytest_openclaw.text import map_strings
from pytest_openclaw.workspace.tree import Tree, changed_paths

_READERS = ("read", "ls")
_READING_COMMAND = re.compile(r"(cat|ls|head|tail) [^;&|<>`$\n]*")
_ANY_SKILL = re.compile(r"(?i:\b(the|my|this|that) skill\b)|`?SKILL\.md`?")
_MARKS = "[`*\"']{0,3}"


def blind(
    evidence: Evidence, name: str, home: str, added: Collection[str], prompts: Sequence[str]
) -> Evidence:
    """What the agent did for the user stays. How it learnt to do so goes.

    `added` are the arm's other files, and `prompts`, if any, replace those that were sent.
    """
    trajectory = evidence.trajectory.model_copy(deep=True)
    loading = set(map(id, loading_calls(replace(evidence, trajectory=trajectory), home)))
    place = re.compile(rf"(?<![\w.~/-])(?:[\w.~/-]*/)?{re.escape(home)}(?![\w-])/?")
    mention = re.compile(rf"{_MARKS}(?<![\w-]){re.escape(name)}{_MARKS} skill\b", re.IGNORECASE)
    is_asked_for = any(mention.search(turn.prompt) for turn in trajectory.turns)
    is_about_skills = any("skill" in turn.prompt.lower() for turn in trajectory.turns)
    folder = re.compile(rf"""{re.escape(home)}(?![\w-])|["/ ]skills/?["' ]""")

    def hide(text: str) -> str:
        text = place.sub("", text) if home in text else text
        return text if is_asked_for else mention.sub("method", text)

    def reword(said: str) -> str:
        said = hide(said)
        if is_about_skills:
            return said
        return _ANY_SKILL.sub(lambda found: f"{found[1] or 'the'} method", said)

    def only_studies(call: ToolCall) -> bool:
        is_in_skill = bool(folder.search(json.dumps(call.arguments, ensure_ascii=False)))
        return id(call) in loading or (is_in_skill and _only_reads(call))

    for step in trajectory.calls:
        step.text = reword(step.text)
        step.tool_calls = [call for call in step.tool_calls if not only_studies(call)]
        for call in step.tool_calls:
            call.arguments = map_strings(call.arguments, hide)
            call.result = call.result and hide(_unlisted(call.result, home))
    for turn in trajectory.turns:
        turn.reply = reword(turn.reply)
    for turn, prompt in zip(trajectory.turns, prompts, strict=False):
        turn.prompt = prompt

    seed, workspace = _without_the_arm(evidence, home, {"skills", home, *added})
    return replace(evidence, trajectory=trajectory, seed=seed, workspace=workspace)


def _only_reads(call: ToolCall) -> bool:
    if call.name == "exec":
        return bool(_READING_COMMAND.fullmatch(str(call.arguments.get("command")).strip()))
    return call.name in _READERS


def _without_the_arm(evidence: Evidence, home: str, gone: Collection[str]) -> tuple[Tree, Tree]:
    """Many skills keep the user's data in their own folder. That is shown, as if it lay outside."""
    inside = f"{home}/"
    work = [
        path
        for path in changed_paths(evidence.seed, evidence.workspace)
        if path.startswith(inside) and not path.endswith((".pyc", f"/{SKILL_FILE}"))
    ]

    def shown(tree: Tree) -> Tree:
        moved = {path.removeprefix(inside): tree[path] for path in work if path in tree}
        return moved | {p: e for p, e in tree.items() if not (p in gone or p.startswith(inside))}

    return shown(evidence.seed), shown(evidence.workspace)


def _unlisted(result: str, home: str) -> str:
    """Less the lines of a listing that end in the skill's folder or one of its files."""
    listed = re.compile(rf"(?:^|[\s/\"])(?:skills|{re.escape(home)}(?:/\S*)?)[/:\"]*$")
    return "\n".join(line for line in result.split("\n") if not _lists(line, listed))


def _lists(line: str, listed: re.Pattern[str]) -> bool:
    is_entry = len(line.split()) == 1 or re.match(r"[-dl][-rwx]{9}", line)
    return bool(is_entry and listed.search(line))
