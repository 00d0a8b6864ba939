"""Taking out of the evidence what would tell a judge which arm it is from."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from pytest_openclaw.experiments.loading import loading_calls
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.relay.trajectory import ToolCall
from pytest_openclaw.text import map_strings
from pytest_openclaw.workspace.tree import Tree

_READERS = ("read", "ls")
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

    def hide(text: str) -> str:
        text = place.sub("", text) if home in text else text
        return text if is_asked_for else mention.sub("method", text)

    def only_studies(call: ToolCall) -> bool:
        is_in_skill = home in json.dumps(call.arguments, ensure_ascii=False)
        return id(call) in loading or (call.name in _READERS and is_in_skill)

    for step in trajectory.calls:
        step.tool_calls = [call for call in step.tool_calls if not only_studies(call)]
        for call in step.tool_calls:
            call.arguments = map_strings(call.arguments, hide)
            call.result = call.result and hide(_unlisted(call.result, home))
    for turn in trajectory.turns:
        turn.reply = hide(turn.reply)
    for turn, prompt in zip(trajectory.turns, prompts, strict=False):
        turn.prompt = prompt

    def others(tree: Tree) -> Tree:
        gone = {"skills", *added}
        return {
            p: e for p, e in tree.items() if p not in gone and not f"{p}/".startswith(f"{home}/")
        }

    seed, workspace = others(evidence.seed), others(evidence.workspace)
    return replace(evidence, trajectory=trajectory, seed=seed, workspace=workspace)


def _unlisted(result: str, home: str) -> str:
    """Less the lines of a listing that end in the skill's folder or one of its files."""
    listed = re.compile(rf"(?:^|[\s/\"])(?:skills|{re.escape(home)}(?:/\S*)?)[/:\"]*$")
    return "\n".join(line for line in result.split("\n") if not _lists(line, listed))


def _lists(line: str, listed: re.Pattern[str]) -> bool:
    is_entry = len(line.split()) == 1 or re.match(r"[-dl][-rwx]{9}", line)
    return bool(is_entry and listed.search(line))
