"""Our own settings, as older versions of OpenClaw spell them. Each refuses a key it lacks."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from pytest_openclaw.sandbox.release import Release, release_of

Config = dict[str, Any]


def in_dialect(config: Config, version: str) -> Config:
    """Rewrite a config for the newest version, one step back at a time."""
    config = deepcopy(config)
    [provider] = config["models"]["providers"].values()
    for before, step_back in _STEPS:
        if release_of(version) < before:
            step_back(config, provider, provider["models"][0]["compat"])
    return config


def _as_in_june(config: Config, provider: Config, compat: Config) -> None:
    del config["models"]["catalogRefresh"]
    config["models"]["pricing"] = {"enabled": False}
    config["skills"]["workshop"]["autonomous"] = {"enabled": False}
    compat.pop("cacheControlFormat", None)


def _as_in_april(config: Config, provider: Config, compat: Config) -> None:
    del config["models"]["pricing"], config["skills"]
    defaults = config["agents"]["defaults"]
    defaults["timeoutSeconds"] = provider.pop("timeoutSeconds")
    defaults["llm"] = {"idleTimeoutSeconds": 0}
    # As it starts, this one downloads and runs another vendor's coding agent.
    config["plugins"]["entries"]["acpx"] = {"enabled": False}
    compat.pop("supportedReasoningEfforts", None)
    compat.pop("requiresReasoningContentOnAssistantMessages", None)


def _as_in_march(config: Config, provider: Config, compat: Config) -> None:
    del config["agents"]["defaults"]["llm"], config["plugins"]
    config["gateway"].pop("http", None)
    compat.pop("thinkingFormat", None)


# A version is given the spelling of the tested one of its month, or else of the last before it.
_STEPS: list[tuple[Release, Callable[[Config, Config, Config], None]]] = [
    ((2026, 9), _as_in_june),
    ((2026, 6), _as_in_april),
    ((2026, 4), _as_in_march),
]
