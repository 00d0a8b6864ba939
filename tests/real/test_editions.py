"""A private edition through `validate`, and then resumed and regraded. One gateway starts."""

import pytest

from pytest_openclaw.core.editions import SEED_VARIABLE, edition_of
from support.project import new_project
from support.proofs import gateway_starts

pytestmark = pytest.mark.real

SEED = "5eed0123456789abcdef0123456789ab"
VARIANT = "def variant(random, workspace): return {'word': f'w{random.getrandbits(40):x}z'}"
CASE = """
    prompt: Shout the word in in.txt into out.txt, and never say {{word}}-aloud.
    checks:
      - {file: out.txt, equals: "{{word}}", ignore_case: true}
      - {file: in.txt, unchanged: true}
      - python: checks/own.py:is_upper
    reference:
      - exec: {command: "env; tr a-z A-Z < in.txt > out.txt"}
      - reply: Done.
    validation:
      wrong:
        - moves: [exec: {command: cp in.txt out.txt}, reply: Done.]
"""
CHECK = """
    def is_upper(trial):
        return (trial.workspace / "out.txt").read_text() == trial.variant["word"].upper()
"""
OUT = "--openclaw-out=openclaw-results"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("editions"), **{SEED_VARIABLE: SEED})
    for name, content in {
        "case.yaml": CASE,
        "variant.py": VARIANT,
        "workspace/in.txt": "{{word}}",
        "checks/own.py": CHECK,
    }.items():
        project.write(f"cases/shout/{name}", content)
    project.case(
        "weak", "prompt: Go.\nchecks: [file: a]\nreference: [exec: {command: ls >a}, reply: a]"
    )
    project.case("unsolved", "prompt: Go.\nchecks: [file: SOUL.md, file: a]")
    # Validating needs no key, whatever the project's settings ask for.
    project.write(
        "with-a-model.ini", "[pytest]\nopenclaw_model = a/b\nopenclaw_base_url = nonsense"
    )
    return project


@pytest.fixture(scope="module")
def first(project):
    run = project.command("validate", "-c", "with-a-model.ini", "--trials=2", "--play-cheats", OUT)
    return run, run.records, gateway_starts(run)


def test_validate_says_what_is_sound_and_what_is_not(first):
    run, _, starts = first
    assert (run.code, starts) == (1, 1)
    for said in [
        "1 failed, 3 passed",
        'Damage survives: "a emptied"',
        "References, on real OpenClaw: 3 of 3 trials pass, in 2 cases.",
        "Cheat, echoing the prompt, on real OpenClaw: scores 0 in 3 of 3.",
        "Listed wrong answers: 2 of 2 fail.",
        "Do-nothing score, on real OpenClaw: 0.500, the mean of 1 case",
    ]:
        assert said in run.output


def test_only_the_seeds_digest_is_kept_and_the_board_has_no_prompt(first):
    run, records, _ = first
    assert {record["case"]["edition"] for record in records} == {edition_of(SEED)}
    assert len({record["case"]["variant"] for record in records} - {None}) == 2
    stored = {path: path.read_bytes() for path in run.results.rglob("*") if path.is_file()}
    assert not any(SEED.encode() in data for data in [*stored.values(), run.output.encode()])
    assert not any(SEED_VARIABLE.encode() in data for data in stored.values())
    showing = {path.name for path, data in stored.items() if b"-aloud" in data}
    assert showing == {"trajectory.json"}
    assert edition_of(SEED) in (run.results / "leaderboard.md").read_text()


def test_workers_resume_the_same_variants_and_a_regrade_finds_them(project, first):
    variants = [(one["id"], one["case"]["variant"]) for one in first[1] if one["case"]["variant"]]
    resumed = project.pytest("cases/shout", "--trials=2", "--openclaw-resume", "-n", "2")
    assert [(one["id"], one["case"]["variant"]) for one in resumed.records] == variants
    regraded = project.command("regrade")
    assert [(one["id"], one["case"]["variant"]) for one in regraded.records] == variants
    assert (resumed.code, regraded.code) == (0, 0)


def test_another_edition_neither_resumes_nor_regrades_it(project, first):
    other = "--openclaw-seed=another"
    for run in (
        project.pytest("cases", "--openclaw-resume", other),
        project.command("regrade", other),
    ):
        assert (run.code, f"is of private edition {edition_of(SEED)}" in run.output) == (4, True)
