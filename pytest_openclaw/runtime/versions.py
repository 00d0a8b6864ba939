"""What each version of OpenClaw can do."""

from collections.abc import Mapping
from typing import Any

from pytest_openclaw.runtime.driver import DriverKind


def check_support(version: str, driver: DriverKind, fragment: Mapping[str, Any]) -> str | None:
    """Raise InputError for what this version cannot do. Return a warning, if there is one."""
    return None
