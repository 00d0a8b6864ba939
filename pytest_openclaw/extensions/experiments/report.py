"""The end of an experiment: its verdict, and the files of `<skill>-workspace/iteration-N/`."""

import itertools
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.record import Manifest, Record
from pytest_openclaw.core.text import decode, one_line, printable, slug
from pytest_openclaw.core.workspace import Entry, changed_paths, is_inner_path, write_folder
from pytest_openclaw.extensions.experiments.benchmark import (
    Iteration,
    benchmark_page,
    build_benchmark,
    figures,
)
from pytest_openclaw.extensions.experiments.layout import METADATA_FILE, results_home
from pytest_openclaw.extensions.experiments.verdict import (
    ExperimentRecords,
    ExperimentVerdict,
    conclude,
    count_triggers,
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
from pytest_openclaw.results.store import (
    RunFolder,
    inert_name,
    load_evidence,
    write_model,
    write_whole,
)
from pytest_openclaw.results.summary import expectations

_MOST_ADVICE = 6

_HISTORY_FILE = "history.jsonl"

_TRIGGER_FILE = "trigger_grading.json"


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
    verdict = conclude(trials, was_interrupted=was_interrupted)
    lines = []
    for first, *rest in paragraphs(experiment, verdict):
        lines += [one_line(first, 1000), *(f"  {one_line(line, 1000)}" for line in rest)]
    if verdict.result == "inconclusive" and manifest.requires_better:
        lines.append("It was not shown to be better, as --openclaw-require-better asks.")
    tips = advice(trials, verdict)
    if len(tips) > _MOST_ADVICE + 1:
        tips[_MOST_ADVICE:] = [f"{len(tips) - _MOST_ADVICE} more such remarks are in benchmark.md."]
    lines += [one_line(line, 1000) for line in (*notes(trials), *tips)]
    lines += [one_line(line, 1000) for line in _save(run, trials, verdict, start)]
    fails = verdict.fails(requires_better=manifest.requires_better)
    return Decision(one_line(headline(experiment, verdict)), lines, fails)


def _save(
    run: RunFolder, trials: ExperimentRecords, verdict: ExperimentVerdict, start: Path
) -> Iterator[str]:
    """With the skill; in the run's own folder when the skill is not here, or that fails."""
    skill = Path(os.path.normpath(start / trials.experiment.skill_folder))
    home = results_home(skill)
    for workspace in [*([home] if skill.is_dir() else []), run.path / home.name]:
        try:
            page, so_far = _write_iteration(workspace, run, trials, verdict)
        except OSError as error:
            yield f"Cannot write to {shown(workspace)}: {error.strerror}."
            continue
        yield from _trend_line(so_far)
        yield f"Benchmark: {shown(page)}"
        return


def _trend_line(trend: list[Iteration]) -> Iterator[str]:
    latest = trend[-1]
    arm = latest.delta.candidate or next(iter(latest.pass_rates))
    like = [one for one in trend if one.evals_run == latest.evals_run and one.verdict != "error"]
    if len(like) > 1:
        rates = ", ".join(share(one.pass_rates.get(arm)) for one in like)
        numbers = ", ".join(str(one.iteration) for one in like)
        yield f"Pass rate of {arm} in iterations {numbers}: {rates}."


# Writing a run into `<skill>-workspace/iteration-N/`.


def _write_iteration(
    workspace: Path, run: RunFolder, trials: ExperimentRecords, verdict: ExperimentVerdict
) -> tuple[Path, list[Iteration]]:
    """The path of its benchmark.md, and the trend up to it."""
    history = _read_history(workspace)
    number, folder = _new_iteration(workspace, history)
    for case in trials.cases:
        info, own = trials.experiment.evals[case], folder / _folder_name(trials.name(case))
        asked = info.model_dump(exclude={"id", "name"}, exclude_none=True)
        _write_json(own / METADATA_FILE, eval_id=info.id, eval_name=info.name, **asked)
        for arm in trials.arms:
            place = own / _folder_name(arm)
            if records := trials.scored(arm, case):
                has_several = len(trials.planned(arm, case)) > 1
                _write_arm(place, run, records, verdict, has_several=has_several)
            if counts := count_triggers(trials, arm, [case]):
                _write_json(place / _TRIGGER_FILE, **dict(counts), source=verdict.source)
    if counts := verdict.triggers.get(trials.arms[0]):  # The skill as it is, and no variant.
        _write_json(folder / _TRIGGER_FILE, **dict(counts), source=verdict.source)
    benchmark = build_benchmark(trials, verdict)
    so_far = _trend(history, Iteration.of(benchmark, number))
    write_model(folder / "benchmark.json", benchmark)
    write_whole(folder / "benchmark.md", benchmark_page(trials, benchmark, so_far))
    _add_to_history(workspace, so_far[-1])
    return folder / "benchmark.md", so_far


def _new_iteration(workspace: Path, history: Sequence[Iteration]) -> tuple[int, Path]:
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
    if name.lower() in ("benchmark.json", "benchmark.md", METADATA_FILE, _TRIGGER_FILE):
        return f"_{name}"
    return name if is_inner_path(name) and "/" not in name else slug(name)


def _write_json(path: Path, **fields: Any) -> None:
    text = json.dumps({"format_version": 1, **fields}, indent=2, ensure_ascii=False)
    write_whole(path, text + "\n")


def _write_arm(
    place: Path,
    run: RunFolder,
    records: list[Record],
    verdict: ExperimentVerdict,
    *,
    has_several: bool,
) -> None:
    own = figures([records])
    _write_json(
        place / "timing.json",
        total_tokens=own.tokens,
        duration_ms=round((own.duration_seconds or 0) * 1000),
        total_duration_seconds=own.duration_seconds,
        source=verdict.source,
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
        source=verdict.source,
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


def _read_history(workspace: Path) -> list[Iteration]:
    """Lines that another tool or a later version wrote are passed over, and stay in the file."""
    found = []
    with suppress(FileNotFoundError):
        for line in decode((workspace / _HISTORY_FILE).read_bytes()).split("\n"):
            with suppress(ValidationError):
                found.append(Iteration.model_validate_json(line))
    return found


def _add_to_history(workspace: Path, iteration: Iteration) -> None:
    """One write to a file opened for appending, so the lines of two runs never mix."""
    with (workspace / _HISTORY_FILE).open("a+b", buffering=0) as file:
        file.seek(max(file.tell() - 1, 0))
        opening = "" if file.read(1) in (b"", b"\n") else "\n"
        file.write(f"{opening}{iteration.model_dump_json()}\n".encode())


def _trend(history: list[Iteration], latest: Iteration, most: int = 10) -> list[Iteration]:
    """The last iterations with this one's mode and model, ending with it."""
    like = [one for one in history if (one.mode, one.model) == (latest.mode, latest.model)]
    earlier = [one for one in like if one.iteration < latest.iteration]
    return [*sorted(earlier, key=lambda one: one.iteration), latest][-most:]
