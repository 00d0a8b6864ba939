"""`pytest-openclaw`: the jobs that are not a test run.

Each is pytest with one more plugin, so it reads the same options, ini file and conftest.py.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

import pytest


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="pytest-openclaw",
        description="Cases are run with `pytest cases/`. Each command here takes pytest's options.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=version("pytest-openclaw"))
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "doctor", help="check the set-up and say how to mend it", allow_abbrev=False
    )
    regrade = commands.add_parser(
        "regrade", help="grade a stored run again, without running an agent", allow_abbrev=False
    )
    regrade.add_argument("--run", default="latest", help="a folder name under runs/ (the latest)")
    known, rest = parser.parse_known_args(sys.argv[1:] if argv is None else argv)
    own = [f"--openclaw-regrade={known.run}"] if known.command == "regrade" else []
    return int(pytest.main(["-p", f"pytest_openclaw.plugin.{known.command}", *own, *rest]))
