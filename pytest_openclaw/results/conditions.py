"""The earlier names of results/identity.py, until summary.py and comparison.py import that."""

from collections.abc import Iterator

from pytest_openclaw.results import identity

Conditions = identity.Identity


def differences(own: Conditions, usual: Conditions, *, same_files: bool) -> Iterator[str]:
    names = {*identity._SHARED} - {"image"}
    yield from identity.differences(own, usual, names)
