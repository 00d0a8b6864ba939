"""Telling personal_agent_eval's files by their text, so that a broken one is still reported."""

from pathlib import Path

from pytest_openclaw.cases.recognise import top_level_keys

CASE_FILE = "test.yaml"
CASE_PATTERNS = (f"cases/*/{CASE_FILE}", f"cases/*/*/{CASE_FILE}")
_CASE_KEYS = {"schema_version", "case_id", "runner", "input", "deterministic_checks"}


def holds_cases(path: Path) -> bool:
    """Beside other cases in configs/cases, every test.yaml is one, however broken."""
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
    keys = top_level_keys(path)
    return "agent_id" in keys and ("schema_version" in keys or "title" in keys)


def is_suite(path: Path) -> bool:
    return "suite_id" in top_level_keys(path)


def configs_folder(case_file: Path) -> Path | None:
    """The `configs` of configs/cases/<name>/test.yaml or configs/cases/<group>/<name>/test.yaml."""
    homes = (folder for folder in case_file.parents[1:3] if folder.match("configs/cases"))
    return next((folder.parent for folder in homes), None)


def checkout_top(case_folder: Path) -> Path:
    """A case that lies in no configs/cases has only its own folder."""
    configs = configs_folder(case_folder / CASE_FILE)
    return configs.parent if configs else case_folder


def case_files(configs: Path) -> list[Path]:
    return sorted(path for pattern in CASE_PATTERNS for path in configs.glob(pattern))


def _looks_like_case(path: Path) -> bool:
    keys = _CASE_KEYS.intersection(top_level_keys(path))
    if configs_folder(path):
        return len(keys) >= 3
    return len(keys) >= 4 or {"case_id", "deterministic_checks"} <= keys
