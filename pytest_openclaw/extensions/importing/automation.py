"""An installation's jobs, heartbeats and approvals, as an agent's folder holds them."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from itertools import count
from typing import Any

from pytest_openclaw.cases.schedule import read_duration
from pytest_openclaw.core.secrets import MASK
from pytest_openclaw.core.text import block, map_strings
from pytest_openclaw.extensions.importing.chats import chat_id
from pytest_openclaw.extensions.importing.installation import Installation, agent_id, items
from pytest_openclaw.extensions.importing.report import OTHER_AGENTS, SECRETS, ImportReport
from pytest_openclaw.extensions.importing.secrets import is_secret, masked_command
from pytest_openclaw.network.chats import OWNER
from pytest_openclaw.openclaw.cron import is_openclaws_own
from pytest_openclaw.openclaw.jobs import read_job

Clean = Callable[[str], str]
"""Masks a text's secrets and rewrites its paths."""

_DEFAULT_INTERVAL = "30m"
_OTHER_PROGRAM_FOLDERS = re.compile(r"^(/usr/local|/opt/homebrew|/snap|/\S+/\.linuxbrew|)/s?bin/")


def jobs(
    installation: Installation, agents: list[str], clean: Clean, report: ImportReport
) -> list[dict[str, Any]]:
    """In OpenClaw's form, with only what a trial uses, so that a job's runs are no change."""
    copies: dict[str, dict[str, Any]] = {}
    for entry in installation.stored.jobs:
        agent = agent_id(str(entry.get("agentId") or installation.default_agent))
        if is_openclaws_own(entry):
            continue
        first = " ".join(clean(str(entry.get("name") or entry.get("id") or "job")).split())
        if agent not in agents:
            report.leave_out(f"the job {first}", OTHER_AGENTS)
            continue
        names = (first if number == 1 else f"{first} {number}" for number in count(1))
        name = next(one for one in names if one not in copies)
        try:
            job = read_job(name, map_strings(entry, clean))
        except ValueError as error:
            report.leave_out(f"{name}: {error}", "jobs that cannot run in a trial")
            continue
        if lost := [part for part in job.left_out if part != "delivery"]:
            report.notes.append(f"The job {name} runs without its {', '.join(lost)}.")
        if re.match("current|session:", str(entry.get("sessionTarget"))):
            report.notes.append(f"The job {name} runs in a new conversation each time.")
        if "argv" in job.payload:
            job.payload["argv"] = masked_command(job.payload["argv"])
        if "env" in job.payload:
            job.payload["env"] = {
                key: MASK if is_secret(key, str(value)) else value
                for key, value in block(job.payload, "env").items()
            }
        if str(job.payload).count(MASK) > str(entry).count(MASK):
            report.leave_out(f"in the job {name}, what now reads {MASK}", SECRETS)
        copies[name] = {
            "name": name,
            "enabled": job.enabled,
            **({"agentId": agent} if agent != agents[0] else {}),
            "schedule": map_strings(entry["schedule"], clean),
            "payload": job.payload,
            "delivery": _delivery(name, job.to, entry, report),
        }
    return list(copies.values())


def _delivery(
    name: str, to: str | None, entry: Mapping[str, Any], report: ImportReport
) -> dict[str, str]:
    given = block(entry, "delivery") or block(entry, "payload")
    if not to:
        if given.get("mode") == "webhook":
            report.notes.append(f"The job {name} does not call its webhook.")
        return {"mode": "none"}
    channel = given.get("channel") or "last"
    is_telegram = channel in ("telegram", "last")
    if not (chat := is_telegram and (OWNER if to == OWNER else chat_id(to))):
        place = to if is_telegram else channel
        report.notes.append(f"The job {name} delivers to the owner, in place of {place}.")
    return {"mode": "announce", "to": chat or OWNER}


def heartbeats(
    installation: Installation, agents: list[str], clean: Clean
) -> Iterator[dict[str, str]]:
    """The agents with settings of their own have one, or else those that the shared ones are for.

    With no settings at all, the default agent has one.
    """
    shared = block(installation.config, "agents", "defaults", "heartbeat")
    own = {id: block(one, "heartbeat") for id, one in installation.agents.items()}
    named = shared.get("agentId") or (None if shared else installation.default_agent)
    chosen = [agent_id(str(named))] if named else list(installation.agents)
    for agent in [id for id, one in installation.agents.items() if "heartbeat" in one] or chosen:
        every = str({**shared, **own.get(agent, {})}.get("every", _DEFAULT_INTERVAL))
        every += "m" * every.isdigit()
        if agent in agents and (interval := read_duration(every)):
            checklist = clean(installation.stored.checklists.get(agent, ""))
            yield {
                **({"agent": agent} if agent != agents[0] else {}),
                "every": every if interval >= timedelta(minutes=1) else "1m",
                **({"checklist": checklist} if checklist.strip() else {}),
            }


def with_target(heartbeat: Mapping[str, Any], report: ImportReport) -> dict[str, Any]:
    """A heartbeat's settings, with a chat that a trial has."""
    kept = {key: value for key, value in heartbeat.items() if key != "accountId"}
    is_here = (target := kept.get("target")) in (None, "telegram", "owner", "last", "none")
    if is_here and ("to" not in kept or chat_id(str(kept["to"]))):
        return kept
    to = kept.pop("to", None)
    if target == "none":
        return kept
    report.notes.append(f"Heartbeats go to the owner, in place of {to if is_here else target}.")
    return kept | {"target": "owner"}


def approvals(installation: Installation, agents: list[str], clean: Clean) -> dict[str, Any]:
    """Less the socket with its token, and the notes on when each entry was last used."""
    document, own = installation.stored.approvals, {}
    for agent, policy in block(document, "agents").items():
        kept = {key: value for key, value in block(policy).items() if key != "allowlist"}
        allowlist = [_allowed(one) for one in items(policy, "allowlist")]
        if agent in (*agents, "*", "default") and (kept or allowlist):
            own[agent] = kept | ({"allowlist": allowlist} if allowlist else {})
    parts = {"defaults": dict(block(document, "defaults")), "agents": own}
    return {key: map_strings(part, clean) for key, part in parts.items() if part}


def _allowed(entry: Any) -> dict[str, Any]:
    """The sandbox has its programs elsewhere, and a bare name matches whichever is on the path."""
    given = block(entry) or {"pattern": entry}
    kept = {key: value for key, value in given.items() if key != "id" and key[:4] != "last"}
    if "commandText" in kept:
        [kept["commandText"]] = masked_command([str(kept["commandText"])])
    pattern = str(kept.get("pattern"))
    name = _OTHER_PROGRAM_FOLDERS.sub("", pattern)
    return kept | {"pattern": name if re.fullmatch(r"[\w.+-]+", name) else pattern}
