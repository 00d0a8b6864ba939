"""How many workers a run gets, and what each of them will run next."""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import suppress

import pytest

from pytest_openclaw.errors import InputError
from pytest_openclaw.plugin.options import given_options
from pytest_openclaw.plugin.state import PLANNED, RUN, options_of

_CASE_FILES = ("case.y*ml", "*/case.y*ml", "*/*/case.y*ml")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> Generator[None, int, int]:
    workers = yield
    if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ or not _may_run_trials(config):
        return workers
    from pytest_openclaw.sandbox.capacity import instances_in

    return min(workers, instances_in(_memory(config)))


def _may_run_trials(config: pytest.Config) -> bool:
    """Nothing has been collected yet, and a project's other tests keep all their workers."""
    paths = [config.invocation_params.dir / arg.partition("::")[0] for arg in config.args]
    folders = [path if path.is_dir() else path.parent for path in paths]
    folders += [folder / "cases" for folder in folders]
    has_cases = any(any(folder.glob(name)) for folder in folders for name in _CASE_FILES)
    return has_cases or bool(given_options(config))


def _memory(config: pytest.Config) -> int:
    """The engine's: Docker Desktop has only a part of the machine's."""
    from docker.errors import DockerException

    from pytest_openclaw.sandbox.capacity import local_memory
    from pytest_openclaw.sandbox.engine import connect

    if options_of(config).settings.sandbox != "local":
        with suppress(InputError, DockerException, OSError, KeyError):
            return int(connect().info()["MemTotal"])
    return local_memory()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> None:
    if RUN in item.config.stash:
        item.config.stash[RUN].next_up = nextitem.stash.get(PLANNED, None) if nextitem else None
