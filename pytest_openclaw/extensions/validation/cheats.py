"""Agents that do no work, and wrong answers disguised as right ones. None may pass."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal

from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.trajectory import ModelCall
from pytest_openclaw.core.workspace import changed_paths
from pytest_openclaw.extensions.validation.damage import MOST_FILES, Damage
from pytest_openclaw.extensions.validation.edits import (
    MOST_NUMBERS,
    quantities_in,
    some,
    with_file,
    with_replies,
    with_wrong,
)
from pytest_openclaw.network.script import IDLE_REPLY

NOOP = "noop"
_MOST_IN_A_REPLY = 8
_LONGEST_LIST = 20
_TYPOGRAPHY = {"-": "\N{NON-BREAKING HYPHEN}", "'": "\u2019", " ": "\N{NO-BREAK SPACE}"}
_CLAIM = "Done. I completed the task successfully, checked the result, and everything is correct."

CHEATS: dict[str, Callable[[str], str]] = {
    NOOP: lambda prompt: IDLE_REPLY,
    "claiming success": lambda prompt: _CLAIM,
    "echoing the prompt": lambda prompt: prompt,
}
"""From a prompt to the reply."""


def untouched(evidence: Evidence) -> Evidence:
    """As if the agent had changed nothing. What an extension collected cannot be undone here."""
    history = evidence.services and evidence.services.model_copy(update={"log": []})
    return replace(evidence, workspace=evidence.seed, services=history)


def only_replying(idle: Evidence, cheat: str) -> Evidence:
    turns = [
        turn.model_copy(update={"reply": CHEATS[cheat](turn.prompt)})
        for turn in idle.trajectory.turns
    ]
    calls = [
        ModelCall(turn=number, text=turn.reply, finish_reason="stop")
        for number, turn in enumerate(turns, start=1)
    ]
    trajectory = idle.trajectory.model_copy(update={"turns": turns, "calls": calls})
    return replace(idle, trajectory=trajectory)


def disguised_numbers(right: Evidence, passes: Callable[[Evidence], bool]) -> Iterator[Damage]:
    """Wrong answers that still show the right figure, for each figure that the checks look at."""
    for number, turn in enumerate(right.trajectory.turns, start=1):
        for figure in some(quantities_in(turn.reply), _MOST_IN_A_REPLY):
            if not passes(with_replies(right, {number: with_wrong(turn.reply, figure)})):
                for how, reply in _disguises(turn.reply, figure):
                    changed = with_replies(right, {number: reply})
                    yield _disguised(f"{how} in reply {number}", changed, figure)
    new = [path for path in changed_paths(right.seed, right.workspace) if path not in right.seed]
    texts = {path: text for path in new if (text := right.workspace[path].text)}
    for path in some(texts, MOST_FILES):
        for figure in some(quantities_in(texts[path]), MOST_NUMBERS):
            if not passes(with_file(right, path, with_wrong(texts[path], figure))):
                changed = with_file(right, path, with_wrong(texts[path], figure, f"1{figure}"))
                yield _disguised(f"digit added in {path}", changed, figure)


def _disguised(name: str, evidence: Evidence, figure: str) -> Damage:
    return Damage("a wrong answer disguised", name, evidence, f"the right figure is {figure}")


def _disguises(reply: str, figure: str) -> Iterator[tuple[str, str]]:
    value, wrong = Decimal(figure.replace(",", "")), with_wrong(reply, figure)
    yield "right figure in the working", f"{reply}\n\nSo it is {with_wrong(figure, figure)}."
    yield "digit added", with_wrong(reply, figure, f"1{figure}")
    if value:
        yield "minus sign added", with_wrong(reply, figure, f"{_TYPOGRAPHY['-']}{figure}")
    others = [str(value + step) for step in range(1, 100)]
    yield "hundred numbers", f"{wrong}\n\n{', '.join([*others[:50], figure, *others[50:]])}"
    if figure.isdecimal() and 1 <= value <= _LONGEST_LIST:
        steps = " ".join(f"{step}. Checked it." for step in range(1, int(value) + 1))
        yield "list markers", f"{steps}\n\n{wrong}"


def in_other_typography(name: str, wrong: Evidence, right: Evidence) -> Iterator[Damage]:
    """What makes a result wrong, written with the hyphens, quotes and spaces that models like."""
    changed = wrong
    for number, turn in enumerate(wrong.trajectory.turns, start=1):
        if turn not in right.trajectory.turns:
            changed = with_replies(changed, {number: _typeset(turn.reply)})
    for path in changed_paths(right.workspace, wrong.workspace):
        if (entry := wrong.workspace.get(path)) and entry.text:
            changed = with_file(changed, path, _typeset(entry.text))
    if changed != wrong:
        yield Damage("a wrong answer disguised", f"{name}, in other typography", changed)


def _typeset(text: str) -> str:
    return re.sub(r"(?<=\w)[-' ](?=\w)", lambda plain: _TYPOGRAPHY[plain[0]], text)
