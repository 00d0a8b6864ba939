"""The built-in kinds of check."""

from pytest_openclaw.grading.checks.base import Check
from pytest_openclaw.grading.checks.chats import DeliveredCheck
from pytest_openclaw.grading.checks.code import CommandCheck, ExitCode, Idempotent, PythonCheck
from pytest_openclaw.grading.checks.content import FileCheck, ReplyCheck
from pytest_openclaw.grading.checks.cron import CronCheck
from pytest_openclaw.grading.checks.questions import Asked
from pytest_openclaw.grading.checks.services import ServiceCheck
from pytest_openclaw.grading.checks.tools import ToolCalled, ToolCount, ToolNotCalled, ToolOrder

BUILT_IN: dict[str, type[Check]] = {
    "file": FileCheck,
    "reply": ReplyCheck,
    "tool_called": ToolCalled,
    "tool_not_called": ToolNotCalled,
    "tool_count": ToolCount,
    "tool_order": ToolOrder,
    "asked": Asked,
    "service": ServiceCheck,
    "requested": ServiceCheck,
    "delivered": DeliveredCheck,
    "cron": CronCheck,
    "command": CommandCheck,
    "python": PythonCheck,
    "exit_code": ExitCode,
    "idempotent": Idempotent,
}
