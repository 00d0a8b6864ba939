"""A run's options, checked and turned from text into what they mean."""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Suite
from pytest_openclaw.core.editions import edition_of
from pytest_openclaw.core.errors import InputError, Written
from pytest_openclaw.core.parsing import located, read_bytes, shown
from pytest_openclaw.core.record import Pins, Shard
from pytest_openclaw.core.schema import Count, Positive, Schema, Share, Text, explain, faults
from pytest_openclaw.core.seat import DEFAULT_NAME, checked_name
from pytest_openclaw.core.text import decode, one_line, printable, quoted, suggestion
from pytest_openclaw.core.usage import Prices
from pytest_openclaw.network.endpoint import ROUTE, Endpoint, with_changes
from pytest_openclaw.reporting.gate import find_baseline
from pytest_openclaw.results.pooling import StoredRun, agent_folder
from pytest_openclaw.run.recording import first_recordings
from pytest_openclaw.run.settings import (
    REFERENCE,
    Contestant,
    Settings,
    exact_version,
    read_contestants,
)
from pytest_openclaw.sandbox.install import latest_version


class SuiteOptions(Schema):
    """The options that are meant for the loaders of imported suites."""

    profile: Text | None = None
    pass_mark: Share | None = None
    suite: Path | None = None
    run_profile: Path | None = None
    evaluation_profile: Path | None = None
    python_hooks: bool = False
    tool_aliases: bool = False


@dataclass(frozen=True)
class FormatHooks:
    """How other formats supply options, contestants and agents. Each returns None to decline."""

    option_defaults: Callable[[SuiteOptions], Mapping[str, str] | None] = lambda options: None
    load_contestants: Callable[[Path], Sequence[Mapping[str, Any]] | None] = lambda path: None
    load_agent: Callable[[Path], Agent | None] = lambda path: None


_NO_FORMATS = FormatHooks()
DEFAULT_JUDGE = "openai/gpt-5.4-mini"
_OWN_JUDGES = {
    "anthropic": "claude-haiku-4-5",
    "openai": "gpt-5.4-mini",
    "google": "gemini-3.5-flash",
}
"""By provider, so that its key is the only one that a run needs."""

_CLASHES = (
    ("record", "replay", ""),
    *((first, other, "") for first in ("record", "replay") for other in ("resume", "standing")),
    ("shard", "min_score", " Merge the shards, then use `pytest-openclaw report --min-score`."),
    ("shard", "not_worse_than", " Merge the shards, then use `pytest-openclaw compare`."),
)

_ON_ONE_VERSION = {
    "record": "A recording is made on one, and can be replayed on several.",
    "standing": "A standing board pins one.",
    "ab": "Without that option, the evals run on each version and nothing is compared.",
}

Model = TypeVar("Model", bound=BaseModel)


class RunOptions(Schema):
    """The options for the whole run, which no fixture can change."""

    out: Path
    trials: Annotated[Count, Field(le=10_000)] = 1
    budget: Positive | None = None
    """As given. Without one, a run has the cap of those that it resumes, or the default."""
    is_uncapped: bool = False
    require_better: bool = False

    @property
    def has_gate(self) -> bool:
        return self.min_score is not None or bool(self.not_worse_than)

    resume: bool = False
    dry: bool = False
    smoke: bool = False
    record: Path | None = None
    replay: Path | None = None
    seat: Annotated[str, AfterValidator(checked_name)] = DEFAULT_NAME
    shard: Shard | None = None
    standing: Path | None = None
    order: Literal["score", "final-score"] | None = None
    min_score: Annotated[float, Field(ge=0, le=1)] | None = None
    not_worse_than: Path | None = None
    ab: str | None = None
    against: str | None = None


@dataclass(frozen=True)
class Options:
    """All the parsed options: the run's, the trials' and the contestants."""

    run: RunOptions
    contestants: tuple[Contestant, ...]
    settings: Settings
    default_judge: Endpoint
    has_judge_model: bool
    """Whether the user chose it. If not, an imported suite has its own."""
    has_agent: bool
    choices: SuiteOptions
    formats: FormatHooks
    root: Path
    """Where agents/ is looked for."""
    pins: Pins | None = None
    """Of the standing board, if it has been begun."""
    baseline: list[StoredRun] = field(default_factory=list)
    """The runs that --openclaw-not-worse-than names."""
    seed: str | None = field(default=None, repr=False)

    @property
    def edition(self) -> str | None:
        return edition_of(self.seed)

    @property
    def versions(self) -> list[str]:
        own = (who.openclaw_version or self.settings.version for who in self.contestants)
        return list(dict.fromkeys(own))

    def settings_for(self, who: Contestant) -> Settings:
        version = who.openclaw_version
        return self.settings.model_copy(update={"version": version}) if version else self.settings

    def trials_for(self, suite: Suite | None) -> int:
        is_given = "trials" in self.run.model_fields_set
        return suite.trials if suite and not is_given else self.run.trials


def parse_options(
    given: Mapping[str, Any], root: Path, formats: FormatHooks = _NO_FORMATS
) -> Options:
    """`given` holds only what was set, by name without the prefix: `base_url`, `trials` ..."""
    for name, value in given.items():
        # Most often a shell variable that is not set.
        is_list = name in ("agent", "version") and not isinstance(value, str)
        for part in (value or [""]) if is_list else [value]:
            if isinstance(part, str) and not part.strip():
                raise InputError(f"{_origin(name, part)} is empty.")
    _refuse_clashes(given)
    pins = None
    if file := given.get("standing"):
        pins = read_pins(Path(file))
        given = {**(pinned_options(pins, Path(file)) if pins else {}), **given, "resume": True}
    choices = _check(SuiteOptions, _only(given, SuiteOptions.model_fields))
    given = {**(formats.option_defaults(choices) or {}), **given}
    given = {name: _read(name, value) for name, value in given.items()}
    given["is_uncapped"] = "budget" in given and given["budget"] is None
    if versions := _versions(given, root):
        given["version"] = versions[0]
    listed: tuple[Contestant, ...] = ()
    listed_judge = None
    if "contestants" in given:
        path = Path(given["contestants"])
        listed, listed_judge = read_contestants(path, formats.load_contestants(path))
    judge = _judge(given, listed_judge, listed)
    is_named = bool(listed_judge or {"judge", "judge_provider", "judge_base_url"} & given.keys())
    settings = _only(given, Settings.model_fields) | {"judge": judge if is_named else None}
    run = _check(RunOptions, _only(given, RunOptions.model_fields))
    seed = given["seed"].strip() if "seed" in given else None
    folder = run.not_worse_than
    baseline = find_baseline(folder, run.out, edition_of(seed)) if folder else []
    contestants = _replayed(given, run.replay) if run.replay else _contestants(given, listed)
    if run.record and not any(who.chooses_its_moves for who in contestants):
        raise InputError("--openclaw-record records a model's replies. Name one with --model.")
    if len(versions) > 1:
        contestants = tuple(who.on_version(one) for who in contestants for one in versions)
    return Options(
        run=run,
        contestants=contestants,
        settings=_check(Settings, settings),
        default_judge=judge,
        baseline=baseline,
        has_judge_model=bool(listed_judge) or "judge" in given,
        has_agent="agent" in given,
        choices=choices,
        formats=formats,
        root=root,
        pins=pins,
        seed=seed,
    )


def _refuse_clashes(given: Mapping[str, Any]) -> None:
    for *names, instead in _CLASHES:
        if all(given.get(name) for name in names):
            one, other = (f"--openclaw-{name.replace('_', '-')}" for name in names)
            raise InputError(f"{one} and {other} cannot go together.{instead}")


def read_version(text: str, origin: str, root: Path) -> str:
    """An exact version, or `latest` as the npm registry of the project in `root` has it."""
    try:
        return exact_version(latest_version(root) if text == "latest" else text)
    except ValueError as error:
        raise InputError(printable(f"{origin}: {error}")) from None


def _versions(given: Mapping[str, Any], root: Path) -> list[str]:
    values = given.get("version", ())
    found = {
        read_version(part.strip(), _origin("version", value), root): None
        for value in ([values] if isinstance(values, str) else values)
        for part in value.split(",")
    }
    for name, instead in _ON_ONE_VERSION.items() if len(found) > 1 else ():
        if given.get(name):
            raise InputError(f"--openclaw-{name} takes one --openclaw-version. {instead}")
    return list(found)


def _contestants(
    given: Mapping[str, Any], listed: tuple[Contestant, ...]
) -> tuple[Contestant, ...]:
    defaults = _only(given, Contestant.model_fields.keys() - {"model", "agent"})
    agents = _agents(given)
    labels = {entry.label: entry for entry in listed}
    names = [name for value in given.get("model", ()) for name in _split(value, labels)]
    if "model" in given and not names:
        raise InputError("--model is empty. Give a model's id, or reference or noop.")
    chosen = {}
    for name in names or labels or [REFERENCE]:
        # A label as several agents make it, such as model+agent, names that one pair.
        named = {} if name in labels else _agent_in(name, agents)
        base = name.removesuffix("".join(named))
        entries = [labels[base]] if base in labels else [e for e in listed if e.model == base]
        for fields in [with_changes(defaults, e.given) for e in entries] or [
            {**defaults, "model": base}
        ]:
            for contestant in _with_each(fields, named or agents, is_marked=bool(named)):
                chosen[contestant.label] = contestant
    return tuple(chosen.values())


def _agents(given: Mapping[str, Any]) -> dict[str, str]:
    """By the ending that each gives a label: + and as much of its path as tells them apart."""
    agents = list(dict.fromkeys(given.get("agent", ())))
    paths = [agent_folder(agent).parts for agent in agents]
    depth = 1
    while len({path[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return {f"+{Path(*path[-depth:])}": agent for path, agent in zip(paths, agents, strict=True)}


def _agent_in(label: str, agents: dict[str, str]) -> dict[str, str]:
    return next(({end: agent} for end, agent in agents.items() if label.endswith(end)), {})


def _with_each(
    fields: dict[str, Any], agents: dict[str, str], *, is_marked: bool
) -> list[Contestant]:
    """An entry of a contestants file that names its own agent keeps it."""
    who = _check(Contestant, fields)
    if "agent" in fields or not agents:
        return [who]
    is_marked |= len(agents) > 1
    return [
        _check(Contestant, {**fields, "agent": agent, "label": who.label + ending * is_marked})
        for ending, agent in agents.items()
    ]


def _replayed(given: Mapping[str, Any], folder: Path) -> tuple[Contestant, ...]:
    """Those that --model names, or all that have recordings."""
    recorded = {one.label: one for one in first_recordings(folder)}
    names = [name for value in given.get("model", ()) for name in _split(value, recorded)]
    if not recorded or (missing := [name for name in names if name not in recorded]):
        whose = f" of {missing[0]!r}.{suggestion(missing[0], recorded)}" if recorded else "."
        raise InputError(
            f"{folder} holds no recordings{whose} Make them with --model and --openclaw-record."
        )
    fields = [
        recorded[name].model_dump(include={"label", "model", "agent"})
        for name in dict.fromkeys(names or recorded)
    ]
    agents = _agents(given)
    paired = [
        own | {"agent": agent}
        for own in fields
        for agent in _agent_in(own["label"], agents).values()
    ]
    unpaired = [agent for agent in agents.values() if all(own["agent"] != agent for own in paired)]
    if unpaired and len(agents) > 1:
        raise InputError(
            f"{folder} holds no recordings of a run with several agents, one of them "
            f"{unpaired[0]}. Replay with one --agent at a time."
        )
    fields = [own | {"agent": unpaired[0]} for own in fields] if unpaired else paired or fields
    return tuple(_check(Contestant, {**own, "is_replayed": True}) for own in fields)


def _split(value: str, labels: Container[str]) -> list[str]:
    """At commas and then at spaces, unless they are part of a label."""
    parts = [value] if value in labels else [part.strip() for part in value.split(",")]
    return [name for part in parts for name in ([part] if part in labels else part.split())]


def _judge(
    given: Mapping[str, Any], listed: Endpoint | None, contestants: Sequence[Contestant]
) -> Endpoint:
    """The judge shares the run's provider and key, unless it has a provider of its own."""
    fields = {"model": DEFAULT_JUDGE, **_only(given, ROUTE)}
    _check(Endpoint, fields)
    model = given.get("judge") or (listed and listed.model)
    providers = {one.provider for one in contestants}
    is_left_to_the_file = not (model or {"provider", "base_url"} & given.keys())
    if is_left_to_the_file and providers and providers <= _OWN_JUDGES.keys():
        fields = with_changes(fields, _only(contestants[0].given, ROUTE))
    if listed:
        fields = with_changes(
            fields, listed.given if listed.model == model else _only(listed.given, ROUTE)
        )
    own = {name.removeprefix("judge_"): value for name, value in given.items() if "judge_" in name}
    fields = with_changes(fields, _only(own, Endpoint.model_fields))
    usual = _OWN_JUDGES.get(fields.get("provider", ""), DEFAULT_JUDGE)
    return _check(Endpoint, fields | {"model": model or usual}, "judge-")


def _read(name: str, value: Any) -> Any:
    if name == "budget" and value.strip().lower() == "none":
        return None
    if name in ("budget", "trial_budget"):
        return Written.at(value.removeprefix("$"), _origin(name, value))
    if name == "shard":
        return _shard(_origin(name, value), value)
    return _prices(_origin(name, value), value) if name.endswith("prices") else value


def _shard(origin: str, text: str) -> Shard:
    parts = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
    if parts and 1 <= int(parts[1]) <= int(parts[2]):
        return Shard(number=int(parts[1]), count=int(parts[2]))
    raise InputError(f"{origin} takes I/N with I from 1 to N, such as 2/8; not {quoted(text)}.")


def _prices(origin: str, text: str) -> Prices:
    parts = [part.strip().removeprefix("$") for part in text.split(",")]
    fields = dict(zip(("input", "output", "cached_input"), parts, strict=False))
    if len(fields) == len(parts):
        with suppress(ValidationError):
            return Prices.model_validate(fields)
    raise InputError(
        f"{origin} takes dollars per million tokens as INPUT,OUTPUT or "
        f"INPUT,OUTPUT,CACHED, such as 0.3,1.2; not {quoted(text)}."
    )


def _only(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def _origin(name: str, value: object) -> str:
    return value.origin if isinstance(value, Written) else f"--openclaw-{name.replace('_', '-')}"


def _check(model: type[Model], fields: dict[str, Any], prefix: str = "") -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problems = []
        for details in faults(error):
            name = str((details["loc"] or ["model"])[0])
            origin = _origin(prefix + ("model" if name == "label" else name), fields.get(name))
            problems.append(explain(details, origin))
        raise InputError(printable("\n".join(problems))) from None


# Reading a standing board's file.

PLAIN_SETTINGS = {
    "version",
    "driver",
    "image",
    "timeout",
    "timeout_multiplier",
    "max_calls",
    "trial_budget",
}
_PINNABLE = PLAIN_SETTINGS | {
    *("sandbox", "isolation", "trials", "profile", "pass_mark"),
    *("judge", "judge_provider", "judge_base_url", "judge_api_key_env", "judge_repeats", "memory"),
}


def read_pins(file: Path) -> Pins | None:
    """None when there is none yet."""
    if not file.exists():
        return None
    try:
        pins = Pins.model_validate_json(decode(read_bytes(file)))
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{part}: " for part in first["loc"])
        problem = f"this is no standing board ({where}{one_line(first['msg'])})."
        raise InputError(located(file, None, problem)) from None
    for name in sorted(pins.options.keys() - _PINNABLE):
        raise InputError(
            located(file, None, f"{name} cannot be pinned.{suggestion(name, _PINNABLE)}")
        )
    return pins


def pinned_options(pins: Pins, file: Path) -> dict[str, Any]:
    return {name: Written.at(text, f"{shown(file)}: {name}") for name, text in pins.options.items()}
