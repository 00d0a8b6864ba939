"""The pytest plugin. It is loaded in every project, so all heavy imports wait for a first case.

PYTEST_DONT_REWRITE: the command imports it before pytest starts, which may then be told to load it.
"""

from importlib import import_module

import pytest

from pytest_openclaw.core.errors import is_windows
from pytest_openclaw.plugin import hooks

_ALWAYS_LOADED = ("options", "collection", "formats", "skills", "fixtures", "session")
_ON_WINDOWS = ("options", "fixtures", "windows")


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)
    # Not through `pytest_plugins`: for each name there, pytest reads every installed package's
    # entry points.
    for name in _ON_WINDOWS if is_windows() else _ALWAYS_LOADED:
        pluginmanager.register(import_module(f"{__name__}.{name}"))
