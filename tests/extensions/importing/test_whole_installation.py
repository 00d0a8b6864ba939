"""`agent import`: chats, jobs, approvals, hooks, plugins and models, and importing again."""

import json
import os
import re
import shlex
import sqlite3
import subprocess
from contextlib import closing

import pytest
import yaml

from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.chat import ChatSettings
from pytest_openclaw.extensions.importing import database
from pytest_openclaw.run.schedule import TrialSchedule
from support.installations import (
    FAMILY,
    GROUP_PROMPT,
    HOOK,
    OWNER,
    RUI,
    Home,
    job_row,
    listed,
    state_of,
    write_household,
    write_tables,
)
from support.plugins import plugin_files, write_plugin
from support.project import COMMAND

SHARED = "state/openclaw.sqlite"


@pytest.fixture
def home(tmp_path, monkeypatch, capsys):
    return Home(tmp_path, monkeypatch, capsys)


def in_a_trial(agent, **case):
    setup = ChatSettings(channel="telegram", **case).chat_setup(agent.config, agent.chat_ids)
    ids = {name: int(contact.id) for name, contact in setup.contacts.items()}
    return ids, setup.configure(agent.config)["channels"]["telegram"]


def test_a_household_is_imported_whole(home):
    write_household(home)
    home.write("workspace/MEMORY.md", "The key is PLANTED-in-database.")
    before = state_of(home.path)
    output, agent = home.run(), home.agent()
    assert state_of(home.path) == before
    files = [path for path in home.project.rglob("*") if path.is_file()]
    assert "PLANTED" not in output + "".join(path.read_text() for path in files)
    assert (agent.people, agent.groups) == ({"owner": OWNER, "rui": RUI}, {"family": FAMILY})
    assert [(one.agent, one.to, one.payload["message"]) for one in agent.jobs] == [
        ("kids", str(FAMILY), "Read {{workspace}}/kids/a.md.")
    ]
    assert [(one.every, one.checklist) for one in agent.heartbeat] == [("1d", "Look for clashes.")]
    allowlist = [
        {"pattern": one} for one in ("{{workspace}}/tools/today.sh", "uname", "/usr/local/bin/*")
    ]
    assert agent.approvals == {"agents": {"main": {"allowlist": allowlist}}}
    assert [one["agentId"] for one in agent.config["bindings"]] == ["kids"]
    assert home.texts()["tools/today.sh"].endswith("cat /agent/workspace/calendar.md\n")
    assert {"kids/AGENTS.md", "hooks/house-rules/handler.js"} <= home.texts().keys()
    subprocess.run(["git", "init", "-q"], check=True)
    home.write("../../project/agents/main/workspace/kids/MEMORY.md")
    offered = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], text=True)
    assert "kids/AGENTS.md" in offered
    assert not any(name in offered for name in ("MEMORY.md", "calendar.md", ".import.json"))


def test_a_case_gets_the_owners_chats_by_name(home):
    write_household(home)
    home.run()
    ids, telegram = in_a_trial(home.agent(), groups={"family": {}}, people={"dad": {"id": RUI}})
    assert (ids["owner"], ids["dad"], ids["family"]) == (OWNER, RUI, FAMILY)
    assert "rui" not in ids
    assert telegram["groups"][str(FAMILY)]["systemPrompt"] == GROUP_PROMPT
    assert in_a_trial(home.agent())[0]["family"] == FAMILY


def test_pairing_opens_no_group_and_a_made_up_person_is_heard(home):
    home.configure(channels={"telegram": {"allowFrom": [OWNER], "groups": {"*": {}}}})
    home.write("credentials/telegram-allowFrom.json", json.dumps({"allowFrom": [str(RUI)]}))
    home.run()
    people = {"ana": {"id": 9, "allowed": True}, "rui": {"id": RUI, "allowed": True}}
    telegram = in_a_trial(home.agent(), people=people)[1]
    assert telegram["allowFrom"] == [str(OWNER), str(RUI), "9"]
    assert telegram["groupAllowFrom"] == [str(OWNER), "9"]


def test_other_channels_are_named_and_what_they_got_goes_to_the_owner(home):
    heartbeat = {"target": "whatsapp", "to": "+351912345678"}
    home.configure(
        channels={"whatsapp": {"allowFrom": ["+351912345678"]}},
        bindings=[{"agentId": "b", "match": {"channel": "whatsapp"}}],
        commands={"ownerAllowFrom": ["whatsapp:+351912345678"], "restart": False},
        agents={"defaults": {"heartbeat": heartbeat}, "list": [{"id": "main"}, {"id": "b"}]},
    )
    jobs = [
        job_row("news", delivery={"mode": "announce", "channel": "whatsapp", "to": "351912345678"}),
        job_row("news", delivery={"mode": "webhook", "to": "https://a.invalid/912345678"}),
        job_row("odd", payload={"kind": "command", "argv": ["ls"], "cwd": "/srv"}),
    ]
    home.write("cron/jobs.json", json.dumps({"jobs": [one["job_json"] for one in jobs]}))
    output, agent = home.run(), home.agent()
    assert listed(output, "channels") == {
        "channels.whatsapp",
        "bindings.0",
        "commands.ownerAllowFrom.0",
    }
    assert "odd: its cwd" in output
    assert [(one.name, one.to) for one in agent.jobs] == [("news", "owner"), ("news 2", None)]
    assert agent.config["agents"]["defaults"] == {"heartbeat": {"target": "owner"}}
    assert [(one.agent, one.every) for one in agent.heartbeat] == [(None, "30m"), ("b", "30m")]
    assert "912345678" not in str(agent)


def test_an_agent_with_a_bot_of_its_own_keeps_it_when_imported_alone(home):
    accounts = {"home": {"allowFrom": [1]}, "work": {"allowFrom": [2], "botToken": "PLANTED"}}
    home.configure(
        channels={"telegram": {"accounts": accounts}},
        agents={"list": [{"id": "main"}, {"id": "work"}]},
        bindings=[{"agentId": "work", "match": {"channel": "telegram", "accountId": "work"}}],
    )
    home.write("workspace-work/SOUL.md")
    assert listed(home.run(), "other bots") == {"channels.telegram.accounts.work"}
    assert "PLANTED" not in home.run("--id=work") + str(home.agent("work"))
    assert [in_a_trial(home.agent(name))[0]["owner"] for name in ("main", "work")] == [1, 2]


def test_no_file_leads_to_the_owners_own(home):
    own = home.path.parent
    home.configure(agents={"list": [{"id": "main"}, {"id": "work"}]})
    home.write("workspace-work/SOUL.md")
    home.write("workspace/work/notes.md", "Of main.")
    home.skill("skills/tidy")
    paths = {
        "~/.openclaw/workspace": "/agent/workspace",
        "$HOME/.openclaw/workspace-work/a": "/agent/workspace/workspace-work/a",
        "~/.openclaw/skills/tidy/run.sh": "/agent/workspace/skills/tidy/run.sh",
        f"file://{home.path}/workspace/a.": "file:///agent/workspace/a.",
        f"{home.path}/openclaw.json": "/sandbox/state/openclaw.json",
        f"'{own}/Documents'": "'/sandbox/home/Documents'",
        f"{own}work ~/a": f"{own}work ~/a",
    }
    home.write("workspace/TOOLS.md", "\n".join(paths))
    home.run()
    assert home.texts()["TOOLS.md"].splitlines() == list(paths.values())
    entries = home.agent().config["agents"]["entries"]
    assert entries["work"] == {"workspace": "{{workspace}}/workspace-work"}


def test_hooks_that_run_unnamed_still_do(home):
    home.configure(hooks={"internal": {"enabled": True}})
    home.write("hooks/house-rules/HOOK.md", HOOK)
    home.run()
    assert ".openclaw/hooks/house-rules/HOOK.md" in home.texts()
    load = home.agent().config["hooks"]["internal"]["load"]
    assert load == {"extraDirs": ["{{workspace}}/.openclaw/hooks"]}


def test_plugins_come_from_where_they_were_installed(home):
    def install(id, folder, **more):
        write_plugin(home, plugin_files(id, "", **more), folder)

    for id, wanted in (("bell", "1.0.0"), ("packed", "file:../a.tgz")):
        home.write(f"npm/projects/{id}/package.json", json.dumps({"dependencies": {id: wanted}}))
        install(id, f"npm/projects/{id}/node_modules/{id}")
    install("linked", "../code/linked", scripts={"build": "tsc"})
    install("off", "extensions/off")
    install("irc2", "extensions/irc2", manifest={"channels": ["irc2"]})
    entries = {"off": {"enabled": False}, "irc2": {"enabled": True}}
    home.configure(plugins={"load": {"paths": ["~/code/linked"]}, "entries": entries})
    output, agent = home.run(), home.agent()
    assert agent.plugins == ("./plugins/linked", "npm:bell@1.0.0", "./plugins/packed")
    assert agent.config == {}
    assert "the plugin irc2" in listed(output, "channels")
    assert "tsc" not in (agent.folder / "plugins/linked/package.json").read_text()


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("openrouter/acme/big", ("acme/big", "openrouter", "https://openrouter.ai/api/v1")),
        ({"primary": "Opus"}, ("claude-opus-4-6", "anthropic", "https://api.anthropic.com")),
        ("own/small", ("small", "compatible", "http://127.0.0.1:9/v1")),
        ("proxy/claude", ("claude", "anthropic", "http://127.0.0.1:9")),
    ],
)
def test_the_printed_command_runs_the_owners_model(home, parse, model, expected):
    providers = {
        "own": {"baseUrl": "http://127.0.0.1:9/v1", "apiKey": "${OWN_KEY}"},
        "proxy": {"baseUrl": "http://127.0.0.1:9", "api": "anthropic-messages"},
    }
    aliases = {"anthropic/claude-opus-4-6": {"alias": "opus"}}
    defaults = {"model": model, "models": aliases, "thinkingDefault": "high"}
    home.configure(agents={"defaults": defaults}, models={"providers": providers})
    words = shlex.split(home.run().split("To run it on its own model: ")[1])
    given = dict(word.removeprefix("--openclaw-").split("=") for word in words[6:])
    given = {name.replace("-", "_"): value for name, value in given.items()}
    [who] = parse(model=[words[5]], **given).contestants
    assert (who.model, who.provider, who.base_url, who.thinking) == (*expected, "high")


def test_importing_again_takes_what_changed_and_loses_no_edit(home):
    names = ("theirs.md", "mine.md", "both.md", "gone.md", "deleted.md", "gone-but-edited.md")
    for name in names:
        home.write(f"workspace/{name}", "First.")
    home.configure(tools={"profile": "coding", "deny": ["a"]}, cron={"enabled": True})
    home.run()
    assert "Nothing has changed" in home.run()
    copy = home.project / "agents/main"
    for name in ("mine.md", "both.md", "gone-but-edited.md", "only-mine.md"):
        (copy / "workspace" / name).write_text("Mine.")
    (copy / "workspace/deleted.md").unlink()
    fields = yaml.safe_load((copy / "agent.yaml").read_text()) | {"network": True}
    fields["plugins"] = ["../../pantry"]
    write_plugin(home, folder="../../project/pantry")
    fields["config"]["tools"]["deny"] = ["mine"]
    del fields["config"]["cron"]
    (copy / "agent.yaml").write_bytes(f"\ufeff# My note.\r\n{yaml.dump(fields)}".encode())
    for name in ("theirs.md", "both.md", "deleted.md", "new/a.md"):
        home.write(f"workspace/{name}", "Theirs.")
    for name in ("gone.md", "gone-but-edited.md"):
        (home.path / "workspace" / name).unlink()
    home.configure(tools={"profile": "full", "deny": ["b"]}, cron={"enabled": True, "more": 1})
    shown = home.run().partition("Refreshed agents/main:")[2]
    assert home.texts() == {
        "AGENTS.md": "Be brief.",
        **dict.fromkeys(["mine.md", "both.md", "gone-but-edited.md", "only-mine.md"], "Mine."),
        **dict.fromkeys(["theirs.md", "new/a.md"], "Theirs."),
    }
    assert home.agent().network is True
    assert home.agent().config == {"tools": {"profile": "full", "deny": ["mine"]}}
    assert (copy / "conflicts/workspace/both.md.new").read_text() == "Theirs."
    assert "# My note." in (copy / "conflicts/agent.yaml.old").read_text()
    for line in (
        *("changed workspace/theirs.md", "added workspace/new/a.md", "removed workspace/gone.md"),
        *("kept your workspace/both.md", "changed config.tools.profile"),
        *("kept your config.tools.deny", "left out workspace/deleted.md"),
    ):
        assert line in shown
    assert "Nothing has changed" in home.run()


def test_a_database_is_read_while_its_gateway_writes(home):
    write_tables(home.path / SHARED, cron_jobs=[job_row("old")])
    with closing(sqlite3.connect(home.path / SHARED, isolation_level=None)) as gateway:
        gateway.execute("PRAGMA locking_mode = EXCLUSIVE")
        insert = "INSERT INTO cron_jobs VALUES (?, ?)"
        gateway.execute(insert, ["new", json.dumps(job_row("in the log")["job_json"])])
        gateway.execute("BEGIN EXCLUSIVE")
        gateway.execute(insert, ["open", json.dumps(job_row("uncommitted")["job_json"])])
        before = state_of(home.path)
        home.run()
        assert state_of(home.path) == before
    assert [job.name for job in home.agent().jobs] == ["old", "in the log"]


def test_a_database_that_never_holds_still_is_refused(home, monkeypatch):
    write_tables(home.path / SHARED, cron_jobs=[job_row("old")])
    copy = database.shutil.copyfile

    def copy_while_it_grows(source, target):
        with (home.path / SHARED).open("ab") as file:
            file.write(b"\0")
        return copy(source, target)

    monkeypatch.setattr(database.shutil, "copyfile", copy_while_it_grows)
    monkeypatch.setattr(database, "_PAUSE_SECONDS", 0)
    assert "openclaw.sqlite: it is being rewritten" in home.run(code=4)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        (SHARED, lambda data: data[:5000]),
        (SHARED, lambda data: data[:4096] + b"\xff" * (len(data) - 4096)),
        ("agents/main/agent/openclaw-agent.sqlite", lambda _: b"Not a database." * 99),
        ("cron/jobs.json", lambda _: b'{"jobs": [{'),
        ("exec-approvals.json", lambda _: b"\0\0"),
    ],
)
def test_a_damaged_state_folder_is_explained_and_leaves_nothing(home, name, damage):
    write_household(home)
    home.write(name, damage((home.path / SHARED).read_bytes()))
    output = home.run(code=4)
    assert f"{name}: this" in output
    assert "is damaged" in output
    assert not any(home.project.iterdir())


@pytest.mark.parametrize("name", ["", "state"])
def test_a_state_folder_that_is_locked_against_the_user_is_explained(home, project, name):
    write_household(home)
    home.write("cron/jobs.json", "[]")
    (home.path / name).chmod(0)
    # Root reads any file, but not in a user namespace that maps no user.
    program = ("unshare", "--user") * (os.geteuid() == 0) + COMMAND
    result = project.wait(project.start("agent", "import", home.path, program=program))
    (home.path / name).chmod(0o700)
    assert result.code == 4
    assert str(home.path / name) in result.output
    assert "Run this as the user that OpenClaw runs as." in result.output


@pytest.mark.parametrize("policy", ["allowlist", "open"])
def test_with_no_allow_list_pairing_opens_no_group_either(home, policy):
    groups = {id: {"groupPolicy": "allowlist"} for id in ("*", str(FAMILY))}
    home.configure(channels={"telegram": {"groupPolicy": policy, "groups": groups}})
    home.write("credentials/telegram-allowFrom.json", json.dumps({"allowFrom": [OWNER, RUI]}))
    assert "hears nobody in a group" in home.run()
    telegram = in_a_trial(home.agent(), people={"ana": {"id": 9, "allowed": True}})[1]
    assert telegram["groupAllowFrom"] == ["0", "9"]
    assert telegram["groups"] == groups | {str(FAMILY): {"groupPolicy": "open"}}


@pytest.mark.parametrize(("first", "runs_on"), [("home", "main"), ("main", None)])
def test_a_job_of_main_stays_with_it_and_all_share_the_shared_heartbeat(home, first, runs_on):
    listing = [{"id": id, "default": id == first} for id in ("home", "main")]
    home.configure(agents={"defaults": {"heartbeat": {"every": "2h"}}, "list": listing})
    write_tables(home.path / SHARED, cron_jobs=[job_row("news", agentId="main")])
    home.run()
    agent = home.agent(first)
    schedule = TrialSchedule(Case(now="2027-03-08T09:00:00Z"), agent, agent.config)
    assert [job.agent for job in schedule.jobs] == [runs_on]
    assert schedule.heartbeats.keys() == {"home", "main"}
    alone = TrialSchedule(schedule.case, agent, {"agents": {"entries": {"other": {}}}})
    assert [job.agent for job in alone.jobs] == [None]


def test_no_command_or_setting_keeps_a_secret_an_address_or_a_phone_number(home):
    key, phone = "PLANTED9Zx7Yw6Vu5Ts4Rq3", "+351912345678"
    voice = {"baseUrl": "http://192.168.1.9/v1", "headers": {"X-Org": key}}
    plugin = {key: 1, "/home/PLANTED": 1, "host": "192.168.1.7", "nas": "PLANTED.local", "size": 1}
    home.configure(
        agents={"defaults": {"heartbeat": {"target": "last", "to": phone}}},
        session={"identityLinks": {"marta": ["telegram:1", f"whatsapp:{phone}"]}},
        tools={"toolsBySender": {f"e164:{phone}": {"deny": ["exec"]}}},
        messages={"tts": {"providers": {"own": voice}}},
        plugins={"entries": {"own": {"config": plugin}}},
    )
    argv = ["curl", "-u", "marta:PLANTED1", "--token", "PLANTED2", "--key", "$KEY", "-s"]
    payload = {"kind": "command", "argv": argv, "env": {"HA": key, "UNITS": "metric"}}
    allowed = {"pattern": "/usr/bin/curl", "commandText": "curl --token PLANTED3"}
    write_tables(
        home.path / SHARED,
        cron_jobs=[job_row("poll", payload=payload)],
        exec_approvals_config=[{"raw_json": {"agents": {"main": {"allowlist": [allowed]}}}}],
    )
    output, agent = home.run(), home.agent()
    written = "".join(path.read_text() for path in agent.folder.rglob("*") if path.is_file())
    assert not re.search(r"PLANTED|912345678|192\.168", written)
    assert key not in output
    assert "in the job poll, what now reads [secret]" in listed(output, "secrets")
    [job] = agent.jobs
    assert " ".join(job.payload["argv"]) == "curl -u marta:[secret] --token [secret] --key $KEY -s"
    assert job.payload["env"] == {"HA": "[secret]", "UNITS": "metric"}
    assert agent.config["plugins"]["entries"]["own"] == {"config": {"size": 1}}
    assert agent.folder.stat().st_mode & 0o077 == 0


def test_every_chat_that_is_written_to_exists_and_a_job_that_differs_is_named(home):
    home.configure(
        agents={"defaults": {"heartbeat": {"target": "telegram", "to": str(FAMILY)}}},
        channels={"telegram": {"allowFrom": [OWNER], "defaultTo": str(RUI)}},
    )
    delivery = {"mode": "announce", "channel": "telegram", "to": "@news"}
    jobs = [job_row("a", delivery=delivery, sessionTarget="current"), job_row("b", agentId="gone")]
    write_tables(home.path / SHARED, cron_jobs=jobs)
    output = home.run()
    assert {*in_a_trial(home.agent())[0].values()} >= {OWNER, RUI, FAMILY}
    assert "The job a delivers to the owner, in place of @news." in output
    assert "The job a runs in a new conversation" in output
    assert listed(output, "other agents") == {"the job b"}


def test_a_backup_loses_the_paths_of_the_machine_that_it_came_from(home):
    home.configure(agents={"defaults": {"workspace": "/Users/marta/.openclaw/workspace"}})
    home.write("workspace/TOOLS.md", "/Users/marta/Tax /Users/marta/.openclaw/.env")
    home.run()
    assert home.texts()["TOOLS.md"] == "/sandbox/home/Tax /sandbox/state/.env"


def test_a_project_that_is_a_linked_plugin_does_not_copy_its_own_copy(home):
    write_plugin(home, folder="../../project")
    home.configure(plugins={"load": {"paths": [str(home.project)]}})
    home.run()
    home.write("../../project/openclaw-results/transcript.json")
    assert "Nothing has changed" in home.run()
