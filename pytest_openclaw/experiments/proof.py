"""Showing that the model is offered the skill, or is not, and saying why when that fails."""

import html
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import yaml

from pytest_openclaw.cases.treatment import Unproved
from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.skill import FRONT_MATTER, SKILL_FILE, Skill
from pytest_openclaw.text import one_line, printable

_LISTED = re.compile(r"<skill>\s*<name>(.*?)</name>.*?<location>(.*?)</location>", re.DOTALL)


def listed_skills(system_prompt: str) -> dict[str, str]:
    """Where each is, by its name."""
    found = _LISTED.findall(system_prompt)
    return {html.unescape(name): html.unescape(place) for name, place in found}


def prove_offered(skill: Skill, system_prompt: str, fragment: Mapping[str, Any]) -> None:
    place = listed_skills(system_prompt).get(skill.name)
    if not (place and place.endswith(f"workspace/{skill.home}/{SKILL_FILE}")):
        cause = f"the one at {place} took its place." if place else _why_not(skill, fragment)
        raise Unproved(printable(f"The skill {skill.name} is not in the model's prompt: {cause}"))


def prove_absent(name: str, system_prompt: str) -> None:
    if place := listed_skills(system_prompt).get(name):
        raise Unproved(
            printable(f"The arm without the skill has {name} in the model's prompt, from {place}.")
        )


def check_needs(
    skill: Skill,
    missing: Callable[[Sequence[str]], list[str]],
    variables: Collection[str],
    fragment: Mapping[str, Any],
) -> None:
    """What OpenClaw would silently leave the skill out for, and can be known without it."""
    if str(skill.gates.get("always")).lower() == "true":
        return
    lacking = missing([name for name in _required(skill, "bins") if name != "openclaw"])
    if (choice := _required(skill, "anyBins")) and len(missing(choice)) == len(choice):
        lacking = [*lacking, " or ".join(choice)]
    entry = _at(fragment, "skills", "entries", skill_key(skill))
    given = {*variables, *(_at(entry, "env") or ()), "PATH", "HOME"}
    given |= {skill.gates.get("primaryEnv", "")} if _at(entry, "apiKey") else set()
    if lacking:
        problem = f"the program {', '.join(lacking)}, which the sandbox lacks"
    elif unset := [name for name in _required(skill, "env") if name not in given]:
        problem = f"the variable {', '.join(unset)}. Name it under env: in the agent's agent.yaml"
    else:
        return
    raise InputError(printable(f"{skill.origin}: OpenClaw offers the skill only with {problem}."))


def skill_key(skill: Skill) -> str:
    """Its key under skills.entries in the config."""
    return str(skill.gates.get("skillKey") or skill.name)


def _why_not(skill: Skill, fragment: Mapping[str, Any]) -> str:
    allowed = _at(fragment, "agents", "defaults", "skills")
    if isinstance(allowed, list) and skill.name not in allowed:
        return "agents.defaults.skills, in the agent's config, does not list it."
    if _at(fragment, "skills", "entries", skill_key(skill), "enabled") is False:
        return "the agent's config turns it off, under skills.entries."
    if flaw := _yaml_flaw(skill):
        return f"bad front matter at {skill.origin}{flaw}."
    if (systems := _names(skill.gates.get("os"))) and not {"linux", sys.platform} <= {*systems}:
        return f"it is only for {', '.join(systems)}."
    if settings := _required(skill, "config"):
        return f"it requires {', '.join(settings)} in the agent's config."
    return (
        "OpenClaw left it out, as it does when SKILL.md is too large, when there are too many "
        "skills or when the agent may not use the read tool. The trial's openclaw.log may say."
    )


def _yaml_flaw(skill: Skill) -> str | None:
    front = FRONT_MATTER.match(skill.text.replace("\r", "\n"))
    # OpenClaw forgives a colon in the description.
    block = re.sub(r"(?m)^description: *[^\s|>\"'].*", "description: x", front[1] if front else "")
    try:
        yaml.compose(block, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 2}" if error.problem_mark else ""
        return f"{line}: {one_line(str(error.problem))}"
    except yaml.YAMLError:
        return ": it is not YAML"
    return None


def _required(skill: Skill, kind: str) -> list[str]:
    return _names(_at(skill.gates, "requires", kind))


def _names(value: Any) -> list[str]:
    parts = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
    return [name for part in parts if (name := str(part).strip())]


def _at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data
