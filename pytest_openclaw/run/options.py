"""A run's options, checked and turned from text into what they mean."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.schema import Count, Positive, Schema, explain
from pytest_openclaw.relay.endpoint import Endpoint
from pytest_openclaw.run.contestants import REFERENCE, Contestant, read_contestants, with_defaults
from pytest_openclaw.run.settings import Settings

DEFAULT_JUDGE = "openai/gpt-5.4-mini"

Model = TypeVar("Model", bound=BaseModel)


class RunWide(Schema):
    out: Path
    trials: Count = 1
    budget: Positive | None = None
    resume: bool = False
    dry: bool = False
    smoke: bool = False


@dataclass(frozen=True)
class Options:
    run: RunWide
    contestants: tuple[Contestant, ...]
    settings: Settings
    default_judge: Endpoint
    root: Path
    """Where agents/ is looked for."""


def parse_options(given: Mapping[str, Any], root: Path) -> Options:
    """`given` holds only what was set, by name without the prefix: `base_url`, `trials` ..."""
    given = {**given, **{name: _prices(name, given[name]) for name in given if "prices" in name}}
    for name in given.keys() & {"budget", "trial_budget"}:
        given[name] = given[name].removeprefix("$")
    listed: tuple[Contestant, ...] = ()
    listed_judge = None
    if "contestants" in given:
        listed, listed_judge = read_contestants(Path(given["contestants"]))
    judge = _judge(given, listed_judge)
    is_named = bool(listed_judge) or any(name in given for name in ("judge", "judge_base_url"))
    settings = _only(given, Settings.model_fields) | {"judge": judge if is_named else None}
    return Options(
        run=_check(RunWide, _only(given, RunWide.model_fields)),
        contestants=_contestants(given, listed),
        settings=_check(Settings, settings),
        default_judge=judge,
        root=root,
    )


def _contestants(
    given: Mapping[str, Any], listed: tuple[Contestant, ...]
) -> tuple[Contestant, ...]:
    defaults = _only(given, Contestant.model_fields.keys() - {"model"})
    names = [
        name for value in given.get("model", ()) for name in re.split(r"[,\s]+", value) if name
    ]
    if "model" in given and not names:
        raise InputError("--model is empty. Give a model's id, or reference or noop.")
    labels = {entry.label: entry for entry in listed}
    # A label may have spaces or commas in it, so whole values are tried first.
    if all(value in labels for value in given.get("model", ())):
        names = list(given.get("model", labels))
    chosen = {}
    for name in names or [REFERENCE]:
        entries = [labels[name]] if name in labels else [e for e in listed if e.model == name]
        for fields in [with_defaults(e, defaults) for e in entries] or [
            {**defaults, "model": name}
        ]:
            contestant = _check(Contestant, fields)
            chosen[contestant.label] = contestant
    return tuple(chosen.values())


def _judge(given: Mapping[str, Any], listed: Endpoint | None) -> Endpoint:
    """The judge shares the run's endpoint and key, unless it has an endpoint of its own."""
    fields = {"model": DEFAULT_JUDGE, **_only(given, ("base_url", "api_key_env"))}
    _check(Endpoint, fields)
    if listed:
        fields = with_defaults(listed, fields)
    if given.get("judge", fields["model"]) != fields["model"]:
        fields = _only(fields, ("base_url", "api_key_env")) | {"model": given["judge"]}
    own = {name.removeprefix("judge_"): value for name, value in given.items() if "judge_" in name}
    own = _only(own, Endpoint.model_fields) | {"model": fields["model"]}
    fields = with_defaults(_check(Endpoint, own, "judge-"), fields)
    return _check(Endpoint, fields, "judge-")


def _prices(name: str, text: str) -> dict[str, str]:
    parts = [part.strip().removeprefix("$") for part in text.split(",")]
    if len(parts) not in (2, 3):
        raise InputError(
            f"{_option(name)} takes dollars per million tokens as INPUT,OUTPUT or "
            f"INPUT,OUTPUT,CACHED, such as 0.3,1.2; not {text!r}."
        )
    return dict(zip(("input", "output", "cached_input"), parts, strict=False))


def _only(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def _option(name: str) -> str:
    return f"--openclaw-{name.replace('_', '-')}"


def _check(model: type[Model], fields: dict[str, Any], prefix: str = "") -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problems = [
            explain(details, _option(f"{prefix}{(details['loc'] or ['model'])[0]}"))
            for details in error.errors()
        ]
        raise InputError("\n".join(problems)) from None
