"""What a case with a variant.py carries: as it is collected, and once it is made for a trial."""

from typing import Any

from pydantic import SkipValidation

from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.inputs.schema import Schema
from pytest_openclaw.workspace.tree import Tree

VARIANT_FILE = "variant.py"


class Template(Schema):
    """Until its variant is made, a case is an outline: enough to select it, not to run it."""

    document: Any
    check_kinds: dict[str, type[Check]]


class Variant(Schema):
    name: str
    """A digest of its values and files."""
    workspace: SkipValidation[Tree]
    site: SkipValidation[Tree]
