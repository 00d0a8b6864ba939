"""docs/skills.md, and the skill with which an agent drives this tool."""

import re
import shlex

import pytest

from pytest_openclaw.cli import evals, main
from pytest_openclaw.extensions.experiments.experiment import MODES
from pytest_openclaw.extensions.experiments.skill import Skill
from pytest_openclaw.plugin.options import OPTIONS
from pytest_openclaw.results.significance import fewest_trials
from support.manual import page
from support.project import CHECKOUT
from support.records import billed
from support.verdicts import Lab

DRIVER = CHECKOUT / "skills" / "pytest-openclaw"
TEXTS = {
    "skill": (DRIVER / "SKILL.md").read_text(),
    "page": page("skills.md#draft-evals-with-a-model") + page("skills.md#read-the-verdict"),
}


def commands(text):
    return [shlex.split(line) for line in re.findall(r"(?:^ *|`)(pytest[ -][^`\n]+)", text, re.M)]


@pytest.mark.parametrize("name", TEXTS)
def test_the_commands_and_options_exist(name):
    own = {"--model", "--trials"}
    flags = set(re.findall(r"(?<![\w-])--[a-z][\w-]+", TEXTS[name])) - own
    assert flags
    for program, command, *rest in (one for one in commands(TEXTS[name]) if len(one) > 1):
        if command == "evals":
            evals._parser().parse_args([arg for arg in rest if "--openclaw" not in arg])
        elif program == "pytest-openclaw" and command == "merge":
            with pytest.raises(SystemExit, match="0"):
                main([command, "--help"])
        elif program == "pytest-openclaw":
            assert (CHECKOUT / f"pytest_openclaw/plugin/{command}.py").exists()
    for flag in flags:
        if flag.removeprefix("--openclaw-") not in OPTIONS:
            evals._parser().parse_args(["generate", "jam", flag])


def test_the_skill_is_sound_knows_every_mode_and_caps_what_it_spends():
    assert Skill.read(DRIVER).checked().name == DRIVER.name
    cells = re.findall(r"^ *\| .*\? \| (.*?) \|", TEXTS["skill"], re.M)
    assert set(re.findall(r"`(.*?)`", " ".join(cells))) == set(MODES)
    paid = [one for one in commands(TEXTS["skill"]) if "--model" in one]
    assert len(paid) == 3
    assert all({"--openclaw-dry", "--openclaw-budget=CAP"} & {*one} for one in paid)


def test_the_page_shows_what_is_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lab = Lab(with_skill="110 " * 4, without_skill="100 " * 4)
    for one in lab.records:
        size = 3 if one.contestant.arm == "with_skill" else 2
        one.attempts[0].usage = billed(size / 100, input_tokens=size * 900)
        one.attempts[0].agent_seconds = size
    made = lab.report(tmp_path)
    assert f"= {made.title} =" in TEXTS["page"]
    assert "\n".join(made.lines) in TEXTS["page"]
    assert [fewest_trials(count) for count in range(1, 7)] == [4, 3, 2, 2, 2, 1]
