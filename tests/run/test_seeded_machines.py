"""Machines and shards agree on their variants, or are refused. No gateway starts."""

import pytest

from pytest_openclaw.core.editions import SEED_VARIABLE, edition_of
from support.machines import machine, on

SEED = "5eed0123456789abcdef0123456789ab"


@pytest.fixture
def varied(project):
    """Its trials are skipped, for the variable that they lack, but have their records."""
    project.case("a", "prompt: Say {{n}}.\nchecks: [{reply: true, number: '{{n}}'}]\nenv: NOT_SET")
    project.write("cases/a/variant.py", "def variant(random, _): return {'n': random.random()}")
    return project


def test_a_worker_elsewhere_gets_the_controllers_seed(varied):
    with machine(varied, "far", **{SEED_VARIABLE: "its own"}) as far:
        varied.env[SEED_VARIABLE] = SEED
        run = varied.pytest(*on(far), "--tx=popen", "--model=noop,reference")
    [(edition, variant)] = {(r["case"]["edition"], r["case"]["variant"]) for r in run.records}
    assert (len(run.records), edition, bool(variant)) == (2, edition_of(SEED), True)


def test_shards_of_two_editions_are_not_merged(varied):
    for number, seed in enumerate([SEED, SEED[::-1]], start=1):
        own = [
            f"--openclaw-shard={number}/2",
            f"--openclaw-out={number}",
            f"--openclaw-seed={seed}",
        ]
        varied.pytest("--trials=2", *own)
    assert "differ in the seed. " in varied.command("merge", "1", "2").output
