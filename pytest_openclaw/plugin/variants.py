"""Profiles of native cases, and each trial's variant. Light to import."""

from __future__ import annotations

from collections.abc import Generator

import pytest

from pytest_openclaw.plugin.state import PLANNED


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
