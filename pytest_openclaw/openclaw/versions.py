"""What each version of OpenClaw can do."""

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.network.endpoint import ProviderName
from pytest_openclaw.openclaw.driver import DriverKind
from pytest_openclaw.sandbox.install import release_of

TESTED = ("2026.3.13", "2026.4.15", "2026.6.11", "2026.9.6")
"""Oldest first."""

_LAST_WITHOUT_GATEWAY = "2026.3.13"
_FIRST_WITH = {"agents.defaults.systemPromptOverride": "2026.4.15"}


def check_support(
    version: str,
    driver: DriverKind,
    agent_config: Mapping[str, Any],
    provider: ProviderName = "compatible",
) -> str | None:
    """Raise InputError for what this version cannot do. Return a warning, if there is one."""
    if not version:
        return f"OpenClaw's version cannot be told, so it is set up as {TESTED[-1]} would be."
    if driver == "gateway" and _lacks_gateway(version):
        raise InputError(
            f"OpenClaw {version} cannot be run through its gateway. Pass --openclaw-driver=cli, "
            f"or choose {_next_tested(_LAST_WITHOUT_GATEWAY)} or later."
        )
    if provider != "compatible" and _lacks_gateway(version):
        raise InputError(
            f"OpenClaw {version} cannot be run on its own provider {provider}. Give an "
            "OpenAI-compatible address with --openclaw-base-url and no --openclaw-provider, or "
            f"choose {_next_tested(_LAST_WITHOUT_GATEWAY)} or later."
        )
    if problems := list(_missing_settings(version, agent_config)):
        raise InputError("\n".join(problems))
    if version not in TESTED:
        return f"OpenClaw {version} is untested. The tested versions are {', '.join(TESTED)}."
    return None


def options_to_run(version: str) -> str:
    driver = " --openclaw-driver=cli" if _lacks_gateway(version) else ""
    return f"--openclaw-version={version}{driver}"


def retired_settings(version: str) -> dict[str, str]:
    """The settings that this version has dropped, each with the last tested one that has it."""
    return {
        f"{parent}.{name}": last_with
        for last_with, by_parent in RETIRED.items()
        if release_of(version) >= release_of(_next_tested(last_with))
        for parent, names in by_parent.items()
        for name in names.split()
    }


def _lacks_gateway(version: str) -> bool:
    return release_of(version) <= release_of(_LAST_WITHOUT_GATEWAY)


def _missing_settings(version: str, agent_config: Mapping[str, Any]) -> Iterator[str]:
    """Between two tested versions nothing is known, and OpenClaw itself has to say."""
    release = release_of(version)
    for setting, last_with in retired_settings(version).items():
        if _is_set(agent_config, setting):
            yield _advice(version, f"no longer has {setting}", last_with)
    for setting, first_with in _FIRST_WITH.items():
        last_without = TESTED[TESTED.index(first_with) - 1]
        if release <= release_of(last_without) and _is_set(agent_config, setting):
            yield _advice(version, f"does not yet have {setting}", first_with)


def _advice(version: str, lack: str, other: str) -> str:
    return (
        f"OpenClaw {version} {lack}, which the agent's config sets. Remove the setting, or use a "
        f"version that has it: --openclaw-version={other}, or an image of that version."
    )


def _next_tested(version: str) -> str:
    return TESTED[TESTED.index(version) + 1]


def _is_set(holder: Any, setting: str) -> bool:
    for key in setting.split("."):
        if not (isinstance(holder, Mapping) and key in holder):
            return False
        holder = holder[key]
    return True


# Settings for the agent that OpenClaw has dropped, by the last tested version that has them.
# A newer gateway would delete some of them from its config and start, so the trial would measure
# another agent than the one described. They are the difference between the outputs of two versions'
# `openclaw config schema`.
RETIRED = {
    "2026.4.15": {
        "agents.defaults": ("embeddedHarness embeddedPi llm systemPromptOverride"),
        "agents.defaults.memorySearch.store": ("path"),
        "session": ("parentForkMaxTokens"),
    },
    "2026.6.11": {
        "agents.defaults": (
            "bootstrapPromptTruncationWarning cliBackends envelopeElapsed envelopeTimestamp "
            "envelopeTimezone imageGenerationModel mediaGenerationAutoProviderFallback "
            "memorySearch musicGenerationModel pdfMaxBytesMb promptOverlays runRetries timeFormat "
            "videoGenerationModel"
        ),
        "agents.defaults.compaction": (
            "customInstructions identifierInstructions maxHistoryShare reserveTokens "
            "reserveTokensFloor truncateAfterCompaction"
        ),
        "agents.defaults.compaction.memoryFlush": ("prompt systemPrompt"),
        "agents.defaults.contextLimits": ("memoryGetDefaultLines toolResultMaxChars"),
        "agents.defaults.contextPruning": (
            "hardClearRatio keepLastAssistants minPrunableToolChars softTrim softTrimRatio"
        ),
        "agents.defaults.heartbeat": (
            "ackMaxChars includeReasoning includeSystemPromptSection skipWhenBusy "
            "suppressToolErrorWarnings"
        ),
        "agents.defaults.sandbox.browser": ("enableNoVnc"),
        "browser": (
            "actionTimeoutMs cdpPortRangeStart color localCdpReadyTimeoutMs localLaunchTimeoutMs "
            "remoteCdpHandshakeTimeoutMs remoteCdpTimeoutMs"
        ),
        "browser.ssrfPolicy": ("hostnameAllowlist"),
        "browser.tabCleanup": ("idleMinutes maxTabsPerSession sweepMinutes"),
        "cron": ("failureDestination maxConcurrentRuns retry runLog store webhook"),
        "memory": ("backend qmd"),
        "session": ("agentToAgent idleMinutes typingIntervalSeconds typingMode writeLock"),
        "session.maintenance": ("pruneDays rotateBytes"),
        "session.resetByType": ("dm"),
        "skills.load": ("watchDebounceMs"),
        "skills.workshop": ("allowSymlinkTargetWrites"),
        "skills.workshop.autonomous": ("enabled"),
        "tools.codeMode": ("languages runtime"),
        "tools.exec": ("timeoutSec"),
        "tools": ("experimental"),
        "tools.loopDetection": (
            "criticalThreshold detectors globalCircuitBreakerThreshold historySize "
            "postCompactionGuard unknownToolThreshold warningThreshold"
        ),
        "tools.media": ("asyncCompletion"),
        "tools.media.audio": ("deepgram models"),
        "tools.media.image": ("deepgram echoFormat echoTranscript models"),
        "tools.media.video": ("deepgram echoFormat echoTranscript models"),
        "tools.message": ("allowCrossContextSend"),
        "tools.web.fetch": ("firecrawl"),
        "tools.web": ("x_search"),
    },
}
