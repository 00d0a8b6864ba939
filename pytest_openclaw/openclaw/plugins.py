"""Plugins as an agent names them, and installing them with OpenClaw's own installer.

They are installed in a container of their own. What that leaves is cached as one archive, which
is never opened on this machine, and is unpacked in each trial's sandbox before OpenClaw starts.
"""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from pytest_openclaw.core.errors import InputError, TransientError
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.parsing import located, read_bytes, shown
from pytest_openclaw.core.text import (
    block,
    decode,
    digest,
    one_line,
    parse_json5,
    printable,
    quoted,
)
from pytest_openclaw.core.withholding import read_without_answers
from pytest_openclaw.core.workspace import FOLDER, Entry, Tree, tree_digest
from pytest_openclaw.network.npm import NpmSettings
from pytest_openclaw.openclaw.config import merged
from pytest_openclaw.openclaw.driver import Driver
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.docker import DockerBackend
from pytest_openclaw.sandbox.install import (
    Progress,
    cache_folder,
    one_at_a_time,
    release_of,
    ticking,
)
from pytest_openclaw.sandbox.sandbox import CommandResult, Sandbox

MANIFEST = "openclaw.plugin.json"

_NPM_SPEC = re.compile(r"npm:((?:@\w[\w.-]*/)?\w[\w.-]*)(?:@(\w[\w.+-]*))?", re.ASCII)
_EXACT_VERSION = re.compile(r"@\d+\.\d+\.\d+([-+].*)?$")
_FORMS = "a folder, a .tgz file or npm:name@1.2.3"
_ARCHIVE = "plugins.tgz"
_INSTALL_SECONDS = 900
_MAX_ARCHIVE_BYTES = 250 * 2**20
_POLL_SECONDS, _QUIET_POLLS, _MAX_POLLS = 0.2, 10, 300
_CHATTER = re.compile(
    r"WARNING - Installing|This source is outside|Installing |Downloading |Extracting "
    r"|npm (notice|warn|error A complete log)"
)

# OpenClaw leaves a folder's dependencies and its build to its author. The build is given the
# OpenClaw under test, in place of whichever package.json asks for.
_PREPARE_FOLDER = """
install="npm install --ignore-scripts --legacy-peer-deps --no-audit --no-fund"
[ -f package.json ] || exit 0
cp package.json /tmp/package.json
work=$(node -e '
  const about = JSON.parse(fs.readFileSync("package.json", "utf8").trimStart());
  for (const kind of ["dependencies", "devDependencies"]) delete about[kind]?.openclaw;
  if (!about.scripts?.build) delete about.devDependencies;
  fs.writeFileSync("package.json", JSON.stringify(about));
  const wanted = Object.keys({ ...about.dependencies, ...about.optionalDependencies });
  console.log(about.scripts?.build ? "build" : wanted.length ? "install" : "");
')
link_openclaw() { mkdir -p node_modules; ln -sfn "$1" node_modules/openclaw; }
if [ "$work" = build ]; then
  $install --include=dev
  link_openclaw "$1"
  npm run build
  rm node_modules/openclaw
fi
[ -z "$work" ] || $install --omit=dev
link_openclaw "$1"
mv /tmp/package.json package.json
"""

# Prints the size of the archive, and every package that is in it. OpenClaw is made to forget the
# installer's config, or it would take a trial's for a damaged copy of that.
_PACK = f"""
find state -mindepth 1 -maxdepth 1 ! -name extensions ! -name npm ! -name plugins ! -name hooks \\
  ! -name state -exec rm -rf {{}} +
[ ! -f state/state/openclaw.sqlite ] || node -e '
  const database = new (require("node:sqlite").DatabaseSync)("state/state/openclaw.sqlite");
  try {{ database.exec("DELETE FROM config_health_entries"); }} catch {{}}
'
tar -c state plugins | gzip -1 >"$1/{_ARCHIVE}"
wc -c <"$1/{_ARCHIVE}"
node -e '
  for (const file of fs.globSync("{{state,plugins}}/**/node_modules/.package-lock.json"))
    for (const [name, one] of Object.entries(JSON.parse(fs.readFileSync(file)).packages))
      if (!one.link) console.log(`${{name.split("node_modules/").at(-1)}}@${{one.version}}`);
'
"""
_RECIPE = digest(_PREPARE_FOLDER, _PACK)


@dataclass(frozen=True)
class PluginSource:
    """One entry of `plugins`, as it was read."""

    kind: Literal["folder", "archive", "npm"]
    name: str
    """What to call it: the npm spec, or the name of the folder or file."""
    files: Tree = field(default_factory=dict, repr=False)
    path: Path | None = field(default=None, compare=False)

    @cached_property
    def digest(self) -> str:
        return digest(self.kind, self.name if self.kind == "npm" else tree_digest(self.files))

    @property
    def manifest(self) -> dict[str, Any]:
        """A folder's."""
        where = (self.path or Path()) / MANIFEST
        if not (entry := self.files.get(MANIFEST)):
            raise InputError(located(where, None, "there is no such file, so this is no plugin."))
        try:
            manifest = parse_json5(decode(entry.data))
        except ValueError as error:
            raise InputError(located(where, None, f"not JSON: {one_line(str(error))}.")) from None
        if not (isinstance(manifest, dict) and isinstance(manifest.get("id"), str)):
            raise InputError(located(where, None, "it has no id."))
        return manifest


def check_plugin_entry(entry: str, folder: Path | None) -> None:
    """Raise ValueError unless it names a plugin. A path starts from `folder`."""
    if entry.startswith("npm:"):
        if not _NPM_SPEC.fullmatch(entry):
            raise ValueError(f"{quoted(entry)} is not a name with one exact version or tag.")
        return
    path = (folder or Path()) / Path(entry).expanduser()
    if path.is_dir() and not (path / MANIFEST).is_file():
        raise ValueError(f"{quoted(entry)} has no {MANIFEST}.")
    is_archive = path.is_file() and path.name.endswith((".tgz", ".tar.gz"))
    if not (path.is_dir() or is_archive):
        problem = "is none of these" if path.exists() else f"is not at {shown(path)}"
        raise ValueError(f"give {_FORMS}. {quoted(entry)} {problem}.")


def read_plugin(entry: str, folder: Path | None = None) -> PluginSource:
    if entry.startswith("npm:"):
        return PluginSource("npm", entry)
    path = ((folder or Path()) / Path(entry).expanduser()).resolve()
    if not path.is_dir():
        files = {"plugin.tgz": Entry("file", read_bytes(path, is_limited=False))}
        return PluginSource("archive", path.name, files, path)
    source = PluginSource("folder", path.name, read_without_answers(path, "node_modules"), path)
    assert source.manifest
    return source


def has_own_plugins(config: Mapping[str, Any], workspace: Tree) -> bool:
    """Whether OpenClaw is pointed at plugins that it neither ships nor has installed."""
    return bool(block(config, "plugins", "load").get("paths")) or (
        ".openclaw/extensions" in workspace
    )


async def wait_for_start_up_hooks(driver: Driver) -> None:
    """They run after the gateway is ready. If one writes the config, the reload fails a turn.

    The hooks and the reload each begin after a delay, so one quiet moment is not enough. A hook
    that never ends is left to run.
    """
    if not isinstance(driver, GatewayDriver) or release_of(driver.version) < (2026, 9):
        return  # Earlier versions do not report this work.
    quiet = 0
    for _ in range(_MAX_POLLS):
        blockers = (await driver.call("gateway.restart.preflight"))["blockers"]
        quiet = 0 if any(one["kind"] == "root-request" for one in blockers) else quiet + 1
        if quiet == _QUIET_POLLS:
            return
        await asyncio.sleep(_POLL_SECONDS)


class InstalledPlugins(BaseModel, frozen=True):
    """What installing a list of plugins left."""

    sources: tuple[str, ...]
    """The digest of each."""
    ids: tuple[str, ...] = ()
    settings: dict[str, Any] = {}
    """What the installer wrote under `plugins` in the config."""
    packages: tuple[str, ...] = ()
    """Each npm package with its version, dependencies included."""
    failures: dict[str, str] = {}
    """Why one was not installed, by its name."""
    archive: Path | None = None
    """None when nothing was installed, as in a dry run."""

    @property
    def identity(self) -> list[Any]:
        return [self.sources, self.packages]

    def configure(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """An agent's config as an install would leave it, but with its own settings winning."""
        own, added = block(config, "plugins"), {"enabled": True, **self.settings}
        plugins = merged(added, dict(own))
        if paths := block(added, "load").get("paths"):
            plugins["load"] = plugins["load"] | {
                "paths": [*paths, *block(own, "load").get("paths", ())]
            }
        if own.get("allow"):
            plugins["allow"] = list(dict.fromkeys([*own["allow"], *self.ids]))
        return {**config, "plugins": plugins}

    async def put_into(self, sandbox: Sandbox) -> None:
        if not self.archive:
            return
        packed = Entry("file", read_bytes(self.archive, is_limited=False))
        await sandbox.put("tmp", {_ARCHIVE: packed})
        script = f"tar -xzf tmp/{_ARCHIVE} && rm tmp/{_ARCHIVE}"
        done = await sandbox.run(["sh", "-c", script], cwd=sandbox.root, seconds=300)
        if done.code:
            raise TransientError(f"Cannot unpack {shown(self.archive)}: {one_line(done.stderr)}")


def install_plugins(
    sources: Sequence[PluginSource],
    backend: Backend,
    project: Path,
    progress: Progress,
    *,
    may_install: bool = True,
) -> InstalledPlugins:
    """From the cache if they are there. `project` is the folder whose .npmrc counts."""
    if not isinstance(backend, DockerBackend):
        raise InputError(
            "Plugins are installed only in Docker, so that no stranger's code runs on this "
            f"machine, and this run has the {backend.kind} sandbox. Start Docker, and do not "
            "pass --openclaw-sandbox."
        )
    nothing = InstalledPlugins(sources=tuple(one.digest for one in sources))
    if not backend.can_start:
        return nothing
    installer = _Installer(backend, NpmSettings.read(project))
    names = ", ".join(one.name for one in sources)
    try:
        releases = wait_for(installer.look_up_tags(sources))
        key = digest(nothing.sources, releases, backend.identity, installer.npm.npmrc, _RECIPE)
        about = cache_folder() / "plugins" / f"{key[:24]}.json"
        archive = about.with_suffix(".tgz")
        with one_at_a_time(about.with_suffix(".lock"), f"install {names}", progress):
            if about.is_file() and archive.is_file():
                found = InstalledPlugins.model_validate_json(about.read_bytes())
                return found.model_copy(update={"archive": archive})
            if not may_install:
                progress(f"a real run would install {names}")
                return nothing
            progress(f"installing {names} in a container (once)")
            with ticking(f"still installing {names}", progress):
                installed = wait_for(installer.install(sources, archive))
            if not installed.failures:  # A failure may have been the registry's.
                about.with_suffix(".new").write_text(installed.model_dump_json())
                about.with_suffix(".new").replace(about)
            return installed
    except (TransientError, OSError) as error:
        raise InputError(f"Cannot install {names}: {error}") from None


class _Installer:
    """Runs npm and OpenClaw's installer in a container that reaches the user's registries."""

    def __init__(self, backend: Backend, npm: NpmSettings) -> None:
        self.npm, self._backend = npm, backend

    async def look_up_tags(self, sources: Sequence[PluginSource]) -> list[str]:
        """The version that each name without one stands for today."""
        specs = [one.name for one in sources if one.kind == "npm"]
        if not (tags := [spec for spec in specs if not _EXACT_VERSION.search(spec)]):
            return []
        async with self._sandbox() as sandbox:
            views = (["npm", "view", tag.removeprefix("npm:"), "version"] for tag in tags)
            return [(await sandbox.run(view, seconds=300)).stdout for view in views]

    async def install(self, sources: Sequence[PluginSource], archive: Path) -> InstalledPlugins:
        async with self._sandbox() as sandbox:
            await sandbox.put("plugins", {"": FOLDER})
            failures = {}
            for number, source in enumerate(sources, start=1):
                if (done := await self._add(sandbox, source, f"plugins/{number}")).code:
                    failures[source.name] = await _cause(sandbox, done)
            written = await sandbox.run(["cat", "state/openclaw.json"], cwd=sandbox.root)
            settings = dict(block(json.loads(written.stdout or "{}"), "plugins"))
            packages = await _pack(sandbox, archive)
        # One that lacks its settings is left disabled. The others are OpenClaw's own entries.
        ids = tuple(id for id, entry in block(settings, "entries").items() if "enabled" in entry)
        # The records of older versions hold the time, and do not decide what loads.
        settings.pop("installs", None)
        return InstalledPlugins(
            sources=tuple(one.digest for one in sources),
            ids=ids,
            settings=settings | {"entries": {id: {"enabled": True} for id in ids}},
            packages=packages,
            failures=failures,
            archive=archive,
        )

    async def _add(self, sandbox: Sandbox, source: PluginSource, place: str) -> CommandResult:
        package, version = await sandbox.find_openclaw()
        release, folder = release_of(version), f"{sandbox.root}/{place}"
        await sandbox.put(place, source.files)
        if source.kind == "folder":
            prepare = ["sh", "-ec", _PREPARE_FOLDER, "sh", package]
            if (done := await sandbox.run(prepare, cwd=folder, seconds=_INSTALL_SECONDS)).code:
                return done
            what = ["--link", folder]  # A copy is refused unless its TypeScript is compiled.
        elif source.kind == "archive":
            what = [f"{'npm-pack:' if release >= (2026, 6) else ''}{folder}/plugin.tgz"]
        else:
            what = [source.name if release >= (2026, 6) else source.name.removeprefix("npm:")]
        command = [*self._backend.openclaw, "plugins", "install"]
        # Newer versions ask before they install anything that is not in their own catalog.
        if release >= (2026, 9):
            what += ["--force", "--accept-capabilities"]
        return await sandbox.run([*command, *what], cwd=sandbox.root, seconds=_INSTALL_SECONDS)

    @asynccontextmanager
    async def _sandbox(self) -> AsyncIterator[Sandbox]:
        from pytest_openclaw.network.certificates import authority_pem
        from pytest_openclaw.network.proxy import Proxy

        sandbox, proxy = await Sandbox.start(self._backend, network=False), Proxy()
        sandbox.on_close.push_async_callback(proxy.close)
        try:
            default = await sandbox.run(["npm", "config", "get", "registry"])
            proxy.traffic = self.npm.with_default(default.stdout.strip()).traffic()
            await proxy.attach(sandbox)
            trusted = authority_pem() + self.npm.certificates
            await sandbox.put("proxy", {"ca.pem": Entry("file", trusted)})
            npmrc = f"{self.npm.npmrc}update-notifier=false\n"
            await sandbox.put("home", {".npmrc": Entry("file", npmrc.encode())})
            sandbox.environment |= {"OPENCLAW_STATE_DIR": f"{sandbox.root}/state", "NO_COLOR": "1"}
            yield sandbox
        finally:
            await sandbox.close()


async def _cause(sandbox: Sandbox, done: CommandResult) -> str:
    if done.timed_out:
        return f"it was not done in {_INSTALL_SECONDS} s."
    lines = (done.stdout + done.stderr).splitlines()
    said = [line for line in lines if line.strip() and not _CHATTER.match(line)]
    lack = ["The image has no npm."] if await sandbox.missing_programs(["npm"]) else []
    return printable("\n".join([*said[-8:], *lack])[-2000:])


async def _pack(sandbox: Sandbox, archive: Path) -> tuple[str, ...]:
    """Save what was installed, and return its packages."""
    pack = ["sh", "-ec", _PACK, "sh", sandbox.workspace]
    if (done := await sandbox.run(pack, cwd=sandbox.root, seconds=_INSTALL_SECONDS)).code:
        raise TransientError(one_line(done.stderr))
    size, *packages = done.stdout.split()
    if int(size) > _MAX_ARCHIVE_BYTES:
        raise TransientError(f"they pack to over {_MAX_ARCHIVE_BYTES // 2**20} MB.")
    partial = archive.with_suffix(f".{os.getpid()}")
    partial.write_bytes(await sandbox.read(_ARCHIVE, int(size)))
    partial.replace(archive)
    return tuple(sorted(set(packages)))
