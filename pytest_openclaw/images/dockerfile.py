"""A user's Dockerfile: what it starts from, and the files that it copies."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pytest_openclaw.errors import InputError
from pytest_openclaw.images.context import copied
from pytest_openclaw.inputs.document import MAX_BYTES, located, read_bytes
from pytest_openclaw.text import decode, digest
from pytest_openclaw.workspace.tree import Entry, Tree, tree_digest


@dataclass(frozen=True)
class Dockerfile:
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
