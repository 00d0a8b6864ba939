"""The packages and Dockerfiles that a case, an agent or a skill wants in its image."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator, ValidationError

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import front_matter, located, split_front_matter
from pytest_openclaw.core.schema import InnerPath, OneOrMore, Schema, Text, explain, faults
from pytest_openclaw.core.text import quoted
from pytest_openclaw.core.workspace import Tree, parents
from pytest_openclaw.sandbox.dockerfile import Dockerfile

# To apt, a closing - means "remove", and a slash or a .deb means a file.
_APT = re.compile(
    r"[a-z0-9][a-z0-9+.-]*[a-z0-9+](?<!\.deb)(:[a-z0-9]+)?(=\d[\w.+~:-]*(?<!-))?", re.A
)
_ARCHIVES = (".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".txt")

FAKETIME_VARIABLES = {
    # Timers and timeouts go by the monotonic clock, and so count real time.
    "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    "FAKETIME_NO_CACHE": "1",
    # It reaches the file times of only some programs, which would then disagree with the rest.
    "NO_FAKE_STAT": "1",
}
"""What libfaketime is told in an image with a movable clock."""

_OUR_KEY = "pytest-openclaw"
_ROOTS = ("skills/", ".agents/skills/")


def _apt_package(text: str) -> str:
    if not _APT.fullmatch(text):
        raise ValueError(
            f"{quoted(text)} is not one Debian package, such as jq or jq=1.6-2.1. "
            "Write several as [jq, sqlite3]."
        )
    return text


def _pip_package(text: str) -> str:
    try:
        wanted = Requirement(text)
    except InvalidRequirement:
        raise ValueError(
            f"{quoted(text)} is not one Python package, such as pandas or pandas==2.2.3. "
            'Write several as [openpyxl, "pandas>=2,<3"].'
        ) from None
    if wanted.url or wanted.name.lower().endswith(_ARCHIVES):
        raise ValueError(f"{quoted(text)} is a file or an address. A Dockerfile can install those.")
    return str(wanted)


class Packages(Schema):
    """The `packages` that a case, an agent or a skill wants in its image."""

    apt: OneOrMore[Annotated[Text, AfterValidator(_apt_package)]] = ()
    pip: OneOrMore[Annotated[Text, AfterValidator(_pip_package)]] = ()
    dockerfile: InnerPath | None = None
    """From the folder of the file that names it."""


class _SkillPackages(Schema):
    """Our block in the metadata of a SKILL.md."""

    packages: Packages


def skill_files(workspace: Tree) -> list[str]:
    """As for OpenClaw, nothing inside a skill is another skill."""
    found = {
        name
        for name, entry in workspace.items()
        if name.startswith(_ROOTS) and name.endswith("/SKILL.md") and entry.kind == "file"
    }
    return sorted(
        name
        for name in found
        if not any(f"{folder}/SKILL.md" in found for folder in parents(name)[:-1])
    )


def skill_packages(text: str, path: Path) -> Packages | None:
    front = split_front_matter(text)
    ours = front and re.search(rf"""(^|[{{,])[ \t]*["']?{_OUR_KEY}["']?[ \t]*:""", front.head, re.M)
    if not ours:
        return None
    line = ours.string.count("\n", 0, ours.end()) + 1
    metadata = front_matter(text, "metadata")
    if not isinstance(metadata, dict) or not isinstance(metadata.get(_OUR_KEY), dict):
        problem = f"{_OUR_KEY} should be a block directly under metadata, in valid YAML or JSON5."
        raise InputError(located(path, line, problem))
    try:
        return _SkillPackages.model_validate(metadata[_OUR_KEY]).packages
    except ValidationError as error:
        problems = (located(path, line, explain(details)) for details in faults(error))
        raise InputError("\n".join(problems)) from None


@dataclass(frozen=True)
class ImageAdditions:
    """All that a trial's case, agent and skills want in its image."""

    apt: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    dockerfiles: tuple[Dockerfile, ...] = ()
    movable_clock: bool = False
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
