"""Calls a case's variant.py. It runs as a script in a process of its own, without this package.

It reads {"file", "shared", "source", "jobs": [[seed, workspace], ...]} and prints
{"values": [...]}, with "problem" and "line" when the next job went wrong.
"""

import datetime
import json
import math
import os
import random
import sys
import traceback
from collections.abc import MutableSequence, Sequence
from decimal import Context, Decimal, setcontext
from pathlib import Path, PurePath
from typing import Any

_OUR_MODULES = frozenset(sys.modules)


class StableRandom(random.Random):
    """A random generator that gives the same results in every version of Python.

    Python promises that only for `random()`, so the other methods are built on it here.
    """

    def _below(self, limit: int) -> int:
        if limit <= 0:
            raise ValueError("there is nothing to choose from")
        number = 0
        for _ in range(limit.bit_length() // 53 + 2):  # So many spare bits that no bias is left.
            number = number << 53 | int(self.random() * 2**53)
        return number % limit

    def getrandbits(self, k: int, /) -> int:
        return self._below(1 << k)

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        values = range(start) if stop is None else range(start, stop, step)
        return values[self._below(-((values.start - values.stop) // values.step))]

    def randint(self, a: int, b: int) -> int:
        return self.randrange(a, b + 1)

    def choice(self, seq: Any) -> Any:
        return seq[self._below(len(seq))]

    def shuffle(self, x: MutableSequence[Any]) -> None:
        for last in range(len(x) - 1, 0, -1):
            other = self._below(last + 1)
            x[last], x[other] = x[other], x[last]

    def sample(self, population: Any, k: int, *, counts: Any = None) -> list[Any]:
        if not isinstance(population, Sequence):
            raise TypeError("sample needs a list or another sequence: use sorted()")
        if counts is not None:
            population = [x for x, n in zip(population, counts, strict=True) for _ in range(n)]
        if not 0 <= k <= len(population):
            raise ValueError(f"cannot take {k} of {len(population)}")
        taken: dict[int, None] = {}
        while len(taken) < k:
            taken[self._below(len(population))] = None
        return [population[index] for index in taken]


def as_json(value: Any) -> str:
    """A Decimal keeps its spelling, so 412.70 is not shortened."""
    if isinstance(value, dict):
        pairs = (f"{as_json(str(key))}: {as_json(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_json, value))}]"
    if isinstance(value, float | Decimal) and not math.isfinite(value):
        raise ValueError(f"variant returned {value}, which is not a finite number")
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, datetime.date | datetime.time):
        return json.dumps(value.isoformat())
    if isinstance(value, str | int | float | None):
        return json.dumps(value)
    hint = ". Give a path as text, from the workspace" if isinstance(value, PurePath) else ""
    raise TypeError(f"variant returned a {type(value).__name__}, which a case cannot hold{hint}")


def call(file: str, source: str, seed: str, workspace: str) -> str:
    os.chdir(workspace)
    random.seed(int(seed, 16))  # For code that uses the module by mistake.
    # Loaded anew each time, with its helpers, so that no trial depends on those made before it.
    setcontext(Context())
    helpers = {path.name.removesuffix(".py") for path in Path(file).parent.iterdir()}
    for name in sys.modules.keys() - _OUR_MODULES:
        if name.partition(".")[0] in {*helpers, "shared"}:
            del sys.modules[name]
    module = sys.modules["variant"] = type(sys)("variant")
    module.__file__ = file
    exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    if not callable(function := vars(module).get("variant")):
        raise NameError("it must define variant(random, workspace)")
    values = function(StableRandom(int(seed, 16)), Path(workspace))
    if not isinstance(values, dict):
        raise TypeError(f"variant must return a dict, not {type(values).__name__}")
    return as_json(values)


def main() -> None:
    request = json.load(sys.stdin)
    file, source = request["file"], request["source"]
    # Whatever the case's code prints must not be taken for the answer.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path.insert(0, str(Path(file).parent))
    if request["shared"]:
        sys.path.insert(1, str(Path(request["shared"]).parent))
    values: list[str] = []
    try:
        for seed, workspace in request["jobs"]:
            values.append(call(file, source, seed, workspace))
    except BaseException as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        said = f"{type(error).__name__}: {error}".removesuffix(": ")
        if isinstance(error, SyntaxError) and error.filename == file:
            lines, said = [error.lineno], f"not valid Python: {error.msg}"
        json.dump({"values": values, "problem": said, "line": (lines or [None])[-1]}, answer)
    else:
        json.dump({"values": values}, answer)
    answer.flush()


if __name__ == "__main__":
    main()
