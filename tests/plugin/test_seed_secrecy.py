"""Ways in which a private edition could get out, other than in a board."""

import pytest

from pytest_openclaw.cases.variants import make_variants
from pytest_openclaw.core.editions import edition_of
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.run.pins import _digest
from pytest_openclaw.run.run import Run
from support.collecting import loaded
from support.project import SIMPLE_CASE


def test_no_sandbox_gets_the_seed_under_another_name(project, monkeypatch):
    monkeypatch.setenv("ALIAS", seed := "5" * 32)
    project.case("fruit")
    run = Run("now", project.collect(f"--openclaw-seed={seed}").options, print, keeps_files=False)
    with pytest.raises(InputError, match="ALIAS holds the seed"):
        run._check_variables(["ALIAS"])


def test_a_standing_boards_file_confirms_no_guess_at_a_variant(project):
    project.write("cases/core/fruit/variant.py", "def variant(random, workspace): return {}")
    case = loaded(project, SIMPLE_CASE)
    secret, guess = (
        next(make_variants(case, seed, [1])).model_copy(update={"edition": edition_of("secret")})
        for seed in ("secret", "guess")
    )
    assert secret.read_seed() == guess.read_seed()
    assert _digest(secret) != _digest(guess)
