"""All that a trial's case, agent and skills want added to its image."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.model import Case
from pytest_openclaw.cases.packages import Packages
from pytest_openclaw.errors import InputError, OpenClawError
from pytest_openclaw.images.dockerfile import Dockerfile, read_dockerfile
from pytest_openclaw.images.skills import skill_files, skill_packages
from pytest_openclaw.inputs.document import located, shown


@dataclass(frozen=True)
class Additions:
    apt: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    dockerfiles: tuple[Dockerfile, ...] = ()
    declared_in: tuple[Path, ...] = field(default=(), compare=False)

    @property
    def names(self) -> list[str]:
        """As they are stored in a record."""
        return [
            *(f"apt:{name}" for name in self.apt),
            *(f"pip:{name}" for name in self.pip),
            *(f"dockerfile:{file.digest[:12]}" for file in self.dockerfiles),
        ]

    @property
    def starter(self) -> Dockerfile | None:
        """The Dockerfile that has a FROM."""
        return next((file for file in self.dockerfiles if file.base), None)


def additions_for(case: Case, agent: Agent) -> Additions:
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
    return Additions(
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
        path = (case.treatment and case.treatment.source_of(name)) or path
        yield path, skill_packages(workspace[name].text or "", path)
