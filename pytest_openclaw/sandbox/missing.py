"""Looking in a sandbox, before a run, for the programs and packages that a trial needs."""

from collections.abc import Sequence

from packaging.requirements import Requirement

from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.packages import ImageAdditions
from pytest_openclaw.sandbox.sandbox import BROWSER, Sandbox

# Without dpkg, as on macOS, a program of the package's name has to do.
_HAS_APT_PACKAGE = """
found=$(dpkg-query -W -f '${db:Status-Status}=${Version}' "$1" 2>/dev/null)
[ "$found" = "installed=${2:-${found#*=}}" ] || { [ -z "$2" ] && command -v "$1"; }
"""
_PIP_VERSION = "import sys, importlib.metadata as m; print(m.version(sys.argv[1]))"


async def missing_programs(backend: Backend, programs: Sequence[str]) -> list[str]:
    sandbox = await Sandbox.start(backend, network=False)
    try:
        missing = await sandbox.missing_programs([name for name in programs if name != BROWSER])
        if BROWSER in programs and not (browser := await sandbox.find_browser()):
            missing.append(BROWSER)
        elif BROWSER in programs and browser and (problem := await sandbox.try_browser(browser)):
            missing.append(f"a {BROWSER} that starts ({problem})")
        return missing
    finally:
        await sandbox.close()


async def missing_packages(backend: Backend, additions: ImageAdditions) -> list[str]:
    """The packages that are not there. A sandbox is asked, since it has another home."""
    sandbox = await Sandbox.start(backend, network=False)
    try:
        missing = [f"{name} (apt)" for name in additions.apt if not await _has_apt(sandbox, name)]
        for name in additions.pip:
            # The agent runs the python3 on PATH, and checks run the one that runs pytest.
            for python in ("python3", backend.python):
                if not await _has_pip(sandbox, python, Requirement(name)):
                    missing.append(f"{name} (pip, for {python})")
                    break
        return missing
    finally:
        await sandbox.close()


async def _has_apt(sandbox: Sandbox, package: str) -> bool:
    name, _, version = package.partition("=")
    return not (await sandbox.run(["sh", "-c", _HAS_APT_PACKAGE, "sh", name, version])).code


async def _has_pip(sandbox: Sandbox, python: str, wanted: Requirement) -> bool:
    if wanted.marker and not wanted.marker.evaluate():
        return True
    found = await sandbox.run(["env", python, "-c", _PIP_VERSION, wanted.name])
    return not found.code and wanted.specifier.contains(found.stdout.strip(), prereleases=True)
