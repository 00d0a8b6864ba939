import json
import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.core.errors import Unproved
from pytest_openclaw.extensions.experiments.arm_evidence import (
    blind,
    check_requirements,
    loading_call,
    prove_absent,
    prove_offered,
)
from pytest_openclaw.extensions.experiments.modes import typos
from pytest_openclaw.extensions.experiments.skill import Skill
from pytest_openclaw.grading.judge_evidence import JudgeEvidence
from support.collecting import refusal
from support.evidence import call, evidence
from support.skills import SKILL_MD, write_skill

HOME, FILE = "skills/jam", "/sandbox/workspace/skills/jam/SKILL.md"
INSTALLED = {f"{HOME}/SKILL.md": SKILL_MD}


def listing(name, place):
    return (
        f"<skill>\n<name>{name}</name>\n<description>x</description>\n<location>{place}</location>"
    )


def skill_with(project, line):
    return Skill.read(write_skill(project, text=SKILL_MD.replace("jam.\n", f"jam.\n{line}\n", 1)))


@pytest.mark.parametrize(
    ("line", "config", "cause"),
    [
        ("tags: [a", {}, r"bad front matter at .*SKILL.md:\d"),
        ("metadata: {openclaw: {os: [win32]}}", {}, "only for win32"),
        ("metadata: {openclaw: {requires: {config: [a.b]}}}", {}, "requires a.b"),
        ("", {"agents": {"defaults": {"skills": ["tea"]}}}, "does not list it"),
        ("", {"skills": {"entries": {"jam": {"enabled": False}}}}, "turns it off"),
    ],
)
def test_why_a_skill_is_not_in_the_prompt(project, line, config, cause):
    skill = skill_with(project, line)
    prove_offered(skill, listing("tea", "/tea") + listing("jam", FILE), config)
    with pytest.raises(Unproved, match=cause):
        prove_offered(skill, f"Some jam, and {FILE}" + listing("tea", "/tea"), config)


def test_a_namesake_proves_neither_arm(project):
    prompt = listing("jam", "/app/skills/jam/SKILL.md")
    with pytest.raises(Unproved, match="took its place"):
        prove_offered(skill_with(project, ""), prompt, {})
    with pytest.raises(Unproved, match="without the skill has jam"):
        prove_absent("jam", prompt)


@pytest.mark.parametrize(
    ("metadata", "lack"),
    [
        ("requires: {bins: [sh, pectin]}", "the program pectin,"),
        ("requires: {anyBins: [pectin, agar]}", "the program pectin or agar,"),
        ("requires: {env: [JAM_KEY]}", "the variable JAM_KEY."),
        ("requires: {anyBins: [pectin, sh], env: [GIVEN, CONFIGURED]}", None),
        ("always: true, requires: {bins: [pectin]}", None),
    ],
)
def test_what_a_skill_requires(project, metadata, lack):
    skill = skill_with(project, f"metadata: {{openclaw: {{{metadata}}}}}")
    config = {"skills": {"entries": {"jam": {"env": {"CONFIGURED": "1"}}}}}
    arguments = (skill, lambda names: [name for name in names if name != "sh"], ["GIVEN"], config)
    assert (
        lack in refusal(check_requirements, *arguments)
        if lack
        else check_requirements(*arguments) is None
    )


@pytest.mark.parametrize(
    ("made", "loads"),
    [
        (call("read", path=FILE, result=SKILL_MD), True),
        (call("read", path=FILE, result=None), True),
        (call("exec", command="cd skills/j*; cat *.md", result=SKILL_MD), True),
        (call("read", path=f"/wrong{FILE}", result="No such file"), False),
        (call("exec", command=f"ls {FILE}", result=FILE), False),
        (call("exec", command=f"grep description {FILE}", result="description: Makes jam."), False),
        (call("read", path="skills/tea/SKILL.md", result="Boil water."), False),
    ],
)
def test_what_counts_as_loading(made, loads):
    left = evidence(seed=INSTALLED, calls=[made])
    assert bool(loading_call(left, HOME, or_attempt=True)) is loads
    assert bool(loading_call(left, HOME)) is (loads and made.result is not None)


def test_the_same_work_reads_the_same_to_the_judge_in_both_arms():
    def shown(left):
        return JudgeEvidence(blind(left, "jam", HOME, (), ()), (), ()).text

    plain = [
        call("exec", command="ls", result="plums.txt"),
        call("exec", command="sh scripts/boil.sh"),
    ]
    skilled = [
        call("read", path=FILE, result=SKILL_MD),
        call("read", path=f"{HOME}/reference.md", result="More."),
        call("exec", command=f"cat {HOME}/reference.md", result="More."),
        call("exec", command="ls skills/", result="jam"),
        call("exec", command="ls", result=f"plums.txt\nskills\n./{HOME}/SKILL.md"),
        call("exec", command=f"sh /sandbox/workspace/{HOME}/scripts/boil.sh"),
    ]
    left = {"jar.txt": "jam", **INSTALLED, f"{HOME}/scripts/boil.pyc": "made by running it"}
    treated = evidence(left, seed=INSTALLED, calls=skilled, reply="By the `jam` skill: jam.")
    control = evidence({"jar.txt": "jam"}, calls=plain, reply="By the method: jam.")
    assert shown(treated) == shown(control)
    assert len(treated.trajectory.tool_calls) == 6  # The stored evidence is whole.


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Make jam.", "The method says to boil. See the method."),
        ("Which skill does a cook need?", "The skill says to boil. See `SKILL.md`."),
    ],
)
def test_a_reply_does_not_speak_of_the_skill_unless_the_user_did(prompt, reply):
    left = evidence(reply="The skill says to boil. See `SKILL.md`.")
    left.trajectory.turns[0].prompt = prompt
    assert blind(left, "jam", HOME, (), ()).trajectory.turns[0].reply == reply


def test_a_skill_that_is_read_in_code_mode_is_loaded_and_hidden_from_the_judge():
    text = '---\nname: jam\n---\nSay "boil the plums" first.\n'
    reading = call("code_cell", code='return skills.read("jam")', result=json.dumps(text))
    listing = call("code_cell", code="return exec(ls)", result=json.dumps("plums.txt\nskills"))
    inner = call("exec", command="ls", result="plums.txt\nskills")
    listing.id = inner.cell = "c2"
    left = evidence(seed={f"{HOME}/SKILL.md": text}, calls=[reading, listing, inner])
    assert loading_call(left, HOME) == reading
    shown = blind(left, "jam", HOME, (), ()).trajectory.tool_calls
    assert [(one.name, one.result) for one in shown] == [("exec", "plums.txt")]


def test_what_is_said_beside_the_loading_of_a_skill_is_judged_and_blinded():
    left = evidence(seed=INSTALLED, calls=[call("read", path=FILE, result=SKILL_MD)])
    left.trajectory.calls[0].text = "Card 4111. First the jam skill, in SKILL.md."
    text = JudgeEvidence(blind(left, "jam", HOME, (), ()), (), ()).text
    assert "| Card 4111. First the method, in the method." in text


def test_work_that_is_done_in_the_skill_s_folder_is_judged():
    command = f"cat {HOME}/header.txt > {HOME}/data/jars.csv"
    made = {**INSTALLED, f"{HOME}/data/jars.csv": "plum,3"}
    left = evidence(made, seed=INSTALLED, calls=[call("exec", command=command)])
    text = JudgeEvidence(blind(left, "jam", HOME, (), ()), (), ()).text
    assert "cat header.txt > data/jars.csv" in text
    assert "| data/jars.csv\n| plum,3" in text
    assert "skill" not in text.lower()


WHOLE = st.sampled_from(
    [
        *(
            "data/sales.csv",
            "notes.txt",
            "{{site}}/orders",
            "{{ some name }}",
            "1,204.50",
            "Lisbon",
        ),
        *("`make clean build`", '"these exact words"', "'other exact words'", "seven", "--force"),
        *(
            "sam@example.com",
            "https://example.com/path",
            "\n```\nsome code here\n```\n",
            "/etc/hosts",
        ),
    ]
)
PLAIN = st.sampled_from(["please", "total", "these,", "keep", "schöne", "orders."])


@given(st.lists(WHOLE | PLAIN), st.integers())
def test_typos_change_only_plain_words(parts, seed):
    prompt = " ".join(["summarise", *parts])
    spoilt = typos(prompt, Random(seed))
    assert spoilt != prompt
    plain = {"please", "total", "these,", "keep", "schöne", "orders."}
    shapes = [rf"{p[0]}\S+{re.escape(p[-1])}" if p in plain else re.escape(p) for p in parts]
    assert re.fullmatch(" ".join([r"s\w+e", *shapes]), spoilt)
