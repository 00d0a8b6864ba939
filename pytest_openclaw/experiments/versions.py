"""Another version of a skill: from a folder, or from git without touching the checkout."""

import io
import re
import shlex
import subprocess
from dataclasses import replace
from pathlib import Path

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.skill import SKILL_FILE, Skill, read_skill
from pytest_openclaw.experiments.withheld import is_withheld, without_answers
from pytest_openclaw.inputs.document import shown
from pytest_openclaw.text import decode, one_line, quoted
from pytest_openclaw.workspace.tree import Entry, Tree, resolve

_LINK, _EXECUTABLE, _SUBMODULE = "120000", "100755", "160000"


def read_version(skill: Skill, against: str, base: Path) -> Skill:
    folder = base / Path(against).expanduser()
    if (folder / SKILL_FILE).exists():
        return replace(read_skill(folder.resolve()), folder_name=skill.folder_name)
    wanted = f"--openclaw-against: {quoted(against)} is no folder with a {SKILL_FILE}"
    if (inside := _git(skill.folder, "rev-parse", "--git-dir")).returncode:
        raise InputError(f"{wanted}, and git says: {one_line(decode(inside.stderr))}")
    found = _git(skill.folder, "rev-parse", "--verify", "--end-of-options", f"{against}^{{commit}}")
    if found.returncode:
        raise InputError(f"{wanted}, and no ref in this clone. {_how_to_fetch(skill, against)}")
    committed = _files_at(skill.folder, decode(found.stdout).strip())
    origin = f"{shown(skill.folder / SKILL_FILE)} at {against}"
    if SKILL_FILE not in committed:
        raise InputError(f"There is no {origin}. The mode baseline tests a new skill.")
    files = without_answers({**_ignored(skill), **committed})
    for path, entry in files.items():
        if entry.kind == "link" and resolve(files, path) is None:
            raise InputError(f"At {against}, {quoted(path)} is a link that leads out of the skill.")
    old = replace(skill, files=files, origin=origin)
    return old.without_place(skill.folder / "evals").checked()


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
