"""`pytest-openclaw agent import`: copy an OpenClaw installation into a project."""

import argparse
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from pytest_openclaw.cases.case import Case
from pytest_openclaw.cli import user_path
from pytest_openclaw.core.errors import InputError, NotRun, OpenClawError, TrialError
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.text import block, counted, printable, quoted
from pytest_openclaw.extensions.importing.agent import ImportedAgent, gather
from pytest_openclaw.extensions.importing.database import RUN_AS_OWNER
from pytest_openclaw.extensions.importing.doctor import migrate
from pytest_openclaw.extensions.importing.folder import check_can_be_written, write_agent
from pytest_openclaw.extensions.importing.installation import (
    Installation,
    agent_id,
    find_installation,
)
from pytest_openclaw.openclaw.versions import options_to_run
from pytest_openclaw.plugin.state import DEFAULT_RESULTS
from pytest_openclaw.run.loading import report_loading
from pytest_openclaw.run.options import parse_options, read_version
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.settings import NOOP, PINNED_VERSION, Contestant
from pytest_openclaw.run.spec import PlannedTrial
from pytest_openclaw.sandbox.backend import SandboxUnavailable
from pytest_openclaw.sandbox.install import release_of
from pytest_openclaw.sandbox.packages import skill_files


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="pytest-openclaw agent", allow_abbrev=False)
    about = "copy an OpenClaw installation into agents/, less its secrets, or refresh that copy"
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "import", help=about, description=about, allow_abbrev=False
    )
    command.add_argument(
        "path", type=user_path, help="its folder, such as ~/.openclaw, or its config"
    )
    command.add_argument("--id", type=agent_id, help="import only this one of its agents")
    command.add_argument("--name", help="the folder under agents/ (the default agent's id)")
    command.add_argument(
        "--openclaw-version",
        default=PINNED_VERSION,
        metavar="VERSION",
        help=f"the version of OpenClaw to migrate the copy to, and start it on ({PINNED_VERSION})",
    )
    command.add_argument("--openclaw-image", metavar="IMAGE", help="the Docker image for that")
    args = parser.parse_args(argv)
    version = read_version(args.openclaw_version, "--openclaw-version", Path.cwd())
    try:
        installation = find_installation(args.path)
        folder = _folder(installation, args.id, args.name)
        return _import(installation, folder, args.id, version, args.openclaw_image)
    except OSError as error:
        is_locked = isinstance(error, PermissionError) and not _is_ours(error.filename)
        advice = f" {RUN_AS_OWNER}" * is_locked
        raise InputError(f"Cannot import it: {error.filename}: {error.strerror}.{advice}") from None


def _is_ours(path: object) -> bool:
    return Path(str(path)).absolute().is_relative_to(Path.cwd() / "agents")


def _folder(installation: Installation, chosen: str | None, name: str | None) -> Path:
    if chosen is not None and chosen not in installation.agents:
        known = ", ".join(installation.agents)
        raise InputError(f"It has no agent {quoted(chosen)}. Its agents are: {known}.")
    home = Path.cwd() / "agents"
    name = name if name is not None else chosen or installation.default_agent
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"{quoted(name)} cannot be a folder's name. Give another with --name.")
    installation.check_is_outside(home / name)
    check_can_be_written(home / name)
    return home / name


def _import(
    installation: Installation, folder: Path, only: str | None, version: str, image: str | None
) -> int:
    imported = gather(installation, version, only=only)  # Its mistakes come before any download.
    given = {"sandbox": "docker", "version": version, "out": DEFAULT_RESULTS}
    given |= {"image": image} if image else {}
    given |= {"driver": "cli"} if "driver=cli" in options_to_run(version) else {}
    run = Run("import", parse_options(given, Path.cwd()), _say, keeps_files=False)
    needs_doctor = installation.version != version or imported != imported.without_retired()
    lack = None
    try:
        backend = run.backends.choose(run.options.settings, may_fall_back=False)
        if needs_doctor:
            _say(f"Running the doctor of OpenClaw {version} on the copy, in a container.")
            imported = imported.migrated(migrate(imported.config, backend, imported.plugin_ids))
    except SandboxUnavailable as error:
        lack = error.problem
    except (InputError, TrialError) as error:
        lack = str(error).partition("\n")[0]  # The rest advises options that only pytest has.
    imported = imported.without_retired()
    _describe(imported, folder, write_agent(imported, folder))
    options = [] if version == PINNED_VERSION else options_to_run(version).split()
    options += [f"--openclaw-image={image}"] if image else []
    words = ["pytest", "cases/", "--agent", folder.name, *imported.model_options, *options]
    if lack:
        undone = ["migrated by OpenClaw's doctor"] * needs_doctor
        undone += ["given its plugins"] * ("plugins" in imported.fields)
        _say(f"The copy was not {', '.join(undone)}{' or ' * bool(undone)}started: {lack}")
        _say("Import it again once Docker works.")
    has_failed = not lack and not _starts(run, imported, folder)
    _say(f"To run it{' on its own model' * bool(imported.model_options)}: {shlex.join(words)}")
    return int(has_failed)


def _describe(imported: ImportedAgent, folder: Path, changes: list[str] | None) -> None:
    if changes is None:
        files = counted(sum(entry.kind == "file" for entry in imported.workspace.values()), "file")
        skills = counted(len(skill_files(imported.workspace)), "skill")
        agents = ", ".join(block(imported.config, "agents", "entries")) or imported.name
        _say(f"Wrote {shown(folder)} ({agents}): agent.yaml, and {files} with {skills}.")
    for line in imported.report:
        _say(line)
    if chats := [*imported.fields.get("people", ()), *imported.fields.get("groups", ())]:
        _say(f"Cases can name its Telegram chats: {', '.join(chats)}.")
    _say(f"{shown(folder / '.gitignore')} keeps its memory and notes out of git.")
    _say("Not every secret can be recognised. Read the files before you commit or share them.")
    if changes is not None:
        _say(f"Refreshed {shown(folder)}{':' if changes else '. Nothing has changed.'}")
        for line in changes:
            _say("  " + line.replace("\n", "\\n"))


def _starts(run: Run, imported: ImportedAgent, folder: Path) -> bool:
    """Start it as a trial would, with its bot, and say what loaded."""
    _say("Starting the copy once, in a container.")
    has_bot = block(imported.config, "channels", "telegram")
    channel = "telegram" if has_bot and release_of(imported.version) >= (2026, 9) else None
    case = Case(id="import", path=folder / "agent.yaml", turns=["Hello."], channel=channel)
    who = Contestant(model=NOOP, label=NOOP, agent=str(folder))
    try:
        spec = run.default_spec(PlannedTrial(case.id, case, who, 1, is_judged=False))
        found = wait_for(report_loading(spec, run.inspections))
    except NotRun as reason:
        _say(f"The copy was not started: {reason}.")
        return True
    except OpenClawError as error:
        run.notify(f"The copy does not start. {error}")
        return False
    for one in found:
        run.notify(one.describe())
    if has_failed := any(one.problems for one in found):
        _say(f"Each trial is an error until that is mended or turned off in {shown(case.path)}.")
    else:
        _say(f"The copy starts on OpenClaw {spec.backend.version}.")
    return not has_failed


def _say(text: str) -> None:
    print(printable(text), flush=True)
