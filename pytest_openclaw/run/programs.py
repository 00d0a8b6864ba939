"""Looking in a sandbox for the programs that a trial needs."""

from collections.abc import Sequence

from pytest_openclaw.sandbox.backend import Backend
from pytest_openclaw.sandbox.sandbox import Sandbox

BROWSER = "Chromium"


async def find_missing(backend: Backend, programs: Sequence[str]) -> list[str]:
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
