"""A third party's file must not be able to send just any file of this machine somewhere."""

import os
from pathlib import Path

from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import located, shown
from pytest_openclaw.text import one_line


def inside(top: Path, path: Path, named_by: Path) -> Path:
    """`path`, unless it leads out of the checkout."""
    if "\0" in str(path):
        raise InputError(located(named_by, None, "a path cannot hold a NUL character."))
    if not (real := Path(os.path.realpath(path))).is_relative_to(top := top.resolve()):
        problem = f"it uses {one_line(str(real))}, which is outside the checkout ({shown(top)})."
        raise InputError(located(named_by, None, f"{problem} Put a copy inside."))
    return path
