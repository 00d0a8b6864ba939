"""State folders that real OpenClaw wrote, by conversation_samples.py, and cases made from them."""

import io
import tarfile
from contextlib import chdir, redirect_stderr, redirect_stdout

import yaml

from pytest_openclaw.cli import main
from support.project import CHECKOUT

SAMPLES = CHECKOUT / "tests/samples/conversations"
VERSIONS = CURRENT, OLDER, OLDEST = "2026.9.6", "2026.6.11", "2026.4.15"


def unpack_state(version, home):
    with tarfile.open(SAMPLES / f"{version}.tar.xz") as archive:
        archive.extractall(home / ".openclaw", filter="data")
    return home / ".openclaw"


def from_session(project, *arguments):
    """The exit code and the output. In this process, which sets the secret scanner up only once."""
    output = io.StringIO()
    with chdir(project.path), redirect_stdout(output), redirect_stderr(output):
        return main(["case", "from-session", *map(str, arguments)]), output.getvalue()


class MadeCase:
    """What `case from-session` wrote and printed."""

    def __init__(self, project, source, *options, name="made", should="It is right."):
        code, self.output = from_session(
            project, source, *options, "--name", name, "--should", should
        )
        assert code == 0, self.output
        self.folder = project.path / "cases/regressions" / name
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        self.files = {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}
        self.document = yaml.safe_load(self.files["case.yaml"])

    @property
    def history(self):
        return [message["content"] for message in self.document.get("history", ())]

    @property
    def turn(self):
        return self.document["turns"][-1]

    @property
    def moves(self):
        return self.document["validation"]["wrong"][0]["moves"]

    def below(self, folder):
        own = (name for name in self.files if name.startswith(f"{folder}/"))
        return {name.removeprefix(f"{folder}/"): self.files[name] for name in own}
