"""Has real OpenClaw write the samples in tests/samples/conversations, with a scripted model.

Run it as `python tests/support/conversation_samples.py VERSION`.
It runs in namespaces of its own, with loopback only and the home folder /home/node.
"""

import io
import json
import os
import queue
import subprocess
import sys
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1]))

from pytest_openclaw.extensions.importing.database import read_database
from pytest_openclaw.sandbox.install import install_node, install_openclaw
from support.conversations import SAMPLES
from support.provider import KEY, Provider, answer, shell, use

HOME = Path("/home/node")
STATE = HOME / ".openclaw"
WORKSPACE = STATE / "workspace"
OPENCLAW = ("node", "/mnt/node_modules/openclaw/openclaw.mjs")
TOKEN = "7000000002:made-up-for-these-samples"
MARTA = {"id": 4242, "is_bot": False, "first_name": "Marta", "username": "marta_m"}
RUI = {"id": 5551, "is_bot": False, "first_name": "Rui", "last_name": "Sousa"}
FAMILY = {"id": -1001234, "type": "supergroup", "title": "The Family"}
FILES = {
    "AGENTS.md": "Answer briefly.\n",
    "pantry.md": "rice: 2 bags\nmilk: none\n",
    "shopping.md": "- bread\n",
    "notes/guests.txt": "Ana, who is vegan\nBruno\n",
    "notes/long.txt": "".join(f"Line {n} of the recipes.\n" for n in range(400)),
    "notes/router.md": "The router is in the hall.\npassword: Tr0ub4dor-and-3\n",
    "memory/2026-01-05.md": "Marta dislikes olives.\n",
}
KEPT = (
    *("openclaw.json", "agents/*/sessions/*", "media/**/*", "workspace*/**/*"),
    *("agents/*/agent/openclaw-agent.sqlite", "agents/*/agent/openclaw-agent.sqlite-wal"),
)
SUMMARY = (
    "## Decisions\nMarta is planning a dinner.\n## Open TODOs\nNone.\n## Constraints/Rules\nNone.\n"
    "## Pending user asks\nNone.\n## Exact identifiers\nNone."
)


def photo():
    Image.new("RGB", (16, 16), "teal").save(data := io.BytesIO(), "JPEG")
    return data.getvalue()


UPLOADS = {"photos/1.jpg": photo(), "documents/2.csv": b"item,price\nrice,3.20\n"}


class BotApi(BaseHTTPRequestHandler):
    updates, told, ids = queue.Queue(), [], count(100)

    def log_message(self, *_):
        pass

    def do_POST(self):
        given = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        data = UPLOADS.get("/".join(self.path.split("/")[-2:]))
        result = data or self.result(self.path.rpartition("/")[2], given)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(data or json.dumps({"ok": True, "result": result}).encode())

    do_GET = do_POST

    def result(self, method, given):
        if method == "getMe":
            return {"id": 7000000002, "is_bot": True, "first_name": "Pip", "username": "pip_bot"}
        if method == "getUpdates":
            try:
                return [{"update_id": next(self.ids), "message": self.updates.get(timeout=1)}]
            except queue.Empty:
                return []
        if method == "getFile":
            return {"file_id": given["file_id"], "file_path": given["file_id"]}
        if method.startswith(("sendMessage", "sendRich", "editMessage")):
            self.told.append(json.dumps(given))
            chat = {"id": int(given["chat_id"]), "type": "private"}
            return {"message_id": next(self.ids), "date": int(time.time()), "chat": chat}
        return True


class Household:
    """An installation whose gateway runs, and the people who write to it."""

    def __init__(self, version):
        self.is_current, self.moves = version >= "2026.9", []
        telegram = ThreadingHTTPServer(("127.0.0.1", 8081), BotApi)
        telegram.handle_error = lambda *_: None
        threading.Thread(target=telegram.serve_forever, daemon=True).start()

    def set_up(self, provider):
        provider.add("scripted", self.model)
        for name, text in FILES.items():
            for workspace in (WORKSPACE, STATE / "workspace-coder")[: 1 + self.is_current]:
                (workspace / name).parent.mkdir(parents=True, exist_ok=True)
                (workspace / name).write_text(text)
        (STATE / "openclaw.json").write_text(json.dumps(self.config(provider.url), indent=2))

    def config(self, url):
        model = {"id": "scripted", "name": "scripted", "input": ["text", "image"]}
        local = {"api": "openai-completions", "apiKey": KEY, "baseUrl": url, "models": [model]}
        defaults = {"model": {"primary": "local/scripted"}, "userTimezone": "America/Sao_Paulo"}
        defaults |= {"skipBootstrap": True, "heartbeat": {"every": "20d"}}
        defaults |= {"compaction": {"mode": "default", "keepRecentTokens": 20}}
        coder = {"workspace": "~/.openclaw/workspace-coder", "tools": {"codeMode": True}}
        entries = {"main": {"default": True, "workspace": "~/.openclaw/workspace"}, "coder": coder}
        telegram = {"botToken": TOKEN, "apiRoot": "http://127.0.0.1:8081", "groups": {"*": {}}}
        telegram |= {"dmPolicy": "allowlist", "allowFrom": ["4242", "5551"], "groupPolicy": "open"}
        telegram |= {"network": {"dangerouslyAllowPrivateNetwork": True}}
        return {
            "gateway": {"mode": "local", "auth": {"mode": "token", "token": "gateway-5be1f09c77"}},
            "update": {"checkOnStart": False},
            "models": {"providers": {"local": local}},
            "agents": {"defaults": defaults} | ({"entries": entries} if self.is_current else {}),
            "commands": {"ownerAllowFrom": ["telegram:4242"]},
            "channels": {"telegram": telegram | {"enabled": True, "streaming": {"mode": "off"}}},
        }

    def model(self, request):
        if not request.get("tools"):
            return answer(SUMMARY)
        move = self.moves.pop(0) if self.moves else "NO_REPLY"
        return answer(move) if isinstance(move, str) else move

    def openclaw(self, *arguments, moves=()):
        self.moves[:] = moves
        done = subprocess.run([*OPENCLAW, *arguments], capture_output=True, text=True, check=False)
        print(arguments, done.stdout[-600:], done.stderr[-600:], flush=True)
        return done.stdout

    def call(self, method, *moves, **params):
        arguments = ("gateway", "call", method, "--json", "--timeout=120000", "--params")
        said = self.openclaw(*arguments, json.dumps(params), moves=moves)
        self.wait(lambda: not self.moves)
        time.sleep(3)
        return said

    def chat(self, key, text, *moves, **more):
        self.call("chat.send", *moves, sessionKey=key, message=text, idempotencyKey=text, **more)

    def write(self, text, *moves, sender=MARTA, chat=None, until="", **more):
        self.moves[:], before = moves, len(BotApi.told)
        chat = chat or {"id": sender["id"], "type": "private", "first_name": sender["first_name"]}
        message = {"message_id": next(BotApi.ids), "date": int(time.time()), "chat": chat}
        message |= {
            "from": sender,
            "caption" if more.keys() & {"photo", "document"} else "text": text,
        }
        if text[:1] in ("/", "@"):
            kind = "bot_command" if text[0] == "/" else "mention"
            message["entities"] = [{"type": kind, "offset": 0, "length": len(text.split()[0])}]
        BotApi.updates.put(message | more)
        if moves or until:
            self.wait(lambda: any(until in one for one in BotApi.told[before:]) and not self.moves)
        time.sleep(3)
        print(text, BotApi.told[before:], flush=True)

    def wait(self, is_done):
        for _ in range(120 if BotApi.told else 600):
            if is_done():
                break
            time.sleep(1)

    def in_private(self):
        write = self.write
        write("My cat is called Biscuit.", "A fine name.")
        if self.is_current:
            write("/new", until="session")
        else:  # In Telegram, 2026.6.11 fails at /new.
            self.call("sessions.reset", key="agent:main:main")
        write("I am planning a dinner.\n\nThe wifi password is Kx7-plum-9931!", "Noted, a dinner.")
        write("Keep {{workspace}} and {{name}} as they are.", "Kept: {{site}}. \x1b[31m")
        memory = {"path": "memory/2026-01-05.md"}
        write(
            "What can I cook for the guests?",
            use("read", path="pantry.md"),
            shell("cat notes/guests.txt"),
            use("tool_call", id="memory_get", args=memory)
            if self.is_current
            else use("memory_get", **memory),
            use("read", path=f"{WORKSPACE}/notes/long.txt"),
            use("read", path="notes/router.md"),
            use("read", path="../openclaw.json"),
            "Cook a beef stew.",
        )
        size = {"file_id": "photos/1.jpg", "file_unique_id": "1", "width": 16, "height": 16}
        write("What colour is this?", "It is red.", photo=[size])
        file = {"file_id": "documents/2.csv", "file_unique_id": "2", "file_name": "prices.csv"}
        write("How much is the rice?", "It is 32.", document=file | {"mime_type": "text/csv"})
        write("/compact", until="ompact")
        change = [{"oldText": "- bread", "newText": "- mlik"}]
        write(
            "Add milk to the list.",
            use("read", path="shopping.md"),
            use("edit", path="shopping.md", edits=change),
            use("write", path="notes/done.txt", content="milk\n"),
            "Milk is on the list.",
        )
        write("Is Marta at home?", "Yes, until Friday.", sender=RUI)

    def in_the_group(self):
        write = self.write
        write("Dinner is at eight.", sender=RUI, chat=FAMILY)
        write("@pip_bot When is dinner?", "At eight.", chat=FAMILY)
        write("Make it nine.", chat=FAMILY)
        quoted = {"message_id": 50, "date": int(time.time()) - 60, "chat": FAMILY, "from": MARTA}
        quoted["text"] = "Bring a salad."
        write("@pip_bot And now?", "At seven.", sender=RUI, chat=FAMILY, reply_to_message=quoted)

    def in_the_web_chat(self):
        key = "agent:main:trip"
        self.chat(key, "I am going to Porto.", "Enjoy Porto.")
        self.chat(key, "Book a bus.", "The bus is booked.")
        if self.is_current:
            messages = json.loads(self.call("chat.history", sessionKey=key))["messages"]
            bus = [one for one in messages if one["role"] == "user"][-1]["__openclaw"]["id"]
            self.call("sessions.rewind", sessionKey=key, entryId=bus)
            file = {"fileName": "times.txt", "mimeType": "text/plain", "content": "OTozMAo="}
            self.chat(key, "Book a train.", "The plane is booked.", attachments=[file])
            code = (
                'const p = await read({path: "pantry.md"}); '
                'await write({path: "count.txt", content: "3"}); return p;'
            )
            self.chat("agent:coder:main", "Count the rice.", use("exec", code=code), "Three bags.")
            self.chat("agent:main:gone", "Forget this.", "Forgotten.")
            self.call("sessions.delete", key="agent:main:gone")

    def unprompted(self):
        self.call("wake", "HEARTBEAT_OK", mode="now", text="The parcel has come.")
        self.write("Thanks, good night.", "Good morning!")
        job = ("--name", "agenda", "--at", "5s", "--session", "isolated", "--keep-after-run")
        told = ("--message", "Send me the agenda.", "--no-deliver")
        self.openclaw("cron", "add", *job, *told, moves=["Nothing is planned."])
        self.wait(lambda: not self.moves)

    def export(self):
        for name, key in [("private", "main"), ("group", "telegram:group:-1001234")]:
            where = ("--session-key", f"agent:main:{key}", "--workspace", str(WORKSPACE))
            self.openclaw("sessions", "export-trajectory", *where, "--output", name)


def pack(state, version):
    """Only what a case is made from. The gateway is still running, so a database has its log."""
    shared = state / "state/openclaw.sqlite"
    if shared.exists():  # Its other tables have the device's keys, and much else.
        with read_database(shared) as copy:
            tables = copy.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'")
            for name in {name for [name] in tables} - {"plugin_state_entries", "sqlite_sequence"}:
                copy.execute(f'DROP TABLE IF EXISTS "{name}"')
            shared.write_bytes(b"")
            copy.execute("VACUUM INTO ?", [str(shared)])
    files = {path for pattern in KEPT for path in state.glob(pattern) if path.is_file()}
    files -= {*state.glob("**/*.trajectory*"), *state.glob("workspace/.git/**/*")}
    with tarfile.open(SAMPLES / f"{version}.tar.xz", "w:xz") as archive:
        for path in sorted(files | {*state.glob("state/openclaw.sqlite")}):
            archive.add(path, path.relative_to(state))


def go_apart(version):
    """Become the first process of new namespaces. All that it starts ends with it."""
    if os.getpid() != 1:
        apart = ("--map-root-user", "--net", "--uts", "--pid", "--kill-child", "--mount-proc")
        os.execvp("unshare", ["unshare", *apart, sys.executable, *sys.argv])
    node, installed = (install_node(print) / "node").resolve(), install_openclaw(version, print)
    prepare = f"""
        ip link set lo up; hostname home
        mount -t tmpfs none /mnt; mkdir /mnt/node /mnt/node_modules
        mount --bind {node.parent} /mnt/node; mount --bind {installed.parents[1]} /mnt/node_modules
        mount -t tmpfs none /home; mkdir -p {HOME}/tmp
    """
    subprocess.run(["sh", "-ec", prepare], check=True)
    os.environ.clear()
    os.environ |= {"PATH": "/mnt/node:/usr/bin:/bin", "HOME": str(HOME), "TMPDIR": f"{HOME}/tmp"}
    os.environ |= {"OPENCLAW_NO_RESPAWN": "1", "OPENCLAW_DISABLE_BONJOUR": "1"}
    os.environ |= {"NODE_COMPILE_CACHE": f"{HOME}/cache"}
    os.environ |= {"OPENCLAW_SESSION_CACHE_TTL_MS": "0"}  # Or 2026.6.11 takes only one message.
    os.chdir(HOME)


def main(version):
    go_apart(version)
    with Provider() as provider:
        household = Household(version)
        household.set_up(provider)
        subprocess.Popen([*OPENCLAW, "gateway", "run"])
        household.in_private()
        household.in_the_group()
        household.in_the_web_chat()
        household.unprompted()
        if version >= "2026.6":
            household.export()
        subprocess.run(["cp", "-a", STATE, HOME / "copy"], check=True)
        pack(HOME / "copy", version)


if __name__ == "__main__":
    main(sys.argv[1])
