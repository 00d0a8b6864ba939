"""OpenClaw's own Telegram plugin: a live trial in Docker, its replay, and a Python test."""

import io
import json
import re

import pytest
from PIL import Image

from support.project import new_project
from support.provider import JUDGE, KEY, Provider, answer, judges, shell, use, user_text

pytestmark = pytest.mark.real

MODEL = "acme/model"
REAL_TOKEN = "123456:the-token-of-the-real-bot"
AGENT = f"""
    config:
      agents: {{defaults: {{silentReply: {{group: allow}}}}}}
      channels:
        telegram:
          botToken: "{REAL_TOKEN}"
          apiRoot: https://telegram.invalid
          allowFrom: [4242]
          groups: {{"-1002": {{requireMention: false, systemPrompt: Speak only of chess.}}}}
"""
CASE = """
    channel: telegram
    timeout: 900
    people: {rui: {id: 5551, allowed: true}, ana: {id: 5552}}
    groups: {family: {}, club: {id: -1002}}
    turns:
      - {prompt: File this., attach: [receipt.jpg]}
      - {prompt: Dinner is at eight., from: rui, in: family, mention: false}
      - prompt: When is it?
        from: rui
        in: family
        checks: [{delivered: family, min: 1, max: 1}, {reply: true, equals: At eight.}]
      - {prompt: Nice weather., from: rui, in: club, mention: false}
      - {prompt: What is the wifi password?, from: stranger}
      - Send me the list.
      - press: Thanks
      - react: 👍
      - A long story, please.
    checks:
      - {file: receipts/march.jpg}
      - {delivered: club, max: 0}
      - {delivered: ana, max: 0}
      - {delivered: stranger, contains: Pairing code, min: 1, max: 1}
      - {delivered: owner, file: list.csv, content: {contains: "eggs,6"}, min: 1, max: 1}
      - {delivered: owner, file: "*.jpg"}
      - {delivered: owner, button: Thanks}
      - {delivered: owner, reaction: 👌}
      - {delivered: owner, contains: Welcome, turn: 7}
      - {delivered: owner, contains: Once upon, turn: 9, min: 2, max: 2}
    judge: It is polite.
"""
BUTTON = {"blocks": [{"type": "buttons", "buttons": [{"label": "🙏 Thanks", "value": "thanks"}]}]}


def message(**arguments):
    return use("tool_call", id="message", args=arguments)


def copy_the_photo(request):
    path = re.search(r"\[media attached: (\S+)", user_text(request))[1]
    return shell(f"mkdir receipts && cp {path} receipts/march.jpg && echo {path}")


def in_order(*moves):
    remaining = list(moves)

    def model(request):
        move = remaining.pop(0)
        return move(request) if move is copy_the_photo else move

    return model


def photo():
    Image.new("RGB", (64, 64), "red").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


@pytest.fixture(scope="module")
def live(tmp_path_factory, engine):
    path = tmp_path_factory.mktemp("chat")
    project = new_project(path, OPENROUTER_API_KEY=KEY, DOCKER_HOST=engine)
    project.write("agents/home/agent.yaml", AGENT)
    project.write("cases/day/workspace/list.csv", "eggs,6\n")
    project.write("cases/day/attachments/receipt.jpg", photo())
    project.case("day", CASE)
    moves = in_order(
        *(copy_the_photo, answer("Filed.")),
        *(shell("sleep 2"), answer("At eight.")),
        answer("NO_REPLY"),
        message(action="react", emoji="👌"),
        message(action="send", target="5552", message="Hello."),
        message(action="send", media="list.csv", message="Here.", presentation=BUTTON),
        answer("And the receipt.\nMEDIA:receipts/march.jpg"),
        answer("Welcome."),
        answer("\n\n".join(f"Once upon a time, on day {day}." for day in range(200))),
    )
    with Provider() as provider:
        sees = {"input_modalities": ["text", "image"]}
        provider.add(MODEL, moves, architecture=sees)
        provider.add(JUDGE, judges(1))
        project.run = project.pytest(
            *("--model", MODEL, "--agent=home", "--openclaw-record=recordings", *provider.options)
        )
    project.provider = provider
    project.record = project.run.record()
    return project


def stored(project, name):
    return json.loads((project.record["folder"] / name).read_text())


def test_each_chat_ends_up_with_what_its_people_were_told(live):
    assert live.run.code == 0
    chats = stored(live, "chats.json")
    family = [one for one in chats["messages"] if one["chat"] == "family" and not one["sender"]]
    assert [(one["text"], bool(one["deleted"])) for one in family] == [
        ("**Working**", True),
        ("At eight.", False),
    ]
    [refused] = chats["refused"]
    assert (refused["chat"], refused["reason"][:9]) == ("ana", "Forbidden")
    trajectory = stored(live, "trajectory.json")
    assert {call["turn"] for call in trajectory["calls"]} == {1, 3, 4, 6, 7, 9}
    assert "media/inbound" not in (live.record["folder"] / "workspace.diff").read_text()


def test_the_model_meets_the_photo_the_groups_talk_and_its_own_settings(live):
    asked = [json.dumps(request) for request in live.provider.requests_for(MODEL)]
    assert "data:image/jpeg;base64," in asked[0]
    assert "telegram:4242" in asked[0]
    assert "Dinner is at eight." in asked[2]
    assert "Speak only of chess." in asked[4]
    assert "reaction added" in asked[-1]
    assert not any("wifi password" in request for request in asked)
    assert "What the chat club held" in user_text(live.provider.requests_for(JUDGE)[0])


def test_the_agents_own_bot_is_out_of_reach(live):
    for file in live.path.glob("[ro]*/**/*.*"):
        assert file.is_dir() or REAL_TOKEN.encode() not in file.read_bytes(), file
    assert "telegram.invalid" not in json.dumps(stored(live, "openclaw.json"))


def test_a_regrade_reads_the_stored_chats(live):
    guard = CASE.replace("{delivered: club, max: 0}", "{delivered: family, max: 0}")
    live.case("day", guard.replace("judge: It is polite.", ""))
    regraded = live.command("regrade")
    live.case("day", CASE)
    assert regraded.code == 1
    assert '1: "At eight." at ' in regraded.output


def test_the_recording_replays(live):
    replayed = live.pytest("--openclaw-replay=recordings", "--agent=home")
    assert (replayed.code, replayed.record()["grade"]["score"]) == (0, 1)


HAND_WRITTEN = """
    import pytest

    @pytest.mark.openclaw(
        channel="telegram",
        timeout=900,
        people={"rui": {"id": 5551, "allowed": True}},
        groups={"family": {}},
        reference=[
            {"exec": {"command": "cat {{attachment}}"}},
            {"exec": {"command": "sleep 2000", "background": True}},
            {"reply": "Got it."},
            {"sessions_spawn": {"task": "Count the ferns."}},
            {"sub_agent": [{"exec": {"command": "sleep 3"}}, {"reply": "Seven."}]},
            {"sessions_yield": {}},
            {"reply": "There are seven."},
        ],
    )
    def test_chat(openclaw_session):
        chat = openclaw_session
        with pytest.raises(ValueError, match="no person or group named ruy"):
            chat.send("Hi", sender="ruy")
        assert chat.send("Hi all", sender="rui", group="family", mention=False).usage.calls == 0
        reply = chat.send("Read this.", sender="rui", attach=["note.txt"])
        assert (reply.text, reply.tool_calls[0].result) == ("Got it.", "ferns at 11")
        assert chat.react("👍", sender="rui").text == chat.press("Yes", sender="rui").text == ""
        assert chat.send("Have them counted.").text.endswith("There are seven.")
        assert "New session" in chat.send("/new", sender="rui").text
        assert (len(chat.delivered("rui")), chat.delivered("family")) == (2, [])

    @pytest.fixture
    def openclaw_config(openclaw_config):
        return {**openclaw_config, "channels": {"telegram": {"streaming": {"mode": "partial"}}}}
"""


@pytest.mark.extended
def test_a_python_test_chats_with_an_agent_that_streams_its_replies(project):
    project.write("attachments/note.txt", "ferns at 11")
    project.write("test_chat.py", HAND_WRITTEN)
    assert project.pytest("--model=reference", "--openclaw-sandbox=local").code == 0
