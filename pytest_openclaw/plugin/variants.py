"""Profiles of native cases, and each trial's variant. Light to import."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from pytest_openclaw.plugin.options import given_options
from pytest_openclaw.plugin.state import PLANNED


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """The controller's variables do not reach a worker on another machine."""
    node.workerinput["openclaw_seed"] = str(given_options(node.config).get("seed", "")) or None


# Outermost, so that no case's code is run for a trial that something else leaves out.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    session: pytest.Session, items: list[pytest.Item]
) -> Generator[None]:
    if not any(PLANNED in item.stash for item in items):
        return (yield)
    from pytest_openclaw.plugin.items import choose_profile, give_variants, stamp_what_is_private

    choose_profile(session.config, items)
    stamp_what_is_private(session.config, items)
    yield
    if not session.config.option.collectonly:
        give_variants(session, items)
    return None
