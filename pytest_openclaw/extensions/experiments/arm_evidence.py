"""Whether a trial's skill was offered and loaded, and hiding that from the judge."""

import html
import json
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import yaml

from pytest_openclaw.core.code_mode import CELL, reads_skills
from pytest_openclaw.core.errors import InputError, Unproved
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.parsing import split_front_matter
from pytest_openclaw.core.text import block, map_strings, one_line, printable
from pytest_openclaw.core.trajectory import ToolCall
from pytest_openclaw.core.workspace import Tree, changed_paths, find
from pytest_openclaw.extensions.experiments.layout import SKILL_FILE
from pytest_openclaw.extensions.experiments.skill import Skill

_LISTED = re.compile(r"<skill>\s*<name>(.*?)</name>.*?<location>(.*?)</location>", re.DOTALL)

_READERS = ("read", "ls")
_READING_COMMAND = re.compile(r"(cat|ls|head|tail) [^;&|<>`$\n]*")
_ANY_SKILL = re.compile(r"(?i:\b(the|my|this|that) skill\b)|`?SKILL\.md`?")
_MARKS = "[`*\"']{0,3}"


def listed_skills(system_prompt: str) -> dict[str, str]:
    """Where each is, by its name."""
    found = _LISTED.findall(system_prompt)
    return {html.unescape(name): html.unescape(place) for name, place in found}


def prove_offered(skill: Skill, system_prompt: str, config: Mapping[str, Any]) -> None:
    place = listed_skills(system_prompt).get(skill.name)
    if not (place and place.endswith(f"workspace/{skill.home}/{SKILL_FILE}")):
        cause = f"the one at {place} took its place." if place else _why_not(skill, config)
        raise Unproved(printable(f"The skill {skill.name} is not in the model's prompt: {cause}"))


def prove_absent(name: str, system_prompt: str) -> None:
    if place := listed_skills(system_prompt).get(name):
        raise Unproved(
            printable(f"The arm without the skill has {name} in the model's prompt, from {place}.")
        )


def check_requirements(
    skill: Skill,
    missing: Callable[[Sequence[str]], list[str]],
    variables: Collection[str],
    config: Mapping[str, Any],
) -> None:
    """What OpenClaw would silently leave the skill out for, and can be known without it."""
    if str(skill.metadata.get("always")).lower() == "true":
        return
    lacking = missing([name for name in required(skill, "bins") if name != "openclaw"])
    if (choice := required(skill, "anyBins")) and len(missing(choice)) == len(choice):
        lacking = [*lacking, " or ".join(choice)]
    entry = block(config, "skills", "entries", skill_key(skill))
    given = {*variables, *block(entry, "env"), "PATH", "HOME"}
    given |= {skill.metadata.get("primaryEnv", "")} if entry.get("apiKey") else set()
    if lacking:
        problem = f"the program {', '.join(lacking)}, which the sandbox lacks"
    elif unset := [name for name in required(skill, "env") if name not in given]:
        problem = f"the variable {', '.join(unset)}. Name it under env: in the agent's agent.yaml"
    else:
        return
    raise InputError(printable(f"{skill.origin}: OpenClaw offers the skill only with {problem}."))


def skill_key(skill: Skill) -> str:
    """Its key under skills.entries in the config."""
    return str(skill.metadata.get("skillKey") or skill.name)


def _why_not(skill: Skill, config: Mapping[str, Any]) -> str:
    allowed = block(config, "agents", "defaults").get("skills")
    if isinstance(allowed, list) and skill.name not in allowed:
        return "agents.defaults.skills, in the agent's config, does not list it."
    if block(config, "skills", "entries", skill_key(skill)).get("enabled") is False:
        return "the agent's config turns it off, under skills.entries."
    if problem := _yaml_problem(skill):
        return f"bad front matter at {skill.origin}{problem}."
    if (systems := _names(skill.metadata.get("os"))) and not {"linux", sys.platform} <= {*systems}:
        return f"it is only for {', '.join(systems)}."
    if settings := required(skill, "config"):
        return f"it requires {', '.join(settings)} in the agent's config."
    return (
        "OpenClaw left it out, as it does when SKILL.md is too large, when there are too many "
        "skills or when the agent may not use the read tool. The trial's openclaw.log may say."
    )


def _yaml_problem(skill: Skill) -> str | None:
    front = split_front_matter(skill.text)
    # OpenClaw forgives a colon in the description.
    source = re.sub(
        r"(?m)^description: *[^\s|>\"'].*", "description: x", front.yaml if front else ""
    )
    try:
        yaml.compose(source, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 2}" if error.problem_mark else ""
        return f"{line}: {one_line(str(error.problem))}"
    except yaml.YAMLError:
        return ": it is not YAML"
    return None


def required(skill: Skill, kind: str) -> list[str]:
    return _names(block(skill.metadata, "requires").get(kind))


def _names(value: Any) -> list[str]:
    parts = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
    return [name for part in parts if (name := str(part).strip())]


def loading_call(evidence: Evidence, home: str, *, or_attempt: bool = False) -> ToolCall | None:
    """An attempt is a read of the skill whose result never reached the model."""
    calls = loading_calls(evidence, home)
    return next((call for call in calls if or_attempt or call.result is not None), None)


def loading_calls(evidence: Evidence, home: str) -> list[ToolCall]:
    """Those that gave the model the skill's instructions. To list or name the file does not."""
    entry = find(evidence.seed, f"{home}/{SKILL_FILE}")
    if not (entry and (text := entry.text)):
        return []
    front = split_front_matter(text)
    lines = _lines(front.body if front else "") or _lines(text)

    def loads(call: ToolCall) -> bool:
        is_named = f"{home}/{SKILL_FILE}" in json.dumps(call.arguments, ensure_ascii=False)
        is_named |= reads_skills(call) and home.rpartition("/")[2] in str(call.arguments)
        if call.result is None:  # The trial reached a limit just then.
            return is_named and call.name in ("read", CELL)
        in_json = (json.dumps(line, ensure_ascii=False)[1:-1] for line in lines)
        shown = [line in call.result for line in (in_json if call.name == CELL else lines)]
        return (is_named and shown[0]) or 2 * sum(shown) > len(lines)

    return list(filter(loads, evidence.trajectory.tool_calls))


def _lines(text: str) -> list[str]:
    """Less those so short that any text might hold them."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    return [line for line in lines if len(line) > 15] or lines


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
    cells = {call.cell for call in trajectory.tool_calls}

    def hide(text: str) -> str:
        text = place.sub("", text) if home in text else text
        return text if is_asked_for else mention.sub("method", text)

    def reword(said: str) -> str:
        said = hide(said)
        if is_about_skills:
            return said
        return _ANY_SKILL.sub(lambda found: f"{found[1] or 'the'} method", said)

    def only_reads_the_skill(call: ToolCall) -> bool:
        is_in_skill = bool(folder.search(json.dumps(call.arguments, ensure_ascii=False)))
        # A cell repeats what its calls show, in a form that cannot be cleaned.
        is_cell = reads_skills(call) or (call.name == CELL and call.id in cells)
        return id(call) in loading or is_cell or (is_in_skill and _only_reads(call))

    for step in trajectory.calls:
        step.text = reword(step.text)
        step.tool_calls = [call for call in step.tool_calls if not only_reads_the_skill(call)]
        for call in step.tool_calls:
            call.arguments = map_strings(call.arguments, hide)
            call.result = call.result and hide(_unlisted(call.result, home))
    for turn in trajectory.turns:
        turn.reply = reword(turn.reply)
    messages = (turn for turn in trajectory.turns if turn.started_by == "message")
    for turn, prompt in zip(messages, prompts, strict=False):
        turn.prompt = prompt
    chats = evidence.chats and evidence.chats.model_copy(deep=True)
    for message in chats.delivered if chats else ():
        message.text = reword(message.text)

    seed, workspace = _without_the_arm(evidence, home, {"skills", home, *added})
    return replace(evidence, trajectory=trajectory, seed=seed, workspace=workspace, chats=chats)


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
