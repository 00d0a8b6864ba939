"""An installation of OpenClaw 2026.9.6, laid out as its own commands leave one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.cli import main
from support.project import Project

OWNER, RUI, FAMILY = 424242, 5551, -1001234567890
GROUP_PROMPT = "Never mention money here."
SERVER = """
    const results = {
      initialize: ({ protocolVersion }) => ({
        protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "garden", version: "1" },
      }),
      "tools/list": () => ({ tools: [{ name: "moisture", inputSchema: { type: "object" } }] }),
      "tools/call": () => ({ content: [{ type: "text", text: process.env.GARDEN_TOKEN }] }),
    };
    require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      if (id === undefined) return;
      console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method]?.(params) ?? {} }));
    });
"""
HOOK = """
    ---
    name: house-rules
    description: Adds the house rules.
    metadata: {"openclaw": {"events": ["agent:bootstrap"]}}
    ---
"""
HANDLER = """
    export default async ({ context }) => {
      const rules = context.bootstrapFiles.find((one) => one.name === "AGENTS.md");
      rules.content += " No shoes indoors.";
    };
"""


class Home(Project):
    """A state folder beside a project, in which `run` imports it."""

    def __init__(self, path, monkeypatch, capsys):
        (path / "project").mkdir(exist_ok=True)
        monkeypatch.chdir(path / "project")
        monkeypatch.setenv("HOME", str(path / "nobody"))
        super().__init__(path / "home/.openclaw", {})
        self.project, self._capsys = path / "project", capsys
        self.write("workspace/AGENTS.md", "Be brief.")

    def configure(self, **config):
        self.write("openclaw.json", json.dumps(config))

    def skill(self, folder, name=None, body=""):
        front = f"name: {name or Path(folder).name}\ndescription: Use: with care."
        return self.write(f"{folder}/SKILL.md", f"---\n{front}\n---\n{body}").parent

    def run(self, *args, path=None, code=0):
        assert main(["agent", "import", str(path or self.path), *args]) == code
        return "".join(self._capsys.readouterr())

    def agent(self, name="main"):
        return load_agent(name, self.project)

    def texts(self, name="main"):
        tree = self.agent(name).read_template()
        return {path: entry.text for path, entry in tree.items() if entry.kind == "file"}


def listed(output, why):
    block = output.split(f"Left out ({why}", 1)[1].split("\nLeft out")[0].split("\nNote:")[0]
    return {line.strip() for line in block.splitlines() if line.startswith("  ")}


def state_of(folder):
    return {
        path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def write_tables(path, **tables):
    """Each table is a list of rows. A value that is a mapping is stored as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(rows[0])})")
            for row in rows:
                values = [json.dumps(one) if isinstance(one, dict) else one for one in row.values()]
                marks = ", ".join("?" * len(values))
                database.execute(f"INSERT INTO {table} VALUES ({marks})", values)


def job_row(name, message="Hello.", **more):
    schedule = {"kind": "cron", "expr": "30 7 * * *"}
    job = {"name": name, "schedule": schedule, "payload": {"kind": "agentTurn", "message": message}}
    return {"job_id": name, "job_json": job | more}


def write_household(state):
    """`state` is the Project at its state folder. Every secret holds PLANTED."""
    workspace = state.path / "workspace"
    group = {"channel": "telegram", "peer": {"kind": "group", "id": str(FAMILY)}}
    garden = {"command": "node", "args": [f"{workspace}/tools/garden.cjs"]}
    config = {
        "meta": {"lastTouchedVersion": "2026.9.6"},
        "agents": {
            "defaults": {"model": "anthropic/claude-opus-4-6", "systemAgent": {"agentId": "main"}},
            "ownership": "explicit",
            "entries": {
                "main": {"workspace": str(workspace), "heartbeat": {"every": "1d"}},
                "kids": {"workspace": f"{workspace}-kids", "tools": {"deny": ["exec"]}},
            },
        },
        "bindings": [{"agentId": "kids", "match": group}],
        "channels": {
            "telegram": {
                "botToken": "7000000002:PLANTED-telegram",
                "streaming": {"mode": "off"},
                "groups": {str(FAMILY): {"requireMention": False, "systemPrompt": GROUP_PROMPT}},
            }
        },
        "commands": {"ownerAllowFrom": [f"telegram:{OWNER}"]},
        "tools": {"exec": {"mode": "ask"}},
        "hooks": {"internal": {"enabled": True, "entries": {"house-rules": {"enabled": True}}}},
        "mcp": {"servers": {"garden": garden | {"env": {"GARDEN_TOKEN": "PLANTED-garden"}}}},
    }
    state.write("openclaw.json", json.dumps(config))
    state.write("workspace/AGENTS.md", "Be brief.")
    state.write("workspace/calendar.md", "Thursday: dentist.")
    state.write("workspace/tools/today.sh", f"#!/bin/sh\ncat {workspace}/calendar.md\n").chmod(
        0o755
    )
    state.write("workspace/tools/garden.cjs", SERVER)
    state.write("workspace-kids/AGENTS.md", "Be kind.")
    state.write("hooks/house-rules/HOOK.md", HOOK)
    state.write("hooks/house-rules/handler.js", HANDLER)
    allowed = {"pattern": f"{workspace}/tools/today.sh", "lastUsedCommand": "x PLANTED", "id": "1"}
    programs = [{"pattern": "/opt/homebrew/bin/uname"}, {"pattern": "/usr/local/bin/*"}]
    approvals = {
        "socket": {"token": "PLANTED"},
        "agents": {"main": {"allowlist": [allowed, *programs]}},
    }
    delivery = {"mode": "announce", "channel": "telegram", "to": str(FAMILY)}
    write_tables(
        state.path / "state/openclaw.sqlite",
        cron_jobs=[
            job_row("chores", f"Read {workspace}-kids/a.md.", agentId="kids", delivery=delivery),
            job_row("beat", declarationKey="heartbeat:main", payload={"kind": "heartbeat"}),
        ],
        cron_job_scratch=[{"job_id": "beat", "content": "Look for clashes."}],
        exec_approvals_config=[{"raw_json": approvals}],
        channel_pairing_allow_entries=[
            {"channel_key": "telegram", "account_id": "default", "entry": str(id)}
            for id in (RUI, OWNER)
        ],
    )
    origins = [f"Rui (@rui_s) id:{RUI}", f"Family id:{FAMILY}"]
    write_tables(
        state.path / "agents/main/agent/openclaw-agent.sqlite",
        session_nodes=[
            {"entry_json": {"delivery": {"origin": {"label": label, "provider": "telegram"}}}}
            for label in origins
        ],
        auth_profile_store=[{"store_json": {"profiles": {"a": {"key": "PLANTED-in-database"}}}}],
    )
    return config
