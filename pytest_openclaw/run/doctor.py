"""Looking the set-up over. It downloads nothing and calls no model."""

import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from docker.errors import DockerException, ImageNotFound

from pytest_openclaw.core.errors import InputError, OpenClawError
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.text import one_line
from pytest_openclaw.run.backends import Backends
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.settings import Contestant
from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.docker import connect, official_image
from pytest_openclaw.sandbox.install import cache_folder, is_installed
from pytest_openclaw.sandbox.local import LocalBackend
from pytest_openclaw.sandbox.sandbox import Sandbox

Finding = tuple[Literal["ok", "note", "FAIL"], str]

_GATEWAY_GB = 1.5
_LOW_DISK_GB = 2


def examine(run: Run) -> Iterator[Finding]:
    live = [contestant for contestant in run.options.contestants if contestant.is_live]
    agents = dict.fromkeys(contestant.agent for contestant in run.options.contestants)
    parts: list[tuple[str, Callable[[], Iterator[Finding]]]] = [
        ("docker", partial(_docker, run, bool(live))),
        ("local", partial(_local, run)),
        ("results", partial(_results, run)),
        *((f"agent {name}", partial(_agent, run, name)) for name in agents),
        *((f"model {who.label}", partial(_model, run, who)) for who in live),
        ("judge", partial(_judge, run, bool(live))),
    ]
    for name, part in parts:
        try:
            yield from ((state, f"{name}: {text}") for state, text in part())
        except (OpenClawError, DockerException, OSError) as problem:
            yield "FAIL", f"{name}: {problem}"


def _docker(run: Run, is_needed: bool) -> Iterator[Finding]:
    settings = run.options.settings
    if settings.sandbox == "local":
        return
    try:
        client = connect()
    except InputError as problem:
        advice = "Start Docker, or pass --openclaw-sandbox=local to run the agent unconfined."
        yield "FAIL" if is_needed or settings.sandbox else "note", f"{problem} {advice}"
        return
    memory = client.info()["MemTotal"] / 1e9
    workers = int(memory // _GATEWAY_GB)
    room = f"enough for -n {workers}" if workers else "too little: give it 2 GB or more"
    engine = f"engine {client.version()['Version']} with {memory:.0f} GB of memory, {room}"
    yield "ok" if workers else "FAIL", engine
    image = settings.image or official_image(settings.version, browser=False)
    try:
        client.images.get(image)
    except ImageNotFound:
        yield "note", f"{image} is not here yet; the first run pulls it"
        return
    is_given = "version" in settings.model_fields_set
    backends = Backends(lambda _: None, may_build=False, is_version_given=is_given)
    backend = backends.choose(settings, may_fall_back=False, browser=False)
    if backends.is_built(backend):
        yield from wait_for(_try_out(backend))
    else:
        yield "note", f"{image} has no OpenClaw; the first run installs {settings.version} on it"


def _local(run: Run) -> Iterator[Finding]:
    version = run.options.settings.version
    if is_installed(version) or os.environ.get("OPENCLAW_BIN"):
        yield from wait_for(_try_out(LocalBackend(version, run.notify)))
    else:
        yield "note", f"OpenClaw {version} is not in {cache_folder()}; a local run installs it"


async def _try_out(backend: Backend) -> list[Finding]:
    sandbox = await Sandbox.start(backend, network=False)
    try:
        answer = await sandbox.run([*backend.openclaw, "--version"])
        said = one_line(answer.stdout + answer.stderr)
        place = backend.image or "this machine"
        if answer.code:
            return [("FAIL", f"OpenClaw does not run in {place}: {said}. Choose another image.")]
        findings: list[Finding] = [("ok", f"{said} runs in a sandbox on {place}")]
        if await sandbox.missing_programs([backend.python]):
            findings.append(("note", f"{place} has no python3, which Python checks need"))
        if not backend.image and not await sandbox.find_browser():
            findings.append(("note", "browser cases are skipped; install Chromium or Chrome"))
        return findings
    finally:
        await sandbox.close()


def _results(run: Run) -> Iterator[Finding]:
    out = run.store.path
    nearest = next(path for path in (out, *out.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{out} cannot be written. --openclaw-out chooses another folder.")
    free = shutil.disk_usage(nearest).free / 1e9
    advice = "; free some space" if free < _LOW_DISK_GB else ""
    yield "note" if advice else "ok", f"{out} has {free:.1f} GB free{advice}"


def _agent(run: Run, name: str) -> Iterator[Finding]:
    agent = run.agent(name)
    if unset := [variable for variable in agent.env if variable not in os.environ]:
        raise InputError(f"it needs {', '.join(unset)}. Export them, or its trials are skipped.")
    yield "ok", str(agent.folder)


def _model(run: Run, contestant: Contestant) -> Iterator[Finding]:
    contestant, listing = run.resolve(contestant)
    traits = contestant.traits(listing)
    assumed = "" if listing.context_window or contestant.context_window else " (assumed)"
    yield "ok", f"{contestant.base_url}, context of {traits.context_window:,} tokens{assumed}"
    if not contestant.prices:
        yield "note", "no prices are known, so no cap holds it; --openclaw-prices gives them"


def _judge(run: Run, is_live: bool) -> Iterator[Finding]:
    if judge := run.judge_for(run.options.settings, is_live=is_live):
        yield "ok", f"{run.resolve(judge)[0].model} at {judge.base_url}"
    else:
        yield "note", "not checked, nor any key; add the --model that you mean to run"
