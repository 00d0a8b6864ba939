"""Which items belong to a shard."""

from collections.abc import Sequence
from dataclasses import dataclass

import pytest

from pytest_openclaw.plugin.state import PLANNED, SPLIT
from pytest_openclaw.results.record import Shard
from pytest_openclaw.run.preflight import Split


@dataclass(frozen=True, order=True)
class _Unit:
    """What is never divided: all contestants on one trial of a case, or a file of other tests."""

    is_plain: bool
    trial: int
    name: str


def of_other_shards(
    config: pytest.Config, items: Sequence[pytest.Item], shard: Shard
) -> list[pytest.Item]:
    """Units are sorted and dealt in turn, so the order of collection does not matter."""
    units = [_unit(item) for item in items]
    own = set(sorted(set(units))[shard.number - 1 :: shard.count])
    plans = [(item.stash.get(PLANNED, None), unit) for item, unit in zip(items, units, strict=True)]
    config.stash[SPLIT] = Split(
        shard,
        whole=[planned for planned, _ in plans if planned],
        own=[planned for planned, unit in plans if planned and unit in own],
    )
    return [item for item, unit in zip(items, units, strict=True) if unit not in own]


def _unit(item: pytest.Item) -> _Unit:
    if planned := item.stash.get(PLANNED, None):
        return _Unit(False, planned.number, planned.case.id)
    return _Unit(True, 0, item.nodeid.partition("::")[0])
