"""Our keys in pytest's configuration file, whichever of its formats that is in."""

import os
import re
from collections.abc import Collection
from typing import Any

import pytest

from pytest_openclaw.inputs.origin import Written


def read_key(config: pytest.Config, key: str, *, is_switch: bool) -> Any:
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


def refuse_misspelt_keys(config: pytest.Config, known: Collection[str]) -> None:
    """pytest only warns, and a misspelt budget is no budget."""
    # No public call lists the keys. Should this name go, pytest's warning remains.
    for key in getattr(config, "_inicfg", ()):
        if not key.startswith(("openclaw_", "openclaw-")) or key in known:
            continue
        try:
            config.getini(key)  # Someone else may have added it.
        except ValueError:
            from pytest_openclaw.text import suggestion

            problem = f"{_origin(config, key)} is not a setting.{suggestion(key, known)}"
            raise pytest.UsageError(problem) from None


def _from_toml(config: pytest.Config, key: str) -> Any:
    """In pytest's native table a key has one type, and ours take a number, a text or a list."""
    import tomllib

    assert config.inipath
    document = tomllib.loads(config.inipath.read_text(encoding="utf-8-sig"))
    tables = document.get("pytest", {}), document.get("tool", {}).get("pytest", {})
    return next(table[key] for table in tables if key in table)


def _origin(config: pytest.Config, key: str) -> str:
    overrides = config.getoption("override_ini", None) or ()
    if not config.inipath or any(override.startswith(f"{key}=") for override in overrides):
        return f"-o {key}"
    lines = config.inipath.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    pattern = re.compile(rf"""\s*["']?{re.escape(key)}["']?\s*[=:]""")
    line = next((f":{number}" for number, text in enumerate(lines, 1) if pattern.match(text)), "")
    return f"{os.path.relpath(config.inipath, config.invocation_params.dir)}{line}: {key}"
