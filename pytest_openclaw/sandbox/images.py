"""Getting a trial's image: a base, then OpenClaw if it has none, Dockerfiles and packages."""

import io
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, DockerException, ImageNotFound
from docker.types import LogConfig
from packaging.specifiers import SpecifierSet
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt
from tenacity.wait import wait_exponential
from urllib3.exceptions import HTTPError

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.text import decode, digest, one_line
from pytest_openclaw.core.workspace import Entry, Tree, pack, read_folder
from pytest_openclaw.sandbox.backend import BuiltImage, SandboxRequest
from pytest_openclaw.sandbox.dockerfile import Dockerfile
from pytest_openclaw.sandbox.engine import LABEL, USER, cause_of, ensure_image
from pytest_openclaw.sandbox.install import (
    ENTRY,
    Progress,
    cache_folder,
    npm_recipe,
    one_at_a_time,
    ticking,
)
from pytest_openclaw.sandbox.packages import FAKETIME_VARIABLES

REPOSITORY = "pytest-openclaw-cache"
TRIES = 3
FIRST_PAUSE_SECONDS = 3
_SILENT_SECONDS = 1800
_DOCKERFILE = ".pytest-openclaw.Dockerfile"
# The builder's own remarks, which would repeat our scripts in full.
_CHATTER = re.compile(r"Step \d+/\d+ :| ---> |Removing intermediate container")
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

# Names reach these scripts only as arguments, in the JSON form of RUN, which no shell reads.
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

# Preloaded from a file, since OpenClaw takes LD_PRELOAD away from the agent's commands. The copy
# hides one function, in which libfaketime 0.9.10 makes Python's time.sleep fail.
_CLOCK = """
dpkg -s libfaketime tzdata >/dev/null 2>&1 || apt_install libfaketime tzdata
library=/usr/local/lib/libfaketime.so
LC_ALL=C sed s/clock_nanosleep/_lock_nanosleep/g \\
  "$(dpkg -L libfaketime | grep libfaketimeMT.so)" >$library
ln -sf /sandbox/clock /etc/faketimerc
echo $library >>/etc/ld.so.preload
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
class BuildStep:
    """Dockerfile lines that add one thing to an image, and are cached as one."""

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


def apt_step(names: Sequence[str]) -> BuildStep:
    return BuildStep(f"{_listed(names)} from apt", _run(f'{_APT}apt_install "$@"', *names))


def pip_step(names: Sequence[str]) -> BuildStep:
    text = f"COPY pip /opt/lent/pip\n{_run(_APT + _PIP, *names)}"
    return BuildStep(f"{_listed(names)} from pip", text, _our_pip)


def clock_step() -> BuildStep:
    variables = " ".join(f"{name}={value}" for name, value in FAKETIME_VARIABLES.items())
    return BuildStep(
        "libfaketime from apt, for the clock", f"{_run(_APT + _CLOCK)}\nENV {variables}"
    )


def openclaw_step(version: str) -> BuildStep:
    package, arguments = npm_recipe(version)
    return BuildStep(f"OpenClaw {version}", _run(_OPENCLAW, json.dumps(package), ENTRY, *arguments))


def dockerfile_step(file: Dockerfile, other_image_ids: Sequence[str]) -> BuildStep:
    copies = "".join([file.digest, *other_image_ids])
    return BuildStep(shown(file.path), file.text, lambda: file.files, copies, bool(file.base))


def _run(script: str, *arguments: str) -> str:
    return f"RUN {json.dumps(['sh', '-ec', f'umask 022{script}', 'sh', *arguments])}"


def _listed(names: Sequence[str]) -> str:
    return one_line(", ".join(names), 120)


def _our_pip() -> Tree:
    spec = find_spec("pip")
    assert spec
    assert spec.origin
    return {f"pip/{name}": entry for name, entry in read_folder(Path(spec.origin).parent).items()}


@dataclass(frozen=True)
class ImageContents:
    """The Node and OpenClaw in an image. A field is empty when it is absent or cannot be told."""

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


def look_into(client: docker.DockerClient, image_id: str, name: str) -> ImageContents:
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
    return ImageContents(
        **dict(re.findall(r"^(node|npm|openclaw|version|engines)=(.*)", said, re.M))
    )


@dataclass(frozen=True)
class ImageInfo:
    """An image, as far as it has been built."""

    id: str
    base: str
    """The name of the image that it was built on."""
    version: str
    """Of its OpenClaw. Empty when that cannot be told."""
    unbuilt: tuple[str, ...] = ()
    """The steps that were not taken, because nothing may be built."""
    built: BuiltImage | None = None
    """None when it is the base itself."""


class ImageBuilder:
    """Gets the image for one request. Steps that an earlier one built or failed are not redone."""

    def __init__(self, client: docker.DockerClient, request: SandboxRequest) -> None:
        self._client, self._request = client, request

    def build(self, official: str) -> ImageInfo:
        """`official` is the base, unless the options or a Dockerfile name another."""
        request, chosen = self._request, self._chosen_base()
        base = chosen or official
        base_id, base_digest = ensure_image(self._client, base, request.progress)
        try:
            image = self._add_all(ImageInfo(base_id, base, request.version), is_official=not chosen)
        except (DockerException, OSError) as error:
            raise InputError(f"Cannot prepare the image {base}: {cause_of(error)}") from None
        if image.id == base_id and not image.unbuilt:
            return image
        # What is not built yet must not pass for an image that some stored trial ran in.
        identity = "not built" if image.unbuilt else image.id
        built = BuiltImage(identity, base_digest, tuple(request.additions.names))
        return replace(image, built=built)

    def _chosen_base(self) -> str | None:
        chosen, starter = self._request.image, self._request.additions.starter
        if starter and chosen not in (None, starter.base):
            raise InputError(
                f"{shown(starter.path)} starts from {starter.base}, but --openclaw-image is "
                f"{chosen}. Drop that option, or leave FROM out to add to its image."
            )
        return starter.base if starter else chosen

    def _add_all(self, image: ImageInfo, *, is_official: bool) -> ImageInfo:
        additions = self._request.additions
        if starter := additions.starter:
            image = self._add(image, self._step_for(starter))
        if not is_official:  # An official image's tag says what is in it.
            image = self._with_openclaw(image)
        if others := [file for file in additions.dockerfiles if not file.base]:
            for file in others:
                image = self._add(image, self._step_for(file))
            image = self._with_openclaw(image)  # They may have changed it.
        try:
            image = self._add(image, apt_step(additions.apt)) if additions.apt else image
            image = self._add(image, pip_step(additions.pip)) if additions.pip else image
        except InputError as error:
            places = ", ".join(map(shown, additions.declared_in))
            raise InputError(f"{error}\nThe packages are declared in {places}.") from None
        return self._add(image, clock_step()) if additions.movable_clock else image

    def _step_for(self, file: Dockerfile) -> BuildStep:
        progress = self._request.progress
        ids = [ensure_image(self._client, name, progress)[0] for name in file.other_images]
        return dockerfile_step(file, ids)

    def _with_openclaw(self, image: ImageInfo) -> ImageInfo:
        wanted = self._request.version
        if not image.unbuilt and not self._checked(image).openclaw:
            image = self._add(image, openclaw_step(wanted))
        if image.unbuilt:
            return image
        found = self._checked(image).version
        # A dated rebuild of the official image holds the plain version.
        if self._request.requires_version and found != re.sub(r"-r\d+$", "", wanted):
            has = f"OpenClaw {one_line(found)}" if found else "an OpenClaw of unknown version"
            raise InputError(
                f"The image {image.base} has {has}, but --openclaw-version is {wanted}. "
                "Drop that option, or use an image without OpenClaw, such as node:24-bookworm, "
                "to have it installed."
            )
        return replace(image, version=found)

    def _checked(self, image: ImageInfo) -> ImageContents:
        contents = self._request.cache.get(
            (look_into, image.id), lambda: look_into(self._client, image.id, image.base)
        )
        contents.check(image.base)
        return contents

    def _add(self, image: ImageInfo, step: BuildStep) -> ImageInfo:
        request = self._request
        if not image.unbuilt and (found := cached(self._client, image.id, step)):
            return replace(image, id=found)
        if not request.may_build:
            return replace(image, unbuilt=(*image.unbuilt, step.what))
        built = request.cache.get(
            (build, step.key(image.id)),
            lambda: build(self._client, image.id, step, request.progress),
        )
        return replace(image, id=built)


class _BuildFailed(Exception):
    """One try at a build failed. The message is the end of its output."""


def image_id(client: docker.DockerClient, name: str) -> str | None:
    with suppress(ImageNotFound):
        return str(client.images.get(name).id)
    return None


def cached(client: docker.DockerClient, parent: str, step: BuildStep) -> str | None:
    return image_id(client, f"{REPOSITORY}:{step.key(parent)}")


def build(client: docker.DockerClient, parent: str, step: BuildStep, progress: Progress) -> str:
    """The id of `parent` with the step added."""
    lock_file = cache_folder() / "images" / f"{step.key(parent)}.lock"
    with one_at_a_time(lock_file, f"build an image with {step.what}", progress):
        return cached(client, parent, step) or _keep_trying(client, parent, step, progress)


def _keep_trying(
    client: docker.DockerClient, parent: str, step: BuildStep, progress: Progress
) -> str:
    def say_why(state: RetryCallState) -> None:
        assert state.outcome
        cause = str(state.outcome.exception()).splitlines()[-1]
        progress(f"building with {step.what} failed ({cause.strip()}); trying again")

    progress(f"building an image with {step.what} (once)")
    # Every failure is tried again: apt and pip word a dead mirror much like a misspelt name.
    retrying = Retrying(
        retry=retry_if_exception_type(_BuildFailed),
        stop=stop_after_attempt(TRIES),
        wait=wait_exponential(FIRST_PAUSE_SECONDS, exp_base=3),
        before_sleep=say_why,
        reraise=True,
    )
    try:
        with ticking(f"still building with {step.what}", progress):
            return retrying(_try, client, parent, step)
    except _BuildFailed as failure:
        problem = f"Cannot build an image with {step.what}, in {TRIES} tries:\n{failure}"
        raise InputError(problem) from None


def _try(client: docker.DockerClient, parent: str, step: BuildStep) -> str:
    context = {**step.files(), _DOCKERFILE: Entry("file", step.dockerfile(parent).encode())}
    said: list[str] = []
    try:
        events = client.api.build(
            fileobj=io.BytesIO(pack(context)),
            custom_context=True,
            encoding="gzip",
            dockerfile=_DOCKERFILE,
            tag=f"{REPOSITORY}:{step.key(parent)}",
            # A layer left by a failed try may be what made it fail, such as half a package list.
            nocache=True,
            rm=True,
            forcerm=True,
            decode=True,
            timeout=_SILENT_SECONDS,
        )
        said = last_lines(events)
        if built := cached(client, parent, step):
            return built
    except (DockerException, OSError, HTTPError) as error:
        said.append(cause_of(error))
    raise _BuildFailed(
        "\n".join(f"  {one_line(line)}" for line in said or ["The build said nothing."])
    )


def last_lines(events: Iterable[Mapping[str, Any]]) -> list[str]:
    """How a build's output ends. The engine cuts it into events anywhere, in mid-word too."""
    output, error = "", ""
    for event in events:
        if not _CHATTER.match(text := event.get("stream", "")):
            output = (output + text)[-100_000:]
        error = event.get("error", error)
    lines = list(filter(str.strip, re.sub(r"\x1b\[\d*m", "", output).splitlines()))
    if error and not (lines and "non-zero code" in error):
        lines.append(error)
    return lines[-8:]
