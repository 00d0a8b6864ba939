"""Reading a standing board's file."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_openclaw.errors import InputError
from pytest_openclaw.inputs.document import located, read_bytes, shown
from pytest_openclaw.inputs.origin import Written
from pytest_openclaw.results.record import Pins
from pytest_openclaw.text import decode, one_line, suggestion

PLAIN_SETTINGS = {
    "version",
    "driver",
    "image",
    "timeout",
    "timeout_multiplier",
    "max_calls",
    "trial_budget",
}
_PINNABLE = PLAIN_SETTINGS | {
    *("sandbox", "isolation", "trials", "profile", "pass_mark"),
    *("judge", "judge_base_url", "judge_api_key_env", "judge_repeats"),
}


def read_pins(file: Path) -> Pins | None:
    """None when there is none yet."""
    if not file.exists():
        return None
    try:
        pins = Pins.model_validate_json(decode(read_bytes(file)))
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{part}: " for part in first["loc"])
        problem = f"this is no standing board ({where}{one_line(first['msg'])})."
        raise InputError(located(file, None, problem)) from None
    for name in sorted(pins.options.keys() - _PINNABLE):
        raise InputError(
            located(file, None, f"{name} cannot be pinned.{suggestion(name, _PINNABLE)}")
        )
    return pins


def pinned_options(pins: Pins, file: Path) -> dict[str, Any]:
    return {name: Written.at(text, f"{shown(file)}: {name}") for name, text in pins.options.items()}
