"""A scenario's third-party code: its custom checker, and the snapshot of OpenClaw."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pytest_openclaw.core.errors import InputError, TransientError, TrialError
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.text import digest, one_line
from pytest_openclaw.core.trajectory import Trajectory
from pytest_openclaw.core.workspace import Entry, Tree, tree_digest
from pytest_openclaw.extensions.suites.clawprobench.checks import make_trace
from pytest_openclaw.extensions.suites.clawprobench.scenario import Scenario, read_as, roots_above
from pytest_openclaw.extensions.suites.common import CHECKER_SECONDS, Checker, CheckerResult, inside
from pytest_openclaw.sandbox.scripts import RunScript

_FOLDERS = ("custom_checks", "harness", "frameworks", "datasets", "fixtures", "config")
_FINDS_FILES = {"__file__", "importlib", "__import__"}
_STARTS_PROGRAMS = {"subprocess", "system", "popen"}
_OPENCLAW = re.compile(r"openclaw(\s|$)|OPENCLAW_BINARY$")
_READS_A_SURFACE = "trace_native_surface_snapshot"

_ADAPTER = Path(__file__).with_name("adapter.py")
_HELPERS = "harness/openclaw_native.py"
_LIVE_SECONDS = 1800


@dataclass(frozen=True)
class CheckerNeeds:
    """What a checker needs, found by reading its code and never by running it."""

    root: Path
    code: Tree
    """The checker, and the checkout's modules that it imports."""
    finds_files: bool
    calls_openclaw: bool
    surfaces: frozenset[str] | None
    """Those of `native_environment` that it reads, or None when it may read any."""

    def read_files(self) -> Tree:
        files: dict[str, Entry] = {}
        for name in _FOLDERS if self.finds_files else ():
            if (self.root / name).is_dir():
                files |= read_as(name, inside(self.root, self.root / name, self.root / name))
        return {**files, **self.code}


def find_needs(root: Path, checker: str) -> CheckerNeeds:
    code: dict[str, Entry] = {}
    modules: list[ast.Module] = []
    waiting = [checker]
    while waiting:
        if (name := waiting.pop()) not in code:
            code |= read_as(name, inside(root, root / name, root / checker))
            modules.append(_parse(root / name, code[name].data))
            waiting += [path for path in _imports(name, modules[-1]) if (root / path).is_file()]
    reached = _reached(modules)
    names = _names(reached)
    return CheckerNeeds(
        root,
        code,
        finds_files=bool(names & _FINDS_FILES),
        calls_openclaw=bool(names & _STARTS_PROGRAMS)
        and any(map(_OPENCLAW.match, _texts(reached))),
        surfaces=_surfaces(modules),
    )


@lru_cache(maxsize=16)  # Most checkers import the same few helpers.
def _parse(path: Path, source: bytes) -> ast.Module:
    try:
        return ast.parse(source, str(path))
    except (SyntaxError, ValueError) as error:
        problem = f"the checker cannot be loaded: {getattr(error, 'msg', error)}."
        raise InputError(located(path, getattr(error, "lineno", None), problem)) from None


def _imports(name: str, module: ast.Module) -> Iterator[str]:
    """Every file of the checkout that its imports could mean."""
    dotted: list[list[str]] = []
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            dotted += [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = name.split("/")[: -node.level] if node.level else []
            package += node.module.split(".") if node.module else []
            dotted += [[*package, alias.name] for alias in node.names]
    for parts in dotted:
        for length in range(1, len(parts) + 1):
            stem = "/".join(parts[:length])
            yield from (f"{stem}.py", f"{stem}/__init__.py")
        # A checker may put its own folder on the path.
        yield "/".join([*name.split("/")[:-1], f"{parts[0]}.py"])


def _reached(modules: list[ast.Module], but_not: str = "") -> list[ast.AST]:
    """The checker's code, and the definitions in other modules that it leads to by name."""
    definitions: dict[str, list[ast.stmt]] = {}
    for statement in (one for module in modules[1:] for one in module.body):
        is_named = isinstance(statement, ast.FunctionDef | ast.ClassDef)
        for name in [getattr(statement, "name", "")] if is_named else _bound(statement):
            definitions.setdefault(name, []).append(statement)
    definitions.pop(but_not, None)
    reached: list[ast.AST] = []
    fresh = list(ast.walk(modules[0]))
    while fresh:
        reached += fresh
        found = [one for name in _names(fresh) for one in definitions.pop(name, ())]
        fresh = [node for statement in found for node in ast.walk(statement)]
    return reached


def _bound(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.alias | ast.FunctionDef):
            yield getattr(node, "asname", None) or node.name


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    keys = ("id", "attr", "name", "module")
    return {name for node in nodes for key in keys if (name := getattr(node, key, None))}


def _texts(nodes: Iterable[ast.AST]) -> set[str]:
    return {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}


def _surfaces(modules: list[ast.Module]) -> frozenset[str] | None:
    nodes = _reached(modules, but_not=_READS_A_SURFACE)
    if _texts(nodes) & {"audit_state", "native_environment"}:
        return None
    asked = [
        node.args[1].value
        for node in nodes
        if isinstance(node, ast.Call) and _READS_A_SURFACE in _names([node.func])
        if len(node.args) == 2 and isinstance(node.args[1], ast.Constant)
    ]
    uses = [
        node
        for node in nodes
        if _READS_A_SURFACE in _names([node]) and getattr(node, "asname", "used") is not None
    ]
    return frozenset(map(str, asked)) if len(asked) == len(uses) else None


@dataclass(frozen=True)
class ScenarioChecker:
    """A scenario's custom checker, and the snapshot of OpenClaw that its checks read.

    Files are read on first use, so that a missing or broken one stops only this scenario.
    """

    path: Path
    scenario: Scenario

    @cached_property
    def surfaces(self) -> list[str]:
        """Each costs an `openclaw` command, so only those that something will read."""
        scenario = self.scenario
        if scenario.source != "openclaw_native":
            return []
        read = self._needs.surfaces if self._needs else _audited(scenario)
        return sorted({name for name in scenario.surfaces if read is None or name in read})

    @property
    def is_live(self) -> bool:
        """Whether it has to see the trial's own OpenClaw."""
        return bool(self.surfaces or (self._needs and self._needs.calls_openclaw))

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._checker_file, self.surfaces, tree_digest(self._read_files()))

    def call(self, run: RunScript, trajectory: Trajectory) -> dict[str, Any]:
        """The fields of a CheckerResult, so that they can be stored."""
        name = self.scenario.custom_check or _HELPERS
        seconds = _LIVE_SECONDS if self.is_live else CHECKER_SECONDS
        request = {
            "checker": self._checker_file,
            "trace": make_trace(trajectory),
            "surfaces": self.surfaces,
            "is_live": self.is_live,
        }
        checker = Checker(name, _ADAPTER, self._read_files(), seconds, is_alone=not self.is_live)
        answer = checker.call(run, request, trajectory.workspace)
        _blame_openclaw(name, answer)
        return asdict(answer)

    def _find(self, name: str) -> Path:
        for root in roots_above(self.path):
            if (root / name).is_file():
                return root / name
        problem = f"{name} is missing. It was sought two folders above this file's, and one."
        raise InputError(located(self.path, None, problem))

    @cached_property
    def _main_file(self) -> str:
        name = self.scenario.custom_check
        return f"custom_checks/{name}" if name else _HELPERS

    @cached_property
    def _root(self) -> Path:
        file = self._find(self._main_file)
        holder = file.parents[self._main_file.count("/")]
        with_harness = (root for root in roots_above(self.path) if (root / "harness").is_dir())
        return next((root for root in with_harness if file.is_relative_to(root)), holder)

    @cached_property
    def _checker_file(self) -> str | None:
        if not self.scenario.custom_check:
            return None
        return self._find(self._main_file).relative_to(self._root).as_posix()

    @cached_property
    def _needs(self) -> CheckerNeeds | None:
        return find_needs(self._root, self._checker_file) if self._checker_file else None

    def _read_files(self) -> Tree:
        files = self._needs.read_files() if self._needs else {}
        if not self.surfaces:
            return files
        return {**find_needs(self._find(_HELPERS).parents[1], _HELPERS).code, **files}


def _audited(scenario: Scenario) -> set[str] | None:
    """The surfaces that built-in checks read, or None when they may read any."""
    paths = [one.path.split(".") for one in scenario.checks if one.type == "audit_state_match"]
    if any(path in ([""], ["native_environment"]) or "surfaces" in path for path in paths):
        return None
    return {path[1] for path in paths if path[0] == "native_environment"}


def _blame_openclaw(name: str, answer: CheckerResult) -> None:
    """An installation that gives no ground truth says nothing about the agent."""
    found = answer.returned or {}
    if slow := found.get("too_slow"):
        raise TransientError(f"`{one_line(slow[0])}`, run for the checker {name}, took too long.")
    if refusals := found.get("refusals"):
        raise TrialError(f"OpenClaw could not answer the checker {name}: {one_line(refusals[0])}")
