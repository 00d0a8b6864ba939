"""Reading an openclaw.json: JSON5, with `$include`."""

import os
from pathlib import Path
from typing import Any

from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import MAX_BYTES, located, read_bytes
from pytest_openclaw.text import MAX_JSON_DEPTH, decode, parse_json5

_INCLUDE = "$include"
_MAX_INCLUDE_DEPTH = 10
_MAX_FILES = 1000


def read_config(path: Path, opened: set[Path]) -> dict[str, Any]:
    """Every file that is read is added to `opened`."""
    config = _Reader(path, opened).read(path)
    if not isinstance(config, dict):
        raise InputError(located(path, None, "this should hold keys and values."))
    return config


def merged(base: Any, extra: Any, *, joins_lists: bool) -> Any:
    if isinstance(base, dict) and isinstance(extra, dict):
        changed = {k: merged(base.get(k), v, joins_lists=joins_lists) for k, v in extra.items()}
        return base | changed
    both_list = isinstance(base, list) and isinstance(extra, list)
    return base + extra if joins_lists and both_list else extra


def block(data: Any, *keys: str) -> dict[str, Any]:
    """The keys and values at that place, or none."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def texts(data: Any, *keys: str) -> list[str]:
    found = block(data, *keys[:-1]).get(keys[-1])
    return [item for item in found if isinstance(item, str)] if isinstance(found, list) else []


class _Reader:
    """Reads one config. A file counts against the limits each time that it is included."""

    def __init__(self, root: Path, opened: set[Path]) -> None:
        self._root, self._opened = root, opened
        self._files = self._bytes = 0

    def read(self, path: Path, including: tuple[Path, ...] = (), depth: int = 0) -> Any:
        real = Path(os.path.realpath(path))  # Unlike resolve(), it bears a loop of links.
        if real in including:
            raise InputError(located(path, None, "this file includes itself."))
        if len(including) > _MAX_INCLUDE_DEPTH:
            raise InputError(located(path, None, "includes are nested more than 10 deep."))
        self._opened.add(real)
        return self._expand(self._parse(path), path, (*including, real), depth)

    def _expand(self, node: Any, path: Path, including: tuple[Path, ...], depth: int) -> Any:
        if depth > MAX_JSON_DEPTH:
            raise InputError(located(path, None, "its settings are nested too deeply."))
        if isinstance(node, list):
            return [self._expand(item, path, including, depth + 1) for item in node]
        if not isinstance(node, dict):
            return node
        own = {key: self._expand(item, path, including, depth + 1) for key, item in node.items()}
        if _INCLUDE not in own:
            return own
        names = own.pop(_INCLUDE)
        whole: Any = {}
        for name in names if isinstance(names, list) else [names]:
            if not isinstance(name, str) or "\0" in name:
                problem = f"{_INCLUDE} takes a path, or a list of them."
                raise InputError(located(path, None, problem))
            part = self.read(path.parent / name, including, depth)
            whole = merged(whole, part, joins_lists=True)
        return merged(whole, own, joins_lists=True) if own else whole

    def _parse(self, path: Path) -> Any:
        data = read_bytes(path)
        self._files += 1
        self._bytes += len(data)
        if self._bytes > MAX_BYTES:
            problem = "larger than 1 MB with all that it includes, the most that is read."
            raise InputError(located(self._root, None, problem))
        if self._files > _MAX_FILES:
            problem = f"it includes files more than {_MAX_FILES:,} times, the most that is read."
            raise InputError(located(self._root, None, problem))
        try:
            return parse_json5(decode(data, errors="strict"))
        except UnicodeDecodeError:
            problem = "not UTF-8 text. Save the file as UTF-8."
            raise InputError(located(path, None, problem)) from None
        except ValueError as error:
            line, why = getattr(error, "lineno", None), getattr(error, "msg", error)
            raise InputError(located(path, line, f"not valid JSON5: {why}.")) from None
