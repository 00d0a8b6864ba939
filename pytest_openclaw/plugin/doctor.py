"""Loaded by `pytest-openclaw doctor`, in place of a test run."""

import pytest

from pytest_openclaw.core.text import printable
from pytest_openclaw.plugin.state import options_of, sandbox_kinds
from pytest_openclaw.run.doctor import examine
from pytest_openclaw.run.run import Run


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int:
    run = Run("doctor", options_of(config), print, keeps_files=False)
    run.backends.kinds = sandbox_kinds(config)
    is_broken = False
    for state, text in examine(run):
        print(f"{state:6}{printable(run.secrets.scrub(text))}", flush=True)
        is_broken |= state == "FAIL"
    return int(is_broken)
