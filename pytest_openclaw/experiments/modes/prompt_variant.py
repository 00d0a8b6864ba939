"""Is this wording of the skill better than another?"""

import json
import re
from dataclasses import replace
from pathlib import Path

from pytest_openclaw.errors import InputError
from pytest_openclaw.experiments.arm import Arm
from pytest_openclaw.experiments.design import Design, Given
from pytest_openclaw.experiments.evals import load_prompts
from pytest_openclaw.experiments.modes.regression import what_differs
from pytest_openclaw.experiments.skill import FRONT_MATTER, SKILL_FILE, Skill
from pytest_openclaw.inputs.document import located, read_text, shown
from pytest_openclaw.results.experiment import Comparison
from pytest_openclaw.workspace.tree import Entry

_DESCRIPTION = re.compile(r"""^["']?description["']?[ \t]*:.*\n(?:(?:[ \t].*)?\n)*""", re.MULTILINE)


def design(given: Given) -> Design:
    current, variant = two_wordings(given)
    return Design(
        arms=[
            Arm("current", "the skill as it is", current),
            Arm("variant", f"the skill worded as in {given.against}", variant),
        ],
        comparisons=[Comparison(candidate="current", control="variant")],
        load=load_prompts,
        notes=[what_differs(current, variant)],
        uses_against=True,
    )


def two_wordings(given: Given) -> tuple[Skill, Skill]:
    if not given.against:
        raise InputError(
            f"The mode {given.mode} needs a wording to compare with: --openclaw-against takes "
            f"another {SKILL_FILE}, or a file that holds only a description."
        )
    path = given.base / Path(given.against).expanduser()
    if not (text := read_text(path)).strip():
        raise InputError(located(path, None, "this file is empty."))
    current = given.skill.without_place(path)
    if not text.lstrip().startswith("---"):
        text = _described_as(current.text.replace("\r", "\n"), " ".join(text.split()))
    variant = current.with_file(SKILL_FILE, Entry("file", text.encode()))
    return current, replace(variant, origin=shown(path)).checked()


def _described_as(text: str, description: str) -> str:
    front = FRONT_MATTER.match(text)
    assert front
    line = f"description: {json.dumps(description, ensure_ascii=False)}\n"
    return _DESCRIPTION.sub(lambda _: line, front[0], count=1) + text[front.end() :]
