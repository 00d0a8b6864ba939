"""The commands that start pytest have imported the plugin before it does."""

import os
import subprocess
import sys

import pytest

BY_NAME = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pytest_openclaw.plugin"}


@pytest.mark.parametrize("variables", [{}, BY_NAME], ids=["as installed", "loaded by name"])
def test_validate_gives_no_warning_about_our_own_plugin(tmp_path, variables):
    command = [sys.executable, "-m", "pytest_openclaw.cli", "validate"]
    env = {**os.environ, **variables}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "openclaw: validating cases" in done.stdout
    assert "PytestAssertRewriteWarning" not in done.stdout + done.stderr
