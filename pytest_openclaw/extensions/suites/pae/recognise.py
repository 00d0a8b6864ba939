"""Telling personal_agent_eval's files by their text, so that a broken one is still reported."""

import re
from pathlib import Path

from pytest_openclaw.core.text import decode

CASE_FILE = "test.yaml"
_CASE_KEYS = {"schema_version", "case_id", "runner", "input", "deterministic_checks"}
_KEY = re.compile(r"""(?:^ ?|[{,]\s*)["']?(\w+)["']?\s*:""", re.MULTILINE)
_BYTES_READ = 2**20


def holds_cases(path: Path) -> bool:
    """Beside other cases in configs/cases, every test.yaml is one, however broken."""
    if path.name != CASE_FILE:
        return False
    if _looks_like_case(path):
        return True
    configs = configs_folder(path)
    return bool(configs and any(map(_looks_like_case, case_files(configs))))


def is_data(path: Path) -> bool:
    """A case's hooks and attachments and an agent's workspace, whose files are not tests."""
    if path.name == "workspace" and is_agent(path.parent / "agent.yaml"):
        return True
    if path.suffix != ".py" and (not path.is_dir() or (path / CASE_FILE).exists()):
        return False
    return _looks_like_case(path.parent / CASE_FILE)


def is_agent(path: Path) -> bool:
    return "agent_id" in (keys := _keys(path)) and bool(keys & {"schema_version", "title"})


def is_suite(path: Path) -> bool:
    return "suite_id" in _keys(path)


def configs_folder(case_file: Path) -> Path | None:
    """The `configs` of configs/cases/<name>/test.yaml or configs/cases/<group>/<name>/test.yaml."""
    homes = (folder for folder in case_file.parents[1:3] if folder.match("configs/cases"))
    return next((folder.parent for folder in homes), None)


def checkout_top(case_folder: Path) -> Path:
    """A case that lies in no configs/cases has only its own folder."""
    configs = configs_folder(case_folder / CASE_FILE)
    return configs.parent if configs else case_folder


def suite_files(case_file: Path) -> list[Path]:
    configs = configs_folder(case_file)
    return case_files(configs) if configs else []


def case_files(configs: Path) -> list[Path]:
    patterns = (f"cases/*/{CASE_FILE}", f"cases/*/*/{CASE_FILE}")
    return sorted(path for pattern in patterns for path in configs.glob(pattern))


def _looks_like_case(path: Path) -> bool:
    keys = _keys(path) & _CASE_KEYS
    if configs_folder(path):
        return len(keys) >= 3
    return len(keys) >= 4 or {"case_id", "deterministic_checks"} <= keys


def _keys(path: Path) -> set[str]:
    try:
        if not path.is_file():  # Opening a pipe would wait for ever.
            return set()
        with path.open("rb") as file:
            text = decode(file.read(_BYTES_READ))
    except OSError:
        return set()
    return set(_KEY.findall(text.replace("\0", "").replace("\r", "\n")))
