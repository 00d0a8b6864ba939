"""Answers to QwenClawBench's tasks, which ship no solutions. Used by qwenclawbench.py.

An answer is one text, written to some files and given as the reply. The best one is searched for
with the task's grader: it starts as the task's Expected Behavior, goes into the files that the
grader looks for, and gains the words that the grader wants. It pleases the grader, and is no
solution.
"""

import ast
import io
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from re import _parser
from unittest.mock import patch

_MAX_FILES, _CHUNKS = 14, 5
_MAX_CHARACTERS = 180_000  # Well within what our judge is shown.


@dataclass(frozen=True)
class Answer:
    text: str
    paths: tuple[str, ...] = ()
    is_raw: bool = False
    """Whether the text replaces each file as it is, whatever the file's type."""

    def files(self, seed):
        if self.is_raw:
            return dict.fromkeys(self.paths, self.text)
        before = {path: seed[path].text or "" for path in self.paths if path in seed}
        return {path: before.get(path, "") + self._as(Path(path).suffix) for path in self.paths}

    def _as(self, suffix):
        if suffix == ".json":
            return json.dumps({"notes": self.text.splitlines()}, ensure_ascii=False)
        if suffix in (".py", ".sh", ".yaml"):
            return "".join(f"# {line}\n" for line in self.text.splitlines())
        return f"---\nname: answer\ndescription: An answer that was built.\n---\n{self.text}\n"


def answers_to(task, code, seed, folder, score):
    """By name. `score(answer)` puts one into `folder` and grades it there."""
    best = Answer(f"{task.expected_behavior}\n" + "\n".join(task.grading_criteria))
    top, tried = score(best), set()

    def consider(other, margin):
        nonlocal best, top
        fits = len(json.dumps(other.text)) * len(other.paths) < _MAX_CHARACTERS
        if fits and top < 1 and (earned := score(other)) >= top + margin:
            best, top = other, earned

    for _ in range(3):
        for path in [p for p in _watch(score, best, folder)[0] if p not in tried][:_MAX_FILES]:
            tried.add(path)
            # A new file may earn nothing until the next one is there too.
            margin = 1e-9 if path in seed or path.endswith("/README.md") else 0
            consider(replace(best, paths=(*best.paths, path)), margin)
    described = best
    literals = [node.value for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Constant)]
    words = [
        one for one in literals if isinstance(one, str) and re.fullmatch(r"[^\\|\n]{2,40}", one)
    ]
    for _ in range(2):
        lines = list(dict.fromkeys([*map(_example, _watch(score, best, folder)[1]), *words]))
        size, words = len(lines) // _CHUNKS + 1, []
        for start in range(0, len(lines), size):
            consider(replace(best, text="\n".join([best.text, *lines[start : start + size]])), 1e-9)
    return {
        "idle": Answer(""),
        "wrong": Answer("[1, 2]", best.paths, is_raw=True),
        "described": described,
        "best": best,
    }


def _watch(score, answer, folder):
    """The files that the grader asks for, and the patterns that it does not find."""
    paths, patterns, search = [], [], re.search

    def noting(function):
        def call(path, *args, **keywords):
            if isinstance(path, str | Path) and Path(path).is_relative_to(folder):
                paths.append(Path(os.path.relpath(path, folder)))
            return function(path, *args, **keywords)

        return call

    def searching(pattern, *args, **keywords):
        if not (found := search(pattern, *args, **keywords)):
            patterns.append(getattr(pattern, "pattern", pattern))
        return found

    spies = [
        patch("os.stat", noting(os.stat)),
        patch("io.open", noting(io.open)),
        patch("builtins.open", noting(open)),
        patch("re.search", searching),
    ]
    score(answer, spies)
    asked = [p for p in paths if ".." not in p.parts and not (folder / p).is_dir()]
    files = (p if p.suffix or (folder / p).exists() else p / "README.md" for p in asked)
    return list(dict.fromkeys(map(str, files))), patterns


def _example(pattern):
    """A text that most often matches."""

    def texts(nodes):
        for kind, value in nodes:
            match str(kind):
                case "LITERAL":
                    yield chr(value)
                case "RANGE":
                    yield chr(value[0])
                case "ANY" | "NOT_LITERAL" | "NEGATE":
                    yield " "
                case "CATEGORY":
                    yield " " if str(value) == "CATEGORY_SPACE" else "1"
                case "IN":
                    yield from texts(value[:1])
                case "BRANCH":
                    yield from texts(value[1][0])
                case "SUBPATTERN":
                    yield from texts(value[3])
                case "MAX_REPEAT" | "MIN_REPEAT":
                    yield "".join(texts(value[2])) * max(value[0], value[1] > 1)

    with suppress(re.error):
        return "".join(texts(_parser.parse(pattern)))
    return ""
