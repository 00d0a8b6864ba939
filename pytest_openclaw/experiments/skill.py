"""The skill under test, in one of its versions."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.withheld import read_without_answers
from pytest_openclaw.images.skills import front_matter
from pytest_openclaw.inputs.document import located, shown
from pytest_openclaw.text import printable, slug
from pytest_openclaw.workspace.tree import FOLDER, Entry, Tree, find

SKILL_FILE = "SKILL.md"
FRONT_MATTER = re.compile(r"\A---[^\S\n]*\n(.*?)^---[^\S\n]*$\n?", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    folder: Path
    files: Tree
    """All that an agent gets of it."""
    origin: str
    """What to call its SKILL.md in an error."""
    folder_name: str
    """That of the skill under test, wherever this version of it is kept."""

    @property
    def text(self) -> str:
        entry = find(self.files, SKILL_FILE)
        return (entry and entry.text) or ""

    @property
    def name(self) -> str:
        """As OpenClaw lists it."""
        return self.setting("name") or self.home.removeprefix("skills/")

    @cached_property
    def home(self) -> str:
        """Its folder in the agent's workspace: the one that its own files spell out, if they do."""
        given = self.setting("name")
        homes = [f"skills/{n}" for n in (given, self.folder_name) if re.fullmatch(r"\w[\w.-]*", n)]
        for home in homes:
            if not given or any(f"{home}/".encode() in one.data for one in self.files.values()):
                return home
        return f"skills/{slug(given or self.folder_name)}"

    @property
    def gates(self) -> dict[str, Any]:
        """What OpenClaw reads to decide whether to offer it."""
        metadata = front_matter(self.text, "metadata")
        blocks = map(metadata.get, ("openclaw", "clawdbot")) if isinstance(metadata, dict) else ()
        return next((block for block in blocks if isinstance(block, dict)), {})

    def setting(self, key: str) -> str:
        return setting(self.text, key)

    def without(self, *paths: str) -> Self:
        """Less those files or folders."""
        gone = tuple(f"{path}/" for path in paths)
        kept = {name: one for name, one in self.files.items() if not f"{name}/".startswith(gone)}
        return replace(self, files=kept)

    def without_place(self, place: Path) -> Self:
        """Less a file or folder of this machine, should it lie inside the skill."""
        folder, place = self.folder.resolve(), place.resolve()
        inner = place.relative_to(folder).as_posix() if place.is_relative_to(folder) else "."
        return self if inner in (".", SKILL_FILE) else self.without(inner)

    def with_file(self, path: str, entry: Entry) -> Self:
        return replace(self, files={**self.files, path: entry})

    def installed(self) -> Tree:
        inner = {f"{self.home}/{path}": entry for path, entry in self.files.items()}
        return {"skills": FOLDER, self.home: FOLDER, **inner}

    def checked(self) -> Self:
        """Refuse what OpenClaw is certain never to show to a model."""
        if problem := self._flaw():
            raise InputError(printable(f"{self.origin}: {problem}"))
        return self

    def _flaw(self) -> str | None:
        entry = find(self.files, SKILL_FILE)
        if not entry or entry.kind != "file":
            return "there is no such file in the skill, or it is a link that leads out of it."
        if entry.data[:2] in (b"\xff\xfe", b"\xfe\xff") or entry.text is None:
            return "OpenClaw reads only UTF-8. Save the file as that."
        if not FRONT_MATTER.match(self.text.replace("\r", "\n")):
            return (
                "bad front matter, so OpenClaw would not load the skill. The very first line "
                "must be ---, and another such line must follow name: and description:."
            )
        if not self.setting("description"):
            return "the front matter has no description, so OpenClaw would not load the skill."
        if self.setting("disable-model-invocation").lower() in ("true", "yes", "on", "1"):
            return "disable-model-invocation keeps the skill out of the model's prompt."
        return None


def setting(text: str, key: str) -> str:
    """A text of the front matter. Like OpenClaw, take the line as it stands if it is not YAML."""
    if isinstance(value := front_matter(text, key), str):
        return value.strip()
    front = FRONT_MATTER.match(text.replace("\r", "\n"))
    line = front and re.search(rf"""^["']?{key}["']?[ \t]*:[ \t]*(.*)""", front[1], re.MULTILINE)
    return line[1].strip().strip("\"'") if line else ""


def read_skill(folder: Path) -> Skill:
    if not (folder / SKILL_FILE).is_file():
        raise InputError(located(folder, None, f"there is no {SKILL_FILE} here."))
    skill = Skill(folder, read_without_answers(folder), shown(folder / SKILL_FILE), folder.name)
    return skill.without_place(folder / "evals").checked()  # It may be a link to another folder.
