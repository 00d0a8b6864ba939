"""What changed in a workspace, for people to read."""

from difflib import unified_diff

from pytest_openclaw.text import printable, shorten
from pytest_openclaw.workspace.tree import Entry, Tree, changed_paths

# Comparing lines takes quadratic time at worst, so large files are only named.
_MAX_COMPARED_LINES = 2_000
_MAX_FILE_CHARACTERS = 20_000
_MAX_FILES = 200


def describe(entry: Entry | None) -> str:
    if entry is None:
        return "no such file"
    if entry.kind == "file":
        return f"a file of {len(entry.data):,} bytes"
    return {"folder": "a folder", "link": f"a link to {entry.note}"}.get(entry.kind, entry.note)


def diff(before: Tree, after: Tree) -> str:
    paths = changed_paths(before, after)
    parts = [_file_diff(path, before.get(path), after.get(path)) for path in paths[:_MAX_FILES]]
    if len(paths) > _MAX_FILES:
        parts.append(f"... and {len(paths) - _MAX_FILES:,} more changed paths")
    return printable("".join(f"{part}\n" for part in parts))


def _file_diff(path: str, old: Entry | None, new: Entry | None) -> str:
    summary = f"{path}: was {describe(old)}, now {describe(new)}"
    old_text, new_text = (entry.text if entry else "" for entry in (old, new))
    if old_text is None or new_text is None:
        return summary
    old_lines, new_lines = old_text.splitlines(), new_text.splitlines()
    if max(len(old_lines), len(new_lines)) > _MAX_COMPARED_LINES:
        return summary
    names = (f"a/{path}" if old else "/dev/null", f"b/{path}" if new else "/dev/null")
    lines = unified_diff(old_lines, new_lines, *names, lineterm="")
    return shorten("\n".join(lines), _MAX_FILE_CHARACTERS) or summary
