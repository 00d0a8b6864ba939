"""Seeds, and the editions that they make of a suite. Light to import."""

import os

from pytest_openclaw.core.text import digest

SEED_VARIABLE = "PYTEST_OPENCLAW_SEED"
SEED_LENGTH = 32
"""Of a generated one, in hexadecimal digits: 128 bits."""


def new_seed() -> str:
    return os.urandom(SEED_LENGTH // 2).hex()


def edition_of(seed: str | None) -> str | None:
    """All that is ever stored or shown of a seed. None is the public edition."""
    return None if seed is None else digest("edition", seed)[:16]


def describe_edition(edition: str | None) -> str:
    return f"private edition {edition}" if edition else "the public edition"


def trial_seed(seed: str | None, case_id: str, trial: int) -> str:
    """What a case's code is given. The edition's seed cannot be worked out from it."""
    return digest("variant", seed, case_id, trial)


def how_to_choose(edition: str | None) -> str:
    verb = "Give its seed with" if edition else "Leave out"
    return f"{verb} --openclaw-seed {'or' if edition else 'and'} {SEED_VARIABLE}."
