"""Making each collected test into trials: its parameters, markers, planned trial and variant."""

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
from pytest_openclaw.core.schema import explain, faults
from pytest_openclaw.extensions.experiments.experiment import ArmExtension, Experiment
from pytest_openclaw.plugin import fixtures
from pytest_openclaw.plugin.case_file import safe_id
from pytest_openclaw.plugin.state import EXPERIMENT, PLANNED, options_of
from pytest_openclaw.run.options import Options
from pytest_openclaw.run.recording import recorded_trials
from pytest_openclaw.run.settings import Contestant, plain_label
from pytest_openclaw.run.spec import PlannedTrial

_PUBLIC_FIXTURES = [name for name in vars(fixtures) if name.startswith("openclaw_")]
_MARKERS: pytest.StashKey[dict[str, pytest.MarkDecorator | None]] = pytest.StashKey()
_PARAMS: pytest.StashKey[dict[tuple[int, Experiment | None], list[Any]]] = pytest.StashKey()
_DEFINED_BY_PLUGIN: pytest.StashKey[dict[str, frozenset[str]]] = pytest.StashKey()
_OVERRIDES: pytest.StashKey[frozenset[str]] = pytest.StashKey()
_RECORDED: pytest.StashKey[dict[Path, int]] = pytest.StashKey()


@dataclass(frozen=True, eq=False)
class TrialParam:
    """The parameter that makes a test into one trial: its contestant, number and A/B arm."""

    contestant: Contestant
    number: int
    trials: int
    id: str
    arm: ArmExtension | None = None


def parametrize(metafunc: pytest.Metafunc, fixture: str) -> None:
    """Repeat a test for each contestant, or each arm, and each trial number."""
    options = options_of(metafunc.config)
    case = getattr(metafunc.function, "_openclaw_case", None)
    trials = options.trials_for(case and case.suite)
    experiment = metafunc.config.stash.get(EXPERIMENT, None)
    if not (experiment and case and experiment.has(case)):
        experiment = None
    elif "trials" not in options.run.model_fields_set and len(options.versions) == 1:
        trials = experiment.default_trials
    if recorded := recorded_counts(metafunc.config):
        trials = max(recorded.values())  # `arrange` drops those that a case was not recorded with.
    known = metafunc.config.stash.setdefault(_PARAMS, {})
    if (key := (trials, experiment)) not in known:
        params = _params(options, trials)
        if experiment and len(options.versions) > 1:  # The versions take the place of the arms.
            first = experiment.extension(experiment.design.arms[0])
            params = [replace(one, arm=first) for one in params]
        elif experiment:
            params = _arm_params(experiment, trials)
        known[key] = [pytest.param(one, id=one.id) for one in params]
    metafunc.parametrize(fixture, known[key], indirect=True)


def recorded_counts(config: pytest.Config) -> dict[Path, int]:
    """The number of trials in each folder of recordings. Empty if --trials is given."""
    if _RECORDED not in config.stash:
        run = options_of(config).run
        is_open = "trials" not in run.model_fields_set
        files = run.replay.rglob("*.json") if run.replay and is_open else ()
        folders = {file.parent for file in files if file.stem.isdecimal()}
        config.stash[_RECORDED] = {folder: recorded_trials(folder) for folder in folders}
    return config.stash[_RECORDED]


def _params(options: Options, trials: int) -> list[TrialParam]:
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


def _arm_params(experiment: Experiment, trials: int) -> list[TrialParam]:
    params = []
    for arm in experiment.design.arms:
        who = experiment.contestant(arm)
        name = arm.name if arm.contestant else f"{plain_label(who.label, arm.name)}-{arm.name}"
        extension = experiment.extension(arm)
        params += [
            TrialParam(who, number, trials, f"{safe_id(name)}-trial{number}", extension)
            for number in range(1, trials + 1)
        ]
    return params


def plan_item(item: pytest.Function, fixture: str) -> None:
    """Give an item its `PlannedTrial`, and its case's tags as markers."""
    if not hasattr(item, "callspec"):  # A unittest class, which pytest cannot parametrize.
        return
    param = item.callspec.params[fixture]
    assert isinstance(param, TrialParam)
    case = getattr(item.function, "_openclaw_case", None) or _hand_written(item, param)
    if param.arm:
        case = case.with_extension(param.arm)
    is_judged = "openclaw_judge" in item.fixturenames
    if is_judged:
        item.add_marker("judge")
    if not case.is_hand_written:
        for tag in filter(None, dict.fromkeys([case.domain, case.difficulty, *case.tags])):
            _add_tag(item, tag)
    item.stash[PLANNED] = PlannedTrial(
        item.nodeid,
        case,
        param.contestant,
        param.number,
        is_judged,
        _overridden(item),
        param.trials,
        recorded_as=_recorded_as(param),
    )


def _recorded_as(param: TrialParam) -> str | None:
    """One recording is replayed on every version."""
    if not (version := (who := param.contestant).openclaw_version):
        return None
    who = who.model_copy(update={"label": who.label.removesuffix(f"@{version}")})
    return (who.in_arm(param.arm.arm.name) if param.arm else who).label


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
    """The settings in a hand-written test's `openclaw` markers."""
    try:
        return _marker_settings(item)
    except ValidationError as error:
        problems = " ".join(explain(details) for details in faults(error))
    except InputError as error:
        problems = str(error)
    line = (item.location[1] or 0) + 1
    problem = f"in the openclaw marker of {item.originalname}, {problems}"
    raise pytest.Collector.CollectError(located(item.path, line, problem))


def _marker_settings(item: pytest.Item) -> CaseSettings:
    given: dict[str, object] = {}
    # The nearest marker wins: a parameter's, the function's, the class's, the module's.
    for node in item.listchain():
        for marker in node.own_markers:
            if marker.name == "openclaw" and marker.args:
                raise InputError("every argument needs its keyword, as in timeout=60.")
            given |= marker.kwargs if marker.name == "openclaw" else {}
    beside = {"folder": item.path.parent}
    settings = CaseSettings.model_validate(given, context=beside) if given else _default_settings()
    if settings.site and not (item.path.parent / settings.site).is_dir():
        raise InputError(f"site: there is no folder {settings.site} beside this file.")
    return settings


@cache
def _default_settings() -> CaseSettings:
    return CaseSettings()


def _hand_written(item: pytest.Function, param: TrialParam) -> Case:
    """A hand-written test's case. Its id is the node id with only the test's own parameters."""
    ours = param.id if param.id in item.name else param.id.encode("unicode_escape").decode()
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


def mark_private_cases(config: pytest.Config, items: Sequence[pytest.Item]) -> None:
    edition = options_of(config).edition
    for item, _ in cases_of(items):
        if edition:
            _change(item, edition=edition)
        if names_private(item.nodeid.partition("::")[0].split("/")[:-1]):
            _change(item, private=True)


def give_variants(session: pytest.Session, items: list[pytest.Item]) -> None:
    """Give each trial its variant. If that fails, it is an error of the file's collection."""
    seed = options_of(session.config).seed
    by_case = defaultdict(list)
    for item, case in cases_of(items):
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
            _change(item, **_variant_fields(result[planned.number]))


def _variant_fields(made: Case) -> dict[str, Any]:
    """The fields to take from a variant: all but those that were set during collection."""
    kept = (Case.filled_by_us - {"variant"}) | {"private"}
    return {name: value for name, value in made if name not in kept}


def cases_of(items: Sequence[pytest.Item]) -> Iterator[tuple[pytest.Item, Case]]:
    return ((item, item.stash[PLANNED].case) for item in items if PLANNED in item.stash)


def _change(item: pytest.Item, **changes: Any) -> None:
    planned = item.stash[PLANNED]
    item.stash[PLANNED] = replace(planned, case=planned.case.model_copy(update=changes))
