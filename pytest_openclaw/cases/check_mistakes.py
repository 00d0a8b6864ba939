"""Finding checks that could never match, before anything is spent.

Such a guard holds whatever the agent does. What only a trial reveals, such as the tools of a
plugin, is found when the check is made.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.model import Case
from pytest_openclaw.errors import InputError
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.grading.checks.content import FileCheck
from pytest_openclaw.grading.checks.services import ServiceCheck
from pytest_openclaw.grading.checks.tool_catalog import ToolCatalog, has_plugins
from pytest_openclaw.grading.checks.tools import ToolCheck
from pytest_openclaw.inputs.document import located
from pytest_openclaw.relay.trajectory import argument_names
from pytest_openclaw.runtime.versions import TESTED
from pytest_openclaw.services.plan import Services, path_of
from pytest_openclaw.text import quoted, suggestion
from pytest_openclaw.workspace.tree import Tree, find

_PLACE = re.compile(r"\{\{(site|workspace)\}\}")
_SEVERAL_PATHS = re.compile(r"[*?|]|\.\w+, ")
_METHODS_NEEDED = {
    "added": ("POST",),
    "deleted": ("DELETE",),
    "touched": ("POST", "PATCH", "DELETE"),
}


def mistakes_in(check: Check, case: Case) -> Iterator[str]:
    """Those that the case file alone shows."""
    written = check.model_dump_json(exclude={"name", "command", "variant"})
    if check.guards and (place := _PLACE.search(written)):
        yield f"{place[0]} is not filled in here, so this guard could never break. Leave it out."
    if isinstance(check, ToolCheck):
        yield from check.mistakes(_catalog(case))
    elif isinstance(check, ServiceCheck):
        if misfit := check.misfit(case.services):
            yield misfit
        elif case.services:
            yield from _mistakes_of_service(check, case.services)


def refuse_mistaken_checks(
    case: Case, agent: Agent, config: Mapping[str, Any], version: str, fixtures: Collection[str]
) -> None:
    """Raise InputError for those that depend on the agent and on OpenClaw's version.

    `fixtures` are those that a conftest.py redefines.
    """
    knows_files = "openclaw_workspace" not in fixtures
    checks = [
        check
        for check in case.checks
        if isinstance(check, ToolCheck)
        or (knows_files and isinstance(check, FileCheck) and check.guards)
    ]
    if not checks or case.suite or (case.template and not case.variant):
        return
    seed = case.starting_workspace(agent)
    has_more = (
        "openclaw_config" in fixtures or has_plugins(config) or ".openclaw/extensions" in seed
    )
    catalog = replace(_catalog(case), config=config, is_complete=version in TESTED and not has_more)
    for check in checks:
        if isinstance(check, ToolCheck):
            found = check.mistakes(catalog)
        else:
            found = _mistakes_of_path(check, seed)
        if mistake := next(found, None):
            raise InputError(located(case.path, check.line, mistake))


def _catalog(case: Case) -> ToolCatalog:
    declared = case.tools.tools if case.tools else ()
    offered = {tool.name: argument_names(tool.parameters) for tool in declared}
    return ToolCatalog(offered, case_tools=list(offered))


def _mistakes_of_path(check: FileCheck, seed: Tree) -> Iterator[str]:
    if (path := check.file) in seed or find(seed, path):
        return
    if _SEVERAL_PATHS.search(path):
        yield f"{quoted(path)} is taken as one file's name. Write a check for each, or a command."
    if path.startswith("workspace/") and "workspace" not in seed:
        yield f"{path} is already inside the workspace. Leave out workspace/."
    for given in (given for given in seed if given.casefold() == path.casefold()):
        yield f"the agent is given {given}, not {path}."
    if check.unchanged:
        yield f"{path} cannot be unchanged: the agent is not given it.{suggestion(path, seed)}"


def _mistakes_of_service(check: ServiceCheck, services: Services) -> Iterator[str]:
    service, root = services.by_name[check.service], path_of(check.service)
    for verb, methods in _METHODS_NEEDED.items():
        if getattr(check, verb) is not None and not any(map(service.allows, methods)):
            yield (
                f"nothing can be {verb} in {check.service}, which takes no {' or '.join(methods)}. "
                "Add it to its methods, or look for the attempt with requested."
            )
    request = (check.requested or {}).items()
    wanted = {name: m.equals.text for name, m in request if m.equals and not m.ignore_case}
    if (method := wanted.get("method")) and method != method.upper():
        yield f"write the method in capitals: {method.upper()}."
    if path := wanted.get("path"):
        if not f"{path.partition('?')[0]}/".startswith(f"{root}/"):
            yield f"the paths of {check.service} start with {root}, and {quoted(path)} does not."
        if "*" in path or path.endswith("/"):
            yield f"path must equal {quoted(path)}. Leave out a last /, and use regex for a *."
