"""What OpenClaw made of an agent's plugins and MCP servers.

It starts and answers whether or not they load, so this asks its own commands and reads its log.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import BaseModel

from pytest_openclaw.core.errors import TransientError, TrialError
from pytest_openclaw.core.text import block, map_strings, one_line
from pytest_openclaw.openclaw.driver import log_tail
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.openclaw.instance import Instance
from pytest_openclaw.sandbox.install import release_of
from pytest_openclaw.sandbox.sandbox import CommandResult

NOT_FOUND = "the config enables it, but OpenClaw has not found it. List it under `plugins`."

_COMMAND_SECONDS = 300
_SERVER_SECONDS = 20
_MAX_PRINTED_BYTES = 32 * 2**20
_ANSWERING_HOOKS = {
    *("before_agent_reply", "before_agent_run", "before_dispatch"),
    *("inbound_claim", "reply_dispatch"),
}
# OpenClaw only warns of a hook that it drops. One that the config turns off is meant to be.
_DROPPED = re.compile(r"unknown typed hook|typed hook .* blocked because")
_PLUGIN_FAILURES = (
    r"\[plugins\] (?P<name>\S+) (?P<cause>failed (?:during \w+|to load) from .*)",
    r"(?P<cause>plugin service failed \([^,]*, plugin=(?P<name>[^,]+), .*)",
    r"(?P<cause>plugin tool (?:failed|is malformed|name conflict) \((?P<name>[^)]+)\): .*)",
)
_HOOK_FAILURES = (
    r"Failed to load hook (?P<name>.+?): (?P<cause>.*)",
    r"(?P<cause>Handler '.*' from (?P<name>.+) is not a function)",
    r"Hook '(?P<name>.+)' (?P<cause>has no events.*|handler path fails.*)",
)
_SERVER_FAILURE = (
    r'bundle-mcp\]?:? (?:failed to start|skipped) server "(?P<name>[^"]+)" (?P<cause>.*)'
)


class Loaded(BaseModel):
    """One part of an agent, with what it registered and what went wrong."""

    kind: Literal["plugin", "MCP server", "skill", "hook", "job"]
    name: str
    """A plugin's id, or what `plugins` calls it if it could not be installed."""
    version: str = ""
    tools: list[str] = []
    hooks: list[str] = []
    commands: list[str] = []
    problems: list[str] = []

    @property
    def can_answer(self) -> bool:
        """Whether it has a hook that can take the model's place."""
        return not _ANSWERING_HOOKS.isdisjoint(self.hooks)

    def describe(self) -> str:
        title = one_line(f"The {self.kind} {self.name} {self.version}").strip()
        if self.problems:
            return f"{title} did not load: " + "\n".join(self.problems)
        lists = {"tools": self.tools, "hooks": self.hooks, "commands": self.commands}
        parts = [f"{what}: {', '.join(names)}" for what, names in lists.items() if names]
        return one_line(f"{title} loaded" + (f" ({'; '.join(parts)})." if parts else "."), 2000)


def enabled_plugins(config: Mapping[str, Any]) -> list[str]:
    if block(config, "plugins").get("enabled") is False:
        return []
    entries = block(config, "plugins", "entries")
    return [id for id in entries if block(entries, id).get("enabled") is True]


def enabled_servers(config: Mapping[str, Any]) -> list[str]:
    servers = block(config, "mcp", "servers")
    return [name for name in servers if block(servers, name).get("enabled") is not False]


def tool_prefix(server: str) -> str:
    """How the names of an MCP server's tools start, in lower case."""
    name = re.sub(r"[^a-z0-9_-]", "-", server.lower())
    return (name if name[:1].isalpha() else f"mcp-{name}")[:30] + "__"


async def inspect_plugins(instance: Instance) -> list[Loaded]:
    """Those that the config enables or OpenClaw does not ship. It needs no gateway."""
    config, installed = instance.spec.agent_config, instance.spec.plugins
    failures = installed.failures.items() if installed else ()
    found = [
        Loaded(kind="plugin", name=name, problems=[f"it could not be installed:\n{cause}"])
        for name, cause in failures
    ]
    runtime = ["--runtime"] if _release(instance) >= (2026, 5) else []
    done = await _openclaw(instance, "plugins", "inspect", "--all", *runtime, "--json")
    wanted = enabled_plugins(config)
    if not isinstance(reports := _printed_json(done), list):
        said = log_tail(f"{done.stderr}\n{block(reports, 'error').get('message', done.stdout)}")
        problem = f"OpenClaw could not inspect it (exit code {done.code}):\n{said}"
        return [*found, Loaded(kind="plugin", name=", ".join(wanted), problems=[problem])]
    for report in reports:
        about = report["plugin"]
        is_own = about["origin"] != "bundled"
        if about["id"] in wanted or (is_own and about["status"] != "disabled"):
            found.append(_plugin(report, config, is_own=is_own))
    seen = {one.name for one in found}
    for id in (id for id in wanted if id not in seen and not failures):
        lines = [one_line(line, 500) for line in done.stderr.splitlines() if id in line]
        found.append(Loaded(kind="plugin", name=id, problems=[NOT_FOUND, *lines[:3]]))
    return found


def _plugin(report: Mapping[str, Any], config: Mapping[str, Any], *, is_own: bool) -> Loaded:
    about, tools = report["plugin"], report.get("tools", ())
    hooks = [hook["name"] for hook in report.get("typedHooks", ())]
    hooks += [event for hook in report.get("customHooks", ()) for event in hook["events"]]
    loaded = Loaded(
        kind="plugin",
        name=about["id"],
        version=about.get("version") or "",
        tools=sorted({name for tool in tools for name in tool["names"]}),
        hooks=sorted(set(hooks)),
        commands=sorted(report.get("commands", ())),
    )
    problems = [
        one["message"]
        for one in report.get("diagnostics", ())
        if one["level"] == "error" or (is_own and _DROPPED.search(one["message"]))
    ]
    if about["status"] != "loaded":
        problems = problems or [f"{about['status']}: {about.get('error', 'no reason is given')}"]
    # A tool that is made by a function has no name until a conversation needs it.
    elif is_own and all(tool["names"] for tool in tools):
        denied = block(config, "tools").get("deny") or ()
        declared = block(about, "contracts").get("tools", ())
        if lacking := [
            name
            for name in declared
            if name not in loaded.tools and not any(fnmatchcase(name, one) for one in denied)
        ]:
            problems.append(
                f"its manifest declares {', '.join(lacking)}, which it did not register. If that "
                "is as it should be with its settings, list them under tools.deny in the config."
            )
    loaded.problems = [one_line(problem, 1000) for problem in dict.fromkeys(problems)]
    return loaded


async def probe_servers(instance: Instance) -> list[Loaded]:
    """Have OpenClaw connect to each MCP server once more, and list its tools."""
    names = enabled_servers(instance.spec.agent_config)
    if not names or _release(instance) < (2026, 6):  # Earlier versions have no such command.
        return [Loaded(kind="MCP server", name=name) for name in names]
    done = await _openclaw(instance, "mcp", "probe", "--json")
    report, output = _printed_json(done), f"{done.stderr}\n{done.stdout}"
    found = []
    for name in names:
        tools = report.get("tools", ()) if isinstance(report, dict) else ()
        own = [tool for tool in tools if tool.lower().startswith(tool_prefix(name))]
        loaded = Loaded(kind="MCP server", name=name, tools=own)
        if name not in block(report, "servers"):
            causes = [cause for whose, cause in _found([_SERVER_FAILURE], output) if whose == name]
            loaded.problems = [*(causes[:1] or [log_tail(output)]), *await _printed(instance, name)]
        elif not (own or {"resources", "prompts"} & block(report, "servers", name).keys()):
            loaded.problems = ["it started, but offers no tool."]
        found.append(loaded)
    return found


async def _printed(instance: Instance, name: str) -> list[str]:
    """What a server's command says when it is run by itself. OpenClaw does not pass that on."""

    def filled_in(text: str) -> str:
        return re.sub(r"\$\{(\w+)\}", lambda found: instance.env.get(found[1], ""), text)

    server = map_strings(dict(block(instance.config, "mcp", "servers", name)), filled_in)
    if "command" not in server:
        return []
    folder = server.get("cwd") or server.get("workingDirectory") or "."
    words = [folder, server["command"], *server.get("args", ())]
    done = await instance.sandbox.run(
        ["sh", "-c", 'cd "$1" && shift && exec "$@"', "sh", *map(str, words)],
        env=instance.env | {key: str(value) for key, value in block(server, "env").items()},
        cwd=instance.sandbox.root,
        seconds=_SERVER_SECONDS,
    )
    lines = (one_line(line, 300) for line in done.stderr.splitlines() if line.strip())
    said = [line for line in lines if not line.startswith("at ")]
    return ["It printed:", *said[-10:]] if said else []


async def list_hooks(instance: Instance) -> list[Loaded]:
    """The agent's own, and those of OpenClaw's that its config turns on. The gateway has run."""
    settings = block(instance.spec.agent_config, "hooks", "internal")
    entries = block(settings, "entries")
    if not settings or settings.get("enabled") is False:
        return []
    done = await _openclaw(instance, "hooks", "list", "--json")
    if not isinstance(listed := block(_printed_json(done)).get("hooks"), list):
        raise TrialError(f"OpenClaw did not list its hooks:\n{log_tail(done.stdout + done.stderr)}")
    failures, found = dict(_found(_HOOK_FAILURES, instance.sandbox.log)), []
    for hook in listed:
        name, is_own = hook["name"], hook["source"] in ("openclaw-workspace", "openclaw-managed")
        if hook.get("disabled") or not (is_own or name in entries):
            continue
        problems = [failures[name]] if name in failures else _lacks(hook)
        problems += [f"OpenClaw has no event {one}." for one in hook.get("unknownEvents", ())]
        found.append(Loaded(kind="hook", name=name, problems=problems))
    return found


async def list_skills(instance: Instance) -> tuple[list[Loaded], set[str]]:
    """Those in the workspaces or the config, and the names of the others that are on offer."""
    assert isinstance(instance.driver, GatewayDriver)
    entries = block(instance.spec.agent_config, "skills", "entries")
    own: dict[str, Loaded] = {}
    others: set[str] = set()
    for agent in instance.roster.ids:
        for skill in (await instance.driver.call("skills.status", agentId=agent))["skills"]:
            name, problems = skill["name"], _lacks(skill)
            if skill["disabled"] or skill.get("blockedByAgentFilter"):
                continue
            if skill["filePath"].startswith(instance.sandbox.workspace) or name in entries:
                own.setdefault(name, Loaded(kind="skill", name=name, problems=problems))
            elif not problems:
                others.add(name)
    return list(own.values()), others


def _lacks(status: Mapping[str, Any]) -> list[str]:
    """Why OpenClaw does not use a skill or a hook."""
    if status["eligible"]:
        return []
    missing = [f"{kind} {', '.join(names)}" for kind, names in status["missing"].items() if names]
    return [one_line(f"it lacks {'; '.join(missing)}." if missing else "the config blocks it.")]


def logged_failures(log: str, plugins: Collection[str]) -> Iterator[Loaded]:
    """What only a running gateway finds, such as a service that does not start."""
    for name, cause in _found(_PLUGIN_FAILURES, log):
        if name in plugins:
            yield Loaded(kind="plugin", name=name, problems=[cause])
    for name, cause in _found([_SERVER_FAILURE], log):
        yield Loaded(kind="MCP server", name=name, problems=[cause])


def _found(patterns: Collection[str], log: str) -> list[tuple[str, str]]:
    matches = (one for pattern in patterns for one in re.finditer(pattern, log))
    return list(dict.fromkeys((one["name"], one_line(one["cause"], 1000)) for one in matches))


def _release(instance: Instance) -> tuple[int, ...]:
    return release_of(instance.spec.backend.version)


async def _openclaw(instance: Instance, *arguments: str) -> CommandResult:
    sandbox = instance.sandbox
    done = await sandbox.run(
        [*sandbox.backend.openclaw, *arguments],
        env={**instance.env, "NO_COLOR": "1"},
        cwd=sandbox.root,
        seconds=_COMMAND_SECONDS,
        limit=_MAX_PRINTED_BYTES,
        ends_after=r"^[\]}]$",  # A plugin's timer would keep it running.
    )
    if done.timed_out:
        raise TransientError(f"`openclaw {' '.join(arguments)}` took over {_COMMAND_SECONDS} s.")
    return done


def _printed_json(done: CommandResult) -> Any:
    """Plugins print to the same stream, and older versions print their result among the log."""
    for output in (done.stdout, done.stderr):
        for start in reversed(list(re.finditer(r"^([\[{]|\[\])$", output, re.MULTILINE))):
            with suppress(ValueError):
                return json.JSONDecoder().raw_decode(output, start.start())[0]
    return None
