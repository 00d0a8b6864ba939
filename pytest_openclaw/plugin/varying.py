"""The work of `variants.py`, loaded only when there are trials."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import pytest

from pytest_openclaw.cases.model import Case
from pytest_openclaw.cases.private import names_private
from pytest_openclaw.errors import InputError
from pytest_openclaw.plugin.state import PLANNED, options_of
from pytest_openclaw.text import quoted, suggestion
from pytest_openclaw.variants.make import make_variants

PROFILES = ("core", "intelligence", "coverage", "native", "full")


def choose_profile(config: pytest.Config, items: Sequence[pytest.Item]) -> None:
    """A native case is in the profiles that are among its tags, and in `full`."""
    profile = options_of(config).choices.profile
    cases = [(item, case) for item, case in _cases(items) if not case.is_hand_written]
    native = [(item, case) for item, case in cases if not case.suite]
    if profile in PROFILES and profile != "full":
        for item, case in native:
            _change(item, is_selected=case.is_selected and profile in case.tags)
    elif profile not in (None, "full") and native and len(native) == len(cases):
        hint = suggestion(str(profile), PROFILES) or f" They are: {', '.join(PROFILES)}."
        raise pytest.UsageError(f"There is no profile {quoted(str(profile))}.{hint}")


def stamp_what_is_private(config: pytest.Config, items: Sequence[pytest.Item]) -> None:
    edition = options_of(config).edition
    for item, _ in _cases(items):
        if edition:
            _change(item, edition=edition)
        if names_private(item.nodeid.partition("::")[0].split("/")[:-1]):
            _change(item, private=True)


def give_variants(session: pytest.Session, items: list[pytest.Item]) -> None:
    """A case whose variants cannot be made is an error of its file's collection."""
    seed = options_of(session.config).seed
    by_case = defaultdict(list)
    for item, case in _cases(items):
        if case.template:
            by_case[case.id].append(item)

    def make(own: list[pytest.Item]) -> dict[int, Case] | InputError:
        numbers = sorted({item.stash[PLANNED].number for item in own})
        try:
            made = make_variants(own[0].stash[PLANNED].case, seed, numbers)
            return dict(zip(numbers, made, strict=True))
        except InputError as error:
            return error

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(make, by_case.values()))
    for own, result in zip(by_case.values(), results, strict=True):
        if isinstance(result, InputError):
            file = own[0].nodeid.partition("::")[0]
            report = pytest.CollectReport(file, "failed", str(result), [])
            session.ihook.pytest_collectreport(report=report)
            items[:] = [item for item in items if item.path != own[0].path]
            continue
        for item in own:
            planned = item.stash[PLANNED]
            _change(item, **_settled_by(result[planned.number]))


def _settled_by(made: Case) -> dict[str, Any]:
    """What was decided for the case during collection stays as it is."""
    kept = (Case.filled_by_us - {"variant", "rigging"}) | {"private"}
    return {name: value for name, value in made if name not in kept}


def _cases(items: Sequence[pytest.Item]) -> Iterator[tuple[pytest.Item, Case]]:
    return ((item, item.stash[PLANNED].case) for item in items if PLANNED in item.stash)


def _change(item: pytest.Item, **changes: Any) -> None:
    planned = item.stash[PLANNED]
    item.stash[PLANNED] = replace(planned, case=planned.case.model_copy(update=changes))
