"""benchmark.json, in the shape that skill authors' other tools read, and benchmark.md."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel

from pytest_openclaw.core.record import Record
from pytest_openclaw.core.text import markdown_text, one_line
from pytest_openclaw.extensions.experiments.verdict import (
    ExperimentRecords,
    ExperimentVerdict,
    Result,
    mean_by_eval,
    ratio,
    score,
    seconds,
    side_of,
    tokens,
)
from pytest_openclaw.extensions.experiments.wording import (
    advice,
    headline,
    notes,
    paragraphs,
    share,
)
from pytest_openclaw.results.summary import expectations

_FIGURES = ("trials", "score", "assertions held", "pass rate", "tokens/trial", "time/trial")


class BenchmarkMetadata(BaseModel):
    """Which skill, mode, model and run a benchmark is of."""

    skill_name: str
    mode: str
    model: str
    timestamp: datetime
    evals_run: list[int | str]
    arms: list[str]
    run: str


class ArmFigures(BaseModel):
    """One arm's figures: assertions summed over its trials, and means for one trial."""

    pass_rate: float | None
    passed: int
    total: int
    tokens: int | None
    duration_seconds: float | None
    trials: int
    score: float | None


class EvalFigures(BaseModel):
    """One eval's figures in every arm."""

    eval_id: int | str
    eval_name: str
    arms: dict[str, ArmFigures]


class Delta(BaseModel):
    """The candidate's figures less the control's, as signed text."""

    candidate: str | None = None
    control: str | None = None
    pass_rate: str | None = None
    tokens: str | None = None
    duration_seconds: str | None = None


class Benchmark(BaseModel):
    """The content of benchmark.json."""

    format_version: Literal[1] = 1
    metadata: BenchmarkMetadata
    evals: list[EvalFigures]
    totals: dict[str, ArmFigures]
    delta: Delta
    """Of the comparison in which the candidate's pass rate does worst."""
    notes: list[str]
    verdict: ExperimentVerdict


class Iteration(BaseModel):
    """A line of history.jsonl, which sums up one run."""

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


def build_benchmark(trials: ExperimentRecords, verdict: ExperimentVerdict) -> Benchmark:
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
        metadata=BenchmarkMetadata(
            skill_name=experiment.skill_name,
            mode=experiment.mode,
            model=_labelled(", ".join(models), verdict),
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
        delta=_delta(trials) if not verdict.problems else Delta(),
        notes=[*notes(trials), *advice(trials, verdict)],
        verdict=verdict,
    )


def _labelled(models: str, verdict: ExperimentVerdict) -> str:
    """In the one field that another tool is sure to show."""
    if verdict.source == "no model":
        return "none"
    return models if verdict.source == "live" else f"{models} ({verdict.source})"


def figures(by_eval: Sequence[Sequence[Record]]) -> ArmFigures:
    groups = list(filter(None, by_eval))
    held = [one.passed for own in groups for record in own for one in expectations(record)]
    used, took, scored = (
        mean_by_eval(groups, value) if groups else None for value in (tokens, seconds, score)
    )
    return ArmFigures(
        pass_rate=ratio(sum(held), len(held)),
        passed=sum(held),
        total=len(held),
        tokens=None if used is None else round(used),
        duration_seconds=None if took is None else round(took, 3),
        trials=sum(map(len, groups)),
        score=None if scored is None else round(scored, 4),
    )


def _delta(trials: ExperimentRecords) -> Delta:
    deltas = []
    for which in trials.experiment.comparisons:
        ours, theirs = (figures(side_of(trials.pairs(which), side)) for side in (0, 1))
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


def benchmark_page(
    trials: ExperimentRecords, benchmark: Benchmark, trend: Sequence[Iteration]
) -> str:
    about, verdict = benchmark.metadata, benchmark.verdict
    sections = {
        "Summary": _summary(trials, benchmark),
        "Evals": _evals(benchmark),
        "Failures": _failures(trials),
        "What to improve": [f"- {_text(line)}" for line in advice(trials, verdict)],
        "Trend": _trend(trend),
    }
    parts = [
        f"# {_text(headline(trials.experiment, verdict))}",
        _text(f"Iteration {trend[-1].iteration}. Model: {about.model}. Run {about.run}."),
    ]
    for title, lines in sections.items():
        parts += [f"## {title}", "\n".join(lines).strip() or "Nothing to report."]
    return "\n\n".join(parts) + "\n"


def _text(text: str, limit: int = 1000) -> str:
    return markdown_text(one_line(text, limit))


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    for row in (headings, ["---"] * len(headings), *rows):
        yield f"| {' | '.join(_text(str(cell)) for cell in row)} |"


def _cells(own: ArmFigures) -> list[object]:
    if not own.trials:
        return [0, *["-"] * 5]
    rates = [share(own.score), f"{own.passed}/{own.total}", share(own.pass_rate)]
    return [own.trials, *rates, f"{own.tokens:,}", f"{own.duration_seconds:.1f} s"]


def _summary(trials: ExperimentRecords, benchmark: Benchmark) -> Iterator[str]:
    for first, *rest in paragraphs(trials.experiment, benchmark.verdict):
        yield f"- {_text(first)}"
        yield from (f"  - {_text(line)}" for line in rest)
    yield from (f"- {_text(line)}" for line in notes(trials))
    yield ""
    arms = trials.experiment.arms
    rows = ([arm.name, arm.about, *_cells(benchmark.totals[arm.name])] for arm in arms)
    yield from _table(("arm", "what it is", *_FIGURES), rows)


def _evals(benchmark: Benchmark) -> Iterator[str]:
    rows = (
        [one.eval_name, arm, *_cells(own)]
        for one in benchmark.evals
        for arm, own in one.arms.items()
    )
    return _table(("eval", "arm", *_FIGURES), rows)


def _failures(trials: ExperimentRecords) -> Iterator[str]:
    controls = {one.control for one in trials.experiment.comparisons}
    for arm in sorted(trials.arms, key=controls.__contains__):
        for case in trials.cases:
            if lines := list(_failures_of(trials, arm, case)):
                yield from ("", f"### {_text(trials.name(case))}, {_text(arm)}", "", *lines)


def _failures_of(trials: ExperimentRecords, arm: str, case: str) -> Iterator[str]:
    """Each assertion once, with the grounds from the first trial that failed it."""
    scored = trials.scored(arm, case)
    counts: Counter[str] = Counter()
    grounds: dict[str, str] = {}
    for record in scored:
        failed = {one.text: one.evidence for one in expectations(record) if not one.passed}
        if record.outcome == "failed" and not failed:
            failed = {"The trial as a whole": record.reason or ""}
        counts.update(failed.keys())
        grounds = {text: f"Trial {record.trial}: {why}" for text, why in failed.items()} | grounds
    for text, count in counts.items():
        yield f"- Failed in {count} of {len(scored)}: {_text(text)}"
        yield f"  > {_text(grounds[text])}"
    said = (note for record in scored if record.outcome == "failed" for note in record.notes)
    for note in dict.fromkeys(said):
        # One that every trial has, such as that on the sandbox, explains no failure.
        if not all(note in record.notes for record in trials.records() if record.grade):
            yield f"- Note: {_text(note)}"


def _trend(trend: Sequence[Iteration]) -> Iterator[str]:
    arms = list(trend[-1].pass_rates)
    yield "Pass rates in the iterations with this mode and model.\n"
    yield from _table(
        ("iteration", "date", "evals", *arms, "delta", "verdict"),
        (
            [
                *(one.iteration, f"{one.timestamp:%Y-%m-%d}", len(one.evals_run)),
                *(share(one.pass_rates.get(arm)) for arm in arms),
                *(one.delta.pass_rate or "-", one.verdict or "-"),
            ]
            for one in trend
        ),
    )
