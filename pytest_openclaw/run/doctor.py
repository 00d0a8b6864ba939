"""`pytest-openclaw doctor`: checking the set-up. It downloads nothing and calls no model."""

import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial

from pytest_openclaw.cases.case import Case
from pytest_openclaw.core.errors import InputError, OpenClawError
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.text import one_line
from pytest_openclaw.run.backends import Backends
from pytest_openclaw.run.outside_http import OutsideSetup
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.settings import Contestant
from pytest_openclaw.sandbox.backend import Backend, Diagnosis, SandboxUnavailable
from pytest_openclaw.sandbox.kinds import FALLBACK, find_kind
from pytest_openclaw.sandbox.sandbox import Sandbox

_LOW_DISK_GB = 2


def examine(run: Run) -> Iterator[Diagnosis]:
    live = [contestant for contestant in run.options.contestants if contestant.is_live]
    agents = dict.fromkeys(contestant.agent for contestant in run.options.contestants)
    kinds = dict.fromkeys([find_kind(run.options.settings.sandbox, run.backends.kinds), FALLBACK])
    parts: list[tuple[str, Callable[[], Iterator[Diagnosis]]]] = [
        *(
            (kind.kind, partial(_sandbox, run, kind, version, bool(live)))
            for kind in kinds
            for version in run.options.versions
        ),
        ("results", partial(_results, run)),
        *((f"agent {name}", partial(_agent, run, name)) for name in agents),
        *((f"model {who.label}", partial(_model, run, who)) for who in live),
        ("judge", partial(_judge, run, bool(live))),
    ]
    for name, part in parts:
        try:
            yield from ((state, f"{name}: {text}") for state, text in part())
        except (OpenClawError, OSError) as problem:
            yield "FAIL", f"{name}: {problem}"


def _sandbox(run: Run, kind: type[Backend], version: str, is_needed: bool) -> Iterator[Diagnosis]:
    is_given = "version" in run.options.settings.model_fields_set
    settings = run.options.settings.replace(version=version)
    backends = Backends(lambda _: None, may_build=False, is_version_given=is_given)
    request = backends.request(settings)
    try:
        yield from (found := kind.diagnose(request))
        if any(state != "ok" for state, _ in found):
            return
        backend = kind.prepare(request)
    except SandboxUnavailable as problem:
        yield "FAIL" if is_needed or settings.sandbox else "note", str(problem)
        return
    if backend.can_start:
        yield from wait_for(_try_out(backend))
    else:
        installs = f"the first run installs {settings.version} on it"
        yield "note", f"{backend.image} has no OpenClaw; {installs}"


async def _try_out(backend: Backend) -> list[Diagnosis]:
    sandbox = await Sandbox.start(backend, network=False)
    try:
        answer = await sandbox.run([*backend.openclaw, "--version"])
        said = one_line(answer.stdout + answer.stderr)
        place = backend.image or "this machine"
        if answer.code:
            return [("FAIL", f"OpenClaw does not run in {place}: {said}. Choose another image.")]
        findings: list[Diagnosis] = [("ok", f"{said} runs in a sandbox on {place}")]
        if await sandbox.missing_programs([backend.python]):
            findings.append(("note", f"{place} has no python3, which Python checks need"))
        if not backend.image and not await sandbox.find_browser():
            findings.append(("note", "browser cases are skipped; install Chromium or Chrome"))
        return findings
    finally:
        await sandbox.close()


def _results(run: Run) -> Iterator[Diagnosis]:
    out = run.store.path
    nearest = next(path for path in (out, *out.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{out} cannot be written. --openclaw-out chooses another folder.")
    free = shutil.disk_usage(nearest).free / 1e9
    advice = "; free some space" if free < _LOW_DISK_GB else ""
    yield "note" if advice else "ok", f"{out} has {free:.1f} GB free{advice}"


def _agent(run: Run, name: str) -> Iterator[Diagnosis]:
    agent = run.agent(name)
    if unset := OutsideSetup(Case(), agent).unset(is_replayed=False):
        raise InputError(f"it needs {', '.join(unset)}. Export them, or its trials are skipped.")
    yield "ok", str(agent.folder)


def _model(run: Run, contestant: Contestant) -> Iterator[Diagnosis]:
    contestant, catalog_entry = run.resolve(contestant)
    model_settings = contestant.model_settings(catalog_entry)
    assumed = "" if catalog_entry.context_window or contestant.context_window else " (assumed)"
    yield (
        "ok",
        f"{contestant.base_url}, context of {model_settings.context_window:,} tokens{assumed}",
    )
    if not contestant.prices:
        yield "note", "no prices are known, so no cap holds it; --openclaw-prices gives them"


def _judge(run: Run, is_live: bool) -> Iterator[Diagnosis]:
    if judge := run.judge_for(run.options.settings, is_live=is_live):
        yield "ok", f"{run.resolve(judge)[0].model} at {judge.base_url}"
    else:
        yield "note", "not checked, nor any key; add the --model that you mean to run"
