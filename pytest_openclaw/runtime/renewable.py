"""Hooks that do not keep a gateway from being started ahead or used again."""

from collections.abc import Mapping
from typing import Any

from pytest_openclaw.workspace.tree import Tree

RENEWABLE_MARK = ".renewable"
"""In the folder of a hook that sleeps outside trials and is loaded anew for each. Holds its key."""


def has_lasting_hooks(fragment: Mapping[str, Any], loaded: Tree) -> bool:
    """Whether any hook is more than a renewable one that is simply turned on."""
    if "hooks" not in fragment and "hooks" not in loaded:
        return False
    folders = [path for path in loaded if path.startswith("hooks/") and path.count("/") == 1]
    marks = [loaded.get(f"{folder}/{RENEWABLE_MARK}") for folder in folders]
    entries = {mark.text: {"enabled": True} for mark in marks if mark}
    turned_on = {"internal": {"enabled": True, "entries": entries}}
    return not (marks and all(marks) and fragment.get("hooks") == turned_on)
