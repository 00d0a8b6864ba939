from pathlib import Path


def holds_cases(path: Path) -> bool:
    return False


def is_data(path: Path) -> bool:
    return False
