"""Slips in the folder of a case or an agent that would otherwise go unnoticed."""

from difflib import get_close_matches
from pathlib import Path

from pytest_openclaw.cases.recognise import files_named
from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import located


def refuse_twin(path: Path) -> None:
    for other in files_named(path.stem.lower(), path.parent):
        if other.name.lower() != path.name.lower():
            raise InputError(located(path, None, f"{other.name} is beside it. Keep one of them."))


def refuse_false_workspace(folder: Path) -> None:
    """Without its files the agent would fail, and the failure would be scored."""
    workspace = folder / "workspace"
    if workspace.is_dir():
        return
    if workspace.exists() or workspace.is_symlink():
        raise InputError(located(workspace, None, "this should be a folder."))
    for path in folder.iterdir():
        if path.is_dir() and get_close_matches(path.name.lower(), ["workspace"], cutoff=0.85):
            raise InputError(located(path, None, "rename it to workspace for the agent to get it."))


def refuse_false_variant(folder: Path) -> None:
    """The agent would be sent `{{name}}` as it stands."""
    if (folder / "variant.py").exists():
        return
    for name in ("variants.py", "Variant.py"):
        if (folder / name).exists():
            raise InputError(located(folder / name, None, "rename it to variant.py."))
