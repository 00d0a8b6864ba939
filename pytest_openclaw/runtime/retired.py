"""Settings for the agent that OpenClaw has dropped, by the last tested version that has them.

A newer gateway would delete some of them from its config and start, so the trial would measure
another agent than the one described. They are the difference between the outputs of two versions'
`openclaw config schema`.
"""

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
