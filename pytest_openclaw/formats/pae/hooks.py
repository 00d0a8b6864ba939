"""Python hooks: which files go to the sandbox with one, and what it answers."""

import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from pytest_openclaw.errors import InputError, TrialError
from pytest_openclaw.formats.checker import Checker
from pytest_openclaw.formats.pae.checks import CaseCheck, Hook, Undecided
from pytest_openclaw.formats.pae.prompts import named_file
from pytest_openclaw.formats.pae.recognise import CASE_FILE, configs_folder
from pytest_openclaw.grading.checks.base import Finding, Subject
from pytest_openclaw.inputs.document import located, read_bytes
from pytest_openclaw.text import one_line
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Entry, Tree, tree_digest

_ADAPTER = Path(__file__).with_name("hook_adapter.py")


class HookCode:
    """The case's folder and the hook's own, laid out as they are on this machine."""

    def __init__(self, hook: Hook, case_folder: Path) -> None:
        self._hook = hook
        case_folder = case_folder.resolve()
        if hook.path:
            file = named_file(case_folder, hook.path).resolve()
            read_bytes(file)  # Says so when it is missing.
            # A hook may keep data beside it, but a folder above the case holds far more than that.
            own = file if case_folder.is_relative_to(file.parent) else file.parent
            top = Path(os.path.commonpath([case_folder, file.parent]))
            self._places = {"file": f"code/{file.relative_to(top)}"}
            self._files = _placed(own, Path("code", own.relative_to(top)))
        else:
            own, top = _package(str(hook.import_path), case_folder), case_folder
            self._places = {}
            self._files = _placed(own, Path("modules", own.name))
        home = Path("code", case_folder.relative_to(top))
        self._places["case"] = str(home / CASE_FILE)
        self._files |= _placed(case_folder, home)

    def digest(self) -> str:
        """Without test.yaml, whose title or tags can change while the grade stands."""
        files = {path: one for path, one in self._files.items() if path != self._places["case"]}
        return tree_digest(files)

    def call(
        self, check: CaseCheck, subject: Subject, artifact: dict[str, Any], stored: Tree
    ) -> Finding:
        """`stored` holds the files that the artifact points to."""
        hook, evidence = self._hook, subject.evidence
        name = f"{hook.path or hook.import_path}:{hook.callable_name}"
        request = {
            **self._places,
            **hook.model_dump(include={"import_path", "callable_name"}),
            "context": check.model_dump(include={"check_id", "description"}),
            "artifact": artifact,
        }
        answer = Checker(name, _ADAPTER, {**self._files, **stored}).call(
            subject.code.on(evidence.workspace), request, evidence.trajectory.workspace
        )
        if answer.crash:
            raise Undecided(f"the hook {name} crashed: {one_line(answer.crash)}")
        if gap := answer.returned.get("gap"):
            raise TrialError(
                f"The hook {name} uses a part of personal_agent_eval that is not supplied here: "
                f"{one_line(gap)}"
            )
        passed, message = answer.returned["passed"], answer.returned["message"]
        found = one_line(message or ("it passed" if passed else "it failed"))
        return Finding(holds=passed, expected=f"{name} to pass", found=found)


def _package(module: str, case_folder: Path) -> Path:
    """The file or folder of a module's top-level package, found without importing anything."""
    configs = configs_folder(case_folder / CASE_FILE)
    checkout = [str(configs.parent / name) for name in ("", "src")] if configs else []
    spec = PathFinder.find_spec(module.partition(".")[0], [*checkout, *sys.path])
    if not spec:
        problem = f"the hook's module {module} is not in the checkout, its src/ or Python's path."
        raise InputError(located(case_folder / CASE_FILE, None, problem))
    found = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))
    return named_file(case_folder, found) if str(found.parent) in checkout else found


def _placed(source: Path, target: Path) -> dict[str, Entry]:
    if source.is_file():
        return {str(target): Entry("file", source.read_bytes())}
    return {f"{target}/{path}": entry for path, entry in read_folder(source).items()}
