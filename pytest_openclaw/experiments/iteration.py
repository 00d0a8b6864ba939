"""Writing a run into `<skill>-workspace/iteration-N/`."""

import itertools
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_openclaw.experiments.benchmark import build_benchmark, figures
from pytest_openclaw.experiments.benchmark_page import benchmark_page
from pytest_openclaw.experiments.history import Iteration, add_to_history, read_history, trend
from pytest_openclaw.experiments.pairs import Trials
from pytest_openclaw.experiments.triggers import count_triggers
from pytest_openclaw.experiments.verdict import Conclusion
from pytest_openclaw.results.evidence_files import inert_name, load_evidence
from pytest_openclaw.results.expectations import expectations
from pytest_openclaw.results.record import Record
from pytest_openclaw.results.store import RunFolder, write_model, write_whole
from pytest_openclaw.text import printable, slug
from pytest_openclaw.workspace.folder import write_folder
from pytest_openclaw.workspace.tree import Entry, changed_paths, is_inner_path

_TRIGGER_FILE = "trigger_grading.json"


def write_iteration(
    workspace: Path, run: RunFolder, trials: Trials, conclusion: Conclusion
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
    place: Path, run: RunFolder, records: list[Record], conclusion: Conclusion, *, has_several: bool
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
