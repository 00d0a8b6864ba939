"""Making a case's variants, by running its variant.py in a process of its own."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.case import VARIANT_FILE, Case
from pytest_openclaw.cases.case_file import build_case
from pytest_openclaw.cases.placeholders import PLACES, PlaceholderFiller, read_values
from pytest_openclaw.cases.steps import Variant
from pytest_openclaw.core.editions import trial_seed
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located, read_text
from pytest_openclaw.core.text import decode, digest, one_line, quoted
from pytest_openclaw.core.workspace import Tree, read_folder, tree_digest, write_folder
from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.grading.checks.code import CodeCheck

SECONDS_EACH = 60
_MAIN = Path(__file__).with_name("variant_main.py")
_BATCH_SIZE = 20
_IMPORTS_SHARED = re.compile(r"^\s*(from|import) shared\b", re.MULTILINE)
# Nothing of ours, so no key and no seed, and nothing that differs between machines.
_ENVIRONMENT = {"PYTHONUTF8": "1", "TZ": "UTC", "LC_ALL": "C"}
_NEEDED_TO_START = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")


def make_variants(
    case: Case, seed: str | None, trials: Sequence[int], *, hash_seed: int = 0
) -> Iterator[Case]:
    """One for each trial number. `hash_seed` decides the order of a set of strings."""
    file = case.path.with_name(VARIANT_FILE)
    workspace_files = read_folder(file.with_name("workspace"))
    for start in range(0, len(trials), _BATCH_SIZE):
        numbers = trials[start : start + _BATCH_SIZE]
        with tempfile.TemporaryDirectory(prefix="variant-", ignore_cleanup_errors=True) as scratch:
            jobs = [(trial_seed(seed, case.id, n), f"{scratch}/{n}/workspace") for n in numbers]
            for _, workspace in jobs:
                write_folder(Path(workspace), workspace_files)
            answer = _run(file, jobs, {"HOME": scratch, "PYTHONHASHSEED": str(hash_seed)})
            if "problem" in answer:
                trial = numbers[len(answer["values"])]
                problem = f"{one_line(answer['problem'])} (for trial {trial})"
                raise InputError(located(file, answer["line"], problem))
            for (own_seed, workspace), values in zip(jobs, answer["values"], strict=True):
                made = _read(file, Path(workspace))
                beside = read_folder(Path(workspace).parent, Path(workspace).__eq__)
                yield _filled(case, own_seed, values, workspace_files, made, beside)


def is_reproducible(case: Case, seed: str | None, trial: int) -> bool:
    """Whether its variant comes out the same again, with sets in another order."""
    try:
        [again] = make_variants(case, seed, [trial], hash_seed=trial)
    except InputError:
        return False
    return again.variant == case.variant


def source_digest(case: Case) -> str:
    """Of all that decides its variants, but for the seed."""
    folder = case.path.parent
    shared = sorted(found.rglob("*.py")) if (found := _shared_folder(folder)) else []
    written = [read_text(path) for path in (case.path, *sorted(folder.glob("*.py")), *shared)]
    return digest(written, [tree_digest(read_folder(folder / n)) for n in ("workspace", "site")])


def _shared_folder(case_folder: Path) -> Path | None:
    """The package `shared`, one or two levels up, if the case imports it and has none itself."""
    modules = case_folder.glob("*.py")
    has_its_own = any((case_folder / name).exists() for name in ("shared", "shared.py"))
    if has_its_own or not any(_IMPORTS_SHARED.search(read_text(one)) for one in modules):
        return None
    places = (parent / "shared" for parent in case_folder.absolute().parents[:2])
    return next(filter(Path.is_dir, places), None)


def _run(file: Path, jobs: list[tuple[str, str]], env: dict[str, str]) -> dict[str, Any]:
    places = {"file": file.absolute(), "shared": _shared_folder(file.parent)}
    request = json.dumps({**places, "source": read_text(file), "jobs": jobs}, default=str)
    env |= {name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ}
    seconds = SECONDS_EACH * len(jobs)
    try:
        done = subprocess.run(
            [sys.executable, "-B", "-P", str(_MAIN)],
            input=request.encode(),
            capture_output=True,
            env=_ENVIRONMENT | env,
            timeout=seconds,
        )
        return dict(json.loads(done.stdout))
    except subprocess.TimeoutExpired:
        problem = f"it was still running after {seconds} s."
    except ValueError:
        problem = f"it ended with exit code {done.returncode}. {one_line(decode(done.stderr))}"
    raise InputError(located(file, None, problem.strip()))


def _read(file: Path, workspace: Path) -> Tree:
    try:
        return read_folder(workspace)
    except InputError as error:
        problem = str(error).replace(f"{workspace.parent}/", "")
        raise InputError(located(file, None, f"in what it wrote, {problem}")) from None


def _filled(
    case: Case, seed: str, returned: str, workspace_files: Tree, made: Tree, beside: Tree
) -> Case:
    assert case.template
    folder, values = case.path.parent, read_values(returned)
    if taken := [name for name in values if name in PLACES]:
        problem = f"it returns {quoted(taken[0])}, which is a place in the sandbox. Rename it."
        raise InputError(located(folder / VARIANT_FILE, None, problem))
    # In what variant.py wrote itself, an unknown {{name}} is meant as it stands.
    workspace = {
        path: PlaceholderFiller(values, folder / "workspace" / path).file(
            entry, is_strict=workspace_files.get(path) == entry
        )
        for path, entry in made.items()
    }
    site = {
        path: PlaceholderFiller(values, folder / "site" / path).file(entry, is_strict=True)
        for path, entry in read_folder(folder / "site").items()
    }
    document = PlaceholderFiller(values, case.path).document(case.template.document)
    # Stored names have no part for files beside the workspace.
    name = digest(seed, returned, *map(tree_digest, [workspace, site, *filter(None, [beside])]))
    variant = Variant(name=name[:16], workspace=workspace, site=site, values=values, beside=beside)
    whole = build_case(document, case.path, case.template.check_kinds, variant=variant)

    def told(checks: Sequence[Check]) -> tuple[Check, ...]:
        return tuple(
            one.model_copy(update={"variant": returned}) if isinstance(one, CodeCheck) else one
            for one in checks
        )

    turns = tuple(entry.model_copy(update={"checks": told(entry.checks)}) for entry in whole.turns)
    changes = {"checks": told(whole.checks), "turns": turns, "template": case.template}
    return whole.model_copy(update=changes)
