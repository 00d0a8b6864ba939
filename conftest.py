"""Applies to cases/ and tests/. Redefine the openclaw_* fixtures here: see docs/python-tests.md."""

pytest_plugins = ["pytester"]
