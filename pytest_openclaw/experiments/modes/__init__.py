"""The modes. Each is a module with `design(given: Given) -> Design`, which may raise InputError."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_openclaw.experiments.design import Design, Given

DEFAULT_MODE = "baseline"
MODES = {
    "baseline": "baseline",
    "regression": "regression",
    "model-swap": "model_swap",
    "prompt-variant": "prompt_variant",
    "trigger-accuracy": "trigger",
    "adversarial": "adversarial",
    "script-test": "script",
    "hook-dryrun": "hook",
    "cron-dryrun": "cron",
    "integration": "integration",
}


def design_for(given: Given) -> Design:
    design: Design = import_module(f"{__name__}.{MODES[given.mode]}").design(given)
    return design
