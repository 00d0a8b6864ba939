"""Loads a case's Python tools. It is an adapter for sandbox/functions.py, and runs in a sandbox."""

import importlib.util
import json
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any


def load(targets: dict[str, str], folder: Path) -> Callable[[str, dict[str, Any]], str]:
    """`targets` has `file.py:function` for each tool's name."""
    os.chdir(folder)
    functions = {}
    for name, target in targets.items():
        file, _, function = target.rpartition(":")
        functions[name] = getattr(_import(Path(file).resolve()), function)

    def call(name: str, arguments: dict[str, Any]) -> str:
        try:
            result = functions[name](**arguments)
        except ModuleNotFoundError:  # The sandbox's lack, which the model must not pay for.
            raise
        except Exception as error:  # The model's arguments can cause any other.
            return f"Error: {type(error).__name__}: {error}"
        if isinstance(result, str):
            return result
        return json.dumps(result, ensure_ascii=False, default=str)

    return call


@cache
def _import(file: Path) -> ModuleType:
    """Not by the file's name, which may be `calendar` or `email`."""
    spec = importlib.util.spec_from_file_location(f"case_tools_{len(sys.modules)}", file)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(file.parent))
    spec.loader.exec_module(module)
    return module
