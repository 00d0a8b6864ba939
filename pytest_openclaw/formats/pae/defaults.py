from collections.abc import Mapping
from typing import Any

from pytest_openclaw.formats.choices import Choices


def option_defaults(choices: Choices) -> Mapping[str, Any]:
    return {}
