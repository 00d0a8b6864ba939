"""The proxy in the user's environment, on the way to a provider."""

import select
import socket
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import pytest

from support.provider import answer, plays

MODEL = "acme/model"


class Socks5(StreamRequestHandler):
    """Takes every connection to the server's `target`, whatever address was asked for."""

    rbufsize = 0

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.request.recv(300)
        self.server.connections += 1
        with socket.create_connection(self.server.target) as target:
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            other = {self.request: target, target: self.request}
            while data := (ready := select.select(other, [], [])[0][0]).recv(2**16):
                other[ready].sendall(data)


@pytest.fixture
def dry_run(keyed_project, provider):
    provider.add(MODEL, plays(answer("done")))
    keyed_project.asking("plain")
    keyed_project.env |= {name: None for name in keyed_project.env if "proxy" in name.lower()}

    def run(proxy):
        keyed_project.env["ALL_PROXY"] = proxy
        options = ["--openclaw-dry", "--openclaw-sandbox=local", *provider.options]
        return keyed_project.pytest("--model", MODEL, *options)

    return run


def test_a_socks_proxy_is_used(dry_run, provider):
    with ThreadingTCPServer(("127.0.0.1", 0), Socks5) as server:
        server.daemon_threads, server.connections = True, 0
        server.target = "127.0.0.1", urlsplit(provider.url).port
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        done = dry_run(f"socks5://127.0.0.1:{server.server_address[1]}")
        server.shutdown()
    assert (done.code, server.connections > 0) == (0, True)


@pytest.mark.parametrize("scheme", ["socks", "socks4"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(dry_run, scheme):
    done = dry_run(f"{scheme}://me:hunter2@127.0.0.1:9")
    assert (done.code, "ALL_PROXY" in done.output) == (pytest.ExitCode.USAGE_ERROR, True)
    assert "hunter2" not in done.output
