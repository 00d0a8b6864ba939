"""OpenClaw's version numbers, which are dates."""

import re

Release = tuple[int, ...]

_NEWEST: Release = (9999,)


def release_of(version: str) -> Release:
    """A form that sorts by age. A version that cannot be read is taken for a new one."""
    found = re.match(r"(\d{4})\.(\d+)\.(\d+)", version)
    return tuple(map(int, found.groups())) if found else _NEWEST
