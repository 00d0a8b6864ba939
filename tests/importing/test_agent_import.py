"""`agent import`, on installations that are made here."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.cli import main
from pytest_openclaw.importing import files
from pytest_openclaw.importing.agent import to_yaml
from pytest_openclaw.inputs.document import read_document
from pytest_openclaw.inputs.schema import as_data
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.runtime.config import ModelTraits, Wiring, build_config
from pytest_openclaw.sandbox.local import LocalBackend
from support.project import Project

# Every secret here holds PLANTED, so that one search finds any that got through.
FULL_CONFIG = """
// JSON5, as people write it.
{
  meta: {lastTouchedVersion: '2026.9.6'},
  gateway: {auth: {mode: 'token', token: 'PLANTED-gateway'}},
  channels: {telegram: {botToken: 'PLANTED-telegram'}},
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
    wiki: {url: 'http://127.0.0.1:9/mcp', headers: {'X-Who': 'PLANTED'}},
  }},
}
"""


class Home(Project):
    def __init__(self, path, capsys):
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


@pytest.fixture
def home(tmp_path, monkeypatch, capsys):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path / "nobody"))
    return Home(tmp_path, capsys)


@pytest.fixture
def full(home):
    home.write("openclaw.json", FULL_CONFIG.replace("WORKSPACE", str(home.path / "workspace")))
    home.write("parts/tools.json5", "{profile: 'coding', deny: ['web_fetch'],}")
    home.write("extensions/x/openclaw.plugin.json", '{"id": "mine"}')
    home.write(".env", "export BANK_TOKEN='PLANTED-bank'\nREGION=PLANTED\n")
    home.write("credentials/oauth.json", '{"own": {"refresh": "PLANTED-refresh"}}')
    home.write("cron/jobs.json", "{}")
    home.write("agents/main/sessions/1.jsonl", "PLANTED")
    for name in (".env", "skills/a/.env.local", "keys/me.pem", ".git/config", "HEARTBEAT.md"):
        home.write(f"workspace/{name}", "PLANTED")
    home.write("workspace/TOOLS.md", b"caf\xe9 PLANTED-bank\r\nPLANTED-refresh PLANTED-gateway\r\n")
    home.write(
        "workspace/memory/1.md", "Mine is sk-or-v1-PLANTED0123456789abcdef.".encode("utf-16")
    )
    home.write("workspace/MEMORY.md", "Wi-Fi password: PLANTED-2024\n")
    home.write("workspace/cache.db", b"\0PLANTED-weather")
    return home


def listed(output, why):
    block = output.split(f"Left out ({why}", 1)[1].split("\nLeft out")[0].split("\nNote:")[0]
    return {line.strip() for line in block.splitlines() if line.startswith("  ")}


def state_of(folder):
    return {
        path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def test_only_what_shapes_the_agent_is_kept(full):
    full.run()
    agent = full.agent()
    assert agent.env == ("REGION",)
    assert agent.config == {
        "env": {"vars": {"CITY": "Leeds"}},
        "agents": {
            "defaults": {
                "userTimezone": "Europe/London",
                "compaction": {"mode": "safeguard"},
                "bootstrapMaxChars": 9000,
            }
        },
        "tools": {"profile": "coding", "deny": ["web_fetch", "canvas", "tts"]},
        "skills": {"entries": {"weather": {"enabled": True, "env": {"UNITS": "1e3"}}}},
        "hooks": {"internal": {"entries": {"session-memory": {"enabled": True}}}},
        "plugins": {"allow": ["memory-core"]},
        "mcp": {
            "servers": {
                "notes": {
                    "command": "node",
                    "args": ["{{workspace}}/notes.js", "Leeds", "${REGION}"],
                },
                "wiki": {"url": "http://127.0.0.1:9/mcp"},
            }
        },
    }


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
        *("skills.entries.weather.apiKey", "skills.entries.vault.apiKey", "mcp.servers.shop"),
        *("BANK_TOKEN, from .env", str(full.path / "credentials"), "workspace/cache.db"),
        "in workspace/TOOLS.md:1,2, what now reads [secret]",
    }
    assert listed(output, "channels") == {
        *("channels", "bindings", "hooks.token", "plugins.entries.telegram")
    }
    assert listed(output, "jobs") == {
        *("cron", "agents.defaults.heartbeat", "workspace/HEARTBEAT.md", str(full.path / "cron"))
    }
    assert "plugins.entries.mine" in listed(output, "installed plugins")


def test_openclaw_accepts_the_config(full, tmp_path):
    full.run()
    wiring = Wiring(PINNED_VERSION, str(tmp_path), str(tmp_path), 9, "relay", 9, "gateway")
    config = build_config(ModelTraits("m", 100_000, 1000), full.agent().config, wiring)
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
    assert home.agent().config == {"mcp": {"servers": {"c": {"command": "db"}}}}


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
    ("policy", "kept"),
    [
        ({"security": "allowlist", "ask": "always"}, {}),
        ({"mode": "ask"}, {}),
        ({"security": "deny", "ask": "on-miss"}, {"tools": {"exec": {"security": "deny"}}}),
    ],
)
def test_a_policy_that_needs_approvals_is_left_out(home, policy, kept):
    home.configure(tools={"exec": policy})
    assert "Left out (approvals" in home.run()
    assert home.agent().config == kept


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
    home.configure(meta={"lastTouchedVersion": options.split()[0]})
    assert f"pass --openclaw-version={options}." in home.run()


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
    assert "Choose it with --id, from: main, work" in home.run("--name=x", code=4)
    assert "Its agents are: main, work" in home.run("--id=x", code=4)
    home.run(path=home.path.parent)
    home.run("--id=work", "--name=again", path=home.path / "openclaw.json")
    assert home.texts() == {"AGENTS.md": "Be brief."}
    assert home.texts("work") == home.texts("again") == {"SOUL.md": "At work."}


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
    home.run()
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
