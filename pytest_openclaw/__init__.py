"""Test and benchmark real OpenClaw agents with pytest.

The names here are the public ones; every module below is private. They load on first use, because
pytest imports this package in every project of an environment.

PYTEST_DONT_REWRITE: the command imports it before pytest starts.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_openclaw.cases.agent import Agent as Agent
    from pytest_openclaw.cases.case import Case as Case
    from pytest_openclaw.cases.case import Suite as Suite
    from pytest_openclaw.cases.extension import Extension as Extension
    from pytest_openclaw.cases.extension import Message as Message
    from pytest_openclaw.cases.extension import Step as Step
    from pytest_openclaw.cases.extension import StepContext as StepContext
    from pytest_openclaw.cases.recognise import start_of as start_of
    from pytest_openclaw.cases.steps import Prompt as Prompt
    from pytest_openclaw.client.client import OpenClawClient as OpenClawClient
    from pytest_openclaw.client.client import OpenClawCLIManager as OpenClawCLIManager
    from pytest_openclaw.client.errors import BadInput as BadInput
    from pytest_openclaw.client.errors import BinaryNotFound as BinaryNotFound
    from pytest_openclaw.client.errors import BudgetSpent as BudgetSpent
    from pytest_openclaw.client.errors import ClientError as ClientError
    from pytest_openclaw.client.errors import KeyRefused as KeyRefused
    from pytest_openclaw.client.errors import NoAnswer as NoAnswer
    from pytest_openclaw.client.errors import NotSupported as NotSupported
    from pytest_openclaw.client.errors import OpenClawFailed as OpenClawFailed
    from pytest_openclaw.client.errors import ProviderError as ProviderError
    from pytest_openclaw.client.errors import TimedOut as TimedOut
    from pytest_openclaw.client.factories import build_bfcl_agent_fn as build_bfcl_agent_fn
    from pytest_openclaw.client.factories import (
        build_clawbench_agent_fn as build_clawbench_agent_fn,
    )
    from pytest_openclaw.client.factories import (
        build_lifeops_bench_agent_fn as build_lifeops_bench_agent_fn,
    )
    from pytest_openclaw.client.messages import MessageResponse as MessageResponse
    from pytest_openclaw.core.errors import InputError as InputError
    from pytest_openclaw.core.errors import SuiteOptionError as SuiteOptionError
    from pytest_openclaw.core.errors import TrialError as TrialError
    from pytest_openclaw.core.evidence import Evidence as Evidence
    from pytest_openclaw.core.grade import CheckResult as CheckResult
    from pytest_openclaw.core.grade import Finding as Finding
    from pytest_openclaw.core.grade import Grade as Grade
    from pytest_openclaw.core.grade import Verdict as Verdict
    from pytest_openclaw.core.parsing import read_json as read_json
    from pytest_openclaw.core.record import Record as Record
    from pytest_openclaw.core.schema import validate as validate
    from pytest_openclaw.core.trajectory import ToolCall as ToolCall
    from pytest_openclaw.core.trajectory import Trajectory as Trajectory
    from pytest_openclaw.core.usage import Usage as Usage
    from pytest_openclaw.core.workspace import Entry as Entry
    from pytest_openclaw.core.workspace import Tree as Tree
    from pytest_openclaw.core.workspace import read_folder as read_folder
    from pytest_openclaw.core.workspace import tree_digest as tree_digest
    from pytest_openclaw.extensions.suites.common import inside as inside
    from pytest_openclaw.extensions.suites.pinchbench.grading import TaskRule as TaskRule
    from pytest_openclaw.extensions.suites.pinchbench.loader import TaskFormat as TaskFormat
    from pytest_openclaw.grading.checks.base import Check as Check
    from pytest_openclaw.grading.checks.base import Subject as Subject
    from pytest_openclaw.grading.judge_request import Rubric as Rubric
    from pytest_openclaw.grading.scoring import ScoringRule as ScoringRule
    from pytest_openclaw.openclaw.transcripts import Conversation as Conversation
    from pytest_openclaw.plugin.state import suite_options as suite_options
    from pytest_openclaw.run.judging import Judge as Judge
    from pytest_openclaw.run.options import SuiteOptions as SuiteOptions
    from pytest_openclaw.run.session import Reply as Reply
    from pytest_openclaw.run.session import Session as Session
    from pytest_openclaw.run.settings import Contestant as Contestant
    from pytest_openclaw.run.settings import Settings as Settings
    from pytest_openclaw.sandbox.backend import Backend as Backend
    from pytest_openclaw.sandbox.backend import SandboxRequest as SandboxRequest
    from pytest_openclaw.sandbox.backend import SandboxUnavailable as SandboxUnavailable
    from pytest_openclaw.sandbox.local import LocalBackend as LocalBackend

_HOMES = {
    "Agent": "cases.agent",
    "Backend": "sandbox.backend",
    "BadInput": "client.errors",
    "BinaryNotFound": "client.errors",
    "BudgetSpent": "client.errors",
    "Case": "cases.case",
    "Check": "grading.checks.base",
    "CheckResult": "core.grade",
    "ClientError": "client.errors",
    "Contestant": "run.settings",
    "Conversation": "openclaw.transcripts",
    "Entry": "core.workspace",
    "Evidence": "core.evidence",
    "Extension": "cases.extension",
    "Finding": "core.grade",
    "Grade": "core.grade",
    "InputError": "core.errors",
    "Judge": "run.judging",
    "KeyRefused": "client.errors",
    "LocalBackend": "sandbox.local",
    "Message": "cases.extension",
    "MessageResponse": "client.messages",
    "NoAnswer": "client.errors",
    "NotSupported": "client.errors",
    "OpenClawCLIManager": "client.client",
    "OpenClawClient": "client.client",
    "OpenClawFailed": "client.errors",
    "Prompt": "cases.steps",
    "ProviderError": "client.errors",
    "Record": "core.record",
    "Reply": "run.session",
    "Rubric": "grading.judge_request",
    "SandboxRequest": "sandbox.backend",
    "SandboxUnavailable": "sandbox.backend",
    "ScoringRule": "grading.scoring",
    "Session": "run.session",
    "Settings": "run.settings",
    "Step": "cases.extension",
    "StepContext": "cases.extension",
    "Subject": "grading.checks.base",
    "Suite": "cases.case",
    "SuiteOptionError": "core.errors",
    "SuiteOptions": "run.options",
    "TaskFormat": "extensions.suites.pinchbench.loader",
    "TaskRule": "extensions.suites.pinchbench.grading",
    "TimedOut": "client.errors",
    "ToolCall": "core.trajectory",
    "Trajectory": "core.trajectory",
    "Tree": "core.workspace",
    "TrialError": "core.errors",
    "Usage": "core.usage",
    "Verdict": "core.grade",
    "build_bfcl_agent_fn": "client.factories",
    "build_clawbench_agent_fn": "client.factories",
    "build_lifeops_bench_agent_fn": "client.factories",
    "inside": "extensions.suites.common",
    "read_folder": "core.workspace",
    "read_json": "core.parsing",
    "start_of": "cases.recognise",
    "suite_options": "plugin.state",
    "tree_digest": "core.workspace",
    "validate": "core.schema",
}
# `import *` must work without pytest, as the client does.
__all__ = [name for name, home in _HOMES.items() if not home.startswith("plugin.")]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pytest_openclaw.core.errors import NOT_ON_WINDOWS, is_windows

    if is_windows():
        raise ImportError(NOT_ON_WINDOWS)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
