"""`pytest-openclaw seed`: a new seed for a private edition."""

import argparse
import sys
from collections.abc import Sequence

from pytest_openclaw.core.editions import SEED_VARIABLE, describe_edition, edition_of, new_seed


def main(argv: Sequence[str]) -> int:
    description = "Print a new seed of 128 bits. It is stored nowhere, so keep it as a secret."
    argparse.ArgumentParser(prog="pytest-openclaw seed", description=description).parse_args(argv)
    print(seed := new_seed())
    print(
        f"That is the seed of {describe_edition(edition_of(seed))}. Keep it: it is stored nowhere, "
        f"and a resume or regrade needs it. Give it as {SEED_VARIABLE} or with --openclaw-seed.",
        file=sys.stderr,
    )
    return 0
