"""`pytest-openclaw agent import`: copy the agents of an OpenClaw installation into a project."""

import argparse
import os
import re
from collections.abc import Sequence
from pathlib import Path

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located, shown
from pytest_openclaw.core.text import counted, printable, quoted
from pytest_openclaw.extensions.importing.agent import gather
from pytest_openclaw.extensions.importing.installation import (
    Installation,
    agent_id,
    find_installation,
)
from pytest_openclaw.openclaw.versions import options_to_run
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.packages import skill_files


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="pytest-openclaw agent", allow_abbrev=False)
    about = "copy an OpenClaw installation's agents into agents/, less secrets, channels and jobs"
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "import", help=about, description=about, allow_abbrev=False
    )
    command.add_argument("path", type=Path, help="its folder, such as ~/.openclaw, or its config")
    command.add_argument("--id", type=agent_id, help="import only this one of its agents")
    command.add_argument("--name", help="the folder to make under agents/ (the agent's id)")
    command.add_argument(
        "--openclaw-version",
        default=PINNED_VERSION,
        metavar="VERSION",
        help=f"keep the settings that this version of OpenClaw has ({PINNED_VERSION})",
    )
    args = parser.parse_args(argv)
    if not re.fullmatch(r"\d{4}\.\d+\.\d+(-[\w.]+)?", args.openclaw_version):
        raise InputError(f"--openclaw-version takes an exact version, such as {PINNED_VERSION}.")
    try:
        installation = find_installation(args.path)
        folders = _folders(installation, args.id, args.name)
        _import(installation, folders, args.openclaw_version)
    except OSError as error:
        raise InputError(f"Cannot import it: {error.filename}: {error.strerror}.") from None
    return 0


def _folders(installation: Installation, chosen: str | None, name: str | None) -> dict[str, Path]:
    """Where each agent goes."""
    known = ", ".join(installation.agents)
    if chosen is not None and chosen not in installation.agents:
        raise InputError(f"It has no agent {quoted(chosen)}. Its agents are: {known}.")
    agents = list(installation.agents) if chosen is None else [chosen]
    if name is not None and len(agents) > 1:
        raise InputError(f"--name is for one agent. Choose it with --id, from: {known}.")
    home = Path.cwd() / "agents"
    for source in (installation.state, *map(installation.workspace, installation.agents)):
        if home.resolve().is_relative_to(source.resolve()):
            problem = "this is inside the installation, which is only read. Run it in your project."
            raise InputError(located(home, None, problem))
    folders = {}
    for agent in agents:
        if not re.fullmatch(r"\w[\w.-]*", own := agent if name is None else name):
            raise InputError(f"{quoted(own)} cannot be a folder's name. Give another with --name.")
        folders[agent] = home / own
        if os.path.lexists(home / own):
            problem = "this exists already, and nothing was imported. --name chooses another."
            raise InputError(located(home / own, None, problem))
    return folders


def _import(installation: Installation, folders: dict[str, Path], version: str) -> None:
    # OpenClaw makes a workspace when its agent first runs. With none at all, `gather` says so.
    present = [agent for agent in folders if installation.workspace(agent).is_dir()] or [*folders]
    gathered = {folders[agent]: gather(installation, agent, version) for agent in present}
    options = "" if version == PINNED_VERSION else f" {options_to_run(version)}"
    for folder, imported in gathered.items():
        imported.write(folder)
        files = counted(sum(entry.kind == "file" for entry in imported.workspace.values()), "file")
        skills = counted(len(skill_files(imported.workspace)), "skill")
        print(f"Wrote {shown(folder)}: agent.yaml, and a workspace of {files} with {skills}.")
        ignored = f"{shown(folder / '.gitignore')} keeps its memory and notes out of git."
        print(*imported.report, ignored, sep="\n")
        print(f"To run it: pytest cases/ --agent {folder.name}{options}\n")
    for agent in sorted(folders.keys() - present):
        missing = printable(str(installation.workspace(agent)))
        print(f"Left out the agent {agent}: its workspace, {missing}, is not there.")
    print("Not every secret can be recognised. Read the files before you commit or share them.")
