"""benchmark.json, in the shape that skill authors' other tools read, with our verdict added."""

from collections.abc import Sequence
from datetime import datetime
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from pytest_openclaw.experiments.pairs import Trials, score
from pytest_openclaw.experiments.remarks import advice, notes
from pytest_openclaw.experiments.triggers import ratio
from pytest_openclaw.experiments.verdict import Conclusion, seconds, tokens
from pytest_openclaw.results.expectations import expectations
from pytest_openclaw.results.record import Record


class Metadata(BaseModel):
    skill_name: str
    mode: str
    model: str
    timestamp: datetime
    evals_run: list[int | str]
    arms: list[str]
    run: str


class Figures(BaseModel):
    """Assertions are summed over the trials, and the rest are means for one trial."""

    pass_rate: float | None
    passed: int
    total: int
    tokens: int | None
    duration_seconds: float | None
    trials: int
    score: float | None


class EvalFigures(BaseModel):
    eval_id: int | str
    eval_name: str
    arms: dict[str, Figures]


class Delta(BaseModel):
    candidate: str | None = None
    control: str | None = None
    pass_rate: str | None = None
    tokens: str | None = None
    duration_seconds: str | None = None


class Benchmark(BaseModel):
    format_version: Literal[1] = 1
    metadata: Metadata
    evals: list[EvalFigures]
    totals: dict[str, Figures]
    delta: Delta
    """Of the comparison in which the candidate's pass rate does worst."""
    notes: list[str]
    verdict: Conclusion


def build_benchmark(trials: Trials, conclusion: Conclusion) -> Benchmark:
    experiment = trials.experiment
    evals = [
        EvalFigures(
            eval_id=experiment.evals[case].id,
            eval_name=trials.name(case),
            arms={arm: figures([trials.counted(arm, case)]) for arm in trials.arms},
        )
        for case in trials.cases
    ]
    models = dict.fromkeys(who.model for who in trials.contestants)
    return Benchmark(
        metadata=Metadata(
            skill_name=experiment.skill_name,
            mode=experiment.mode,
            model=_labelled(", ".join(models), conclusion),
            timestamp=trials.manifest.started_at,
            evals_run=[one.eval_id for one in evals],
            arms=trials.arms,
            run=trials.manifest.id,
        ),
        evals=evals,
        totals={
            arm: figures([trials.counted(arm, case) for case in trials.cases])
            for arm in trials.arms
        },
        delta=_delta(trials) if not conclusion.problems else Delta(),
        notes=[*notes(trials), *advice(trials, conclusion)],
        verdict=conclusion,
    )


def _labelled(models: str, conclusion: Conclusion) -> str:
    """In the one field that another tool is sure to show."""
    if conclusion.source == "no model":
        return "none"
    return models if conclusion.source == "live" else f"{models} ({conclusion.source})"


def figures(by_eval: Sequence[Sequence[Record]]) -> Figures:
    groups = list(filter(None, by_eval))
    held = [one.passed for own in groups for record in own for one in expectations(record)]
    used, took, scored = (
        fmean(fmean(map(value, own)) for own in groups) if groups else None
        for value in (tokens, seconds, score)
    )
    return Figures(
        pass_rate=ratio(sum(held), len(held)),
        passed=sum(held),
        total=len(held),
        tokens=None if used is None else round(used),
        duration_seconds=None if took is None else round(took, 3),
        trials=sum(map(len, groups)),
        score=None if scored is None else round(scored, 4),
    )


def _delta(trials: Trials) -> Delta:
    deltas = []
    for which in trials.experiment.comparisons:
        pairs = trials.pairs(which).values()
        ours, theirs = (figures([[two[side] for two in own] for own in pairs]) for side in (0, 1))
        if ours.total and theirs.total:
            rate = ours.passed / ours.total - theirs.passed / theirs.total
            took = (ours.duration_seconds or 0) - (theirs.duration_seconds or 0)
            delta = Delta(
                **dict(which),
                pass_rate=f"{rate:+z.2f}",
                tokens=f"{(ours.tokens or 0) - (theirs.tokens or 0):+}",
                duration_seconds=f"{took:+z.1f}",
            )
            deltas.append((rate, delta))
    return min(deltas, key=lambda entry: entry[0])[1] if deltas else Delta()
