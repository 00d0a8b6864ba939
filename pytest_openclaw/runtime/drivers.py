"""Making a driver by its name."""

from pytest_openclaw.runtime.absent import Absent
from pytest_openclaw.runtime.command import Command
from pytest_openclaw.runtime.driver import Driver, DriverKind
from pytest_openclaw.runtime.gateway import Gateway


def make_driver(kind: DriverKind | None) -> Driver:
    if kind is None:
        return Absent()
    return Command() if kind == "cli" else Gateway()
