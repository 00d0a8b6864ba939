"""history.jsonl: a line for each iteration."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from pytest_openclaw.experiments.benchmark import Benchmark, Delta
from pytest_openclaw.experiments.verdict import Result

HISTORY_FILE = "history.jsonl"


class Iteration(BaseModel):
    format_version: Literal[1] = 1
    iteration: int
    timestamp: datetime
    run: str
    mode: str
    model: str
    evals_run: list[int | str]
    pass_rates: dict[str, float | None]
    delta: Delta
    verdict: Result | None

    @classmethod
    def of(cls, benchmark: Benchmark, number: int) -> Self:
        return cls(
            iteration=number,
            **benchmark.metadata.model_dump(exclude={"skill_name", "arms"}),
            pass_rates={arm: own.pass_rate for arm, own in benchmark.totals.items()},
            delta=benchmark.delta,
            verdict=benchmark.verdict.result,
        )


def read_history(workspace: Path) -> list[Iteration]:
    """Lines that another tool or a later version wrote are passed over, and stay in the file."""
    found = []
    with suppress(FileNotFoundError):
        for line in (workspace / HISTORY_FILE).read_text("utf-8-sig", "replace").split("\n"):
            with suppress(ValidationError):
                found.append(Iteration.model_validate_json(line))
    return found


def add_to_history(workspace: Path, iteration: Iteration) -> None:
    """One write to a file opened for appending, so the lines of two runs never mix."""
    with (workspace / HISTORY_FILE).open("a+b", buffering=0) as file:
        file.seek(max(file.tell() - 1, 0))
        opening = "" if file.read(1) in (b"", b"\n") else "\n"
        file.write(f"{opening}{iteration.model_dump_json()}\n".encode())


def trend(history: list[Iteration], latest: Iteration, most: int = 10) -> list[Iteration]:
    """The last iterations with this one's mode and model, ending with it."""
    like = [one for one in history if (one.mode, one.model) == (latest.mode, latest.model)]
    earlier = [one for one in like if one.iteration < latest.iteration]
    return [*sorted(earlier, key=lambda one: one.iteration), latest][-most:]
