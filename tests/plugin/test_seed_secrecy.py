"""Ways in which a private edition could get out, other than in a board."""

from pytest_openclaw.cases.variants import make_variants
from pytest_openclaw.core.editions import edition_of
from pytest_openclaw.run.pins import _digest
from support.collecting import loaded
from support.project import SIMPLE_CASE


def test_no_sandbox_gets_the_seed_under_another_name(project):
    project.env["ALIAS"] = seed = "5" * 32
    project.case("fruit", f"{SIMPLE_CASE}    env: [ALIAS]")
    run = project.pytest("cases", f"--openclaw-seed={seed}", "--openclaw-sandbox=local")
    assert run.code
    assert "ALIAS holds the seed" in run.output


def test_a_standing_boards_file_confirms_no_guess_at_a_variant(project):
    project.write("cases/core/fruit/variant.py", "def variant(random, workspace): return {}")
    case = loaded(project, SIMPLE_CASE)
    secret, guess = (
        next(make_variants(case, seed, [1])).model_copy(update={"edition": edition_of("secret")})
        for seed in ("secret", "guess")
    )
    assert secret.read_seed() == guess.read_seed()
    assert _digest(secret) != _digest(guess)
