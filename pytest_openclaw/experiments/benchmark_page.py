"""benchmark.md."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pytest_openclaw.experiments.benchmark import Benchmark, Figures
from pytest_openclaw.experiments.history import Iteration
from pytest_openclaw.experiments.pairs import Trials
from pytest_openclaw.experiments.remarks import advice, notes
from pytest_openclaw.experiments.wording import headline, paragraphs, share
from pytest_openclaw.results.expectations import expectations
from pytest_openclaw.text import markdown_text, one_line


def benchmark_page(trials: Trials, benchmark: Benchmark, trend: Sequence[Iteration]) -> str:
    about, conclusion = benchmark.metadata, benchmark.verdict
    sections = {
        "Summary": _summary(trials, benchmark),
        "Evals": _evals(benchmark),
        "Failures": _failures(trials),
        "What to improve": [f"- {_text(line)}" for line in advice(trials, conclusion)],
        "Trend": _trend(trend),
    }
    parts = [
        f"# {_text(headline(trials.experiment, conclusion))}",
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


_FIGURES = ("trials", "score", "assertions held", "pass rate", "tokens/trial", "time/trial")


def _cells(own: Figures) -> list[object]:
    if not own.trials:
        return [0, *["-"] * 5]
    rates = [share(own.score), f"{own.passed}/{own.total}", share(own.pass_rate)]
    return [own.trials, *rates, f"{own.tokens:,}", f"{own.duration_seconds:.1f} s"]


def _summary(trials: Trials, benchmark: Benchmark) -> Iterator[str]:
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


def _failures(trials: Trials) -> Iterator[str]:
    controls = {one.control for one in trials.experiment.comparisons}
    for arm in sorted(trials.arms, key=controls.__contains__):
        for case in trials.cases:
            if lines := list(_failures_of(trials, arm, case)):
                yield from ("", f"### {_text(trials.name(case))}, {_text(arm)}", "", *lines)


def _failures_of(trials: Trials, arm: str, case: str) -> Iterator[str]:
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
