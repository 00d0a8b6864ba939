"""The Dockerfile lines that add each kind of thing to an image.

Names reach a command only as its arguments, in the JSON form of RUN, which no shell reads.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from pytest_openclaw.images.dockerfile import Dockerfile
from pytest_openclaw.inputs.document import shown
from pytest_openclaw.sandbox.install import ENTRY, npm_recipe
from pytest_openclaw.text import digest, one_line
from pytest_openclaw.workspace.folder import read_folder
from pytest_openclaw.workspace.tree import Tree

_APT = """
apt_install() {
  command -v apt-get >/dev/null || { echo "This image has no apt-get." >&2; exit 1; }
  export DEBIAN_FRONTEND=noninteractive
  apt-get update -qq -o APT::Update::Error-Mode=any
  apt-get install -y -qq --no-install-recommends -o APT::Cmd::Pattern-Only=true -- "$@"
  apt-get clean
  rm -rf /var/lib/apt/lists/*
}
"""

# The official image has no pip, so ours is lent: it is quicker than fetching one with apt.
_PIP = """
command -v python3 >/dev/null || apt_install python3 ca-certificates
python3 -c 'import pip' 2>/dev/null || export PYTHONPATH=/opt/lent
PIP_BREAK_SYSTEM_PACKAGES=1 PIP_ROOT_USER_ACTION=ignore \\
  python3 -m pip install --no-cache-dir --no-input --disable-pip-version-check -- "$@"
rm -rf /opt/lent
"""

_OPENCLAW = """
mkdir -p /opt/openclaw /usr/local/bin
cd /opt/openclaw
printf %s "$1" >package.json
entry=$PWD/$2
shift 2
npm "$@" --cache /tmp/npm-cache
# Its first run finishes the install. If Node is unfit for it, a later look says so better.
HOME=/tmp/first-run node "$entry" --version || true
chmod -R a+rX .
ln -sf "$entry" /usr/local/bin/openclaw
rm -rf /tmp/npm-cache /tmp/first-run
"""


@dataclass(frozen=True)
class Step:
    what: str
    text: str
    files: Callable[[], Tree] = dict
    """What it copies. Read only when it has to be built."""
    files_digest: str = ""
    has_from: bool = False

    def dockerfile(self, parent: str) -> str:
        return self.text if self.has_from else f"FROM {parent}\nUSER root\n{self.text}\n"

    def key(self, parent: str) -> str:
        return digest(parent, self.text, self.files_digest)[:16]


def apt_step(names: Sequence[str]) -> Step:
    return Step(f"{_listed(names)} from apt", _run(f'{_APT}apt_install "$@"', *names))


def pip_step(names: Sequence[str]) -> Step:
    text = f"COPY pip /opt/lent/pip\n{_run(_APT + _PIP, *names)}"
    return Step(f"{_listed(names)} from pip", text, _our_pip)


def openclaw_step(version: str) -> Step:
    package, arguments = npm_recipe(version)
    return Step(f"OpenClaw {version}", _run(_OPENCLAW, json.dumps(package), ENTRY, *arguments))


def dockerfile_step(file: Dockerfile, other_image_ids: Sequence[str]) -> Step:
    copies = "".join([file.digest, *other_image_ids])
    return Step(shown(file.path), file.text, lambda: file.files, copies, bool(file.base))


def _run(script: str, *arguments: str) -> str:
    return f"RUN {json.dumps(['sh', '-ec', f'umask 022{script}', 'sh', *arguments])}"


def _listed(names: Sequence[str]) -> str:
    return one_line(", ".join(names), 120)


def _our_pip() -> Tree:
    spec = find_spec("pip")
    assert spec
    assert spec.origin
    return {f"pip/{name}": entry for name, entry in read_folder(Path(spec.origin).parent).items()}
