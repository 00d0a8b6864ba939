"""Telling a scenario from other YAML by its keys, so that one which does not parse still counts."""

import re
from pathlib import Path

from pytest_openclaw.core.text import decode

_OWN_KEYS = {"benchmark_group", "benchmark_core", "benchmark_status", "custom_check"}
_OWN_KEYS |= {"openclaw_surfaces", "signal_source", "optimal_steps", "workspace_seed_dir"}
_KEY = re.compile(r"""^([ \t]*)["']?(\w+)["']?[ \t]*:""", re.MULTILINE)
_KEY_IN_BRACES = re.compile(r"""[{,]()\s*["']?(\w+)["']?\s*:""")
_BYTES_READ = 2**20
_NATIVE_CASE = "case.yaml"


def holds_cases(path: Path) -> bool:
    """Beside other scenarios every file is one, however broken. Elsewhere it must look it."""
    if path.name.lower() == _NATIVE_CASE:
        return False
    folder = scenarios_folder(path)
    return _looks_like_scenario(path) or bool(folder and _holds_scenarios(folder))


def scenarios_folder(path: Path) -> Path | None:
    return next((folder for folder in path.parents if folder.name == "scenarios"), None)


def suite_files(scenario: Path) -> list[Path]:
    folder = scenarios_folder(scenario)
    return sorted(folder.rglob("*.yaml")) if folder else []


def _holds_scenarios(folder: Path) -> bool:
    """Only near its top: any folder may have this name, even one that holds whole projects."""
    files = (
        file for pattern in ("*.yaml", "*/*.yaml", "*/*/*.yaml") for file in folder.glob(pattern)
    )
    return any(scenarios_folder(file) == folder and _looks_like_scenario(file) for file in files)


def _looks_like_scenario(path: Path) -> bool:
    if path.name.lower() == _NATIVE_CASE:
        return False
    try:
        if not path.is_file():  # Opening a pipe would wait for ever.
            return False
        with path.open("rb") as file:
            text = decode(file.read(_BYTES_READ)).replace("\0", "").replace("\r", "\n")
    except OSError:
        return False
    found = (_KEY_IN_BRACES if text.lstrip().startswith("{") else _KEY).findall(text)
    margin = min((len(indent) for indent, _ in found), default=0)
    keys = {key for indent, key in found if len(indent) <= margin + 1}
    return "dimension" in keys and bool(keys & _OWN_KEYS and keys & {"id", "prompt"})


def is_data(path: Path) -> bool:
    """Whether the folder lies beside a checkout's scenarios."""
    return _holds_scenarios(path.parent / "scenarios")
