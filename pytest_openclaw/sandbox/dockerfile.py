"""A user's Dockerfile, and the files that it copies into the image."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import MAX_BYTES, located, read_bytes
from pytest_openclaw.core.text import decode, digest, quoted
from pytest_openclaw.core.workspace import (
    FOLDER,
    MAX_ENTRIES,
    MAX_TOTAL_BYTES,
    Entry,
    Tree,
    tree_digest,
)

if TYPE_CHECKING:
    from docker.utils.build import PatternMatcher

_CLUTTER = ("**/.DS_Store", "**/__pycache__")
_PRIVATE = {
    r"case\.ya?ml": "the case's checks",
    r"\.env(\.(?!example|sample|template).+)?": "your secrets",
}


@dataclass(frozen=True)
class Dockerfile:
    """A parsed Dockerfile: what it starts from, and the files that it copies."""

    path: Path = field(compare=False)
    text: str = field(compare=False)
    files: Tree = field(compare=False, repr=False)
    base: str | None
    """The image that its FROM names. Without one, it adds to the run's image."""
    other_images: tuple[str, ...]
    """Those of its other stages, and those that it copies from."""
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
    named: list[str] = []
    base = None
    for line, name, words in instructions:
        plain = [word for word in words if not word.startswith("--")]
        if name == "FROM" and plain:
            if "$" in plain[0]:
                problem = "name the image itself, or leave FROM out to add to the run's image."
                raise InputError(located(path, line, problem))
            base = stages.get(plain[0].lower(), plain[0])
            stages |= {alias.lower(): base for alias in plain[2:]}
            named.append(base)
        elif name == "COPY" and (origins := [word for word in words if word.startswith("--from=")]):
            origin = origins[0].removeprefix("--from=").strip("\"'")
            named += [] if origin.isdigit() else [stages.get(origin.lower(), origin)]
        elif name in ("COPY", "ADD"):
            for source in _paths(plain)[:-1]:
                files |= {} if "://" in source else copied(path, line, source)
    others = tuple(image for image in dict.fromkeys(named) if image not in (base, "scratch"))
    return Dockerfile(path, text, files, base, others, digest(text, tree_digest(files)))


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


def copied(dockerfile: Path, line: int, source: str) -> Tree:
    """Only what is copied is sent, so that a change to another file rebuilds nothing."""
    folder, pattern = dockerfile.parent, posixpath.normpath(source.lstrip("/"))

    def refuse(problem: str) -> InputError:
        return InputError(located(dockerfile, line, f"{quoted(source)} {problem}"))

    matches = [folder] if pattern == "." else sorted(folder.glob(re.sub(r"\*+", "*", pattern)))
    if not matches:
        raise refuse("is not beside the Dockerfile.")
    ignored, room = _read_dockerignore(folder), MAX_TOTAL_BYTES
    files: dict[str, Entry] = {}
    try:
        for path in (path for match in matches for path in _walk(match, folder, ignored)):
            name, real = path.relative_to(folder).as_posix(), path.resolve()
            if pattern.startswith("../") or not real.is_relative_to(folder.resolve()):
                raise refuse(f"leads out of the Dockerfile's folder, at {name}.")
            if path.is_file() and (what := _private(path.name) or _private(real.name)):
                advice = "Name the files to copy, or list that one in .dockerignore."
                raise refuse(f"would show the agent {what}, in {name}. {advice}")
            room -= path.stat().st_size if path.is_file() else 0
            if room < 0 or len(files) > MAX_ENTRIES:
                raise refuse(f"is over {MAX_ENTRIES:,} entries or {MAX_TOTAL_BYTES // 2**20} MB.")
            if path.is_symlink() and path not in matches:
                files[name] = Entry("link", note=str(path.readlink()))
            elif path.is_dir():
                files[name] = FOLDER
            elif path.is_file():
                files[name] = Entry("file", path.read_bytes(), bool(path.stat().st_mode & 0o100))
            else:
                raise refuse(f"holds {name}, which is not a file, a folder or a link.")
    except (OSError, RuntimeError) as error:  # The latter is for a loop of links.
        raise refuse(f"cannot be read: {error}.") from None
    if not files:
        raise refuse("is left out by .dockerignore.")
    files.pop(".", None)
    return files


def _private(name: str) -> str | None:
    return next((what for form, what in _PRIVATE.items() if re.fullmatch(form, name.lower())), None)


def _read_dockerignore(folder: Path) -> "PatternMatcher":
    from docker.utils.build import PatternMatcher

    file = folder / ".dockerignore"
    lines = map(str.strip, decode(read_bytes(file)).splitlines() if file.is_file() else [])
    return PatternMatcher([*_CLUTTER, *(line for line in lines if not line.startswith("#"))])


def _walk(path: Path, folder: Path, ignored: "PatternMatcher") -> Iterator[Path]:
    """A link is followed only when it is `path` itself."""
    name = path.relative_to(folder).as_posix()
    if path == folder or not _matches(ignored, name):
        yield path
    elif not any(
        one.exclusion and one.cleaned_pattern.startswith(name) for one in ignored.patterns
    ):
        return
    for inner in sorted(path.iterdir()) if path.is_dir() else ():
        if not inner.is_symlink():
            yield from _walk(inner, folder, ignored)
        elif not _matches(ignored, inner.relative_to(folder).as_posix()):
            yield inner


def _matches(ignored: "PatternMatcher", name: str) -> bool:
    return ignored.matches(name)  # type: ignore[arg-type]  # The stub is wrong.
