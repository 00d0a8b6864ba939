"""The digests of what a trial runs under. `results/identity.py` compares them."""

import ast
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.model import Case
from pytest_openclaw.grading.checks.cron import CronCheck
from pytest_openclaw.images.additions import additions_for
from pytest_openclaw.replay.recording import prompt_files
from pytest_openclaw.results.record import Fingerprints, Parts
from pytest_openclaw.run.contestants import REFERENCE
from pytest_openclaw.runtime.config import Wiring, build_config
from pytest_openclaw.secrets import looks_secret
from pytest_openclaw.text import digest
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Entry, Tree, changed_paths, tree_digest

if TYPE_CHECKING:
    from pytest_openclaw.run.setup import Setup

HARNESS_VERSION = version("pytest-openclaw")


def fingerprints_of(setup: "Setup", seed: Tree, test: str, root: Path) -> Fingerprints:
    """Less those of the checks and judge. `seed` is the workspace at `test`'s first message."""
    case, agent, arm = setup.case, setup.agent, setup.case.treatment
    parts = Parts(
        test=_short(code_of_test(case, test)) if case.is_hand_written else "",
        fixture_files=_short(_edits(case.starting_workspace(agent), seed)),
        case_variables=_short(_variables(setup, setup.env.keys() - set(agent.env))),
        case_packages=_short(additions_for(case, Agent()).names) if setup.backend.image else "",
        agent_id=_short(agent.name_in(root)),
        agent_files=agent_files(agent),
        agent_config=agent_config(agent),
        config=_short([setup.fragment, _variables(setup, agent.env)]),
        arm=_short([tree_digest(arm.furnish({})), arm.configure({})]) if arm else "",
        has_own_base=bool(additions_for(case, agent).starter),
    )
    return Fingerprints(
        agent=trial_fingerprint(setup, seed),
        task=task_fingerprint(case),
        parts=parts,
        release=release(),
    )


def trial_fingerprint(setup: "Setup", seed: Tree) -> str:
    """All that the agent meets, in one digest. Prices and keys make no difference to it."""
    who, backend = setup.contestant, setup.backend
    moves = setup.case.reference if who.model == REFERENCE else ()
    return digest(
        task_fingerprint(setup.case),
        tree_digest(seed),
        build_config(setup.traits, setup.fragment, Wiring()),
        _variables(setup, setup.env),
        [backend.kind, backend.identity, setup.settings.driver, setup.isolation],
        [who.model, who.base_url, who.params, who.routing] if who.is_live else who.model,
        who.is_replayed,
        setup.listing.canonical,
        [asdict(move) for move in moves],
        setup.limits.model_dump(),
        setup.number,
    )


def task_fingerprint(case: Case) -> str:
    """The case as the agent meets it."""
    told = case.model_dump(mode="json", include={"context", "turns", "network", "browser", "env"})
    told |= {"services": case.services.model_dump(mode="json")} if case.services else {}
    told |= {"director": case.director.model_dump(mode="json")} if case.director else {}
    told |= {"tools": case.tools.inputs(case.path.parent)} if case.tools else {}
    told |= {} if case.openclaw_tools else {"openclaw_tools": False}
    told |= {"lists_jobs": True} if lists_jobs(case) else {}  # Or --resume would find no listing.
    files = [tree_digest(case.read_seed()), tree_digest(case.read_site())]
    return digest(told, files, case.rigging and case.rigging.inputs())


def lists_jobs(case: Case) -> bool:
    return any(isinstance(check, CronCheck) for check in case.checks)


def code_of_test(case: Case, test: str) -> str:
    """A hand-written test's module, less its comments, its layout and its other tests."""
    own = test.partition("[")[0].rpartition("::")[2]

    def is_another_test(node: ast.stmt) -> bool:
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        name: str = getattr(node, "name", "")
        return is_function and name.startswith("test") and name != own

    module = ast.parse(case.path.read_bytes())
    for node in ast.walk(module):
        if isinstance(node, ast.Module | ast.ClassDef):
            node.body = [child for child in node.body if not is_another_test(child)]
    return ast.unparse(module)


def agent_files(agent: Agent) -> dict[str, str]:
    """A digest of each persona and skill file by its path, and under "" one of all the rest."""
    template = agent.read_template()
    named = prompt_files(template)
    rest = {p: entry for p, entry in template.items() if p not in named and entry.kind != "folder"}
    return {**named, "": _short(tree_digest(rest))}


def agent_config(agent: Agent) -> str:
    return _short(agent.model_dump(mode="json", include={"config", "env", "packages"}))


def checks_fingerprint(case: Case) -> str:
    checks = [
        [type(check).__name__, check.model_dump(mode="json", exclude={"line"})]
        for check in case.checks
    ]
    paths = sorted({path for check in case.checks for path in check.case_paths})
    helpers = [_content(case.path.parent / path) for path in paths]
    return digest(checks, helpers, case.rule.inputs())


def grading_fingerprint(case: Case, judge_fingerprint: str | None) -> str:
    # An upgrade may have corrected a check, and checking again costs nothing.
    return digest(checks_fingerprint(case), judge_fingerprint, release())


def as_graded(prints: Fingerprints, case: Case, judge_fingerprint: str | None) -> Fingerprints:
    """With the parts that say how a case file is graded."""
    grading = {
        "checks": checks_fingerprint(case),
        "criteria": _short(case.judge and [case.judge.model_dump(mode="json"), case.outputs]),
        "judge": judge_fingerprint,
        "release": release(),
        "grading": grading_fingerprint(case, judge_fingerprint),
    }
    return prints.model_copy(update=grading)


@cache
def release() -> str:
    """The version and a digest of the source, since many commits share one version."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    return f"{HARNESS_VERSION}+{_short([file.read_text('utf-8') for file in files])}"


def _variables(setup: "Setup", names: Iterable[str]) -> dict[str, object]:
    return {name: looks_secret(name, setup.env[name]) or setup.env[name] for name in names}


def _edits(before: Tree, after: Tree) -> list[object]:
    """Less new folders, since whether one is new depends on the agent."""
    paths = changed_paths(before, after)
    written = {
        path: after[path] for path in paths if path in after and after[path].kind != "folder"
    }
    return [tree_digest(written), [path for path in paths if path not in after]]


def _content(path: Path) -> str:
    return tree_digest(
        {"": Entry("file", path.read_bytes())} if path.is_file() else read_folder(path)
    )


def _short(value: object) -> str:
    return digest(value)[:12]
