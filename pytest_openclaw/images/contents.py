"""Looking into an image that is not the official one, for Node and OpenClaw."""

import re
from contextlib import suppress
from dataclasses import dataclass

import docker
from docker.errors import APIError, DockerException
from docker.types import LogConfig
from packaging.specifiers import SpecifierSet

from pytest_openclaw.errors import InputError
from pytest_openclaw.sandbox.container import LABEL, USER
from pytest_openclaw.text import decode, one_line

_OLDEST_NODE = 22
_ADVICE = "Use an image with Node 24, such as node:24-bookworm."

_LOOK = """
echo "node=$(node --version)"
echo "npm=$(command -v npm)"
entry=/app/openclaw.mjs
[ -f "$entry" ] || entry=$(command -v openclaw)
echo "openclaw=$entry"
[ -z "$entry" ] || node -e '
  const folder = path.dirname(fs.realpathSync(process.argv[1]));
  const { name, version, engines } = require(path.join(folder, "package.json"));
  if (name === "openclaw") console.log(`version=${version}\\nengines=${engines?.node ?? ""}`);
' "$entry"
"""


@dataclass(frozen=True)
class Contents:
    """Each is empty when the image lacks it, or when it cannot be told."""

    node: str = ""
    npm: str = ""
    openclaw: str = ""
    version: str = ""
    engines: str = ""
    """The versions of Node that this OpenClaw runs on."""

    def check(self, name: str) -> None:
        """Raise InputError unless OpenClaw runs in the image, or can be installed there."""
        if not (number := re.match(r"v((\d+)\.\d+\.\d+)", self.node)):
            problem = "has no `node` that uid 1000 can run"
        elif not fits(number[1], self.engines):
            needs = f"OpenClaw {self.version} needs {self.engines}"
            problem = f"has Node {number[1]}, and {needs}"
        elif int(number[2]) < _OLDEST_NODE:
            problem = f"has Node {number[1]}, which is too old for OpenClaw"
        elif not (self.openclaw or self.npm):
            problem = "has no OpenClaw, and no npm to install it with"
        else:
            return
        raise InputError(f"The image {name} {one_line(problem)}. {_ADVICE}")


def fits(node: str, engines: str) -> bool:
    """For ranges such as `>=24.16.0 <25 || >=26.1.0`. Other forms are left to OpenClaw."""
    ranges = [part.split() for part in engines.split("||")]
    if not all(re.fullmatch(r"(>=|<)\d+(\.\d+)*", bound) for part in ranges for bound in part):
        return True
    return any(SpecifierSet(",".join(bounds)).contains(node) for bounds in ranges)


def look_into(client: docker.DockerClient, image_id: str, name: str) -> Contents:
    """Not through a sandbox, whose supervisor needs Node."""
    container = client.containers.create(
        image_id,
        entrypoint=["sh", "-c", _LOOK],
        user=USER,
        labels=[LABEL],
        network_mode="none",
        read_only=True,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        log_config=LogConfig(type="json-file"),
    )
    try:
        container.start()
        container.wait(timeout=120)
        said = decode(container.logs(stderr=False))
    except APIError as error:
        cause = one_line(str(error.explanation))
        raise InputError(f"The image {name} cannot run `sh`: {cause}. {_ADVICE}") from None
    finally:
        with suppress(DockerException, OSError):
            container.remove(force=True, v=True)
    return Contents(**dict(re.findall(r"^(node|npm|openclaw|version|engines)=(.*)", said, re.M)))
