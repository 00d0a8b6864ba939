"""OpenClaw run by hand on a trial's stored config, with none of the plugin's code around it.

It runs in a network namespace of its own, so it can have the trial's ports, and reaches the
loopback provider under the real provider's name, through a proxy and a CA of this file's own.
"""

import asyncio
import json
import os
import re
import shutil
import socketserver
import ssl
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import psutil
import trustme

from pytest_openclaw.network.endpoint import PROVIDERS
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.install import cache_folder, install_node, install_openclaw
from support.makers import provider_named
from support.provider import KEY, answer, plays

PROMPT = "What is in picture.png?"
THOUGHT = {"reasoning": "I should look at it."}
LOOKS = plays(
    answer(calls=[("view_image", {"path": "picture.png"})], extra=THOUGHT), answer("A red square.")
)
_MODEL_CALL = re.compile(r"/(completions|responses|messages|chat)\b|enerateContent")
_SESSION = "agent:main:by-hand"
_SECONDS = 600


def requests_of(provider):
    """The path, headers and body of each call of the agent. Side calls come in no fixed order."""
    asked = zip(provider.paths, provider.headers_seen, strict=True)
    calls = [(path, headers) for path, headers in asked if _MODEL_CALL.search(path)]
    return [
        {"path": path, "headers": {k.lower(): v for k, v in headers.items()}, "body": body}
        for (path, headers), body in zip(calls, provider.bodies, strict=True)
        if body.get("tools")
    ]


def requests_without_harness(name, config, workspace, driver):
    program = ["unshare", "-rn", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
    job = {"name": name, "config": config, "workspace": str(workspace), "driver": driver}
    done = subprocess.run(
        [*program, sys.executable, "-m", "support.without_harness"],
        input=json.dumps(job),
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def _listen(port, handle):
    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = True

        def finish_request(self, connection, address):
            with suppress(OSError):
                handle(connection, address)

    threading.Thread(target=Server(("127.0.0.1", port), None).serve_forever, daemon=True).start()


def _serve(provider, name, config, authority):
    host = PROVIDERS[name].host
    if not host:
        url = config["models"]["providers"][name]["baseUrl"]
        return _listen(urlsplit(url).port, provider.finish_request)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(host).configure_cert(context)

    def connect(connection, address):
        if connection.recv(65536).startswith(f"CONNECT {host}:443 ".encode()):
            connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            provider.finish_request(context.wrap_socket(connection, server_side=True), address)

    return _listen(urlsplit(config["proxy"]["proxyUrl"]).port, connect)


def _take_turn(openclaw, env, settings, driver, provider):
    if driver == "cli":
        turn = "agent", "--local", "--session-key", _SESSION, "--message", PROMPT
        subprocess.run([*openclaw, *turn], env=env, stdout=sys.stderr, timeout=_SECONDS, check=True)
        return
    launcher = psutil.Popen([*openclaw, "gateway", "run"], env=env, stdout=sys.stderr)
    try:
        asyncio.run(asyncio.wait_for(_chat_as_the_owner(settings, provider), _SECONDS))
    finally:
        for process in (*launcher.children(recursive=True), launcher):
            with suppress(psutil.NoSuchProcess):
                process.kill()


async def _chat_as_the_owner(settings, provider):
    """`openclaw gateway call` asks for fewer rights, and its sender is offered fewer tools."""
    url = f"http://127.0.0.1:{settings['port']}"
    greeting = {
        "minProtocol": 3,
        "maxProtocol": 4,
        "client": {"id": "gateway-client", "version": "1", "platform": "python", "mode": "backend"},
        "role": "operator",
        "scopes": ["operator.admin"],
        "auth": {"token": settings["auth"]["token"]},
    }
    message = {"sessionKey": _SESSION, "message": PROMPT, "idempotencyKey": "1"}
    async with aiohttp.ClientSession() as http:
        while not await _is_ready(http, url):
            await asyncio.sleep(0.5)
        async with http.ws_connect(url) as socket:
            for method, params in (("connect", greeting), ("chat.send", message)):
                await socket.send_json(
                    {"type": "req", "id": "1", "method": method, "params": params}
                )
                while (frame := await socket.receive_json())["type"] != "res":
                    pass
                assert frame["ok"], frame
            while sum("tools" in body for body in provider.bodies) < 2:
                await asyncio.sleep(0.5)


async def _is_ready(http, url):
    with suppress(aiohttp.ClientError):
        async with http.get(f"{url}/readyz") as response:
            return response.ok
    return False


def _main(name, config, workspace, driver):
    own = Path(config["agents"]["defaults"]["workspace"])
    root, authority = own.parent, trustme.CA()
    shutil.copytree(workspace, own)
    for folder in ("state", "home", "tmp"):
        (root / folder).mkdir()
    config["models"]["providers"][name]["apiKey"] = KEY
    config["gateway"]["auth"]["token"] = "by-hand-0123456789abcdef"
    (root / "state/openclaw.json").write_text(json.dumps(config))
    authority.cert_pem.write_to_path(root / "ca.pem")
    entry = install_openclaw(PINNED_VERSION, lambda _: None)
    node = install_node(lambda _: None)
    env = {
        "PATH": f"{node}:{os.environ['PATH']}",
        "HOME": str(root / "home"),
        "TMPDIR": str(root / "tmp"),
        "OPENCLAW_STATE_DIR": str(root / "state"),
        "OPENCLAW_NO_RESPAWN": "1",
        "NODE_EXTRA_CA_CERTS": str(root / "ca.pem"),
        "NODE_COMPILE_CACHE": str(cache_folder() / "compiled"),
    }
    with provider_named(name, LOOKS) as provider:
        _serve(provider, name, config, authority)
        _take_turn([node / "node", entry], env, config["gateway"], driver, provider)
        print(json.dumps(requests_of(provider)))


if __name__ == "__main__":
    _main(**json.load(sys.stdin))
