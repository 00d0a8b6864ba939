"""Telling a scenario from other YAML by its keys, so that one which does not parse still counts."""

from pathlib import Path

from pytest_openclaw.cases.recognise import top_level_keys

_OWN_KEYS = {"benchmark_group", "benchmark_core", "benchmark_status", "custom_check"}
_OWN_KEYS |= {"openclaw_surfaces", "signal_source", "optimal_steps", "workspace_seed_dir"}
_NATIVE_CASE = "case.yaml"


def holds_cases(path: Path) -> bool:
    """Beside other scenarios every file is one, however broken. Elsewhere it must look it."""
    if path.name.lower() == _NATIVE_CASE:
        return False
    folder = scenarios_folder(path)
    return _looks_like_scenario(path) or bool(folder and holds_scenarios(folder))


def scenarios_folder(path: Path) -> Path | None:
    return next((folder for folder in path.parents if folder.name == "scenarios"), None)


def holds_scenarios(folder: Path) -> bool:
    """Only near its top: any folder may have this name, even one that holds whole projects."""
    files = (
        file for pattern in ("*.yaml", "*/*.yaml", "*/*/*.yaml") for file in folder.glob(pattern)
    )
    return any(scenarios_folder(file) == folder and _looks_like_scenario(file) for file in files)


def _looks_like_scenario(path: Path) -> bool:
    if path.name.lower() == _NATIVE_CASE:
        return False
    keys = set(top_level_keys(path))
    return "dimension" in keys and bool(keys & _OWN_KEYS and keys & {"id", "prompt"})
