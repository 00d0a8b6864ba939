"""Which trial each item is, and the order in which they run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import pytest
from pydantic import ValidationError

from pytest_openclaw.cases.case import Case, CaseSettings, is_marker_name, names_private
from pytest_openclaw.cases.variants import make_variants
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.record import Shard
from pytest_openclaw.core.schema import explain, faults
from pytest_openclaw.core.text import quoted, suggestion
from pytest_openclaw.extensions.experiments.experiment import ArmExtension, Experiment, arm_of
from pytest_openclaw.plugin import fixtures
from pytest_openclaw.plugin.case_file import safe_id
from pytest_openclaw.plugin.state import EXPERIMENT, LOADED, PLANNED, SPLIT, options_of
from pytest_openclaw.run.options import Options
from pytest_openclaw.run.preflight import ShardSplit, SurveyedSuite
from pytest_openclaw.run.recording import recorded_trials, recording_file
from pytest_openclaw.run.settings import Contestant, plain_label
from pytest_openclaw.run.setup import PlannedTrial

_PUBLIC_FIXTURES = [name for name in vars(fixtures) if name.startswith("openclaw_")]
_MARKERS: pytest.StashKey[dict[str, pytest.MarkDecorator | None]] = pytest.StashKey()
_ENTRIES: pytest.StashKey[dict[tuple[int, Experiment | None], list[Any]]] = pytest.StashKey()
_DEFINED_BY_PLUGIN: pytest.StashKey[dict[str, frozenset[str]]] = pytest.StashKey()
_OVERRIDES: pytest.StashKey[frozenset[str]] = pytest.StashKey()
_RECORDED: pytest.StashKey[dict[Path, int]] = pytest.StashKey()


@dataclass(frozen=True, eq=False)
class TrialParam:
    contestant: Contestant
    number: int
    trials: int
    id: str
    arm: ArmExtension | None = None


def parametrize(metafunc: pytest.Metafunc, fixture: str) -> None:
    options = options_of(metafunc.config)
    case = getattr(metafunc.function, "_openclaw_case", None)
    trials = options.trials_for(case and case.suite)
    experiment = metafunc.config.stash.get(EXPERIMENT, None)
    if not (experiment and case and experiment.has(case)):
        experiment = None
    elif "trials" not in options.run.model_fields_set:
        trials = experiment.default_trials
    if recorded := _recorded_trials(metafunc.config):
        trials = max(recorded.values())  # `arrange` drops those that a case was not recorded with.
    known = metafunc.config.stash.setdefault(_ENTRIES, {})
    if (key := (trials, experiment)) not in known:
        entries = _arms(experiment, trials) if experiment else _entries(options, trials)
        known[key] = [pytest.param(one, id=one.id) for one in entries]
    metafunc.parametrize(fixture, known[key], indirect=True)


def _recorded_trials(config: pytest.Config) -> dict[Path, int]:
    """The number of trials in each folder of recordings. Empty if --trials is given."""
    if _RECORDED not in config.stash:
        run = options_of(config).run
        is_open = "trials" not in run.model_fields_set
        files = run.replay.rglob("*.json") if run.replay and is_open else ()
        folders = {file.parent for file in files if file.stem.isdecimal()}
        config.stash[_RECORDED] = {folder: recorded_trials(folder) for folder in folders}
    return config.stash[_RECORDED]


def _is_beyond_the_recordings(item: pytest.Item) -> bool:
    """The first trial never is, so a case with no recording is an error. Arms go together."""
    planned, folder = item.stash.get(PLANNED, None), options_of(item.config).run.replay
    if not (planned and folder and (recorded := _recorded_trials(item.config))):
        return False
    labels = [planned.contestant.label]
    if own := arm_of(planned.case):
        experiment = own.experiment
        labels = [experiment.contestant(arm).label for arm in experiment.design.arms]
    slots = (planned.slot.model_copy(update={"contestant": label}) for label in labels)
    return all(planned.number > recorded.get(recording_file(folder, s).parent, 1) for s in slots)


def _arms(experiment: Experiment, trials: int) -> list[TrialParam]:
    entries = []
    for arm in experiment.design.arms:
        who = experiment.contestant(arm)
        name = arm.name if arm.contestant else f"{plain_label(who.label, arm.name)}-{arm.name}"
        extension = ArmExtension(experiment=experiment, arm=arm)
        entries += [
            TrialParam(who, number, trials, f"{safe_id(name)}-trial{number}", extension)
            for number in range(1, trials + 1)
        ]
    return entries


def _entries(options: Options, trials: int) -> list[TrialParam]:
    names: list[str] = []
    for contestant in options.contestants:
        name = safe_id(contestant.label)
        while name in names:  # Labels can differ only in what an id cannot hold.
            name += "_"
        names.append(name)
    return [
        TrialParam(contestant, number, trials, f"{name}-trial{number}")
        for number in range(1, trials + 1)
        for contestant, name in zip(options.contestants, names, strict=True)
    ]


def plan_item(item: pytest.Function, fixture: str) -> None:
    if not hasattr(item, "callspec"):  # A unittest class, which pytest cannot parametrize.
        return
    entry = item.callspec.params[fixture]
    assert isinstance(entry, TrialParam)
    case = getattr(item.function, "_openclaw_case", None) or _hand_written(item, entry)
    if entry.arm:
        case = case.with_extension(entry.arm)
    is_judged = "openclaw_judge" in item.fixturenames
    if is_judged:
        item.add_marker("judge")
    if not case.is_hand_written:
        for tag in filter(None, dict.fromkeys([case.domain, case.difficulty, *case.tags])):
            _add_tag(item, tag)
    item.stash[PLANNED] = PlannedTrial(
        item.nodeid,
        case,
        entry.contestant,
        entry.number,
        is_judged,
        _overridden(item),
        entry.trials,
    )


def arrange(config: pytest.Config, items: list[pytest.Item]) -> None:
    """By trial number, case and contestant, so that a run cut short has whole cases to rank on."""
    options = options_of(config)
    items[:] = [item for item in items if not _is_beyond_the_recordings(item)]
    _deselect(config, items, [item for item in items if _is_left_out_by_profile(item)])
    if pins := options.pins:
        cases_of = {item: item.stash[PLANNED].case.id for item in items if PLANNED in item.stash}
        _deselect(
            config, items, [item for item, case in cases_of.items() if case not in pins.cases]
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
        if not (own := arm_of(planned.case)):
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
        _deselect(config, items, of_other_shards(config, items, options.run.shard))


def _note_profiles(config: pytest.Config, trials: list[pytest.Item]) -> None:
    """So that the board can say when a run has only a part of one."""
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


def _is_left_out_by_profile(item: pytest.Item) -> bool:
    """A native case is in the profiles that are among its tags, and in `full`."""
    planned = item.stash.get(PLANNED, None)
    # A file that is named on the command line is run whatever the profile.
    if not planned or planned.case.is_hand_written or item.session.isinitpath(item.path):
        return False
    if suite := planned.case.suite:
        return not suite.is_selected
    profile = options_of(item.config).choices.profile
    return profile in PROFILES and profile not in ("full", *planned.case.tags)


def _deselect(config: pytest.Config, items: list[pytest.Item], unwanted: list[pytest.Item]) -> None:
    if dropped := set(unwanted):
        config.hook.pytest_deselected(items=unwanted)
        items[:] = [item for item in items if item not in dropped]


def _positions(names: list[str]) -> dict[str, int]:
    return {name: index for index, name in enumerate(dict.fromkeys(names))}


def _add_tag(item: pytest.Item, tag: str) -> None:
    item.extra_keyword_matches.add(tag)
    markers = item.config.stash.setdefault(_MARKERS, {})
    if tag not in markers:
        markers[tag] = None
        if is_marker_name(tag):
            item.config.addinivalue_line("markers", f"{tag}: a tag or domain of OpenClaw cases")
            markers[tag] = getattr(pytest.mark, tag)
    if marker := markers[tag]:
        item.add_marker(marker)


def read_markers(item: pytest.Function) -> CaseSettings:
    try:
        return _conditions(item)
    except ValidationError as error:
        problems = " ".join(explain(details) for details in faults(error))
    except InputError as error:
        problems = str(error)
    line = (item.location[1] or 0) + 1
    problem = f"in the openclaw marker of {item.originalname}, {problems}"
    raise pytest.Collector.CollectError(located(item.path, line, problem))


def _conditions(item: pytest.Item) -> CaseSettings:
    given: dict[str, object] = {}
    # The nearest marker wins: a parameter's, the function's, the class's, the module's.
    for node in item.listchain():
        for marker in node.own_markers:
            if marker.name == "openclaw" and marker.args:
                raise InputError("every argument needs its keyword, as in timeout=60.")
            given |= marker.kwargs if marker.name == "openclaw" else {}
    conditions = CaseSettings.model_validate(given) if given else _no_conditions()
    if conditions.site and not (item.path.parent / conditions.site).is_dir():
        raise InputError(f"site: there is no folder {conditions.site} beside this file.")
    return conditions


@cache
def _no_conditions() -> CaseSettings:
    return CaseSettings()


def _hand_written(item: pytest.Function, entry: TrialParam) -> Case:
    """Its id is the node id without our parameter. The test's own parameters make other cases."""
    ours = entry.id if entry.id in item.name else entry.id.encode("unicode_escape").decode()
    before, _, after = item.callspec.id.partition(ours)
    own = f"{before}{after[1:]}" if after else before[:-1]
    name = item.originalname + (f"[{own}]" if own else "")
    assert item.parent
    return Case.model_construct(
        **dict(read_markers(item)), id=f"{item.parent.nodeid}::{name}", path=item.path, title=name
    )


def _overridden(item: pytest.Function) -> frozenset[str]:
    """The public fixtures that a plugin, a conftest.py above the item, or its module redefines."""
    assert item.parent
    if _OVERRIDES not in item.parent.stash:
        known = item.config.stash.setdefault(_DEFINED_BY_PLUGIN, {})
        found = _defined_by(item.module) | _defined_by(item.cls)
        for name, plugin in item.config.pluginmanager.list_name_plugin():
            if name not in known:
                known[name] = frozenset() if plugin is fixtures else _defined_by(plugin)
            if known[name] and (
                not name.endswith("conftest.py") or item.path.is_relative_to(name[:-12] or "/")
            ):
                found |= known[name]
        item.parent.stash[_OVERRIDES] = found
    return item.parent.stash[_OVERRIDES]


def _defined_by(place: object) -> frozenset[str]:
    return frozenset(name for name in _PUBLIC_FIXTURES if hasattr(place, name))


# Which items belong to a shard.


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
    config.stash[SPLIT] = ShardSplit(
        shard,
        whole=[planned for planned, _ in plans if planned],
        own=[planned for planned, unit in plans if planned and unit in own],
    )
    return [item for item, unit in zip(items, units, strict=True) if unit not in own]


def _unit(item: pytest.Item) -> _Unit:
    if planned := item.stash.get(PLANNED, None):
        return _Unit(False, planned.number, planned.case.id)
    return _Unit(True, 0, item.nodeid.partition("::")[0])


# The work of `variants.py`, loaded only when there are trials.

PROFILES = ("core", "intelligence", "coverage", "native", "full")


def choose_profile(config: pytest.Config, items: Sequence[pytest.Item]) -> None:
    """Refuse an unknown profile, unless an imported suite may have it."""
    profile = options_of(config).choices.profile
    cases = [case for _, case in _cases(items) if not case.is_hand_written]
    if profile not in (None, *PROFILES) and cases and not any(case.suite for case in cases):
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
    kept = (Case.filled_by_us - {"variant"}) | {"private"}
    return {name: value for name, value in made if name not in kept}


def _cases(items: Sequence[pytest.Item]) -> Iterator[tuple[pytest.Item, Case]]:
    return ((item, item.stash[PLANNED].case) for item in items if PLANNED in item.stash)


def _change(item: pytest.Item, **changes: Any) -> None:
    planned = item.stash[PLANNED]
    item.stash[PLANNED] = replace(planned, case=planned.case.model_copy(update=changes))
