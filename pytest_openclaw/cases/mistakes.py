"""Checks and settings that cannot work in a trial, found before anything is spent.

A guard that could never match holds whatever the agent does. What only a trial reveals, such as
the tools of a plugin, is found when the check is made.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.changes import Change
from pytest_openclaw.cases.extension import Message
from pytest_openclaw.cases.reference import agents_named, flattened
from pytest_openclaw.cases.schedule import JobEntry
from pytest_openclaw.cases.steps import RUN_JOB, CaseStep
from pytest_openclaw.cases.waiting import planned_period
from pytest_openclaw.core.errors import InputError, NotRun
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.text import block, quoted, suggestion
from pytest_openclaw.core.trajectory import argument_names
from pytest_openclaw.core.workspace import Tree, find, laid_over
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.grading.checks.chats import DeliveredCheck
from pytest_openclaw.grading.checks.content import FileCheck
from pytest_openclaw.grading.checks.cron import CronCheck
from pytest_openclaw.grading.checks.services import ServiceCheck
from pytest_openclaw.grading.checks.tools import (
    ToolCalled,
    ToolCatalog,
    ToolCheck,
    ToolCount,
    ToolOrder,
    has_plugins,
)
from pytest_openclaw.network.services import Services, path_of
from pytest_openclaw.openclaw.command import (
    CHAT_COMMAND,
    check_message_needs_no_gateway,
    needs_gateway,
)
from pytest_openclaw.openclaw.conversation import why_no_caller_tools
from pytest_openclaw.openclaw.cron import zone_named
from pytest_openclaw.openclaw.driver import DriverKind
from pytest_openclaw.openclaw.roster import Roster
from pytest_openclaw.openclaw.versions import TESTED
from pytest_openclaw.sandbox.install import release_of

_PLACE = re.compile(r"\{\{(site|workspace)\}\}")
_SEVERAL_PATHS = re.compile(r"[*?|]|\.\w+, ")
_METHODS_NEEDED = {
    "added": ("POST",),
    "deleted": ("DELETE",),
    "touched": ("POST", "PATCH", "DELETE"),
}

_REAL_TIME = timedelta(hours=1)
"""By how much the steps themselves may move a case's clock."""
_ANY_ZONE = timedelta(hours=14)

# What only a gateway can do, or only its chat. Elsewhere every model would score 0 on it.
_GATEWAY_TOOLS = frozenset(
    {
        *("automations", "browser", "canvas", "cron", "gateway", "nodes", "subagents"),
        *("sessions_history", "sessions_list", "sessions_send", "sessions_spawn"),
    }
)


def mistakes_in(check: Check, case: Case) -> Iterator[str]:
    """Those that the case file alone shows."""
    written = check.model_dump_json(exclude={"name", "command", "variant"})
    if check.guards and (place := _PLACE.search(written)):
        yield f"{place[0]} is not filled in here, so this guard could never break. Leave it out."
    if isinstance(turn := getattr(check, "turn", None), int) and case.turns:
        entry = case.turns[turn - 1]
        if not (entry.has_turns or getattr(check, "has", None) is not None):
            yield (
                f"the agent says and does nothing in step {turn}, which is a {entry.kind}. "
                "Put this check on another step, or write turn: all."
            )
    if isinstance(check, ToolCheck):
        yield from check.mistakes(_catalog(case))
    elif isinstance(check, DeliveredCheck):
        yield from case.unknown_chats(check.delivered)
        if (check.after or check.before) and not case.now:
            yield "after and before need the case to set its clock. Add `now`."
        elif check.after or check.before:
            yield from _mistakes_of_times(check, case)
    elif isinstance(check, ServiceCheck) and check.service:
        if mistake := check.mistake(case.services):
            yield mistake
        elif case.services:
            yield from _mistakes_of_service(check, case.services)


def _margin(case: Case) -> timedelta:
    """Without a time zone of its own, a case has the agent's, which is not known yet."""
    return timedelta() if case.timezone else _ANY_ZONE


def _mistakes_of_times(check: DeliveredCheck, case: Case) -> Iterator[str]:
    zone, turn = zone_named(case.timezone), check.turn if isinstance(check.turn, int) else None
    start = planned_period(case, case.turns[: (turn or 1) - 1], zone)[1]
    end = planned_period(case, case.turns[: turn or check.at_step], zone)[1]

    def placed(written: datetime) -> datetime:
        return written.replace(tzinfo=written.tzinfo or zone)

    is_early = check.before and placed(check.before) <= start - _margin(case)
    is_late = check.after and placed(check.after) > end + _REAL_TIME + _margin(case)
    if is_early or (is_late and not any(one.startswith(RUN_JOB) for one in case.prompts)):
        first, last = (f"{one.astimezone(zone):%Y-%m-%dT%H:%M}" for one in (start, end))
        yield f"no message can have such a time: this check covers the time from {first} to {last}."


def mistakes_of_jobs(case: Case) -> Iterator[str]:
    """One that never runs would leave every silence unbroken."""
    zone = zone_named(case.timezone)
    start = planned_period(case, (), zone)[0] - _margin(case)
    for job in case.jobs if case.starts_at else ():
        if isinstance(job, JobEntry) and not any(job.job(zone).schedule.times_to_come(start, zone)):
            yield f"the job {job.name} would never run: {job.schedule} is not after `now`."


def refuse_commands_of_experiments(case: Case) -> None:
    """An experiment makes a step of its own of each. Any other run would send it as a message."""
    for entry, step in zip(case.turns, case.numbered_steps().values(), strict=False):
        is_sent = isinstance(step, Message) and step.prompt.split()[:1] == [RUN_JOB]
        if is_sent and not step.moves_the_clock:
            problem = (
                f"{RUN_JOB} is for a skill's evals, in the mode cron-dryrun or "
                "integration. In a case, give `jobs` and a `wait`."
            )
            raise InputError(located(case.path, entry.line, problem))


def refuse_mistaken_checks(
    case: Case, agent: Agent, config: Mapping[str, Any], version: str, fixtures: Collection[str]
) -> None:
    """Raise InputError for those that depend on the agent and on OpenClaw's version.

    `fixtures` are those that a conftest.py redefines.
    """
    knows_files = "openclaw_workspace" not in fixtures
    checks = [
        check
        for check in case.all_checks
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
            steps = list(case.numbered_steps().values())[: check.at_step]
            overlays = [step.overlay for step in steps if isinstance(step, Change)]
            laid = {p: e for overlay in overlays for p, e in laid_over({}, overlay).items()}
            found = _mistakes_of_path(check, {**seed, **laid})
        if mistake := next(found, None):
            raise InputError(located(case.path, check.line, mistake))


def refuse_unknown_agents(case: Case, roster: Roster) -> None:
    """A guard on an agent that does not exist would hold whatever happened."""
    named = [(getattr(entry, "agent", None), entry.line) for entry in case.turns]
    named += [(message.agent, None) for message in case.history]
    named += [(getattr(check, "agent", None), check.line) for check in case.all_checks]
    named += [(id, getattr(id, "line", None)) for id in agents_named(case.moves)]
    for id, line in named:
        if isinstance(id, str) and (problem := roster.unknown(id)):
            raise InputError(located(case.path, line, f"{problem} --agent chooses the config."))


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
    for seeded in (seeded for seeded in seed if seeded.casefold() == path.casefold()):
        yield f"the agent is given {seeded}, not {path}."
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
    request = check.requested.items() if isinstance(check.requested, dict) else ()
    wanted = {name: m.equals.text for name, m in request if m.equals and not m.ignore_case}
    if (method := wanted.get("method")) and method != method.upper():
        yield f"write the method in capitals: {method.upper()}."
    if path := wanted.get("path"):
        if not f"{path.partition('?')[0]}/".startswith(f"{root}/"):
            yield f"the paths of {check.service} start with {root}, and {quoted(path)} does not."
        if "*" in path or path.endswith("/"):
            yield f"path must equal {quoted(path)}. Leave out a last /, and use regex for a *."


def check_case_needs_no_gateway(case: Case, config: Mapping[str, Any]) -> None:
    if case.browser:
        raise needs_gateway("the browser")
    for choices in _wanted_tools(case):
        if {name.strip().lower() for name in choices.split("|")} <= _GATEWAY_TOOLS:
            raise needs_gateway(f"the tool {choices}")
    for prompt in case.prompts:
        check_message_needs_no_gateway(prompt)
    if step := _not_a_plain_message(case):
        raise needs_gateway(step)
    if any(type(step) is not Message and step.needs_openclaw for step in case.steps()):
        raise needs_gateway("its hooks and jobs")
    if case.user.approve:
        raise needs_gateway("`approve`")
    if _has_hooks(config):
        raise needs_gateway("the agent's hooks")


def check_case_can_have_a_channel(version: str) -> None:
    if release_of(version) < (2026, 9):
        raise NotRun(
            f"`channel` needs OpenClaw 2026.9 or later: {version} does not tell when it has "
            "finished with a message"
        )


def check_case_can_have_tools(case: Case, version: str, driver: DriverKind) -> None:
    """Its turns go in by HTTP, where a command would reach the model as plain text."""
    reason = why_no_caller_tools(version, driver)
    if step := _not_a_plain_message(case):
        reason = f"they cannot be combined with {step}"
    elif any(type(step) is not Message and not isinstance(step, CaseStep) for step in case.steps()):
        reason = "they cannot be combined with hooks, jobs or scripts under test"
    for prompt in case.prompts:
        if command := CHAT_COMMAND.match(prompt):
            reason = f"the chat command {command[1]} cannot be used with them"
    if reason:
        raise NotRun(f"it has tools of its own: {reason}")


def _not_a_plain_message(case: Case) -> str | None:
    """In words, the first entry of `turns` that asks more of OpenClaw than to answer a text."""
    if case.channel:
        return "`channel`"
    if any(earlier.attach or earlier.agent for earlier in case.earlier_prompts):
        return "`attach` or `agent` in its history"
    for number, entry in enumerate(case.turns, start=1):
        step = entry.step(case)
        where = f"step {number}" + (f", line {entry.line}" if entry.line else "")
        if isinstance(step, Message) and step.attachments:
            return f"`attach` ({where})"
        if isinstance(step, Message) and step.agent:
            return f"`agent` ({where})"
        if type(step) is not Message and step.needs_openclaw:
            return f"`{entry.kind}` ({where})"
    return None


def _has_hooks(config: Mapping[str, Any]) -> bool:
    """Without the master switch, naming a hook or a folder of them turns them on."""
    internal = block(config.get("hooks"), "internal")
    if "enabled" in internal:
        return bool(internal["enabled"])
    entries = block(internal, "entries")
    is_named = any(block(entries, name).get("enabled") is not False for name in entries)
    return is_named or bool(block(internal, "load").get("extraDirs"))


def _wanted_tools(case: Case) -> Iterator[str]:
    yield from (move.tool for move in flattened(case.moves))
    for check in case.all_checks:
        if isinstance(check, ToolCalled):
            yield check.tool_called
        elif isinstance(check, ToolCount) and check.min:
            yield check.tool_count
        elif isinstance(check, CronCheck):
            yield "cron"
        elif isinstance(check, ToolOrder):
            yield from check.tool_order
