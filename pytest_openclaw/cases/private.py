"""Which cases are private."""

from collections.abc import Iterable
from pathlib import Path

_LEVELS = 4
"""As far up as private/cases/<domain>/<name>/."""


def is_in_private_folder(path: Path) -> bool:
    """/private itself does not count: on macOS, all temporary files are under it."""
    return names_private(up.name for up in path.parents[:_LEVELS] if up != Path("/private"))


def names_private(folders: Iterable[str]) -> bool:
    return any(name.lower() == "private" for name in folders)
