"""benchmark.json, in the shape that skill authors' other tools read, with our verdict added."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from pytest_openclaw.core.record import Record
from pytest_openclaw.core.text import decode, markdown_text, one_line, printable, slug
from pytest_openclaw.core.workspace import Entry, changed_paths, is_inner_path, write_folder
from pytest_openclaw.extensions.experiments.verdict import (
    ExperimentRecords,
    ExperimentVerdict,
    Result,
    count_triggers,
    ratio,
    score,
    seconds,
    tokens,
)
from pytest_openclaw.extensions.experiments.wording import (
    advice,
    headline,
    notes,
    paragraphs,
    share,
)
from pytest_openclaw.results.store import (
    RunFolder,
    inert_name,
    load_evidence,
    write_model,
    write_whole,
)
from pytest_openclaw.results.summary import expectations


class BenchmarkMetadata(BaseModel):
    skill_name: str
    mode: str
    model: str
    timestamp: datetime
    evals_run: list[int | str]
    arms: list[str]
    run: str


class ArmFigures(BaseModel):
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
    arms: dict[str, ArmFigures]


class Delta(BaseModel):
    candidate: str | None = None
    control: str | None = None
    pass_rate: str | None = None
    tokens: str | None = None
    duration_seconds: str | None = None


class Benchmark(BaseModel):
    format_version: Literal[1] = 1
    metadata: BenchmarkMetadata
    evals: list[EvalFigures]
    totals: dict[str, ArmFigures]
    delta: Delta
    """Of the comparison in which the candidate's pass rate does worst."""
    notes: list[str]
    verdict: ExperimentVerdict


def build_benchmark(trials: ExperimentRecords, conclusion: ExperimentVerdict) -> Benchmark:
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


def _labelled(models: str, conclusion: ExperimentVerdict) -> str:
    """In the one field that another tool is sure to show."""
    if conclusion.source == "no model":
        return "none"
    return models if conclusion.source == "live" else f"{models} ({conclusion.source})"


def figures(by_eval: Sequence[Sequence[Record]]) -> ArmFigures:
    groups = list(filter(None, by_eval))
    held = [one.passed for own in groups for record in own for one in expectations(record)]
    used, took, scored = (
        fmean(fmean(map(value, own)) for own in groups) if groups else None
        for value in (tokens, seconds, score)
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


# history.jsonl: a line for each iteration.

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
        for line in decode((workspace / HISTORY_FILE).read_bytes()).split("\n"):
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


# benchmark.md.


def benchmark_page(
    trials: ExperimentRecords, benchmark: Benchmark, trend: Sequence[Iteration]
) -> str:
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


# Writing a run into `<skill>-workspace/iteration-N/`.

_TRIGGER_FILE = "trigger_grading.json"


def write_iteration(
    workspace: Path, run: RunFolder, trials: ExperimentRecords, conclusion: ExperimentVerdict
) -> tuple[Path, list[Iteration]]:
    """The path of its benchmark.md, and the trend up to it."""
    history = read_history(workspace)
    number, folder = _claim(workspace, history)
    for case in trials.cases:
        info, own = trials.experiment.evals[case], folder / _folder_name(trials.name(case))
        asked = info.model_dump(exclude={"id", "name"}, exclude_none=True)
        _write_json(own / "eval_metadata.json", eval_id=info.id, eval_name=info.name, **asked)
        for arm in trials.arms:
            place = own / _folder_name(arm)
            if records := trials.scored(arm, case):
                has_several = len(trials.planned(arm, case)) > 1
                _write_arm(place, run, records, conclusion, has_several=has_several)
            if counts := count_triggers(trials, arm, [case]):
                _write_json(place / _TRIGGER_FILE, **dict(counts), source=conclusion.source)
    if counts := conclusion.triggers.get(trials.arms[0]):  # The skill as it is, and no variant.
        _write_json(folder / _TRIGGER_FILE, **dict(counts), source=conclusion.source)
    benchmark = build_benchmark(trials, conclusion)
    so_far = trend(history, Iteration.of(benchmark, number))
    write_model(folder / "benchmark.json", benchmark)
    write_whole(folder / "benchmark.md", benchmark_page(trials, benchmark, so_far))
    add_to_history(workspace, so_far[-1])
    return folder / "benchmark.md", so_far


def _claim(workspace: Path, history: Sequence[Iteration]) -> tuple[int, Path]:
    """Of two runs at once, only one can make a folder. A deleted one's number is not used again."""
    workspace.mkdir(parents=True, exist_ok=True)
    names = (re.fullmatch(r"iteration-([0-9]+)", path.name) for path in workspace.iterdir())
    used = [int(name[1]) for name in names if name] + [one.iteration for one in history]
    numbers = itertools.count(max(used, default=0) + 1)
    while True:
        with suppress(FileExistsError):
            (folder := workspace / f"iteration-{(number := next(numbers))}").mkdir()
            return number, folder


def _folder_name(name: str) -> str:
    """A merged run's names come from files that were made elsewhere."""
    is_ours = name.lower() in (
        "benchmark.json",
        "benchmark.md",
        "eval_metadata.json",
        _TRIGGER_FILE,
    )
    if is_ours:
        return f"_{name}"
    return name if is_inner_path(name) and "/" not in name else slug(name)


def _write_json(path: Path, **fields: Any) -> None:
    text = json.dumps({"format_version": 1, **fields}, indent=2, ensure_ascii=False)
    write_whole(path, text + "\n")


def _write_arm(
    place: Path,
    run: RunFolder,
    records: list[Record],
    conclusion: ExperimentVerdict,
    *,
    has_several: bool,
) -> None:
    own = figures([records])
    _write_json(
        place / "timing.json",
        total_tokens=own.tokens,
        duration_ms=round((own.duration_seconds or 0) * 1000),
        total_duration_seconds=own.duration_seconds,
        source=conclusion.source,
    )
    _write_json(
        place / "grading.json",
        expectations=[
            {**dict(one), "trial": record.trial}
            for record in records
            for one in expectations(record)
        ],
        summary={
            "passed": own.passed,
            "failed": own.total - own.passed,
            "total": own.total,
            "pass_rate": own.pass_rate,
        },
        source=conclusion.source,
    )
    for record in records:
        outputs = place / "outputs" / (f"trial-{record.trial}" if has_several else "")
        write_folder(outputs, _outputs(run.trial(record.slot)))


def _outputs(trial: Path) -> dict[str, Entry]:
    """The replies, and the files that the agent made or changed. No link, and nothing to run."""
    if not (evidence := load_evidence(trial)):
        return {"missing.txt": Entry("file", b"This trial's evidence is missing or damaged.\n")}
    files = {
        inert_name(path): Entry("file", entry.data)
        for path in changed_paths(evidence.seed, evidence.workspace)
        if (entry := evidence.workspace.get(path)) and entry.kind == "file"
    }
    name, taken = "response.txt", {path.partition("/")[0].lower() for path in files}
    while name in taken:
        name = f"_{name}"
    replies = printable("\n\n".join(turn.reply for turn in evidence.trajectory.turns))
    return {**files, name: Entry("file", f"{replies}\n".encode())}
