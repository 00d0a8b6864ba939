"""Small OpenClaw plugins, a private npm registry on loopback, and an image that has npm."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import docker

from pytest_openclaw.core.workspace import Entry, pack
from pytest_openclaw.sandbox.install import install_node
from support.mirror import OFFICIAL

TOKEN = "npm_4f9c1b7e2a6d8035"

TOOL = """
api.registerTool({{
  name: "{name}",
  description: "Counts the jars in the pantry.",
  parameters: {{ type: "object", properties: {{}} }},
  execute: async () => ({{ content: [{{ type: "text", text: {text} }}] }}),
}});
"""


def plugin_files(id, code, *, tools=(), entry="index.js", manifest=None, **package):
    about = {"name": id, "version": "1.0.0", "type": "module", **package}
    declared = {
        "id": id,
        "contracts": {"tools": list(tools)},
        "activation": {"onStartup": True},
        "configSchema": {"type": "object"},
        **(manifest or {}),
    }
    return {
        "package.json": json.dumps({**about, "openclaw": {"extensions": [f"./{entry}"]}}),
        "openclaw.plugin.json": json.dumps(declared),
        entry: code,
    }


def write_plugin(project, files=None, folder="pantry"):
    tool = TOOL.format(name="pantry_count", text='"42 jars"')
    code = f"export default {{ register(api) {{ {tool} }} }};"
    for name, text in (files or plugin_files("pantry", code, tools=["pantry_count"])).items():
        project.write(f"{folder}/{name}", text)
    return project.path / folder


def tarball(files):
    return pack({f"package/{name}": Entry("file", text.encode()) for name, text in files.items()})


class Registry(ThreadingHTTPServer):
    """Serves the packages that were published to it, to those who have its token."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RegistryHandler)
        self.packages, self.requests = {}, []
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.npmrc = f"registry={self.url}\n{self.url[5:]}:_authToken={TOKEN}\n"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def publish(self, files):
        about = json.loads(files["package.json"])
        self.packages[about["name"]] = about, tarball(files)


class _RegistryHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        name, is_file, _ = unquote(self.path[1:]).partition("/-/")
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.send_error(401)
        if name not in self.server.packages:
            return self.send_error(404)
        about, body = self.server.packages[name]
        if not is_file:
            dist = {
                "tarball": f"http://{self.headers['Host']}/{name}/-/package.tgz",
                "integrity": f"sha512-{base64.b64encode(hashlib.sha512(body).digest()).decode()}",
            }
            versions = {about["version"]: {**about, "dist": dist}}
            listing = {"name": name, "dist-tags": {"latest": about["version"]}}
            body = json.dumps({**listing, "versions": versions}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body)

    do_PUT = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def image_with_npm(engine, parent=OFFICIAL):
    """The official image has npm, and the one that the tests' engine builds has not."""
    client, files = docker.DockerClient(engine, timeout=300), io.BytesIO()
    with tarfile.open(fileobj=files, mode="w") as archive:
        archive.add((install_node(print) / "npm").resolve().parents[1], "opt/npm")
    link = ["ln", "-s", "/opt/npm/bin/npm-cli.js", "/usr/local/bin/npm"]
    container = client.containers.create(parent, link, user="root")
    try:
        container.put_archive("/", files.getvalue())
        container.start()
        assert container.wait()["StatusCode"] == 0
        container.commit("pytest-openclaw-test", tag := uuid.uuid4().hex)
    finally:
        container.remove(force=True)
    try:
        yield f"pytest-openclaw-test:{tag}"
    finally:
        client.images.remove(f"pytest-openclaw-test:{tag}", force=True)
