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
    from pytest_openclaw.client.client import OpenClawClient as OpenClawClient
    from pytest_openclaw.client.factories import build_bfcl_agent_fn as build_bfcl_agent_fn
    from pytest_openclaw.client.factories import (
        build_clawbench_agent_fn as build_clawbench_agent_fn,
    )
    from pytest_openclaw.client.factories import (
        build_lifeops_bench_agent_fn as build_lifeops_bench_agent_fn,
    )
    from pytest_openclaw.client.faults import BadInput as BadInput
    from pytest_openclaw.client.faults import BinaryNotFound as BinaryNotFound
    from pytest_openclaw.client.faults import BudgetSpent as BudgetSpent
    from pytest_openclaw.client.faults import ClientError as ClientError
    from pytest_openclaw.client.faults import KeyRefused as KeyRefused
    from pytest_openclaw.client.faults import NoAnswer as NoAnswer
    from pytest_openclaw.client.faults import NotSupported as NotSupported
    from pytest_openclaw.client.faults import OpenClawFailed as OpenClawFailed
    from pytest_openclaw.client.faults import ProviderError as ProviderError
    from pytest_openclaw.client.faults import TimedOut as TimedOut
    from pytest_openclaw.client.manager import OpenClawCLIManager as OpenClawCLIManager
    from pytest_openclaw.client.response import MessageResponse as MessageResponse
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
    "BadInput": "client.faults",
    "BinaryNotFound": "client.faults",
    "BudgetSpent": "client.faults",
    "Case": "cases.model",
    "Check": "grading.checks.base",
    "ClientError": "client.faults",
    "Contestant": "run.contestants",
    "Finding": "grading.checks.base",
    "Judge": "run.judging",
    "KeyRefused": "client.faults",
    "MessageResponse": "client.response",
    "NoAnswer": "client.faults",
    "NotSupported": "client.faults",
    "OpenClawCLIManager": "client.manager",
    "OpenClawClient": "client.client",
    "OpenClawFailed": "client.faults",
    "ProviderError": "client.faults",
    "Reply": "runtime.session",
    "Session": "runtime.session",
    "Settings": "run.settings",
    "Subject": "grading.checks.base",
    "TimedOut": "client.faults",
    "ToolCall": "relay.trajectory",
    "Usage": "relay.usage",
    "Verdict": "grading.verdict",
    "build_bfcl_agent_fn": "client.factories",
    "build_clawbench_agent_fn": "client.factories",
    "build_lifeops_bench_agent_fn": "client.factories",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
