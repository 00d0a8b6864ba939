"""A user's Dockerfile: what it starts from, and the files that it copies."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pytest_openclaw.cases.recognise import files_named
from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import MAX_BYTES, located, read_bytes
from pytest_openclaw.text import decode, digest, quoted
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Entry, Tree, tree_digest


@dataclass(frozen=True)
class Dockerfile:
    path: Path = field(compare=False)
    text: str = field(compare=False)
    files: Tree = field(compare=False, repr=False)
    base: str | None
    """The image that its FROM names. Without one, it adds to the run's image."""
    digest: str


def read_dockerfile(path: Path) -> Dockerfile:
    data = read_bytes(path)
    text = decode(data).replace("\r", "\n")
    if len(data) > MAX_BYTES or "\0" in text:
        raise InputError(located(path, None, "this is not a Dockerfile saved as UTF-8 text."))
    if not (instructions := list(_instructions(text))):
        raise InputError(located(path, None, "this Dockerfile is empty."))
    files: dict[str, Entry] = {}
    stages: dict[str, str] = {}
    base = None
    for line, name, words in instructions:
        plain = [word for word in words if not word.startswith("--")]
        if name == "FROM" and plain:
            if "$" in plain[0]:
                problem = "name the image itself, or leave FROM out to add to the run's image."
                raise InputError(located(path, line, problem))
            base = stages.get(plain[0].lower(), plain[0])
            stages |= {alias.lower(): base for alias in plain[2:]}
        elif name in ("COPY", "ADD") and not any(word.startswith("--from=") for word in words):
            for source in _paths(plain)[:-1]:
                files |= {} if "://" in source else _copied(path, line, source)
    return Dockerfile(path, text, files, base, digest(text, tree_digest(files)))


def _instructions(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each with its first line's number, its name and the words after that."""
    first, so_far = 0, ""
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        first, so_far = first or number, so_far + re.sub(r"\\\s*$", "", line)
        if not line.rstrip().endswith("\\"):
            name, *words = so_far.split()
            yield first, name.upper(), words
            first, so_far = 0, ""


def _paths(words: list[str]) -> list[str]:
    try:
        listed = json.loads(" ".join(words))
    except (ValueError, RecursionError):
        listed = None
    return list(map(str, listed)) if isinstance(listed, list) else [w.strip("\"'") for w in words]


def _copied(path: Path, line: int, source: str) -> Tree:
    """Only what is copied is sent, so that a change to another file rebuilds nothing."""
    folder, pattern = path.parent, posixpath.normpath(source.lstrip("/"))

    def refuse(problem: str) -> InputError:
        return InputError(located(path, line, f"{quoted(source)} {problem}"))

    matches = [folder] if pattern == "." else sorted(folder.glob(re.sub(r"\*+", "*", pattern)))
    if not matches:
        raise refuse("is not beside the Dockerfile.")
    files: dict[str, Entry] = {}
    for match in matches:
        if pattern.startswith("../") or not match.resolve().is_relative_to(folder.resolve()):
            raise refuse("leads out of the Dockerfile's folder.")
        if files_named("case", match) or match in files_named("case", folder):
            raise refuse("would show the agent the case's checks. Name the files to copy.")
        name = match.relative_to(folder)
        if match.is_dir():
            inside = {"": Entry("folder"), **read_folder(match)}
            files |= {(name / inner).as_posix(): entry for inner, entry in inside.items()}
        elif match.is_file():
            files[name.as_posix()] = _file(match)
    files.pop(".", None)
    return files


def _file(path: Path) -> Entry:
    try:
        return Entry("file", path.read_bytes(), executable=bool(path.stat().st_mode & 0o100))
    except OSError as error:
        raise InputError(located(path, None, f"cannot be read: {error.strerror}.")) from None
