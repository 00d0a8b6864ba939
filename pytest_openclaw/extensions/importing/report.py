"""The settings and files that an import leaves out by name, and its report of all it left out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from pytest_openclaw.core.text import printable

# Reasons, as the report gives them.
SECRETS = "secrets"
CHANNELS = "channels"
JOBS = "jobs"
HISTORY = "history and state"
MODELS = "models, which --model chooses"
MACHINE = "tied to the machine or its gateway"
LIVE = "it leads to your real files or services"
NO_PART = "no part of a trial"
PLUGINS = "installed plugins and hooks"
APPROVALS = "approvals, which nobody gives in a trial; its commands run unasked"
OTHER_AGENTS = "other agents"

KEPT_SECTIONS = "agents tools skills mcp plugins hooks memory browser env tts"

# Each table has, by reason, the names that are left out. `*` stands for any text.
SETTINGS = {
    SECRETS: "auth secrets tools.github env.shellEnv",
    CHANNELS: """channels bindings broadcast messages commands session accessGroups approvals talk
        surfaces web tools.toolsBySender tools.elevated tools.message""",
    JOBS: """cron agents.defaults.heartbeat skills.workshop hooks.internal.entries.boot-md
        plugins.entries.memory-core.config.dreaming""",
    MODELS: """models tools.byProvider tools.media.*models tools.exec.reviewer tts.summaryModel
        agents.defaults.model* agents.defaults.*Model agents.defaults.*Models
        agents.defaults.*.model agents.defaults.thinkingDefault agents.defaults.cliBackends""",
    MACHINE: """gateway discovery nodeHost proxy logging diagnostics update mcp.apps
        agents.defaults.workspace agents.defaults.cwd agents.defaults.repoRoot
        agents.defaults.sandbox agents.defaults.skipBootstrap agents.defaults.timeoutSeconds
        tools.exec.host tools.exec.node tools.exec.pathPrepend tts.prefsPath skills.load
        browser.cdp* browser.executablePath browser.headless browser.noSandbox browser.attachOnly
        browser.*rofile* browser.extraArgs browser.extensionRelay browser.ssrfPolicy""",
    OTHER_AGENTS: """agents.ownership agents.defaults.systemAgent agents.defaults.authInheritance
        agents.defaults.sessionStore agents.defaults.subagents.allowAgents tools.agentToAgent
        agents.defaults.subagents.requireAgentId""",
    PLUGINS: "plugins.load plugins.installs hooks.internal.load hooks.internal.installs",
}

STATE = {
    SECRETS: "credentials identity devices secrets* .env *.key openclaw.json.* exec-approvals.*",
    CHANNELS: "telegram discord whatsapp slack signal matrix delivery-queue",
    JOBS: "cron tasks flows",
    HISTORY: "agents state sessions memory logs media migration sandboxes skill-library",
    PLUGINS: "extensions plugins npm hooks",
}

WORKSPACE = {
    JOBS: "HEARTBEAT.md BOOT.md",
    HISTORY: "openclaw-workspace-state.json .openclaw/workspace-state.json",
    "it could put memory and notes back into git": ".gitignore",
    "the first-run ritual, which would take over every trial": "BOOTSTRAP.md",
}

ANYWHERE = {
    HISTORY: ".git .hg .svn",
    "built for that machine; declare `packages` instead": "node_modules .venv venv",
    NO_PART: ".DS_Store __pycache__",
}

CHANNEL_PLUGINS = """a2a bluebubbles discord feishu googlechat imap imessage irc line matrix
    mattermost msteams nextcloud-talk nostr reef signal slack sms synology-chat telegram tlon twitch
    voice-call webhooks whatsapp zalo zalouser"""

# Settings of one agent that have the same name under agents.defaults.
AGENT_DEFAULTS = """skills params subagents memorySearch contextInjection contextLimits
    bootstrapMaxChars bootstrapTotalMaxChars experimental embeddedAgent embeddedPi humanDelay
    typingMode verboseDefault reasoningDefault fastModeDefault toolProgressDetail"""
AGENT_SECTIONS = {
    "tools": ("tools",),
    "memory": ("memory",),
    "tts": ("tts",),
    "skillsLimits": ("skills", "limits"),
}


class ImportReport:
    """What an import left out, grouped by reason, and its notes for the owner."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._left_out: dict[str, list[str]] = defaultdict(list)

    def leave_out(self, what: str, why: str) -> None:
        self._left_out[why].append(what)

    def lines(self) -> Iterator[str]:
        first = [why for why in (SECRETS, CHANNELS, JOBS) if why in self._left_out]
        for why in dict.fromkeys([*first, *self._left_out]):
            yield f"Left out ({why}):"
            yield from (f"  {_flat(what)}" for what in dict.fromkeys(self._left_out[why]))
        yield from (f"Note: {_flat(note)}" for note in dict.fromkeys(self.notes))


def _flat(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def reason_for(name: str, rules: Mapping[str, str]) -> str | None:
    """Why one of the tables above leaves out that name, if it does."""
    for why, patterns in rules.items():
        if any(fnmatchcase(name, pattern) for pattern in patterns.split()):
            return why
    return None
