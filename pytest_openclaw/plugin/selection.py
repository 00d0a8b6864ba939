"""Which trials run, by profile, pins, recordings and shard, and in what order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.record import Shard
from pytest_openclaw.core.text import quoted, suggestion
from pytest_openclaw.extensions.experiments.experiment import arm_of
from pytest_openclaw.plugin.items import cases_of, recorded_counts
from pytest_openclaw.plugin.state import LOADED, PLANNED, SPLIT, options_of
from pytest_openclaw.run.preflight import ShardSplit, SurveyedSuite
from pytest_openclaw.run.recording import recording_file

_PROFILES = ("core", "intelligence", "coverage", "native", "frontier", "full")


def arrange(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Drop the trials that are not to run, and sort the rest.

    The order is by trial number, case and contestant, so a run cut short has whole cases to rank.
    """
    options = options_of(config)
    items[:] = [item for item in items if not _is_beyond_the_recordings(item)]
    _deselect(config, items, [item for item in items if _is_left_out_by_profile(item)])
    if pins := options.pins:
        case_ids = {item: item.stash[PLANNED].case.id for item in items if PLANNED in item.stash}
        _deselect(
            config, items, [item for item, case in case_ids.items() if case not in pins.cases]
        )
    places = [index for index, item in enumerate(items) if PLANNED in item.stash]
    trials = [items[index] for index in places]
    _note_profiles(config, trials)
    collected = (item.stash[PLANNED].case for item in trials)
    in_order = sorted(collected, key=lambda case: case.suite.position if case.suite else 0)
    cases = _positions([case.id for case in in_order])
    labels = _positions([who.label for who in options.contestants])

    def order(item: pytest.Item) -> tuple[int, int, int]:
        planned = item.stash[PLANNED]
        number, case = planned.number, cases[planned.case.id]
        if not (planned.contestant.arm and (own := arm_of(planned.case))):
            return number, case, labels[planned.contestant.label]
        # Each arm takes its turn at going first, and so at meeting a provider's cold cache.
        arms = own.experiment.design.arms
        return number, case, (arms.index(own.arm) - (number - 1) - case) % len(arms)

    trials.sort(key=order)
    for index, item in zip(places, trials, strict=True):
        items[index] = item
    if options.run.smoke:
        rest = [item for item in trials if order(item)[:2] != order(trials[0])[:2]]
        _deselect(config, items, rest)
    if options.run.shard:
        _deselect(config, items, _of_other_shards(config, items, options.run.shard))


def _is_beyond_the_recordings(item: pytest.Item) -> bool:
    """Whether a replay has fewer trials than this one's number, in every arm.

    The first trial always stays, so that a case with no recording is an error.
    """
    planned, folder = item.stash.get(PLANNED, None), options_of(item.config).run.replay
    if not (planned and folder and (recorded := recorded_counts(item.config))):
        return False
    labels = [planned.recorded_slot.contestant]
    if planned.contestant.arm and (own := arm_of(planned.case)):
        experiment = own.experiment
        labels = [experiment.contestant(arm).label for arm in experiment.design.arms]
    slots = (planned.slot.model_copy(update={"contestant": label}) for label in labels)
    return all(planned.number > recorded.get(recording_file(folder, s).parent, 1) for s in slots)


def _deselect(config: pytest.Config, items: list[pytest.Item], unwanted: list[pytest.Item]) -> None:
    if dropped := set(unwanted):
        config.hook.pytest_deselected(items=unwanted)
        items[:] = [item for item in items if item not in dropped]


def _positions(names: list[str]) -> dict[str, int]:
    return {name: index for index, name in enumerate(dict.fromkeys(names))}


def refuse_unknown_profile(config: pytest.Config, items: Sequence[pytest.Item]) -> None:
    """Refuse an unknown profile, unless an imported suite may have it."""
    profile = options_of(config).choices.profile
    cases = [case for _, case in cases_of(items) if not case.is_hand_written]
    if profile not in (None, *_PROFILES) and cases and not any(case.suite for case in cases):
        hint = suggestion(str(profile), _PROFILES) or f" They are: {', '.join(_PROFILES)}."
        raise pytest.UsageError(f"There is no profile {quoted(str(profile))}.{hint}")


def _is_left_out_by_profile(item: pytest.Item) -> bool:
    """A native case is in the profiles that are among its tags, and in `full`."""
    planned = item.stash.get(PLANNED, None)
    # A file that is named on the command line is run whatever the profile.
    if not planned or planned.case.is_hand_written or item.session.isinitpath(item.path):
        return False
    if suite := planned.case.suite:
        return not suite.is_selected
    profile = options_of(item.config).choices.profile
    return profile in _PROFILES and profile not in ("full", *planned.case.tags)


def _note_profiles(config: pytest.Config, trials: list[pytest.Item]) -> None:
    """Note each suite's whole profile, so that the board can say when a run has only a part."""
    profiles = {name: frozenset(ids) for name, ids in _cases_in_profiles(config).items()}
    for item in trials:
        planned = item.stash[PLANNED]
        if (suite := planned.case.suite) and suite.name in profiles:
            surveyed = SurveyedSuite.model_construct(**dict(suite), profile=profiles[suite.name])
            case = planned.case.model_copy(update={"suite": surveyed})
            item.stash[PLANNED] = replace(planned, case=case)


def _cases_in_profiles(config: pytest.Config) -> dict[str, set[str]]:
    """By suite, the ids that its profile chooses: also in files that pytest was not pointed at."""
    files = defaultdict(set)
    places = set()
    for path, cases in config.stash.get(LOADED, {}).items():
        for suite in (case.suite for case in cases if case.suite):
            files[suite.name].add(path)
            places |= {(suite.name, suite.folder, pattern) for pattern in suite.patterns}
    for name, folder, pattern in places:
        files[name].update(folder.glob(pattern) if folder else ())
    return {
        name: {case_id for path in paths for case_id in _chosen_in(path, name, config)}
        for name, paths in files.items()
    }


def _chosen_in(path: Path, suite: str, config: pytest.Config) -> list[str]:
    if (cases := config.stash[LOADED].get(path)) is None:
        try:
            cases = config.hook.pytest_openclaw_load_cases(path=path, config=config) or ()
        except (InputError, ValueError):
            return [str(path)]  # Nothing says that the profile leaves it out.
    return [c.id for c in cases if c.suite and c.suite.name == suite and c.suite.is_selected]


@dataclass(frozen=True, order=True)
class _ShardUnit:
    """What stays in one shard: all contestants on one trial of a case, or a file of other tests."""

    is_plain: bool
    trial: int
    name: str


def _of_other_shards(
    config: pytest.Config, items: Sequence[pytest.Item], shard: Shard
) -> list[pytest.Item]:
    """Units are sorted and dealt in turn, so the order of collection does not matter."""
    units = [_unit(item) for item in items]
    own = set(sorted(set(units))[shard.number - 1 :: shard.count])
    plans = [(item.stash.get(PLANNED, None), unit) for item, unit in zip(items, units, strict=True)]
    config.stash[SPLIT] = ShardSplit(
        shard,
        whole=[planned for planned, _ in plans if planned],
        own=[planned for planned, unit in plans if planned and unit in own],
    )
    return [item for item, unit in zip(items, units, strict=True) if unit not in own]


def _unit(item: pytest.Item) -> _ShardUnit:
    if planned := item.stash.get(PLANNED, None):
        return _ShardUnit(False, planned.number, planned.case.id)
    return _ShardUnit(True, 0, item.nodeid.partition("::")[0])
