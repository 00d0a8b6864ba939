"""The skill under test: the files that an agent gets of it, from a folder or a git ref."""

import io
import re
import shlex
import subprocess
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import front_matter, located, shown, split_front_matter
from pytest_openclaw.core.text import decode, encoding_of, one_line, printable, quoted, slug
from pytest_openclaw.core.withholding import is_withheld, read_without_answers, without_answers
from pytest_openclaw.core.workspace import FOLDER, Entry, Tree, find, resolve
from pytest_openclaw.extensions.experiments.layout import SKILL_FILE

_LINK, _EXECUTABLE, _SUBMODULE = "120000", "100755", "160000"


@dataclass(frozen=True)
class Skill:
    """One version of the skill under test."""

    noun: ClassVar[str] = "skill"
    main_file: ClassVar[str] = SKILL_FILE
    shares_ignored_files: ClassVar[bool] = True
    """Whether a version from git also gets the files of this one that git ignores."""

    folder: Path
    files: Tree
    """All that an agent gets of it."""
    origin: str
    """What to call its SKILL.md in an error."""
    folder_name: str
    """That of the skill under test, wherever this version of it is kept."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / SKILL_FILE).is_file():
            raise InputError(located(folder, None, f"there is no {SKILL_FILE} here."))
        skill = cls(folder, read_without_answers(folder), shown(folder / SKILL_FILE), folder.name)
        return skill.without_local(folder / "evals").checked()  # It may link to another folder.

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
    def metadata(self) -> dict[str, Any]:
        """Its metadata.openclaw block, by which OpenClaw decides whether to offer it."""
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

    def without_local(self, place: Path) -> Self:
        """Less a file or folder of this machine, should it lie inside the skill."""
        folder, place = self.folder.resolve(), place.resolve()
        inner = place.relative_to(folder).as_posix() if place.is_relative_to(folder) else "."
        return self if inner in (".", self.main_file) else self.without(inner)

    def installed(self) -> Tree:
        inner = {f"{self.home}/{path}": entry for path, entry in self.files.items()}
        return {"skills": FOLDER, self.home: FOLDER, **inner}

    def checked(self) -> Self:
        """Refuse what OpenClaw is certain never to show to a model."""
        if problem := self._problem():
            raise InputError(printable(f"{self.origin}: {problem}"))
        return self

    def _problem(self) -> str | None:
        entry = find(self.files, SKILL_FILE)
        if not entry or entry.kind != "file":
            return "there is no such file in the skill, or it is a link that leads out of it."
        if encoding_of(entry.data) != "utf-8" or entry.text is None:
            return "OpenClaw reads only UTF-8. Save the file as that."
        if not split_front_matter(self.text):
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
    front = split_front_matter(text)
    line = front and re.search(rf"""^["']?{key}["']?[ \t]*:[ \t]*(.*)""", front.yaml, re.M)
    return line[1].strip().strip("\"'") if line else ""


def read_version(skill: Skill, against: str, base: Path) -> Skill:
    """Another version of a skill: from a folder, or from git without touching the checkout."""
    folder = base / Path(against).expanduser()
    if (folder / skill.main_file).exists():
        return replace(skill.read(folder.resolve()), folder_name=skill.folder_name)
    wanted = f"--openclaw-against: {quoted(against)} is no folder with a {skill.main_file}"
    if (inside := _git(skill.folder, "rev-parse", "--git-dir")).returncode:
        raise InputError(f"{wanted}, and git says: {one_line(decode(inside.stderr))}")
    found = _git(skill.folder, "rev-parse", "--verify", "--end-of-options", f"{against}^{{commit}}")
    if found.returncode:
        raise InputError(f"{wanted}, and no ref in this clone. {_how_to_fetch(skill, against)}")
    committed = _files_at(skill.folder, decode(found.stdout).strip())
    origin = f"{shown(skill.folder / skill.main_file)} at {against}"
    if skill.main_file not in committed:
        raise InputError(f"There is no {origin}. The mode baseline tests a new {skill.noun}.")
    files = without_answers(
        {**(_ignored(skill) if skill.shares_ignored_files else {}), **committed}
    )
    for path, entry in files.items():
        if entry.kind == "link" and resolve(files, path) is None:
            raise InputError(f"At {against}, {quoted(path)} is a link that leads out of the skill.")
    old = replace(skill, files=files, origin=origin)
    return old.without_local(skill.folder / "evals").checked()


def _ignored(skill: Skill) -> Tree:
    """A checkout would leave these in place. Without its node_modules, any old version is worse."""
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listed = _output(skill.folder, "ls-files", *options).decode(errors="replace").split("\0")[:-1]
    kept = skill.without(*(path.removesuffix("/") for path in listed)).files
    return {path: entry for path, entry in skill.files.items() if path not in kept}


def _how_to_fetch(skill: Skill, ref: str) -> str:
    is_shallow = b"true" in _git(skill.folder, "rev-parse", "--is-shallow-repository").stdout
    remotes = decode(_git(skill.folder, "remote").stdout).split()
    if not remotes:
        return "`git log --oneline --decorate` shows what there is."
    remote = next((name for name in remotes if ref.startswith(f"{name}/")), remotes[0])
    name, steps = ref.removeprefix(f"{remote}/"), 0
    if back := re.fullmatch(r"(.+?)((?:[~^]\d{0,6})+)", name):
        name = back[1]
        steps = sum(int(n or 1) if s == "~" else 1 for s, n in re.findall(r"(\D)(\d*)", back[2]))
    if name in ("HEAD", "@") and not is_shallow:
        return "Its history is not that long."
    fetch = ["git", "fetch", *([f"--depth={steps + 1}"] if is_shallow else []), remote]
    if name in ("HEAD", "@"):
        fetch[2] = f"--deepen={steps}"
    elif ref.startswith(f"{remote}/"):
        fetch.append(f"{name}:refs/remotes/{remote}/{name}")
    else:
        fetch.append(name if re.fullmatch(r"[0-9a-f]{7,64}", name) else f"{name}:{name}")
    return f"{'The clone is shallow. ' * is_shallow}To get it: {shlex.join(fetch)}"


def _files_at(folder: Path, commit: str) -> Tree:
    """Not by `git archive`, which leaves out and rewrites files as .gitattributes says."""
    wanted = []
    for line in _output(folder, "ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
        about, _, path = line.decode(errors="replace").partition("\t")
        mode, _, blob = about.split()
        if is_withheld(path):
            continue
        if mode == _SUBMODULE:
            raise InputError(
                f"{quoted(path)} is a submodule. Check that version out, and give its folder."
            )
        wanted.append((path, mode, blob))
    asked = "".join(f"{blob}\n" for _, _, blob in wanted).encode()
    stream, files = io.BytesIO(_output(folder, "cat-file", "--batch", given=asked)), {}
    for path, mode, _ in wanted:
        if not (size := stream.readline().split()[-1]).isdigit():
            raise InputError(f"This clone lacks the content of {quoted(path)} at {commit:.12}.")
        data = stream.read(int(size) + 1)[:-1]
        if mode == _LINK:
            files[path] = Entry("link", note=decode(data))
        else:
            files[path] = Entry("file", data, executable=mode == _EXECUTABLE)
    return files


def _output(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    if (done := _git(folder, *arguments, given=given)).returncode:
        raise InputError(f"git {arguments[0]} failed: {one_line(decode(done.stderr))}")
    return done.stdout


def _git(folder: Path, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    # A skill's own files can look like a bare repository, whose config could name a command.
    command = ["git", "-c", "safe.bareRepository=explicit", *arguments]
    try:
        return subprocess.run(command, cwd=folder, input=given, capture_output=True)
    except FileNotFoundError:
        raise InputError(
            "--openclaw-against takes a folder, or with git installed a ref."
        ) from None
