"""Which cases are private."""

from pathlib import Path

_LEVELS = 4
"""As far up as private/cases/<domain>/<name>/."""


def is_in_private_folder(path: Path) -> bool:
    """/private itself does not count: on macOS, all temporary files are under it."""
    return any(up.name == "private" and up != Path("/private") for up in path.parents[:_LEVELS])
