"""How much later pytest finishes, with this plugin, in a project that has no cases.

Run: python benchmarks/start_up.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 40
ARMS = {
    "pytest alone": ["-p", "no:openclaw", "-p", "no:xdist", "-p", "no:xdist.looponfail"]
    + [f"-pno:{name}" for name in ("html", "html_fixtures", "metadata", "anyio", "platformdirs")],
    "with the plugins that ours depends on": ["-p", "no:openclaw"],
    "with ours too": [],
}


def seconds_for(options: list[str], project: Path) -> float:
    began = time.perf_counter()
    pytest = [sys.executable, "-m", "pytest", "-q", "-pno:hypothesispytest", *options]
    # Python's default. Without cached bytecode, pytest compiles every plugin anew each time.
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run(pytest, cwd=project, env=env, check=True, capture_output=True)
    return time.perf_counter() - began


def main() -> None:
    times: dict[str, list[float]] = {name: [] for name in ARMS}
    with tempfile.TemporaryDirectory() as folder:
        for number in range(20):
            Path(folder, f"test_{number}.py").write_text("def test_it():\n    assert True\n")
        # The arms take turns, so that a change in the machine's load falls on all of them.
        for _ in range(ROUNDS + 1):
            for name, options in ARMS.items():
                times[name].append(seconds_for(options, Path(folder)))
    previous = None
    for name, own in times.items():
        line = f"{name}: {statistics.median(own[1:]) * 1000:.0f} ms"
        if previous:
            pairs = list(zip(own[1:], previous[1:], strict=True))
            added = statistics.median(now - before for now, before in pairs)
            ratio = statistics.median(now / before for now, before in pairs)
            line += f" ({added * 1000:+.0f} ms, {ratio:.2f} times the line above)"
        print(line)
        previous = own


if __name__ == "__main__":
    main()
