"""The command-line options, and their keys in pytest's configuration file."""

from __future__ import annotations

import argparse
import os
import re
import shlex
from collections.abc import Container, Generator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest

from pytest_openclaw.core.errors import Written

# name: (metavar, help). One without a metavar is a switch.
OPTIONS: dict[str, tuple[str | None, str]] = {
    "model": ("ID", "Model id, label, reference (default), noop or manual. Repeat for several."),
    "trials": ("N", "Trials per case and model (default 1; live A/B 5; replay: as recorded)."),
    "agent": ("NAME", "A folder under agents/, or a path (default basic). Repeat for several."),
    "contestants": ("FILE", "YAML file that gives each model its own settings."),
    "provider": ("NAME", "openrouter (default), anthropic, openai, google, ollama or compatible."),
    "base-url": ("URL", "Where the provider is. Alone, it names an OpenAI-compatible endpoint."),
    "api-key-env": ("NAME", "Variable with the key (default: the provider's usual one)."),
    "thinking": ("LEVEL", "off, minimal, low, medium, high, xhigh or max."),
    "context-window": ("TOKENS", "The model's context size (default: from the catalog)."),
    "max-tokens": ("TOKENS", "The model's output limit (default: from the catalog)."),
    "images": ("BOOL", "Whether the model takes images (default: from the catalog)."),
    "prices": ("IN,OUT", "Dollars per million tokens (default: from the catalog)."),
    "judge": ("ID", "The judge's model (default: a small one at its provider)."),
    "judge-provider": ("NAME", "The judge's provider (default: the models')."),
    "judge-base-url": ("URL", "The judge's endpoint (default: the models')."),
    "judge-api-key-env": ("NAME", "Variable with the judge's key."),
    "judge-prices": ("IN,OUT", "The judge's dollars per million tokens."),
    "judge-repeats": ("N", "Judge N times and take the median (default 1)."),
    "sandbox": ("NAME", "docker (default), local, which runs the agent unconfined, or a plugin's."),
    "version": ("VERSION", "OpenClaw's version, or latest (default 2026.9.6). Repeat for several."),
    "driver": (
        "KIND",
        "gateway, or cli for one `openclaw agent --local` a turn (default gateway).",
    ),
    "image": ("IMAGE", "Docker image (default: the official one for the version)."),
    "memory": ("MB", "A container's memory limit (default 4096)."),
    "isolation": ("MODE", "fresh (default for models) or reuse (default otherwise)."),
    "start-ahead": ("BOOL", "Start the next trial's sandbox during this one (default true)."),
    "timeout": ("SECONDS", "The agent's time in a trial whose case sets none (default 600)."),
    "timeout-multiplier": ("X", "Multiplies every time limit, for slow models (default 1)."),
    "max-calls": ("N", "Model calls in a trial whose case sets no limit (default 100)."),
    "trial-budget": ("DOLLARS", "What the agent may spend in one trial (default 5)."),
    "stall": ("SECONDS", "Silence after which a provider's call is retried (default 300)."),
    "retries": ("N", "New attempts at a trial after a fault that is not the agent's (default 1)."),
    "budget": ("DOLLARS", "Cap on the run, with its judge and resumes (default 20), or none."),
    "out": ("DIR", "The results folder (default openclaw-results)."),
    "resume": (None, "Reuse stored trials that nothing has changed for."),
    "record": ("DIR", "Save each live trial's model and judge replies there."),
    "replay": ("DIR", "Play the replies saved there to the real agent. Needs no key."),
    "seat": ("NAME", "Where --model manual waits: `pytest-openclaw seat NAME` answers."),
    "standing": ("FILE", "Add to the standing board that this file pins, or begin one."),
    "order": ("BY", "Rank by score (default) or final-score."),
    "min-score": ("SCORE", "The run passes if every model scores this much, from 0 to 1."),
    "not-worse-than": ("DIR", "The run passes unless it is shown worse than the results there."),
    "shard": ("I/N", "Run the I-th of N parts, such as 2/8. `pytest-openclaw merge` joins them."),
    "profile": ("NAME", "Which cases to run, such as core (default: all, or as upstream)."),
    "seed": ("SEED", "Makes a private edition of cases with variants. Also PYTEST_OPENCLAW_SEED."),
    "ab": ("MODE", "How a skill's evals are compared, such as regression (default baseline)."),
    "against": ("VERSION", "The git ref, folder or file that the skill is compared with."),
    "pass-mark": ("SCORE", "From 0 to 1, for an imported suite that has none of its own."),
    "suite": ("FILE", "A personal_agent_eval suite: its cases, models and agents."),
    "run-profile": ("FILE", "A personal_agent_eval run profile."),
    "evaluation-profile": ("FILE", "A personal_agent_eval evaluation profile."),
    "python-hooks": (None, "Run the Python hooks of personal_agent_eval cases."),
    "tool-aliases": (None, "Show PinchBench's graders tool calls by the names that they expect."),
    "require-better": (None, "Fail an A/B run whose verdict is inconclusive, too."),
    "dry": (None, "List what would run and estimate its cost. Calls no model."),
    "smoke": (None, "Run only the first case, once, for every contestant."),
}
_SHORT = ("model", "trials", "agent")  # These also work without the prefix.
_PATHS = (
    *("contestants", "out", "record", "replay", "standing", "not-worse-than"),
    *("suite", "run-profile", "evaluation-profile"),
)
_REPEATABLE = ("model", "agent", "version")
# Nobody gives two of these to have both, and a wrapper script's value can be overridden.
_LAST_WINS = (
    *("trials", "budget", "trial-budget", "timeout", "timeout-multiplier", "max-calls", "stall"),
    *("retries", "sandbox", "isolation", "memory", "start-ahead", "out"),
)
_LISTS = (*_REPEATABLE, "prices", "judge-prices")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("openclaw", "OpenClaw agents")
    for name, (metavar, text) in OPTIONS.items():
        short = f" Also --{name}." if name in _SHORT else ""
        group.addoption(f"--openclaw-{name}", help=text + short, **_how_to_parse(name))
        kind = "bool" if metavar is None else "linelist" if name in _LISTS else "string"
        parser.addini(_key(name), f"As --openclaw-{name}.", type=kind, default=None)  # type: ignore[arg-type]


def _key(name: str) -> str:
    return f"openclaw_{name.replace('-', '_')}"


def _how_to_parse(name: str) -> dict[str, Any]:
    if (metavar := OPTIONS[name][0]) is None:
        return {"dest": _key(name), "action": "store_true", "default": None}
    action = "append" if name in _REPEATABLE else "store"
    return {"dest": _key(name), "action": action, "metavar": metavar}


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(parser: pytest.Parser, args: list[str]) -> Generator[None]:
    """Add the short names last, and only those that were typed and that nobody else owns."""
    yield
    may_be_ours = (*(f"--{name}" for name in _SHORT), "--openclaw", "@")  # @ reads a file of them.
    if not any(arg.startswith(may_be_ours) for arg in args):
        return
    parsed, flags = parser.parse_known_and_unknown_args(args)
    # argparse takes an unknown option whose value has a space in it for a path.
    unknown = {arg.partition("=")[0] for arg in (*flags, *parsed.file_or_dir)}
    for name in _SHORT:
        if f"--{name}" in unknown:
            group = parser.getgroup("openclaw")
            group.addoption(f"--{name}", help=argparse.SUPPRESS, **_how_to_parse(name))
    for typed in sorted(unknown):
        if typed.startswith("--openclaw"):
            from pytest_openclaw.core.text import suggestion

            hint = suggestion(typed.removeprefix("--openclaw").strip("-_"), OPTIONS)
            hint = hint.replace("mean '", "mean '--openclaw-")
            raise pytest.UsageError(f"There is no option {typed}.{hint}")


def pytest_configure(config: pytest.Config) -> None:
    """Refuse a misspelt key: pytest only warns, and a misspelt budget is no budget."""
    known = [_key(name) for name in OPTIONS]
    # No public call lists the keys. Should this name go, pytest's warning remains.
    for key in getattr(config, "_inicfg", ()):
        if not key.startswith(("openclaw_", "openclaw-")) or key in known:
            continue
        try:
            config.getini(key)  # Someone else may have added it.
        except ValueError:
            from pytest_openclaw.core.text import suggestion

            problem = f"{_origin(config, key)} is not a setting.{suggestion(key, known)}"
            raise pytest.UsageError(problem) from None


def repeated_option(args: Sequence[str], flags: Container[str]) -> str | None:
    """The error message for a flag given two values, of which argparse would keep only the last."""
    values: dict[str, str] = {}
    for arg, following in pairwise([*args, ""]):
        flag, has_value, value = arg.partition("=")
        value = value if has_value else following
        if flag in flags and values.setdefault(flag, value) != value:
            return f"{flag} is given twice, with different values. It takes one."
    return None


def refuse_repeated_options(config: pytest.Config) -> None:
    """Each source of arguments is checked alone, so the command line can override addopts."""
    names = [name for name, (metavar, _) in OPTIONS.items() if metavar and name not in _LAST_WINS]
    flags = {f"--openclaw-{name}" for name in names if name not in _REPEATABLE}
    flags |= set(map(_key, names))  # After -o.
    from_variable = shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))
    for args in (config.invocation_params.args, from_variable, config.getini("addopts")):
        if problem := repeated_option(list(map(str, args)), flags):
            raise pytest.UsageError(problem)


def given_options(config: pytest.Config) -> dict[str, Any]:
    """The options that the user set, by name, with paths made absolute.

    A path on the command line starts from the current folder, and one in the ini file from its own.
    """
    values = {}
    for name in OPTIONS:
        value, base = config.getoption(_key(name)), config.invocation_params.dir
        if name == "seed":
            value = _seed(config, value)
        if value is None:
            value, base = _from_ini(config, name), (config.inipath or base / "ini").parent
        if value is None:
            continue
        if name == "agent":
            agents = [agent for text in value for agent in _agents_in(text, base)]
            value = [_absolute(agent, base) if _is_path(agent) else agent for agent in agents]
        elif value and name in _PATHS:
            value = _absolute(value, base)
        values[name.replace("-", "_")] = value
    return values


def _seed(config: pytest.Config, typed: str | None) -> str | None:
    if sent := getattr(config, "workerinput", {}).get("openclaw_seed"):
        return str(sent)
    if typed is None and (variable := "PYTEST_OPENCLAW_SEED") in os.environ:
        return Written.at(os.environ[variable], variable)
    return typed


def _absolute(path: str, base: Path) -> str:
    return os.path.normpath(base / os.path.expanduser(path))  # noqa: PTH111


def _agents_in(text: str, base: Path) -> list[str]:
    """Split at commas, unless they are part of a path."""
    is_one = "," not in text or os.path.exists(_absolute(text, base))  # noqa: PTH110
    return [text] if is_one else [part.strip() for part in text.split(",")]


def _is_path(agent: str) -> bool:
    return "/" in agent or agent in (".", "..") or agent.endswith((".yaml", ".yml"))


def _from_ini(config: pytest.Config, name: str) -> Any:
    """An option's value in the configuration file, in the shape that the command line gives."""
    value = _read_key(config, _key(name), is_switch=OPTIONS[name][0] is None)
    if name in _REPEATABLE or not isinstance(value, list):
        return value
    if name not in _LISTS and len("\n".join(value).strip().splitlines()) > 1:
        raise pytest.UsageError(f"{value[0].origin} has several values. It takes one.")
    return Written.at(",".join(value), value[0].origin) if value else ""


def _read_key(config: pytest.Config, key: str, *, is_switch: bool) -> Any:
    """None when it is not set; otherwise a switch's state, or a list of texts."""
    try:
        value = config.getini(key)
    except (pytest.UsageError, TypeError, ValueError):
        value = None if is_switch else _from_toml(config, key)
        if value is None:
            raise pytest.UsageError(f"{_origin(config, key)} should be true or false.") from None
    if value is None or is_switch:
        return value
    origin = _origin(config, key)
    return [Written.at(str(part), origin) for part in (value if type(value) is list else [value])]


def _from_toml(config: pytest.Config, key: str) -> Any:
    """In pytest's native table a key has one type, and ours take a number, a text or a list."""
    import tomllib

    from pytest_openclaw.core.text import decode

    assert config.inipath
    document = tomllib.loads(decode(config.inipath.read_bytes()))
    tables = document.get("pytest", {}), document.get("tool", {}).get("pytest", {})
    return next(table[key] for table in tables if key in table)


def _origin(config: pytest.Config, key: str) -> str:
    """Where a key was set, for an error message."""
    overrides = config.getoption("override_ini", None) or ()
    if not config.inipath or any(override.startswith(f"{key}=") for override in overrides):
        return f"-o {key}"
    from pytest_openclaw.core.text import decode

    lines = decode(config.inipath.read_bytes()).split("\n")
    pattern = re.compile(rf"""\s*["']?{re.escape(key)}["']?\s*[=:]""")
    line = next((f":{number}" for number, text in enumerate(lines, 1) if pattern.match(text)), "")
    return f"{os.path.relpath(config.inipath, config.invocation_params.dir)}{line}: {key}"
