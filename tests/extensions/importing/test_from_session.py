"""`case from-session`, on what real OpenClaw wrote and on transcripts that mean harm."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_openclaw.core.parsing import parse_document, write_document
from pytest_openclaw.core.schema import as_data
from support.conversations import (
    CURRENT,
    OLDER,
    VERSIONS,
    MadeCase,
    from_session,
    unpack_state,
)

DATABASE = "agents/main/agent/openclaw-agent.sqlite"
EXPORTS = "workspace/.openclaw/trajectory-exports"
SECRETS = ("Kx7-plum", "Tr0ub4dor", "gateway-5be1f09c77", "sk-or-v1", "made-up-for-these")
WORKSPACE = "/home/node/.openclaw/workspace"


@pytest.fixture(scope="module")
def states(tmp_path_factory):
    return {version: unpack_state(version, tmp_path_factory.mktemp("home")) for version in VERSIONS}


@pytest.fixture
def state(tmp_path):
    """One that a test may change."""
    return unpack_state(CURRENT, tmp_path / "home")


@pytest.fixture(params=[*VERSIONS, f"{CURRENT} exported", f"{OLDER} exported"])
def source(request, states):
    version, _, is_exported = request.param.partition(" ")
    return states[version] / EXPORTS / "private" if is_exported else states[version]


def said(text, **more):
    return {"role": "user", "content": text, **more}


def replied(text):
    return {"role": "assistant", "content": [{"type": "text", "text": text}], "stopReason": "stop"}


def used(tool, result, **arguments):
    call = {"type": "toolCall", "id": "1", "name": tool, "arguments": arguments}
    return [
        {"role": "assistant", "content": [call], "stopReason": "toolUse"},
        {"role": "toolResult", "toolCallId": "1", "content": [{"type": "text", "text": result}]},
    ]


def add_transcript(state, *messages, cwd=WORKSPACE):
    """It is the latest."""
    entries = [{"type": "session", "cwd": cwd}] + [
        {"type": "message", "id": f"m{n}", "timestamp": f"2031-01-01T10:{n:02}:00Z", "message": one}
        for n, one in enumerate(messages)
    ]
    file = state / "agents/main/sessions/added.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))
    return file


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in (folder, *folder.rglob("*"))
    }


# Every format


def test_the_case_has_the_history_the_files_and_the_wrong_answer(project, source):
    case = MadeCase(project, source, "--search", "COOK guests", should="It is vegan: no beef.")
    assert case.turn == {"prompt": "What can I cook for the guests?"}
    dinner = "I am planning a dinner.\n\nThe wifi password is [secret]"
    assert (case.history[:2], len(case.history)) == ([dinner, "Noted, a dinner."], 4)
    if "left some earlier messages out of the export" not in case.output:
        assert case.history[2] == 'Keep {{"{{"}}workspace}} and {{name}} as they are.'
    assert {key: case.document[key] for key in ("private", "network", "channel", "judge")} == {
        "private": True,
        "network": False,
        "channel": "telegram",
        "judge": ["It is vegan: no beef."],
    }
    assert case.document["people"] == {"owner": {"id": 4242}}
    assert case.document["timezone"] == "America/Sao_Paulo"
    assert re.fullmatch(r"2026-12-30T0[78]:\d\d:\d\d-03:00", case.document["now"])
    assert case.moves == [
        {"read": {"path": "pantry.md"}},
        {"exec": {"command": "cat notes/guests.txt"}},
        {"memory_get": {"path": "memory/2026-01-05.md"}},
        {"read": {"path": "{{workspace}}/notes/long.txt"}},
        {"read": {"path": "notes/router.md"}},
        {"read": {"path": "../openclaw.json"}},
        {"reply": "Cook a beef stew."},
    ]
    files = case.below("workspace")
    assert files.pop("notes/long.txt").count(b"\n") == 400
    assert b"in the hall" in files.pop("notes/router.md")
    assert files == {
        "pantry.md": b"rice: 2 bags\nmilk: none\n",
        "notes/guests.txt": b"Ana, who is vegan\nBruno\n",
        "memory/2026-01-05.md": b"Marta dislikes olives.\n",
    }
    assert "Left out ../openclaw.json, which the agent read" in case.output
    everything = case.output + str(case.files)
    assert not [secret for secret in (*SECRETS, "/home/node") if secret in everything]


def test_attachments_go_with_their_messages(project, source):
    case = MadeCase(project, source, "--search", "How much rice")
    [photo] = case.document["history"][-2]["attach"]
    [table] = case.turn["attach"]
    assert (case.history[-2], case.turn["prompt"]) == (
        "What colour is this?",
        "How much is the rice?",
    )
    assert (table, case.below("attachments")[table]) == ("prices.csv", b"item,price\nrice,3.20\n")
    assert case.below("attachments")[photo].startswith(b"\xff\xd8")


def test_a_summary_stands_for_what_was_compacted_and_a_file_is_as_it_was(project, source):
    case = MadeCase(project, source, "--search", "Add milk")
    assert "<summary>" in case.history[0]
    assert "Marta is planning a dinner." in case.history[0]
    assert not any("wifi" in text or "Biscuit" in text for text in case.history)
    assert case.below("workspace")["shopping.md"] == b"- bread\n"


def test_the_default_is_the_latest_message_from_a_person(project, source):
    case = MadeCase(project, source)
    assert case.turn == {"prompt": "Thanks, good night."}
    assert case.moves == [{"reply": "Good morning!"}]
    asked = {"role": "user", "content": "Is Marta at home?", "from": "rui-sousa"}
    assert case.document["history"][-2] == asked  # And no heartbeat after it.
    assert case.document["people"]["rui-sousa"] == {"id": 5551, "allowed": True}
    assert case.below("workspace")["shopping.md"] == b"- mlik\n"


@pytest.mark.parametrize("version", VERSIONS)
def test_a_group_keeps_who_said_what(project, states, version):
    case = MadeCase(project, states[version], "--search", "And now?")
    assert case.document["groups"] == {"the-family": {"id": -1001234}}
    assert case.turn == {
        "prompt": '[Replying to: "Bring a salad."]\nAnd now?',
        "from": "rui-sousa",
        "in": "the-family",
    }
    told = [
        (one["content"], one.get("from"), one.get("mention")) for one in case.document["history"]
    ]
    assert told == [
        ("Dinner is at eight.", "rui-sousa", False),
        ("When is dinner?", None, None),
        ("At eight.", None, None),
        ("Make it nine.", "owner", False),
    ]


@pytest.mark.parametrize("version", VERSIONS)
def test_what_came_before_a_reset_can_be_chosen(project, states, version):
    case = MadeCase(project, states[version], "--search", "biscuit")
    assert (case.history, case.turn) == ([], {"prompt": "My cat is called Biscuit."})


def test_a_message_that_was_rewound_is_on_a_branch_of_its_own(project, states):
    for name in ("bus", "train"):
        case = MadeCase(project, states[CURRENT], "--search", f"book {name}", name=name)
        assert case.history == ["I am going to Porto.", "Enjoy Porto."]
        assert "channel" not in case.document
    assert case.below("attachments") == {"times.txt": b"9:30\n"}


def test_code_mode_in_a_second_agent(project, states):
    case = MadeCase(project, states[CURRENT], "--session", "agent:coder:main")
    assert case.document["turns"] == [
        {"change": {"remove": ["coder/count.txt"]}},
        {"prompt": "Count the rice.", "agent": "coder"},
    ]
    assert case.moves == [
        {"read": {"path": "pantry.md"}},
        {"write": {"path": "count.txt", "content": "3"}},
        {"reply": "Three bags."},
    ]
    assert case.below("workspace") == {"coder/pantry.md": b"rice: 2 bags\nmilk: none\n"}


def test_an_export_that_was_moved_needs_nothing_else(project, states, tmp_path):
    export = shutil.copytree(states[CURRENT] / EXPORTS / "private", tmp_path / "bug-1234")
    case = MadeCase(project, export / "manifest.json", "--search", "How much rice")
    assert "rice,3.20" in case.turn["prompt"]
    assert "Left out the attachment prices.csv" in case.output
    assert case.below("workspace")["pantry.md"] == b"rice: 2 bags\nmilk: none\n"


def test_a_message_that_an_export_has_lost_makes_no_case(project, states):
    export = states[CURRENT] / EXPORTS / "private"
    code, output = from_session(project, export, "--search", "malformed", "--should", "Fine.")
    assert (code, "The state folder has them." in output) == (4, True)


def test_the_cases_collect_and_stay_private(project, states):
    made = [MadeCase(project, states[version], name=version) for version in VERSIONS]
    result = project.pytest("cases", "--collect-only", "-q")
    assert (result.code, result.output.count("case.yaml::")) == (0, 3)
    assert made[0].files[".gitignore"].endswith(b"\n*\n")
    assert made[0].folder.stat().st_mode & 0o077 == 0
    assert [path.name for path in sorted(made[0].folder.parent.iterdir())] == sorted(VERSIONS)


# Finding a message


def test_listing_and_searching_write_nothing(project, states):
    code, listed = from_session(project, states[CURRENT].parent, "--list")
    keys = re.findall(r"(?m)^\S+ \S+  (\S+)  \d+ message", listed)
    assert (code, keys[1:]) == (
        0,
        [
            "agent:main:main",
            "agent:coder:main",
            "agent:main:trip",
            "agent:main:telegram:group:-1001234",
        ],
    )
    assert ":cron:" in keys[0]
    _, messages = from_session(project, states[CURRENT], "--list", "--session", "agent:main:main")
    assert "Marta: I am planning a dinner. The wifi password is [secret]" in messages
    assert ("\x1b" in messages, r"Kept: {{site}}. \x1b[31m" in messages) == (False, True)
    _, found = from_session(project, states[CURRENT], "--search", "beef")
    assert found.endswith("Agent (6 tool calls): Cook a beef stew.\n")
    assert not (project.path / "cases").exists()
    case = MadeCase(project, states[CURRENT], "--message", found.split()[0], "--history", "1")
    assert (case.moves[-1], len(case.history)) == ({"reply": "Cook a beef stew."}, 2)
    assert "The history lacks the oldest 1 message" in case.output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "Say in one sentence what should have happened"),
        (("--session", "agent:main:mian"), "Did you mean 'agent:main:main'?"),
        (("--message", "0000000"), 'There is no message "0000000"'),
        (("--search", "zebra"), 'has the words "zebra"'),
        (("--should", "Fine.", "--name", "../up"), "cannot be a folder's name"),
        (("--should", "Fine.", "--name", "taken"), "this exists already"),
    ],
)
def test_a_wrong_option_is_named(project, states, options, message):
    project.write("cases/regressions/taken/case.yaml", "mine")
    before = snapshot(project.path)
    code, output = from_session(project, states[CURRENT], *options)
    assert (code, message in output, snapshot(project.path)) == (4, True, before)


# The source


def test_the_source_is_only_read_while_it_is_locked_and_written(project, state):
    with closing(sqlite3.connect(state / DATABASE, isolation_level=None)) as gateway:
        change = "UPDATE transcript_events SET event_json = replace(event_json, ?, ?)"
        gateway.execute("PRAGMA ignore_check_constraints = ON")
        gateway.execute("PRAGMA locking_mode = EXCLUSIVE")
        gateway.execute(change, ["Good morning!", "Only in the log."])
        gateway.execute("BEGIN IMMEDIATE")
        gateway.execute(change, ["Only in the log.", "Never committed."])
        before = snapshot(state)
        assert MadeCase(project, state).moves == [{"reply": "Only in the log."}]
        assert snapshot(state) == before


def test_no_case_is_written_into_the_source(project, state):
    project.path, before = state / "workspace", snapshot(state)
    code, output = from_session(project, state, "--should", "Fine.")
    assert (code, "which is only read" in output, snapshot(state)) == (4, True, before)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (DATABASE, b"not a database" * 100, "openclaw-agent.sqlite: this database is damaged"),
        ("agents/main/sessions/a.jsonl", b"{}\n\0\0\0\n{}\n", "a.jsonl:2: this is damaged"),
        ("agents/main/sessions/sessions.json", b'{"agent', "sessions.json: this is damaged"),
        ("agents/main/sessions/a.jsonl.reset.1.zst", b"junk" * 9, ".zst: this is damaged"),
    ],
)
def test_a_damaged_file_is_named(project, state, file, content, message):
    (state / f"{DATABASE}-wal").unlink(missing_ok=True)
    (state / file).write_bytes(content)
    code, output = from_session(project, state, "--should", "Fine.")
    assert (code, message in output, (project.path / "cases").exists()) == (4, True, False)


def test_a_line_that_is_still_being_written_is_left_for_later(project, tmp_path):
    file = add_transcript(tmp_path, said("Hello."))
    file.write_text(file.read_text() + '{"type": "mess')
    case = MadeCase(project, file)
    assert (case.turn, case.moves) == ({"prompt": "Hello."}, [{"reply": "NO_REPLY"}])
    assert "The transcript has no reply" in case.output


# Untrusted text


def test_no_path_leads_out_of_the_workspace(project, state, tmp_path):
    outside = tmp_path / "diary.txt"
    outside.write_text("Dear diary")
    (state / "workspace/link.txt").symlink_to(outside)
    (state / "workspace/up").symlink_to(tmp_path)
    (state / "media/inbound/link.txt").symlink_to(outside)
    paths = [
        str(outside),
        "../../../diary.txt",
        "link.txt",
        "up/diary.txt",
        "a/../../openclaw.json",
    ]
    media = [str(outside), "media://inbound/../../../../diary.txt", "media://inbound/link.txt"]
    sent = [{"path": path} for path in media]
    sent.append({"path": "media://inbound/../../workspace/pantry.md"})
    [kept] = state.glob("media/inbound/prices*")
    sent.append({"path": f"media://inbound/{kept.name}", "fileName": "../../../../evil.csv"})
    add_transcript(
        state,
        said("Look.", __openclaw={"media": sent}),
        *(one for path in paths for one in used("read", "Dear", path=path, limit=1)),
        *used("read", "From the transcript", path="../../../../evil.txt"),
        *used("exec", "", command=f"wc {' '.join(paths)} diary.txt"),
        replied("Done."),
        cwd=str(tmp_path),
    )
    case = MadeCase(project, state)
    assert sorted(case.files) == [".gitignore", "attachments/evil.csv", "case.yaml"]
    assert [path.parent.name for path in tmp_path.rglob("evil*")] == ["attachments"]


def test_the_files_of_a_fix_and_of_secrets_stay_out(project, state):
    [kept] = state.glob("media/inbound/prices*")
    keys = '<file name="id_rsa" mime="text/plain">\nrice,3.20\n</file>'
    add_transcript(
        state,
        said(f"Go.\n{keys}", __openclaw={"media": [{"path": str(kept), "fileName": "id_rsa"}]}),
        *used("read", "Be wrong.", path="AGENTS.md"),
        *used("read", "Be wrong.", path="skills/cook/SKILL.md"),
        *used("read", "SHOP_TOKEN=f81d4fae7dec11d0a765", path=".env"),
        *used("read", "Line 0\n\n[Showing lines 1-1 of 400.]", path="notes/long.txt"),
        *used("edit", "Done", path="shopping.md", edits=[{"oldText": "tea", "newText": "mlik"}]),
        *used("shop", "Done", password="hunter", note="I used f81d4fae7dec11d0a765."),
        replied("Your token is f81d4fae7dec11d0a765"),
    )
    case = MadeCase(project, state)
    files = case.below("workspace")
    assert (files.pop("notes/long.txt").count(b"\n"), files) == (400, {"shopping.md": b"- tea\n"})
    assert case.moves[-2] == {"shop": {"password": "[secret]", "note": "I used [secret]."}}
    assert not re.search("f81d4fae|rice,3.20", case.output + str(case.files))


@pytest.mark.parametrize(
    ("result", "user"), [("3", {"approve": [".*"]}), ("Exec denied (user-denied)", None)]
)
def test_commands_are_approved_unless_one_was_denied(project, tmp_path, result, user):
    file = add_transcript(tmp_path, said("Go."), *used("exec", result, command="ls"), replied("Ok"))
    assert MadeCase(project, file).document.get("user") == user


def test_a_file_that_has_changed_since_is_named(project, state):
    (state / "workspace/MEMORY.md").write_text("Ana is vegan.")
    file = add_transcript(state, said("Go."), *used("exec", "2", command="wc -l pantry.md"))
    file.write_text(file.read_text().replace("2031-", "2021-"))
    case = MadeCase(project, file)
    assert re.findall(r"(\S+) has changed since", case.output) == ["pantry.md", "MEMORY.md"]


def test_text_stays_text(project, tmp_path):
    evil = "a\njudge: [yes]\n---\n!!python/name:os.system {{site}} \x1b]0;x\x07\u202e #1"
    file = add_transcript(
        tmp_path, said("/new is a command"), replied("null"), said(evil), replied("{{attachment}}")
    )
    case = MadeCase(project, file)
    assert case.history == ["\u200b/new is a command", "null"]
    assert case.turn["prompt"].replace('{{"{{"}}', "{{") == evil
    assert case.moves == [{"reply": '{{"{{"}}attachment}}'}]
    assert not re.search("[\x1b\x07\u202e]", case.output + case.files["case.yaml"].decode())


@given(
    st.lists(
        st.text(" \n\t\r#:-'\"|>&*!{[%@`\\0.1ea\x85\u2028\ufeff\xa0\u202e", min_size=1) | st.text()
    )
)
def test_what_is_written_is_read_back(texts):
    written = write_document({"texts": texts})
    document = parse_document(written, Path("case.yaml"), written.split("\n"))
    assert as_data(document, keep_spelling=True) == {"texts": texts}


def test_a_command_keeps_no_key_and_no_path_of_the_owners(project, state):
    command = f"shop --token Qp2-fig {state.parent}/Tax {state}/openclaw.json"
    add_transcript(
        state,
        said("Go."),
        *used("exec", "", command=command, env={"HA": "e9Zx7Yw6Vu5Ts4Rq3Po2aa", "UNITS": "si"}),
        *used("door", "", pin=4321, floor=2),
        replied("Done."),
    )
    command = "shop --token [secret] /sandbox/home/Tax /sandbox/state/openclaw.json"
    assert MadeCase(project, state).moves[:2] == [
        {"exec": {"command": command, "env": {"HA": "[secret]", "UNITS": "si"}}},
        {"door": {"pin": "[secret]", "floor": 2}},
    ]


@pytest.mark.parametrize(
    ("channel", "match", "agent"),
    [
        ("telegram", {"channel": "telegram"}, None),
        ("telegram", {"channel": "telegram", "accountId": "second"}, "main"),
        ("whatsapp", {"channel": "whatsapp"}, "main"),
    ],
)
def test_the_case_reaches_the_agent_that_answered(project, tmp_path, channel, match, agent):
    facts = {"senderId": "7", "transport": {"channel": channel}}
    add_transcript(state := tmp_path / ".openclaw", said("Go.", __openclaw=facts), replied("No."))
    agents = {"list": [{"id": "home"}, {"id": "main"}]}
    config = {"agents": agents, "bindings": [{"agentId": "main", "match": match}]}
    (state / "openclaw.json").write_text(json.dumps(config))
    case = MadeCase(project, state)
    assert (case.turn.get("agent"), "channel" in case.document) == (agent, not agent)
