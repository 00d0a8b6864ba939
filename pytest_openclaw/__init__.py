"""Test and benchmark real OpenClaw agents with pytest.

The names here are the public ones; every module below is private. They load on first use, because
pytest imports this package in every project of an environment.

PYTEST_DONT_REWRITE: the command imports it before pytest starts.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_openclaw.cases.agent import Agent as Agent
    from pytest_openclaw.cases.model import Case as Case
    from pytest_openclaw.grading.checks.base import Check as Check
    from pytest_openclaw.grading.checks.base import Finding as Finding
    from pytest_openclaw.grading.checks.base import Subject as Subject
    from pytest_openclaw.grading.verdict import Verdict as Verdict
    from pytest_openclaw.relay.trajectory import ToolCall as ToolCall
    from pytest_openclaw.relay.usage import Usage as Usage
    from pytest_openclaw.run.contestants import Contestant as Contestant
    from pytest_openclaw.run.judging import Judge as Judge
    from pytest_openclaw.run.settings import Settings as Settings
    from pytest_openclaw.runtime.session import Reply as Reply
    from pytest_openclaw.runtime.session import Session as Session

_HOMES = {
    "Agent": "cases.agent",
    "Case": "cases.model",
    "Check": "grading.checks.base",
    "Contestant": "run.contestants",
    "Finding": "grading.checks.base",
    "Judge": "run.judging",
    "Reply": "runtime.session",
    "Session": "runtime.session",
    "Settings": "run.settings",
    "Subject": "grading.checks.base",
    "ToolCall": "relay.trajectory",
    "Usage": "relay.usage",
    "Verdict": "grading.verdict",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
