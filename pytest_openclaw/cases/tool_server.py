"""Serves a case's Python tools for one attempt. It runs in a sandbox, without this package.

It prints its port. Then each line that it gets is a call, and each that it sends is a result.
"""

import importlib.util
import json
import os
import socket
import sys
from functools import cache
from pathlib import Path
from types import ModuleType


@cache
def load(file: Path) -> ModuleType:
    """Not by the file's name, which may be `calendar` or `email`."""
    spec = importlib.util.spec_from_file_location(f"case_tools_{len(sys.modules)}", file)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(file.parent))
    spec.loader.exec_module(module)
    return module


def main() -> None:
    os.chdir(sys.argv[1])
    functions = {}
    for name, target in json.loads(sys.argv[2]).items():
        file, _, function = target.rpartition(":")
        functions[name] = getattr(load(Path(file).resolve()), function)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(f"\nTools are served on {listener.getsockname()[1]}.", flush=True)
        connection, _ = listener.accept()
    for line in connection.makefile("rb"):
        name, arguments = json.loads(line)
        try:
            result = functions[name](**arguments)
        except Exception as error:  # The model's arguments can cause any of them.
            result = f"Error: {type(error).__name__}: {error}"
        if not isinstance(result, str):
            result = json.dumps(result, ensure_ascii=False, default=str)
        connection.sendall(json.dumps(result).encode() + b"\n")


if __name__ == "__main__":
    main()
