"""`agent import`, on installations that are made here."""

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.core.parsing import read_document
from pytest_openclaw.core.schema import as_data
from pytest_openclaw.extensions.importing import files
from pytest_openclaw.extensions.importing.folder import to_yaml
from pytest_openclaw.network.keys import placeholder
from pytest_openclaw.openclaw.config import GatewayConfig, ModelConfig, build_config
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.local import LocalBackend
from support.documents import excel, pdf, word
from support.installations import Home, listed, state_of
from support.secret_samples import HARMLESS, SECRETS

# Every secret here holds PLANTED, so that one search finds any that got through.
FULL_CONFIG = """
// JSON5, as people write it.
{
  meta: {lastTouchedVersion: '2026.9.6'},
  gateway: {auth: {mode: 'token', token: 'PLANTED-gateway'}},
  channels: {telegram: {botToken: 'PLANTED-telegram', allowFrom: ['7']}},
  bindings: [{agentId: 'main', match: {channel: 'telegram'}}],
  cron: {enabled: true},
  models: {providers: {own: {apiKey: 'PLANTED-provider'}}},
  env: {vars: {CITY: 'Leeds', MAPS_API_KEY: 'PLANTED-maps', DOOR_PIN: 'PLANTED'}},
  agents: {
    defaults: {
      model: 'own/big', heartbeat: {every: '30m'}, userTimezone: 'Europe/London',
      compaction: {mode: 'safeguard', model: 'own/small'}, sandbox: {mode: 'all'},
    },
    entries: {main: {bootstrapMaxChars: 9000, tools: {deny: ['tts']}, model: 'own/other'}},
  },
  tools: {$include: './parts/tools.json5', deny: ['canvas']},
  skills: {entries: {
    weather: {enabled: true, apiKey: 'PLANTED-weather',
      env: {UNITS: '1e3', WEATHER_TOKEN: 'PLANTED'}},
    vault: {apiKey: {source: 'env', provider: 'default', id: 'VAULT_KEY'}},
  }},
  hooks: {token: 'PLANTED-hooks', internal: {entries: {'session-memory': {enabled: true}}}},
  plugins: {
    allow: ['memory-core', 'telegram', 'mine'], slots: {contextEngine: 'mine'},
    entries: {telegram: {enabled: true}, mine: {enabled: true}},
  },
  mcp: {servers: {
    notes: {command: 'node', args: ['WORKSPACE/notes.js', '${CITY}', '${REGION}'],
      env: {A_KEY: '${A}'}},
    shop: {command: 'shop', args: ['--token', 'PLANTED']},
    feed: {url: 'http://127.0.0.1:9/mcp?api_key=PLANTED'},
    wiki: {url: 'https://wiki.invalid/mcp', headers: {'X-Who': 'PLANTED'}},
  }},
}
"""


@pytest.fixture
def home(tmp_path, monkeypatch, capsys):
    return Home(tmp_path, monkeypatch, capsys)


@pytest.fixture
def full(home):
    home.write("openclaw.json", FULL_CONFIG.replace("WORKSPACE", str(home.path / "workspace")))
    home.write("parts/tools.json5", "{profile: 'coding', deny: ['web_fetch'],}")
    home.write("extensions/x/openclaw.plugin.json", '{"id": "mine"}')
    home.write(".env", "export BANK_TOKEN='PLANTED-bank'\nREGION=PLANTED\n")
    home.write("credentials/oauth.json", '{"own": {"refresh": "PLANTED-refresh"}}')
    home.write("cron/jobs.json", "{}")
    home.write("agents/main/sessions/1.jsonl", "PLANTED")
    for name in (".env", "skills/a/.env.local", "keys/me.pem", ".git/config", "BOOT.md"):
        home.write(f"workspace/{name}", "PLANTED")
    home.write("workspace/TOOLS.md", b"caf\xe9 PLANTED-bank\r\nPLANTED-refresh PLANTED-gateway\r\n")
    home.write("workspace/memory/1.md", f"Mine is {SECRETS['openrouter'][2]}.".encode("utf-16"))
    home.write("workspace/MEMORY.md", "Wi-Fi password: PLANTED-2024\n")
    home.write("workspace/cache.db", b"\0PLANTED-weather")
    return home


def test_only_what_shapes_the_agent_is_kept(full):
    full.run()
    agent = full.agent()
    assert agent.env == ("REGION",)
    assert agent.config == {
        "env": {
            "vars": {
                "CITY": "Leeds",
                **{name: placeholder(name) for name in ("BANK_TOKEN", "MAPS_API_KEY", "DOOR_PIN")},
            }
        },
        "cron": {"enabled": True},
        "agents": {
            "defaults": {"userTimezone": "Europe/London", "compaction": {"mode": "safeguard"}},
            "entries": {"main": {"bootstrapMaxChars": 9000, "tools": {"deny": ["tts"]}}},
        },
        "tools": {"profile": "coding", "deny": ["web_fetch", "canvas"]},
        "skills": {
            "entries": {
                "weather": {
                    "enabled": True,
                    "apiKey": placeholder("WEATHER_API_KEY"),
                    "env": {"UNITS": "1e3", "WEATHER_TOKEN": placeholder("WEATHER_TOKEN")},
                },
                "vault": {"apiKey": placeholder("VAULT_KEY")},
            }
        },
        "hooks": {"internal": {"entries": {"session-memory": {"enabled": True}}}},
        "plugins": {
            "allow": ["memory-core", "telegram", "mine"],
            "slots": {"contextEngine": "mine"},
            "entries": {"mine": {"enabled": True}},
        },
        "channels": {"telegram": {"allowFrom": ["7"], "groupAllowFrom": ["7"]}},
        "mcp": {
            "servers": {
                "notes": {
                    "command": "node",
                    "args": ["{{workspace}}/notes.js", "Leeds", "${REGION}"],
                    "env": {"A_KEY": placeholder("A_KEY")},
                },
                "shop": {"command": "shop", "args": ["--token", placeholder("SHOP_KEY")]},
                "wiki": {
                    "url": "https://wiki.invalid/mcp",
                    "headers": {"X-Who": placeholder("WIKI_X_WHO")},
                    "enabled": False,
                },
            }
        },
    }
    assert (agent.plugins, agent.network) == (("./plugins/mine",), False)


def test_no_secret_is_copied_or_shown_and_the_source_is_untouched(full):
    before = state_of(full.path.parent)
    output = full.run()
    assert state_of(full.path.parent) == before
    assert "PLANTED" not in output + (full.project / "agents/main/agent.yaml").read_text()
    assert full.texts() == {
        "AGENTS.md": "Be brief.",
        "MEMORY.md": "Wi-Fi password: [secret]\n",
        "TOOLS.md": "caf\ufffd [secret]\n[secret] [secret]\n",
        "memory/1.md": "Mine is [secret].",
    }
    assert full.agent().read_template()["TOOLS.md"].data.startswith(b"caf\xe9 [secret]\r\n")


def test_what_is_left_out_is_listed(full):
    output = full.run()
    assert listed(output, "secrets") >= {
        *("channels.telegram.botToken", "mcp.servers.feed"),
        *("BANK_TOKEN, from .env", str(full.path / "credentials"), "workspace/cache.db"),
        "in workspace/TOOLS.md:1,2, what now reads [secret]",
    }
    assert listed(output, "tied to the machine") == {
        *("gateway", "hooks.token", "agents.defaults.sandbox")
    }
    assert "The MCP server wiki is turned off" in output
    assert "The copy was not given its plugins or started: No Docker engine answers" in output


@pytest.mark.real
def test_openclaw_accepts_the_config(full, tmp_path):
    full.run()
    wiring = GatewayConfig(PINNED_VERSION, str(tmp_path), str(tmp_path), 9, "relay", 9, "gateway")
    own = full.agent().config
    del own["plugins"]["slots"]  # It names a plugin that only a trial installs.
    config = build_config(ModelConfig("m", 100_000, 1000), own, wiring)
    (tmp_path / "openclaw.json").write_text(json.dumps(config))
    backend = LocalBackend(PINNED_VERSION, print)
    env = {"HOME": str(tmp_path), "OPENCLAW_CONFIG_PATH": str(tmp_path / "openclaw.json")}
    env |= {"REGION": "north", **backend.environment}
    argv = [*backend.openclaw, "config", "validate", "--json"]
    answer = subprocess.run(argv, env=env, capture_output=True, text=True, check=False)
    assert json.loads(answer.stdout)["valid"], answer.stdout


def test_code_and_placeholders_are_not_mistaken_for_secrets(home):
    code = (
        'token = make_token_v2(user)\napi_key = os.environ["KEY_2"]\nTOKEN=YOUR_TOKEN_HERE\n'
        "task-management-for-the-year-2024-plan https://me:${PASS}@example.test\n"
    )
    home.configure(models={"providers": {"own": {"apiKey": "YOUR_TOKEN_HERE"}}})
    home.write("workspace/secrets.py", code)
    home.skill("workspace/skills/secrets")
    home.run()
    assert home.texts()["secrets.py"] == code
    assert "skills/secrets/SKILL.md" in home.texts()


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("AWS_SECRET_ACCESS_KEY={}", "wJalr/K7MDENG+bPxRfiCY"),
        ('SECRET_KEY = "{}"', "d8f7a6s5d4f3a2s1"),
        ("PRIVATE_KEY={}", "0x4c0883a69102937d"),
        ("Authorization: Basic {}", "bWU6cGFzcw=="),
        ("- password: {}", "Summer2024$xyz"),
        ("**Password:** {}.", "Tr0ub4dor&3x"),
        ("Server=h;Pwd={};User Id=sa", "Winter2024!"),
        ("| API key | {} |", "9f8e7d6c5b4a3928"),
    ],
)
def test_a_labelled_secret_is_masked_whole(home, line, secret):
    home.write("workspace/TOOLS.md", f"Password: required\n{line.format(secret)}")
    assert "in workspace/TOOLS.md:2, what" in home.run()
    assert home.texts()["TOOLS.md"] == f"Password: required\n{line.format('[secret]')}"


def test_what_is_left_out_as_a_secret_is_masked_where_it_was_pasted(home):
    keys = [f"{letter}1" * 10 for letter in "abcdefghi"]
    unused = iter(keys)
    for name in (".token", "api_key", "api_key.txt", "github_token.txt", "secrets/a/b"):
        home.write(f"workspace/{name}", f"{next(unused)}\n")
    home.write("workspace/.pgpass", f"host:5432:db:me:{next(unused)}\n")
    home.write("workspace/api_keys.json", json.dumps({"shop": next(unused)}))
    home.write("agents/main/agent/models.json", json.dumps({"a": {"apiKey": next(unused)}}))
    servers = {
        "a": {"command": "db", "args": ["-u", "root", "-pS3cretPw"]},
        "b": {"command": "db", "args": ["-u", "me:Sup3rSecret"]},
        "c": {"command": "db", "env": {"CONN": "Server=h;Pwd=Winter2024!;"}},
    }
    variables = {"NOTES": next(unused), "CAMERA_PW": "sunflower-meadow"}
    home.configure(env={"vars": variables}, mcp={"servers": servers})
    pasted = [*keys, "S3cretPw", "Sup3rSecret", "Winter2024!", "sunflower-meadow"]
    home.write("workspace/AGENTS.md", " ".join(pasted))
    home.run()
    assert home.texts() == {"AGENTS.md": " ".join(["[secret]"] * len(pasted))}
    assert home.agent().config["mcp"]["servers"] == {
        "a": {"command": "db", "args": ["-u", "root", f"-p{placeholder('A_KEY')}"]},
        "b": {"command": "db", "args": ["-u", f"me:{placeholder('B_KEY')}"]},
        "c": {"command": "db", "env": {"CONN": placeholder("CONN")}},
    }
    assert home.agent().config["env"]["vars"] == {name: placeholder(name) for name in variables}


def test_ordinary_words_names_and_counts_are_kept(home):
    code = "token = oauth2_access_token\nx(token=auth0_client.token, max_tokens=100)\n"
    prose = f"Run openclaw with lmstudio.\n```\n{code}password = base64_decoded\n```"
    arguments = ["--max-tokens", "500", "-p8080:80", "-u", "1000:1000", "-print"]
    mcp = {"servers": {"a": {"command": "a", "args": arguments, "env": {"MAX_TOKENS": "500"}}}}
    own = {"apiKey": "lmstudio", "models": [{"compat": {"maxTokensField": "max_tokens"}}]}
    gateway = {"auth": {"password": "openclaw"}}
    home.configure(models={"providers": {"own": own}}, gateway=gateway, mcp=mcp)
    home.write("workspace/AGENTS.md", prose)
    home.write("workspace/a.py", f"{code}token = oauth2AccessToken\ntoken = 'a1b2c3d4e5f6'")
    home.write("workspace/a.sh", "TOKEN=a1b2c3d4e5f6")
    assert "in workspace/a.py:4, what" in home.run()
    assert home.texts() == {
        "AGENTS.md": prose,
        "a.py": f"{code}token = oauth2AccessToken\ntoken = '[secret]'",
        "a.sh": "TOKEN=[secret]",
    }
    assert home.agent().config == {"mcp": mcp}


@pytest.mark.parametrize(
    ("names", "is_on"), [([], True), (["boot-md"], False), (["boot-md", "mine"], True)]
)
def test_the_switch_for_hooks_goes_with_the_last_hook(home, names, is_on):
    entries = {name: {"enabled": True} for name in names}
    home.configure(hooks={"internal": {"enabled": True, "entries": entries}})
    home.run()
    assert home.agent().config.get("hooks", {}).get("internal", {}).get("enabled", False) == is_on


@pytest.mark.parametrize("options", ["2026.3.13 --openclaw-driver=cli", "2026.6.11"])
def test_the_advice_on_versions_can_be_followed(home, options):
    version = options.split()[0]
    defaults = {"memorySearch": {"enabled": True}, "userTimezone": "Europe/Lisbon"}
    home.configure(meta={"lastTouchedVersion": version}, agents={"defaults": defaults})
    output = home.run()
    assert listed(output, f"not in OpenClaw {PINNED_VERSION}") == {"agents.defaults.memorySearch"}
    assert home.agent().config == {"agents": {"defaults": {"userTimezone": "Europe/Lisbon"}}}
    assert f"import it with --openclaw-version={version}." in output
    output = home.run("--name=old", f"--openclaw-version={version}")
    assert f"--agent old --openclaw-version={options}\n" in output
    assert home.agent("old").config == {"agents": {"defaults": defaults}}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_no_kind_of_secret_is_copied(home, line_end):
    for kind, (name, text, secret) in SECRETS.items():
        content = f"{text.format(secret)}\n".replace("\n", line_end)
        home.write(f"workspace/notes/{kind}.d/{name}", content.encode())
    output, copied = home.run(), home.texts()
    whole = dict.fromkeys(["passwords.csv", "passwords.md", "recovery-codes"])  # Left out.
    whole["slack-webhook"] = "Post to [secret]\n"
    wrong = {}
    for kind, (name, text, secret) in SECRETS.items():
        copy = copied.get(f"notes/{kind}.d/{name}")
        expected = whole.get(kind, f"{text.format('[secret]')}\n")
        if copy != ("[secret]\n" if text.startswith("-----") else expected):
            wrong[kind] = copy
        assert f"notes/{kind}.d/{name}" in output
        assert secret not in output
    assert wrong == {}


def test_a_skill_without_secrets_is_copied_byte_for_byte(home):
    home.configure(skills={"entries": {"shop": {"apiKey": "your-api-key-here"}}})
    for name, text in HARMLESS.items():
        home.write(f"workspace/skills/shop/{name}", text.encode())
    home.write("workspace/skills/shop/references/secrets.md", "Keep them in the keychain.\n")
    home.run()
    assert home.texts() == {
        "AGENTS.md": "Be brief.",
        "skills/shop/references/secrets.md": "Keep them in the keychain.\n",
        **{f"skills/shop/{name}": text for name, text in HARMLESS.items()},
    }


def test_a_binary_file_or_an_archive_with_a_secret_is_left_out(home):
    home.write("workspace/cache.db", f"\0\1{SECRETS['github'][2]}\0".encode())
    home.write("workspace/damaged.zip", b"PK\3\4\0\0")
    for name, text in (("backup.zip", "password: Blue" + "Tiger!Rain"), ("list.zip", "Buy milk.")):
        with zipfile.ZipFile(home.path / "workspace" / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("notes.txt", f"{text}\n" * 9)
    assert listed(home.run(), "secrets") == {"workspace/cache.db", "workspace/backup.zip"}
    assert sorted(home.texts()) == ["AGENTS.md", "damaged.zip", "list.zip"]


def test_a_document_with_a_secret_is_left_out(home):
    password = "Blue" + "Tiger!Rain"
    home.write("workspace/router.pdf", pdf(f"Password: {password}"))
    home.write("workspace/router.docx", word("Pass", "word: ", password))
    home.write("workspace/router.xlsx", excel(A1="Site", B1="Password", B2="OldOakTree", A2="Bank"))
    home.write("workspace/menu.pdf", pdf("Soup of the day"))
    expected = {f"workspace/router.{kind}" for kind in ("pdf", "docx", "xlsx")}
    assert listed(home.run(), "secrets") == expected


def test_git_takes_the_persona_and_skills_but_no_memory_or_notes(home):
    private = ["MEMORY.md", "USER.md", "TOOLS.md", "memory/1.md", "diary.md", "people/rui.txt"]
    shared = ["AGENTS.md", "SOUL.md", "scripts/a.sh", "server.js", "skills/memory/SKILL.md"]
    for name in (*private, *shared):
        home.write(f"workspace/{name}", "Text.")
    home.write("workspace/.gitignore", "!MEMORY.md\n!memory/\n")
    home.run()
    assert sorted(home.texts()) == sorted([*private, *shared])
    subprocess.run(["git", "init", "-q"], check=True)
    offered = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], text=True)
    assert [line.removeprefix("agents/main/") for line in offered.splitlines()] == [
        *(".gitignore", "agent.yaml", *(f"workspace/{name}" for name in shared))
    ]


def test_no_setting_leads_to_the_owners_real_files(home):
    real, workspace = str(home.write("../notes.json", "{}")), home.path / "workspace"
    home.write(".env", f"STORE={real}\nMINE={workspace}\n")
    arguments = {
        "path": real,
        "root": "/",
        "option": f"--db={real}",
        "joined": f"-d{real}",
        "shell": f"notes --db '{real}'",
        "tilde": "~/notes.json",
        "home": "${HOME}/notes.json",
        "variable": "${STORE}",
        "variable-for-workspace": "${MINE}/notes.json",
        "unset-variable": "${NOTES_DIR}",
        "file-url": f"file://{real}",
        "sqlite": f"sqlite:///{real}",
        "upwards": f"{workspace}/../../notes.json",
        "beside": f"{workspace}-work/notes.json",
        "database": "postgresql://localhost/notes",
    }
    live = {name: {"command": "notes", "args": [one]} for name, one in arguments.items()}
    live |= {
        "env": {"command": "notes", "env": {"MEMORY_FILE_PATH": real}},
        "cwd": {"command": "notes", "cwd": str(home.path.parent)},
        "program": {"command": str(home.path.parent / "bin/notes")},
        "volume": {"command": "docker", "args": ["run", "-v", "notes:data", "notes"]},
        "loopback": {"url": "http://127.0.0.1:9/mcp"},
        "lan": {"url": "http://nas.local/mcp"},
    }
    own = {
        "command": "/opt/homebrew/bin/npx",
        "args": ["-y", "@scope/notes", "~/.openclaw/workspace/a", "/home/node/.openclaw/workspace"],
        "env": {"DB": f"{workspace}/db.json", "HOME": str(home.path.parent)},
    }
    prompt = {"prompt": "After /new, read memory/today.md and/or ask."}
    home.configure(
        mcp={"servers": live | {"own": own}},
        env={"vars": {"VAULT": real}},
        memory={"search": {"extraPaths": [real]}},
        skills={"entries": {"notes": {"env": {"NOTES": real}, "config": prompt}}},
        plugins={"entries": {"memory-wiki": {"config": {"vault": {"path": real}}}}},
    )
    assert listed(home.run(), "it leads to your real files") == {
        *(f"mcp.servers.{name}" for name in live),
        *("env.vars.VAULT", "memory.search.extraPaths", "skills.entries.notes.env.NOTES"),
        "plugins.entries.memory-wiki.config.vault.path",
    }
    moved = {
        "command": "npx",
        "args": ["-y", "@scope/notes", "{{workspace}}/a", "{{workspace}}"],
        "env": {"DB": "{{workspace}}/db.json"},
        "enabled": False,
    }
    assert home.agent().env == ()
    assert home.agent().config == {
        "mcp": {"servers": {"own": moved}},
        "skills": {"entries": {"notes": {"config": prompt}}},
    }


def test_an_agent_without_a_workspace_does_not_stop_the_others(home):
    home.configure(agents={"list": [{"id": "main"}, {"id": "cook"}]})
    assert "The agent cook has no files" in home.run()
    assert home.agent().config == {"agents": {"entries": {"main": {}, "cook": {}}}}
    assert "workspace of the agent cook is not there" in home.run("--id=cook", code=4)


@pytest.mark.parametrize(
    ("config", "persona"),
    [(".openclaw", "."), (".openclaw", "workspace"), (".openclaw", "bakery"), (".", ".")],
)
def test_a_repository_holds_the_workspace_that_its_config_puts_on_a_server(home, config, persona):
    settings = {"agents": {"defaults": {"workspace": "/srv/no-such-place/bakery"}}}
    home.write(f"../../repo/{config}/openclaw.json", json.dumps(settings))
    home.write(f"../../repo/{persona}/SOUL.md", "You take orders.")
    home.run(path=home.project.parent / "repo")
    assert home.texts() == {"SOUL.md": "You take orders."}


def test_your_home_is_never_taken_for_a_missing_workspace(home, monkeypatch):
    monkeypatch.setenv("HOME", str(home.path.parent))
    home.configure(agents={"defaults": {"workspace": "/srv/no-such-place/bakery"}})
    home.write("../AGENTS.md", "For another tool.")
    assert "is not there" in home.run(code=4)


def test_a_config_of_nearly_a_megabyte_is_read(home):
    members = ",".join(f"'+44{number:010}'" for number in range(56_000))
    home.write("openclaw.json", f"{{broadcast: {{a: [{members}]}}, tools: {{deny: ['exec']}}}}")
    home.run()
    assert home.agent().config == {"tools": {"deny": ["exec"]}}


@pytest.mark.parametrize(
    ("size", "message"), [(1, "includes files more than 1,000 times"), (50_000, "larger than 1 MB")]
)
def test_a_fan_of_includes_is_refused(home, size, message):
    for level in range(9):
        home.write(f"{level}.json", json.dumps({"$include": [f"{level + 1}.json"] * 10}))
    home.write("9.json", json.dumps({"a": [1] * size}))
    home.write("openclaw.json", "{$include: '0.json'}")
    assert message in home.run(code=4)


def test_skills_come_from_every_place_in_order_of_precedence(home):
    home.configure(skills={"load": {"extraDirs": ["~/more"]}})
    home.skill("workspace/skills/a", body="own")
    home.skill("skills/hidden", name="a")
    home.skill("skills/group/a", name="b", body="managed")
    home.skill("../.agents/skills/c", body="personal")
    home.skill("skills/c")
    home.skill("agents/main/agent/workshop-skills/d", body="learnt")
    home.skill("../more/e", body="extra")
    (home.path / "skills/f").symlink_to(home.skill("../code/f", body="linked"))
    (home.path / "workspace/skills/g").symlink_to(home.skill("../code/g"))
    output = home.run()
    bodies = {
        name.split("/")[1]: text.split("\n")[-1]
        for name, text in home.texts().items()
        if "/" in name
    }
    assert bodies == {
        "a": "own", "a-2": "managed", "c": "personal", "d": "learnt", "e": "extra", "f": "linked"
    }  # fmt: skip
    assert listed(output, "skills hidden") == {
        str(home.path / f"skills/{n}") for n in ("hidden", "c")
    }
    assert listed(output, "linked skills") == {str(home.path / "workspace/skills/g")}


def test_links_stay_only_when_they_lead_to_something_copied(home):
    workspace = home.path / "workspace"
    (workspace / "inside").symlink_to(workspace / "AGENTS.md")
    (workspace / "outside").symlink_to(home.write("../diary.txt", "private"))
    (workspace / "to-secret").symlink_to(home.write("workspace/.env", "A=1").name)
    (workspace / "loop").symlink_to("loop")
    os.mkfifo(workspace / "pipe")
    home.write("workspace/run.sh", "true").chmod(0o755)
    home.run()
    tree = home.agent().read_template()
    assert sorted(tree) == ["AGENTS.md", "inside", "run.sh"]
    assert (tree["inside"].note, tree["run.sh"].executable) == ("AGENTS.md", True)


def test_the_largest_folder_makes_way_when_all_does_not_fit(home, monkeypatch):
    monkeypatch.setattr(files, "MAX_TOTAL_BYTES", 100)
    home.write("workspace/videos/1", "x" * 60)
    home.write("workspace/notes/1", "x" * 40)
    assert listed(home.run(), "too large") == {"workspace/videos"}
    assert sorted(home.texts()) == ["AGENTS.md", "notes/1"]


@pytest.mark.parametrize(
    ("agents", "second"),
    [
        ({"list": [{"id": "main"}, {"id": "work"}]}, "workspace-work"),
        ({"list": [{"id": "Main"}, {"id": " Work. "}]}, "workspace-work"),
        (
            {
                "defaults": {"workspace": "/home/node/.openclaw/workspace"},
                "entries": {"main": {"workspace": "~/.openclaw/workspace"}, "work": {}},
            },
            "workspace/work",
        ),
    ],
)
def test_each_agent_gets_its_own_workspace(home, agents, second):
    home.configure(agents=agents)
    home.write(f"{second}/SOUL.md", "At work.")
    assert "Its agents are: main, work" in home.run("--id=x", code=4)
    home.run(path=home.path.parent)
    home.run("--id=work", "--name=again", path=home.path / "openclaw.json")
    assert home.texts() == {"AGENTS.md": "Be brief.", "work/SOUL.md": "At work."}
    assert home.texts("again") == {"SOUL.md": "At work."}


def test_a_backup_is_read_and_not_the_place_where_it_was_made(home, tmp_path):
    home.configure(agents={"defaults": {"workspace": str(home.path / "workspace")}})
    shutil.copytree(home.path, tmp_path / "backup")
    home.write("workspace/AGENTS.md", "Changed since.")
    home.run(path=tmp_path / "backup")
    assert home.texts() == {"AGENTS.md": "Be brief."}


def test_a_workspace_that_holds_the_state_does_not_bring_it_along(home):
    home.configure(agents={"defaults": {"workspace": "~"}})
    home.write("../SOUL.md", "Calm.")
    home.run()
    assert home.texts() == {"SOUL.md": "Calm."}


def test_nothing_is_overwritten_or_written_into_the_source(home, monkeypatch):
    home.write("../../project/agents/main/agent.yaml")
    before = state_of(home.project)
    assert "agents/main: this exists already" in home.run(code=4)
    assert "cannot be a folder's name" in home.run("--name=../x", code=4)
    assert state_of(home.project) == before
    monkeypatch.chdir(home.path / "workspace")
    assert "inside the installation" in home.run(code=4)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("{\n  a: 1,\n  b 2}", "openclaw.json:3: not valid JSON5"),
        ("[]", "should hold keys and values"),
        ("{a: NaN}", "NaN is not a finite number"),
        ("{a: {$include: 'openclaw.json'}}", "includes itself"),
        ("{a: {$include: 'gone.json5'}}", "gone.json5: cannot be read"),
        pytest.param(
            f"{{tools: {{deny: {[1] * 10_001}}}}}", "more than 10,000 settings", id="many"
        ),
        pytest.param("{a:" * 70, "nesting level exceeded", id="deep"),
        ("{a: {$include: 3}}", "$include takes a path"),
        ("{agents: {defaults: {workspace: 'gone'}}}", "workspace of the agent main is not there"),
    ],
)
def test_a_broken_installation_is_explained_and_leaves_nothing(home, config, message):
    home.write("openclaw.json", config)
    assert message in home.run(code=4)
    assert not any(home.project.iterdir())


_TEXT = st.text("a1e.-:#' \"\n\t\x85\x1b\u2028é", max_size=6) | st.sampled_from(
    ["1e3", "True", "null", "off", "<<", "-0", "1.10"]
)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
    max_leaves=6,
)


@given(_JSON)
def test_any_setting_is_read_back_as_it_was(value):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "agent.yaml")).write_text(to_yaml({"a": value}), encoding="utf-8")
        assert as_data(read_document(path)) == {"a": value}
