"""The settings and files that an import leaves out by name, and its report of all it left out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from pytest_openclaw.core.text import printable

# Reasons, as the report gives them.
SECRETS = "secrets"
CHANNELS = "channels other than Telegram"
UNASKED = "it would call the model outside a case's steps"
HISTORY = "history and state"
MODELS = "models, which --model chooses"
MACHINE = "tied to the machine or its gateway"
LIVE = "it leads to your real files or services"
NO_PART = "no part of a trial"
OTHER_AGENTS = "other agents"
NOT_IN_CLIENT = "no part of a client's agent"

RECORD = ".import.json"
"""The file that an import leaves in an agent's folder."""

CHAT_SECTIONS = "channels bindings messages commands session accessGroups approvals surfaces"
KEPT_SECTIONS = f"agents tools skills mcp plugins hooks memory browser env tts cron {CHAT_SECTIONS}"

# Each table has, by reason, the names that are left out. `*` stands for any text.
SETTINGS = {
    SECRETS: """auth secrets tools.github env.shellEnv channels.*.botToken channels.*.tokenFile""",
    CHANNELS: "broadcast talk web",
    UNASKED: """skills.workshop hooks.internal.entries.boot-md
        plugins.entries.memory-core.config.dreaming""",
    MODELS: """models tools.byProvider tools.media.*models tools.exec.reviewer tts.summaryModel
        agents.defaults.model* agents.defaults.*Model agents.defaults.*Models
        agents.defaults.*.model agents.defaults.thinkingDefault agents.defaults.cliBackends
        agents.defaults.*untime channels.modelByChannel""",
    MACHINE: """gateway discovery nodeHost proxy logging diagnostics update mcp.apps
        agents.defaults.cwd agents.defaults.repoRoot agents.defaults.authInheritance
        agents.defaults.sessionStore session.store cron.store cron.webhook* cron.failure*
        agents.defaults.sandbox agents.defaults.skipBootstrap agents.defaults.timeoutSeconds
        tools.exec.host tools.exec.node tools.exec.pathPrepend tts.prefsPath
        browser.cdp* browser.executablePath browser.headless browser.noSandbox browser.attachOnly
        browser.*rofile* browser.extraArgs browser.extensionRelay browser.ssrfPolicy
        channels.*.apiRoot channels.*.proxy channels.*.network channels.*.webhook*
        channels.*.trustedLocalFileRoots""",
    # These say where things are, or were, and the copy has its own.
    "": """meta wizard agents.ownership agents.defaults.workspace agents.defaults.agentDir
        agents.defaults.systemAgent agents.defaults.heartbeat.every agents.defaults.id
        agents.defaults.heartbeat.agentId agents.defaults.default skills.load plugins.load
        plugins.installs plugins.entries.telegram hooks.internal.load hooks.internal.installs""",
}

AMONG_AGENTS = {
    OTHER_AGENTS: """agents.defaults.subagents.allowAgents agents.defaults.subagents.requireAgentId
        tools.agentToAgent"""
}
CLIENT_SETTINGS = {
    NOT_IN_CLIENT: f"""{CHAT_SECTIONS} cron agents.defaults.heartbeat tools.toolsBySender
        tools.elevated tools.message"""
}

STATE = {
    SECRETS: "credentials identity devices secrets* .env *.key openclaw.json.*",
    HISTORY: """agents state sessions memory logs media migration sandboxes skill-library tasks
        flows delivery-queue telegram discord whatsapp slack signal matrix""",
    "": "skills extensions plugins npm hooks cron exec-approvals.*",
}

WORKSPACE = {
    UNASKED: "BOOT.md",
    HISTORY: "openclaw-workspace-state.json .openclaw/workspace-state.json .openclaw/trajectory-*",
    "it could put memory and notes back into git": ".gitignore",
    "the first-run ritual, which would take over every trial": "BOOTSTRAP.md",
}

ANYWHERE = {
    HISTORY: ".git .hg .svn",
    "built for that machine; declare `packages` instead": "node_modules .venv venv",
    NO_PART: ".DS_Store __pycache__ openclaw-results",
}

CHANNEL_PLUGINS = """a2a bluebubbles discord feishu googlechat imap imessage irc line matrix
    mattermost msteams nextcloud-talk nostr reef signal slack sms synology-chat tlon twitch
    voice-call webhooks whatsapp zalo zalouser"""


class ImportReport:
    """What an import left out, grouped by reason, and its notes for the owner."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._left_out: dict[str, list[str]] = defaultdict(list)

    def leave_out(self, what: str, why: str) -> None:
        """With no reason, it is not listed, since the copy has it in another form."""
        if why:
            self._left_out[why].append(what)

    def lines(self) -> Iterator[str]:
        first = [why for why in (SECRETS, CHANNELS) if why in self._left_out]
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


def why_setting_is_left_out(keys: Sequence[str], *more: Mapping[str, str]) -> str | None:
    """By SETTINGS and `more` such tables. An agent's own setting goes as the shared one does."""
    match keys:
        case ["agents", "entries", _, "tools" | "tts" as section, *rest]:
            keys = (section, *rest)
        case ["agents", "entries", _, *rest] if rest:
            keys = ("agents", "defaults", *rest)
    for rules in (SETTINGS, *more):
        if (why := reason_for(".".join(keys), rules)) is not None:
            return why
    return NO_PART if len(keys) == 1 and keys[0] not in KEPT_SECTIONS.split() else None
