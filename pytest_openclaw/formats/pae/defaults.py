"""A suite and a run profile as defaults of our own options."""

import re
from collections.abc import Mapping
from typing import Any

from pytest_openclaw.formats.choices import Choices
from pytest_openclaw.formats.pae.blocks import read_file
from pytest_openclaw.formats.pae.campaign import chosen_file
from pytest_openclaw.formats.pae.profiles import RunProfile
from pytest_openclaw.formats.pae.suite_file import SuiteFile
from pytest_openclaw.inputs.document import shown
from pytest_openclaw.inputs.origin import Written

_OFFICIAL_IMAGE = re.compile(r"ghcr\.io/openclaw/openclaw:(\d{4}\.\d+\.\d+)")


def option_defaults(choices: Choices) -> Mapping[str, Any]:
    defaults: dict[str, Any] = {}
    if choices.suite:
        path = chosen_file(choices.suite, "suites")
        if read_file(SuiteFile, path).models:
            defaults["contestants"] = str(path)
    if choices.run_profile:
        path = chosen_file(choices.run_profile, "run_profiles")
        profile = read_file(RunProfile, path)
        repetitions = str(profile.execution_policy.run_repetitions)
        defaults["trials"] = Written.at(repetitions, f"{shown(path)}: run_repetitions")
        if profile.openclaw:
            defaults["driver"] = "cli"  # Upstream runs `openclaw agent --local` for each turn.
            # As a version it also holds without Docker, and yields to --openclaw-version.
            official = _OFFICIAL_IMAGE.fullmatch(image := profile.openclaw.image.strip())
            defaults |= {"version": official[1]} if official else {"image": image}
    return defaults
