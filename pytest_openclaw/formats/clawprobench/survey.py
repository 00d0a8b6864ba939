"""What a checker needs, found by reading its code and never by running it."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pytest_openclaw.errors import InputError
from pytest_openclaw.formats.bounds import inside
from pytest_openclaw.formats.clawprobench.seed import read_as
from pytest_openclaw.inputs.document import located
from pytest_openclaw.workspace.tree import Entry, Tree

_FOLDERS = ("custom_checks", "harness", "frameworks", "datasets", "fixtures", "config")
_FINDS_FILES = {"__file__", "importlib", "__import__"}
_STARTS_PROGRAMS = {"subprocess", "system", "popen"}
_OPENCLAW = re.compile(r"openclaw(\s|$)|OPENCLAW_BINARY$")
_READS_A_SURFACE = "trace_native_surface_snapshot"


@dataclass(frozen=True)
class Survey:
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


def survey(root: Path, checker: str) -> Survey:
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
    return Survey(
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
