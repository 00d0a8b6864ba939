"""`pytest-openclaw evals`: have a model draft a skill's evals, and approve the drafts."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_openclaw.core.errors import InputError, TrialError
from pytest_openclaw.core.parsing import front_matter, located, read_text, shown
from pytest_openclaw.core.text import counted, printable
from pytest_openclaw.extensions.experiments.drafting import (
    DRAFT_FILE,
    EVALS_FILE,
    DraftRequest,
    approve,
    as_lines,
    draft,
    read_entries,
    save_draft,
)
from pytest_openclaw.plugin.state import options_of
from pytest_openclaw.run.options import Options


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    args, rest = parser.parse_known_args(argv)
    skill = args.skill.expanduser().absolute()
    skill = skill.parent if skill.name == "SKILL.md" else skill
    try:
        if args.command == "generate":
            return _generate(skill, args, rest)
        parser.parse_args(argv)
        if not (skill / DRAFT_FILE).exists():
            raise InputError(located(skill, None, f"it has no {DRAFT_FILE} to approve."))
        _approve(skill)
    except OSError as error:
        raise InputError(located(skill / "evals", None, f"{error.strerror}.")) from None
    except TrialError as error:
        print(f"ERROR: {printable(str(error))}", file=sys.stderr)
        return 1
    return 0


class _OptionsOnly:
    """A plugin that has pytest read the options and the ini file, and then stop."""

    options: Options | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        self.options = options_of(config)
        return 0


def _generate(skill: Path, args: argparse.Namespace, rest: list[str]) -> int:
    source, waiting = skill / "SKILL.md", skill / DRAFT_FILE
    if not (text := read_text(source)).strip():
        raise InputError(located(source, None, "it is empty."))
    if waiting.exists():
        problem = f"these drafts are still waiting. Delete them, or run: {_approval(skill)}"
        raise InputError(located(waiting, None, problem))
    if (skill / EVALS_FILE).exists():
        read_entries(skill / EVALS_FILE)  # Before anything is spent.
    reader = _OptionsOnly()
    model = [f"--openclaw-model={args.model}"] if args.model is not None else []
    code = pytest.main([str(skill), *model, *rest], plugins=[reader])
    if not reader.options:
        return int(code)
    made = draft(DraftRequest(text, args.triggers), reader.options, _warn)
    name = front_matter(text, "name")
    name = name if name and isinstance(name, str) else skill.resolve().name
    save_draft(skill, name, made.evals, made.model)
    print(*as_lines(made.evals), sep="\n")
    print(f"\nWritten by the model {printable(made.model)}. Cost: {made.usage.cost_label}.")
    if args.approve or _is_agreed(f"Add them to {shown(skill / EVALS_FILE)}? [y/N] "):
        _approve(skill)
    else:
        print(f"They are in {shown(waiting)}, and do not run. Edit them, then: {_approval(skill)}")
    return 0


def _warn(message: str) -> None:
    print(message, file=sys.stderr)


def _approval(skill: Path) -> str:
    return f"pytest-openclaw evals approve {shlex.quote(shown(skill))}"


def _is_agreed(question: str) -> bool:
    try:
        return sys.stdin.isatty() and input(question).strip().lower() in ("y", "yes")
    except (EOFError, KeyboardInterrupt):
        print()
        return False


def _approve(skill: Path) -> None:
    drafted = len(read_entries(skill / DRAFT_FILE)[1])
    added = approve(skill)
    known = f" It had the prompts of the other {drafted - added}." if added < drafted else ""
    target = shown(skill / EVALS_FILE)
    print(f"Added {counted(added, 'model-written eval')} to {target}.{known}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pytest-openclaw evals", allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True)
    generate = commands.add_parser(
        "generate",
        help="have a model draft evals from SKILL.md",
        epilog="A run's options for the endpoint, the key, prices and the budget also apply.",
        allow_abbrev=False,
    )
    approve = commands.add_parser(
        "approve", help=f"add {DRAFT_FILE} to {EVALS_FILE}", allow_abbrev=False
    )
    for command in (generate, approve):
        command.add_argument("skill", type=Path, help="the skill's folder")
    generate.add_argument("--model", metavar="ID", help="the model that writes them")
    generate.add_argument(
        "--triggers",
        action="store_true",
        help="draft five prompts that should load the skill and five that should not",
    )
    generate.add_argument("--approve", action="store_true", help="approve them without asking")
    return parser
