"""The digests of what a trial runs under. `results/identity.py` compares them."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case
from pytest_openclaw.core.errors import InputError, OpenClawError
from pytest_openclaw.core.parsing import located, shown
from pytest_openclaw.core.record import Fingerprints, IdentityParts
from pytest_openclaw.core.secrets import looks_secret
from pytest_openclaw.core.text import digest
from pytest_openclaw.core.workspace import Entry, Tree, changed_paths, read_folder, tree_digest
from pytest_openclaw.network.keys import hosts_of, names_of
from pytest_openclaw.openclaw.config import GatewayConfig, build_config
from pytest_openclaw.run.recording import prompt_files
from pytest_openclaw.run.schedule import lists_jobs
from pytest_openclaw.run.settings import REFERENCE, Settings
from pytest_openclaw.run.spec import HARNESS_VERSION, TrialSpec
from pytest_openclaw.sandbox.dockerfile import Dockerfile, read_dockerfile
from pytest_openclaw.sandbox.packages import ImageAdditions, Packages, skill_files, skill_packages


def fingerprints_of(spec: TrialSpec, seed: Tree, test: str, root: Path) -> Fingerprints:
    """Less those of the checks and judge. `seed` is the workspace at `test`'s first message."""
    case, agent = spec.case, spec.agent
    arm = [tree_digest(case.extend_workspace({})), case.extend_config({})]
    parts = IdentityParts(
        test=_short(code_of_test(case, test)) if case.is_hand_written else "",
        fixture_files=_short(_edits(case.starting_workspace(agent), seed)),
        case_variables=_short(_variables(spec, spec.env.keys() - set(names_of(agent.env)))),
        case_packages=_short(additions_for(case, Agent()).names) if spec.backend.image else "",
        agent_id=_short(agent.name_in(root)),
        agent_files=agent_files(agent),
        agent_config=agent_config(agent),
        config=_short(
            [spec.config, _variables(spec, names_of(agent.env)), *_agents_network(agent)]
        ),
        arm=_short(arm) if spec.contestant.arm else "",
        persona=_short(_persona_model(spec)) if spec.persona else None,
        plugins=_short(spec.plugins.identity) if spec.plugins else None,
        has_own_base=bool(additions_for(case, agent).starter),
    )
    return Fingerprints(
        agent=trial_fingerprint(spec, seed),
        task=task_fingerprint(case),
        parts=parts,
        release=release(),
    )


def trial_fingerprint(spec: TrialSpec, seed: Tree) -> str:
    """All that the agent meets, in one digest. Prices and keys make no difference to it."""
    who, backend = spec.contestant, spec.backend
    memory, model = spec.settings.memory, spec.model_settings
    moves = spec.case.moves if who.model == REFERENCE else ()
    return digest(
        task_fingerprint(spec.case),
        tree_digest(seed),
        build_config(spec.model_settings, spec.config, GatewayConfig()),
        _variables(spec, spec.env),
        [backend.kind, backend.identity, spec.settings.driver, spec.isolation],
        [who.model, who.base_url, who.params, who.routing] if who.is_live else who.model,
        who.is_replayed,
        spec.catalog_entry.canonical,
        [asdict(move) for move in moves],
        spec.limits.model_dump(),
        spec.number,
        *_agents_network(spec.agent),
        *filter(None, [spec.case.has_clock and spec.agent.clock_inputs()]),
        *filter(None, [spec.case.channel and spec.agent.chat_ids, spec.agent.approvals]),
        # Stored digests have no such part, and are of the default.
        *([memory] if backend.image and memory != Settings().memory else []),
        *([_persona_model(spec)] if spec.persona else []),
        *([spec.plugins.identity] if spec.plugins else []),
        # OpenClaw's own provider reads these from a catalog, so the config does not hold them.
        *([] if model.is_compatible else [model.context_window, model.images]),
    )


def task_fingerprint(case: Case) -> str:
    """The case as the agent meets it."""
    told = case.model_dump(mode="json", include={"context", "network", "browser", "env"})
    told |= {"turns": [entry.inputs(case) for entry in case.turns]}
    told |= {"network": True} if case.network is None else {}  # As stored digests have it.
    told |= case.model_dump(mode="json", include={"http"}) if case.http else {}
    told |= {"history": [one.inputs(case) for one in case.history]} if case.history else {}
    told |= {"services": case.services.model_dump(mode="json")} if case.services else {}
    told |= case.chat_inputs()
    told |= case.clock_inputs()
    for extension in case.extensions:
        told |= extension.inputs()
    told |= {"tools": case.tools.inputs(case.path.parent)} if case.tools else {}
    told |= {} if case.openclaw_tools else {"openclaw_tools": False}
    told |= {"lists_jobs": True} if lists_jobs(case) else {}  # Or --resume would find no listing.
    told |= {"user": user} if (user := case.user.inputs()) else {}
    files = [tree_digest(case.read_seed()), tree_digest(case.read_site())]
    scripts = told.pop("scripts", None)  # Stored digests have this part last.
    return digest(told, files, scripts)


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
    kept = (
        agent.model_dump(mode="json", include={"config", "env", "packages"}) | agent.clock_inputs()
    )
    optional = {"plugins", "people", "groups", "approvals"}
    kept |= {key: getattr(agent, key) for key in sorted(optional) if getattr(agent, key)}
    return _short([kept, *network] if (network := _agents_network(agent)) else kept)


def _agents_network(agent: Agent) -> list[Any]:
    """Its setting, mocks and keys' hosts. Nothing if it has none, as in stored digests."""
    given = agent.model_dump(mode="json", include={"network", "http"}, exclude_defaults=True)
    return [one for one in (given, hosts_of(agent.env)) if one]


def checks_fingerprint(case: Case) -> str:
    checks = [
        [type(check).__name__, check.model_dump(mode="json", exclude={"line"})]
        + ([check.at_step] if check.at_step else [])
        for check in case.all_checks
    ]
    paths = sorted({path for check in case.all_checks for path in check.case_paths})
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


def _persona_model(spec: TrialSpec) -> object:
    return spec.persona and spec.persona.model_dump(
        include={"model", "base_url", "params", "routing"}
    )


def _variables(spec: TrialSpec, names: Iterable[str]) -> dict[str, object]:
    return {name: looks_secret(name, spec.env[name]) or spec.env[name] for name in names}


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


# All that a trial's case, agent and skills want added to its image.


def additions_for(case: Case, agent: Agent) -> ImageAdditions:
    agent_file = (agent.folder or case.path.parent) / "agent.yaml"
    sources = [(agent_file, agent.packages), *_of_skills(case, agent), (case.path, case.packages)]
    declared = [(path, packages) for path, packages in sources if packages]
    dockerfiles = dict.fromkeys(
        _dockerfile(path, packages.dockerfile) for path, packages in declared if packages.dockerfile
    )
    if len(starters := [shown(file.path) for file in dockerfiles if file.base]) > 1:
        raise InputError(
            f"{starters[0]} and {starters[1]} both have a FROM, and a trial has one image. "
            "Leave it out of one, which then adds to the other."
        )
    return ImageAdditions(
        # Sorted, so that the same packages make the same image whoever lists them.
        apt=tuple(sorted({name for _, packages in declared for name in packages.apt})),
        pip=tuple(sorted({name for _, packages in declared for name in packages.pip})),
        dockerfiles=tuple(dockerfiles),
        declared_in=tuple(path for path, _ in declared),
    )


def _dockerfile(declared_in: Path, name: str) -> Dockerfile:
    if not (path := declared_in.parent / name).is_file():
        raise InputError(located(declared_in, None, f"dockerfile: there is no {name} beside it."))
    return read_dockerfile(path)


def _of_skills(case: Case, agent: Agent) -> Iterator[tuple[Path, Packages | None]]:
    try:
        workspace = case.starting_workspace(agent)
    except OpenClawError:  # The trial reports it, as an error of this case alone.
        return
    homes = [
        home for home in (case.seed_folder, agent.folder and agent.folder / "workspace") if home
    ]
    for name in skill_files(workspace):
        path = next((home / name for home in homes if (home / name).exists()), Path(name))
        path = next(filter(None, (one.source_of(name) for one in case.extensions)), path)
        yield path, skill_packages(workspace[name].text or "", path)
