"""`pytest-openclaw agent import PATH`."""

import argparse
import os
import re
from collections.abc import Sequence
from pathlib import Path

from pytest_openclaw.errors import InputError
from pytest_openclaw.images.skills import skill_files
from pytest_openclaw.importing.agent import gather
from pytest_openclaw.importing.installation import Installation, find_installation
from pytest_openclaw.inputs.document import located, shown
from pytest_openclaw.text import counted, quoted


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="pytest-openclaw agent", allow_abbrev=False)
    about = "copy an OpenClaw installation's agents into agents/, less secrets, channels and jobs"
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "import", help=about, description=about, allow_abbrev=False
    )
    command.add_argument("path", type=Path, help="its folder, such as ~/.openclaw, or its config")
    command.add_argument("--id", help="import only this one of its agents")
    command.add_argument("--name", help="the folder to make under agents/ (the agent's id)")
    given = parser.parse_args(argv)
    try:
        installation = find_installation(given.path)
        _import(installation, _folders(installation, given.id, given.name))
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


def _import(installation: Installation, folders: dict[str, Path]) -> None:
    gathered = {folder: gather(installation, agent) for agent, folder in folders.items()}
    for folder, imported in gathered.items():
        imported.write(folder)
        files = counted(sum(entry.kind == "file" for entry in imported.workspace.values()), "file")
        skills = counted(len(skill_files(imported.workspace)), "skill")
        print(f"Wrote {shown(folder)}: agent.yaml, and a workspace of {files} with {skills}.")
        print(*imported.report, f"To run it: pytest cases/ --agent {folder.name}\n", sep="\n")
    print("Not every secret can be recognised. Read the files before you commit or share them.")
