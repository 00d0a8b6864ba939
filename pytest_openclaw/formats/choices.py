"""The options that only the loaders of imported suites read."""

from pathlib import Path

from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.schema import Schema, Share, Text


class Choices(Schema):
    profile: Text | None = None
    pass_mark: Share | None = None
    suite: Path | None = None
    run_profile: Path | None = None
    evaluation_profile: Path | None = None
    python_hooks: bool = False
    tool_aliases: bool = False


class ChoiceError(InputError):
    """The fault is in an option, or in a file that many cases share, so it is reported once."""
