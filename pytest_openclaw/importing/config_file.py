"""Reading an openclaw.json: JSON5, with `$include`."""

import re
from pathlib import Path
from typing import Any

import json5

from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import MAX_BYTES, located, read_bytes
from pytest_openclaw.text import decode, map_strings

_INCLUDE = "$include"
_MAX_INCLUDE_DEPTH = 10


def read_config(path: Path, opened: set[Path]) -> dict[str, Any]:
    """Every file that is read is added to `opened`."""
    config = _read(path, (), opened)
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


def _read(path: Path, including: tuple[Path, ...], opened: set[Path]) -> Any:
    if path.resolve() in including:
        raise InputError(located(path, None, "this file includes itself."))
    if len(including) > _MAX_INCLUDE_DEPTH:
        raise InputError(located(path, None, "includes are nested more than 10 deep."))
    opened.add(path.resolve())

    def expand(node: Any) -> Any:
        if isinstance(node, list):
            return [expand(item) for item in node]
        if not isinstance(node, dict):
            return node
        own = {key: expand(item) for key, item in node.items() if key != _INCLUDE}
        if _INCLUDE not in node:
            return own
        whole: Any = {}
        for name in node[_INCLUDE] if isinstance(node[_INCLUDE], list) else [node[_INCLUDE]]:
            if not isinstance(name, str) or "\0" in name:
                raise InputError(
                    located(path, None, f"{_INCLUDE} takes a path, or a list of them.")
                )
            part = _read(path.parent / name, (*including, path.resolve()), opened)
            whole = merged(whole, part, joins_lists=True)
        return merged(whole, own, joins_lists=True) if own else whole

    return expand(_parse(path))


def _parse(path: Path) -> Any:
    data = read_bytes(path)
    if len(data) > MAX_BYTES:
        raise InputError(located(path, None, "larger than 1 MB, the most that is read."))
    try:
        # Halves of an escaped emoji are joined, as they are in JavaScript.
        return map_strings(
            json5.loads(decode(data, errors="strict"), parse_constant=_refuse_constant),
            lambda text: text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"),
        )
    except UnicodeDecodeError:
        raise InputError(located(path, None, "not UTF-8 text. Save the file as UTF-8.")) from None
    except (ValueError, RecursionError) as error:
        where = re.match(r"<string>:(\d+) (.*)", str(error), re.DOTALL)
        line, problem = (int(where[1]), where[2]) if where else (None, str(error))
        raise InputError(located(path, line, f"not valid JSON5: {problem}.")) from None


def _refuse_constant(name: str) -> float:
    raise ValueError(f"{name} is not a number that a config can hold")
