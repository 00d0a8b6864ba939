"""A web API on loopback, and projects whose prompts are shell scripts, which need no OpenClaw."""

import gzip
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import trustme

from support.project import new_project

HOST = "host.docker.internal"

_CONFTEST = """
    import pytest

    from pytest_openclaw import Extension
    from pytest_openclaw.cases.extension import Message
    from pytest_openclaw.openclaw.driver import TurnResult

    class Script(Message):
        needs_openclaw = False

        async def answer(self, context, prompt):
            box, env = context.instance.sandbox, context.instance.env
            done = await box.run(["sh", "-c", prompt], cwd=box.workspace, env=env)
            return TurnResult(done.stdout, None)

    class Scripts(Extension):
        def steps(self, steps):
            return [Script(step.prompt) for step in steps]

    @pytest.hookimpl(wrapper=True)
    def pytest_openclaw_load_cases():
        cases = yield
        return cases and [case.with_extension(Scripts()) for case in cases]
"""


def scripted_project(path, **env):
    project = new_project(path, **env)
    project.write("conftest.py", _CONFTEST)
    project.write("pytest.ini", "[pytest]\naddopts = --openclaw-sandbox=local")
    return project


def script_case(project, name, script, checks=({"reply": True, "regex": "."},), **keys):
    keys = {"prompt": script, "checks": checks, "reference": [{"reply": "-"}], **keys}
    keys.setdefault("network", False)
    project.case(f"web/{name}", json.dumps(keys, indent=1))


def reply_of(result, name):
    return result.trajectory(f"/{name}")["turns"][0]["reply"]


def requests_of(result, name):
    return json.loads((result.record(f"/{name}")["folder"] / "requests.json").read_text())[
        "entries"
    ]


def stored_bytes(*folders):
    """All that their files hold, with archives unpacked."""
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    unpacked = [gzip.decompress(one.read_bytes()) for one in files if one.suffix == ".gz"]
    return b"\n".join([*unpacked, *(file.read_bytes() for file in files)])


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode(errors="replace")
        request = SimpleNamespace(
            method=self.command, path=self.path, headers=self.headers, body=body
        )
        self.server.seen.append(request)
        status, headers, content = self.server.answer(request)
        if not isinstance(content, bytes):
            headers, content = (
                {"Content-Type": "application/json", **headers},
                json.dumps(content).encode(),
            )
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_CONNECT = do_GET


@contextmanager
def web_api(answer, authority=None):
    """`answer` gives a request's status, headers and body. It speaks TLS if given an authority."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.seen = answer, []
        server.host = f"{HOST}:{server.server_port}"
        server.url = f"http{'s' if authority else ''}://{server.host}"
        if authority:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert(HOST).configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def trusted_authority(project):
    authority = trustme.CA()
    project.env["SSL_CERT_FILE"] = str(project.write("authority.pem", authority.cert_pem.bytes()))
    return authority
