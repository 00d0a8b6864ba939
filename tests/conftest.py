import os
import signal

import pytest
from hypothesis import settings

from pytest_openclaw.network.endpoint import PROVIDERS
from pytest_openclaw.run.options import parse_options
from pytest_openclaw.sandbox.install import cache_folder
from support.project import Project, new_project
from support.provider import KEY, Provider

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")

LONGEST_FIRST = ["real", "sandbox", "run", "grading", "reporting", "results"]
"""The folders with the longest files. Short files come last, and keep all workers busy."""


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would the runs that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_itemcollected(item):
    if "engine" in item.fixturenames:  # Its images hold OpenClaw.
        item.add_marker("real")


def pytest_collection_modifyitems(items):
    places = {folder: place for place, folder in enumerate(LONGEST_FIRST)}
    items.sort(key=lambda item: places.get(item.path.parent.name, len(places)))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("extended") and not os.environ.get("PYTEST_OPENCLAW_TEST_EXTENDED"):
        pytest.skip("opt in with PYTEST_OPENCLAW_TEST_EXTENDED")
    Project.forks = not item.get_closest_marker("real")


@pytest.fixture(scope="session", autouse=True)
def _only_what_the_tests_started(tmp_path_factory):
    """No test reaches the developer's own Docker engine or OpenClaw, or spends with their key."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_OPENCLAW_CACHE", str(cache_folder()))
        patch.setenv("DOCKER_HOST", f"unix://{tmp_path_factory.getbasetemp()}/no.sock")
        for name in (
            *(name for one in PROVIDERS.values() for name in one.key_variables),
            *("OPENCLAW_BIN", "DOCKER_CONTEXT"),
            *("PYTEST_ADDOPTS", "PYTEST_OPENCLAW_SEED", "GITHUB_STEP_SUMMARY"),
        ):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def engine():
    """The address of the Docker engine that `.ci/engine start` printed."""
    if address := os.environ.get("PYTEST_OPENCLAW_TEST_ENGINE"):
        return address
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop("PYTEST_OPENCLAW_TEST_ENGINE names no Docker engine")


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def project(tmp_path):
    return new_project(tmp_path / "project")


@pytest.fixture
def keyed_project(tmp_path):
    """A project whose environment holds the loopback provider's key."""
    return new_project(tmp_path / "project", OPENROUTER_API_KEY=KEY)


@pytest.fixture
def parse(project):
    """Parses options by their names without the prefix, with `file` as the contestants file."""

    def parse(file=None, **given):
        if file is not None:
            given["contestants"] = str(project.write("field.yaml", file))
        return parse_options({"out": project.path, **given}, project.path)

    return parse
