"""`pytest-openclaw`: the jobs that are not a test run.

Those that need the cases are pytest with one more plugin, so they read the same options, ini file
and conftest.py. Each of the others is a module here with a `main`.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from pytest_openclaw.core.errors import NOT_ON_WINDOWS, InputError, is_windows

_USAGE_ERROR = 4  # As pytest's.
_COMMANDS = {
    "report": "build one board and its pages from stored runs",
    "compare": "say whether one run or model is better or worse than another",
    "show": "print one trial",
    "merge": "join the results of shards into one run",
    "evals": "generate, approve: have a model draft a skill's evals",
    "agent": "import: copy your own OpenClaw agent into agents/",
    "case": "from-session: make a regression case from a real conversation",
    "upgrade-check": "say whether a later OpenClaw is safe for your agent",
    "init": "make a project with one case and agent, or with the shipped suite",
    "reference": "make a trial that passed its case's reference",
    "seat": "answer in the model's place, for a run of --model manual",
    "seed": "print a new seed for a private edition",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if list(argv[:1]) == ["seat"] and not is_windows():  # Each move runs it, so it is quick.
        return _run_command("seat", argv[1:])
    from importlib.metadata import version

    import pytest

    from pytest_openclaw.plugin.options import repeated_option

    parser = argparse.ArgumentParser(
        prog="pytest-openclaw",
        description="Cases are run with `pytest cases/`. doctor, regrade and validate take its "
        "options.",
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
    validate = commands.add_parser(
        "validate", help="test cases' checks, with no model or key", allow_abbrev=False
    )
    validate.add_argument(
        "--play-cheats", action="store_true", help="run the cheats on real OpenClaw too"
    )
    for name, text in _COMMANDS.items():
        commands.add_parser(name, help=text, add_help=False)
    known, rest = parser.parse_known_args(argv)
    # pytest's own arguments are checked by the plugin.
    flags = ["--model", "--trial", "--id", "--name", "--case", "--order", "--min-score"]
    flags += ["--to", "--from", "--recordings"]
    flags += ["--should", "--search", "--session", "--message", "--history"]
    repeated = repeated_option(argv, flags if known.command in _COMMANDS else ["--run"])
    if problem := NOT_ON_WINDOWS if is_windows() else repeated:
        print(f"ERROR: {problem}", file=sys.stderr)
        return _USAGE_ERROR
    if known.command in _COMMANDS:
        return _run_command(known.command, rest)
    own = [f"--openclaw-regrade={known.run}"] if known.command == "regrade" else []
    own += ["--play-cheats"] if known.command == "validate" and known.play_cheats else []
    return int(pytest.main(["-p", f"pytest_openclaw.plugin.{known.command}", *own, *rest]))


def command_parser(name: str, description: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog=f"pytest-openclaw {name}", description=description, allow_abbrev=False
    )


def user_path(text: str) -> Path:
    """A shell leaves the ~ in --option=~/folder as it is."""
    return Path(text).expanduser()


def add_results_option(parser: argparse.ArgumentParser, purpose: str) -> None:
    from pytest_openclaw.plugin.state import DEFAULT_RESULTS

    parser.add_argument(
        "--openclaw-out",
        dest="results",
        type=user_path,
        default=DEFAULT_RESULTS,
        metavar="DIR",
        help=f"{purpose} (default {DEFAULT_RESULTS})",
    )


def _run_command(command: str, argv: Sequence[str]) -> int:
    from pytest_openclaw.core.text import printable

    try:
        return int(import_module(f"{__name__}.{command.replace('-', '_')}").main(argv))
    except InputError as error:
        print(f"ERROR: {printable(str(error))}", file=sys.stderr)
        return _USAGE_ERROR
