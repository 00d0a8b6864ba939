"""A package mirror in a container on the tests' engine, and a base image that uses it."""

import hashlib
import io
import tarfile
import uuid
import zipfile
from contextlib import contextmanager, suppress

import docker

from pytest_openclaw.core.workspace import Entry, pack
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.docker import official_image

OFFICIAL = official_image(PINNED_VERSION, browser=False)

# /flaky/NAME fails the first time that it is asked for.
_SERVER = """
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
asked = set()
class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if not self.path.startswith("/flaky/"):
            return super().do_GET()
        self.send_response(200 if self.path in asked else 503)
        asked.add(self.path)
        self.end_headers()
ThreadingHTTPServer(("", 8000), Handler).serve_forever()
"""
_CONTROL = "Package: greeter\nVersion: 1.0\nArchitecture: all\nMaintainer: x\nDescription: x\n"


def _tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", format=tarfile.GNU_FORMAT) as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def _deb():
    parts = {
        "debian-binary": b"2.0\n",
        "control.tar.gz": _tar({"./control": _CONTROL}),
        "data.tar.gz": _tar({"./usr/bin/greeter": "#!/bin/sh\necho from apt\n"}),
    }
    return b"!<arch>\n" + b"".join(
        f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode()
        + data
        + b"\n" * (len(data) % 2)
        for name, data in parts.items()
    )


def _wheel():
    packed, about = io.BytesIO(), "waver-1.0.dist-info"
    with zipfile.ZipFile(packed, "w") as wheel:
        wheel.writestr("waver.py", "print('from pip')")
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: waver\nVersion: 1.0\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{about}/RECORD", "")
    return packed.getvalue()


class Mirror:
    def __init__(self, client):
        self.client = client
        deb = _deb()
        index = f"{_CONTROL}Filename: ./greeter.deb\nSize: {len(deb)}\n"
        files = {
            "apt/greeter.deb": deb,
            "apt/Packages": f"{index}SHA256: {hashlib.sha256(deb).hexdigest()}\n".encode(),
            "pip/waver/waver-1.0-py3-none-any.whl": _wheel(),
        }
        self.server = client.containers.create(
            OFFICIAL, ["python3", "-c", _SERVER], working_dir="/srv"
        )
        self.server.put_archive("/srv", _packed(files))
        self.server.start()
        self.server.reload()
        address = self.server.attrs["NetworkSettings"]["Networks"]["bridge"]["IPAddress"]
        self.url = f"http://{address}:8000"
        pip = f"[global]\nindex-url={self.url}/pip\ntrusted-host={address}"
        self.base = self.image(
            OFFICIAL,
            {
                "etc/apt/sources.list": f"deb [trusted=yes] {self.url}/apt ./\n".encode(),
                "etc/pip.conf": pip.encode(),
                "root/.npmrc": f"registry={self.url}/npm\nupdate-notifier=false".encode(),
            },
        )

    def image(self, parent, files=None, script="true"):
        """The name of a new image: `parent` with these files, after a script that root runs."""
        container = self.client.containers.create(parent, ["sh", "-ec", script], user="root")
        try:
            container.put_archive("/", _packed(files or {}))
            container.start()
            assert container.wait()["StatusCode"] == 0
            container.commit("pytest-openclaw-test", tag := uuid.uuid4().hex)
        finally:
            container.remove(force=True)
        return f"pytest-openclaw-test:{tag}"

    def images(self):
        """The base and all that were made from it, the newest first."""
        listed = self.client.api.images(all=True)
        family = [self.client.images.get(self.base).id]
        for parent in family:
            family += [image["Id"] for image in listed if image["ParentId"] == parent]
        return family[::-1]


def _packed(files):
    return pack({name: Entry("file", data) for name, data in files.items()})


@contextmanager
def running_mirror(engine):
    mirror = Mirror(docker.DockerClient(engine, timeout=300))
    try:
        yield mirror
    finally:
        mirror.server.remove(force=True)
        for image in mirror.images():
            with suppress(docker.errors.ImageNotFound):  # It went with its last child.
                mirror.client.images.remove(image, force=True)
