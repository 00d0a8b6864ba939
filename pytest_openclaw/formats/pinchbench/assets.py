"""The files in assets/, beside the folder of tasks."""

from pathlib import Path

from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import located, shown
from pytest_openclaw.workspace.tree import MAX_FILE_BYTES


def read_asset(task_file: Path, name: str) -> bytes:
    """One that cannot be had is an error of its task alone."""
    folder = task_file.parent.parent / "assets"
    path = folder / name
    try:
        if not path.is_file():
            problem = "is not a file." if path.exists() else "is missing."
            if name.startswith("assets/"):
                problem += " A source is relative to assets/, so leave that out."
        elif not path.resolve().is_relative_to(folder.resolve()):
            problem = "is a link that leaves assets/. Put a copy of its target there."
        elif path.stat().st_size > MAX_FILE_BYTES:
            problem = f"is larger than {MAX_FILE_BYTES // 2**20} MB."
        else:
            return path.read_bytes()
    except OSError as error:
        problem = f"cannot be read: {error.strerror}."
    raise InputError(located(task_file, None, f"the asset {shown(path)} {problem}"))
