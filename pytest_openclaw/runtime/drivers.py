"""Making a driver by its name."""

from pytest_openclaw.runtime.command import Command
from pytest_openclaw.runtime.driver import Driver, DriverKind
from pytest_openclaw.runtime.gateway import Gateway


def make_driver(kind: DriverKind) -> Driver:
    return Command() if kind == "cli" else Gateway()
