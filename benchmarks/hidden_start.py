"""Live trials in fresh sandboxes, with a scripted model that takes 30 s for each.

Run: python benchmarks/hidden_start.py [local|docker]
Docker needs PYTEST_OPENCLAW_TEST_ENGINE (see CONTRIBUTING.md).
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.project import new_project
from support.proofs import gateway_starts
from support.provider import KEY, Provider, after, answer, plays, shell, use

TRIALS, CALL_SECONDS = 10, 10
ANSWERS = [shell("echo ripe"), use("write", path="fruit.txt", content="ripe"), answer("done")]


def main(sandbox: str = "local") -> None:
    engine = os.environ["PYTEST_OPENCLAW_TEST_ENGINE"] if sandbox == "docker" else None
    with tempfile.TemporaryDirectory() as folder, Provider() as provider:
        project = new_project(Path(folder), OPENROUTER_API_KEY=KEY, DOCKER_HOST=engine)
        for number in range(TRIALS + 1):
            project.asking(f"case{number:02}", "[{file: fruit.txt, contains: ripe}]")
        provider.add("acme/slow", plays(*(after(CALL_SECONDS, one) for one in ANSWERS)))
        run = project.pytest(
            "--model=acme/slow", f"--openclaw-sandbox={sandbox}", *provider.options
        )
        assert (run.code, gateway_starts(run)) == (0, TRIALS + 1)
        ends = [(record["folder"] / "trial.json").stat().st_mtime for record in run.records]
    took, model = max(ends) - min(ends), TRIALS * len(ANSWERS) * CALL_SECONDS
    print(f"{sandbox}: {TRIALS} trials after the first took {took:.1f} s")
    print(f"{took / model:.3f} times the model's {model} s (target 1.1)")


if __name__ == "__main__":
    main(*sys.argv[1:])
