"""Having OpenClaw's own `doctor` migrate a copy's config, in a container with no network."""

import json
from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.text import block, map_strings, parse_json5, printable
from pytest_openclaw.core.workspace import Entry
from pytest_openclaw.extensions.importing.changes import KeyPath, changes, value_at
from pytest_openclaw.extensions.importing.paths import WORKSPACE
from pytest_openclaw.extensions.importing.report import why_setting_is_left_out
from pytest_openclaw.openclaw.driver import log_tail
from pytest_openclaw.openclaw.roster import Roster
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.sandbox import Sandbox

_SECONDS = 600


@dataclass(frozen=True)
class Migration:
    """What `doctor` made of an agent's config."""

    config: dict[str, Any]
    changes: list[str]
    said: str
    refusal: str | None
    """Why OpenClaw still refuses it, if it does."""


def migrate(
    config: Mapping[str, Any], backend: Backend, plugins: Collection[str] = ()
) -> Migration:
    """`config` is as in agent.yaml. The `plugins` are its own, which are not installed here."""
    assert backend.is_confined
    given = deepcopy(dict(config))
    given["agents"] = {"defaults": {}, **block(given, "agents")}
    Roster.of(config).write_into(given, WORKSPACE, backend.version)
    given["agents"]["defaults"]["workspace"] = WORKSPACE
    given["gateway"] = {"mode": "local"}
    given["plugins"] = _without(block(given, "plugins"), plugins)
    written, said, refusal = wait_for(_run_doctor(given, backend))
    migrated = _with_entries(deepcopy(dict(config)))
    lines = []
    for change in changes(_with_entries(given), _with_entries(written)):
        if value_at(migrated, change.keys) == change.old and not _is_of_the_container(change.keys):
            change.apply(migrated)
            lines.append(change.describe())
    return Migration(migrated, lines, said, refusal)


def _without(section: Mapping[str, Any], plugins: Collection[str]) -> dict[str, Any]:
    """Doctor would take their settings for leftovers, and try to install them."""
    kept = {key: value for key, value in section.items() if key not in ("allow", "load", "slots")}
    entries = {id: one for id, one in block(section, "entries").items() if id not in plugins}
    return kept | {"entries": entries}


def _with_entries(config: dict[str, Any]) -> dict[str, Any]:
    """With its agents in a mapping, as newer versions have them."""
    if "list" not in block(config, "agents"):
        return config
    entries = Roster.of(config).entries
    section = {key: value for key, value in config["agents"].items() if key != "list"}
    section["entries"] = {
        id: {key: value for key, value in entry.items() if key != "id"}
        for id, entry in entries.items()
    }
    return config | {"agents": section}


def _is_of_the_container(keys: KeyPath) -> bool:
    """Doctor also sets up a gateway there, and turns off the skills whose programs are missing."""
    match keys:
        case (
            ["skills", "entries", *_] | ["plugins", "entries", _, "enabled"] | ["plugins", "allow"]
        ):
            return True
    reasons = (why_setting_is_left_out(keys[:end]) for end in range(1, len(keys) + 1))
    return any(why is not None for why in reasons)


async def _run_doctor(
    config: dict[str, Any], backend: Backend
) -> tuple[dict[str, Any], str, str | None]:
    sandbox = await Sandbox.start(backend, network=False)
    try:
        state, workspace = f"{sandbox.root}/state", sandbox.workspace
        text = json.dumps(map_strings(config, lambda one: one.replace(WORKSPACE, workspace)))
        await sandbox.put("state", {"openclaw.json": Entry("file", text.encode())})
        env = {"OPENCLAW_STATE_DIR": state, "NO_COLOR": "1", "npm_config_offline": "true"}
        repair = [*backend.openclaw, "doctor", "--fix", "--non-interactive"]
        done = await sandbox.run(repair, env=env, seconds=_SECONDS)
        if done.timed_out:
            raise TrialError(f"`openclaw doctor` was not done in {_SECONDS} s.")
        validate = [*backend.openclaw, "config", "validate"]
        checked = await sandbox.run(validate, env=env, seconds=_SECONDS)
        written = parse_json5((await sandbox.run(["cat", f"{state}/openclaw.json"])).stdout)
    finally:
        await sandbox.close()
    return (
        map_strings(written, lambda one: one.replace(workspace, WORKSPACE)),
        printable(done.stdout + done.stderr),
        log_tail(checked.stdout + checked.stderr) if checked.code else None,
    )
