"""The exceptions that a client raises, and putting the plugin's own into its words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from pytest_openclaw.core.errors import InputError, NotRun, OpenClawError
from pytest_openclaw.core.schema import explain, faults
from pytest_openclaw.openclaw.driver import ConfigRefused

_OPTION = re.compile(r"--openclaw-(driver|sandbox|version|image)=([\w.-]*\w)")


class ClientError(OpenClawError, RuntimeError):
    """The base of every fault of a client."""


class BadInput(ClientError, ValueError):
    """An argument, variable, config, tool or history that has to be mended."""


class BinaryNotFound(ClientError, FileNotFoundError):
    """`binary_path` or OPENCLAW_BIN names no program."""


class NotSupported(ClientError):
    """This transport or this version of OpenClaw cannot do what was asked."""


class ProviderError(ClientError):
    """The provider gave no answer, after retries where those could help."""


class KeyRefused(ProviderError):
    """The provider wants another key, or more credit."""


class BudgetSpent(ClientError):
    """The client has spent its `budget`, so the model was not called."""


class TimedOut(ClientError, TimeoutError):
    """A message took longer than `timeout_s`, or OpenClaw was not ready in time."""


class NoAnswer(ClientError):
    """The model's doing: it filled its context, used up `max_calls` or gave nothing usable."""


class OpenClawFailed(ClientError):
    """OpenClaw or its sandbox did not start, or ended. The next message starts another."""


@contextmanager
def as_client_errors() -> Iterator[None]:
    try:
        yield
    except ClientError:
        raise
    except ValidationError as error:
        raise BadInput(" ".join(map(explain, faults(error)))) from None
    except OpenClawError as error:
        said = _OPTION.sub(r'\1="\2"', str(error))
        if isinstance(error, InputError | ConfigRefused):
            raise BadInput(said) from None
        raise (NotSupported if isinstance(error, NotRun) else OpenClawFailed)(said) from None
