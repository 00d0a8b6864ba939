"""Telling a scenario from other YAML by its keys, so that one which does not parse still counts."""

import re
from pathlib import Path

from pytest_openclaw.text import decode

_OWN_KEYS = {"benchmark_group", "benchmark_core", "benchmark_status", "custom_check"}
_OWN_KEYS |= {"openclaw_surfaces", "signal_source", "optimal_steps", "workspace_seed_dir"}
_COMMON_KEYS = {"id", "dimension", "prompt"}
_KEY = re.compile(r"""^([ \t]*)["']?(\w+)["']?[ \t]*:""", re.MULTILINE)
_KEY_IN_BRACES = re.compile(r"""[{,]()\s*["']?(\w+)["']?\s*:""")
_BYTES_READ = 2**20


def holds_cases(path: Path) -> bool:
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
    return bool(keys & _OWN_KEYS) and len(keys & _COMMON_KEYS) >= 2


def is_data(path: Path) -> bool:
    """Whether the folder lies beside a checkout's scenarios."""
    return any(map(holds_cases, (path.parent / "scenarios").rglob("*.yaml")))
