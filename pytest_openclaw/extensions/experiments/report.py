"""The end of an experiment, after a run or a merge: its verdict, its files and its summary."""

import os
from collections.abc import Iterator
from pathlib import Path

from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.record import Manifest
from pytest_openclaw.core.text import one_line
from pytest_openclaw.extensions.experiments.benchmark import Iteration, write_iteration
from pytest_openclaw.extensions.experiments.verdict import (
    ExperimentRecords,
    ExperimentVerdict,
    conclude,
    faults,
)
from pytest_openclaw.extensions.experiments.wording import (
    advice,
    headline,
    notes,
    paragraphs,
    share,
)
from pytest_openclaw.reporting.gate import Decision
from pytest_openclaw.results.store import RunFolder

_MOST_ADVICE = 6


def report(
    run: RunFolder, manifest: Manifest, start: Path, *, was_interrupted: bool = False
) -> Decision:
    """`start` is the folder that the command was given in."""
    trials = ExperimentRecords(manifest, run.records(manifest))
    experiment = trials.experiment
    if manifest.shard:
        problems = faults(trials)
        title = f"{experiment.skill_name}, {experiment.mode}: shard {manifest.shard}"
        lines = [*problems, "The verdict comes with `pytest-openclaw merge`."]
        return Decision(one_line(title), lines, fails=bool(problems or trials.unfinished))
    conclusion = conclude(trials, was_interrupted=was_interrupted)
    lines = []
    for first, *rest in paragraphs(experiment, conclusion):
        lines += [one_line(first, 1000), *(f"  {one_line(line, 1000)}" for line in rest)]
    if conclusion.result == "inconclusive" and manifest.requires_better:
        lines.append("It was not shown to be better, as --openclaw-require-better asks.")
    tips = advice(trials, conclusion)
    if len(tips) > _MOST_ADVICE + 1:
        tips[_MOST_ADVICE:] = [f"{len(tips) - _MOST_ADVICE} more such remarks are in benchmark.md."]
    lines += [one_line(line, 1000) for line in (*notes(trials), *tips)]
    lines += [one_line(line, 1000) for line in _save(run, trials, conclusion, start)]
    fails = conclusion.fails(requires_better=manifest.requires_better)
    return Decision(one_line(headline(experiment, conclusion)), lines, fails)


def _save(
    run: RunFolder, trials: ExperimentRecords, conclusion: ExperimentVerdict, start: Path
) -> Iterator[str]:
    """Beside the skill; in the run's own folder when the skill is not here, or that fails."""
    skill = Path(os.path.normpath(start / trials.experiment.skill_folder))
    name = f"{skill.name}-workspace"
    for workspace in [*([skill.parent / name] if skill.is_dir() else []), run.path / name]:
        try:
            page, trend = write_iteration(workspace, run, trials, conclusion)
        except OSError as error:
            yield f"Cannot write to {shown(workspace)}: {error.strerror}."
            continue
        yield from _trend(trend)
        yield f"Benchmark: {shown(page)}"
        return


def _trend(trend: list[Iteration]) -> Iterator[str]:
    latest = trend[-1]
    arm = latest.delta.candidate or next(iter(latest.pass_rates))
    like = [one for one in trend if one.evals_run == latest.evals_run and one.verdict != "error"]
    if len(like) > 1:
        rates = ", ".join(share(one.pass_rates.get(arm)) for one in like)
        numbers = ", ".join(str(one.iteration) for one in like)
        yield f"Pass rate of {arm} in iterations {numbers}: {rates}."
