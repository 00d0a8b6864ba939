"""The package's exceptions: problems that are not the agent's doing."""

import platform
from typing import Self

NOT_ON_WINDOWS = "pytest-openclaw needs Linux or macOS. On Windows, run it in WSL 2."


def is_windows() -> bool:
    """Most of the package cannot even be imported there, so each way in asks first."""
    return platform.system() == "Windows"


class OpenClawError(Exception):
    """A problem whose message is written for the user, so no traceback goes with it."""


class InputError(OpenClawError):
    """A case, agent, option or environment that has to be mended before anything can run."""


class SuiteOptionError(InputError):
    """A fault in an option, or in a file that many cases share. It is reported once."""


class TrialError(OpenClawError):
    """A fault of the harness, the provider or the judge. The trial gets no score."""


class TransientError(TrialError):
    """A fault that another attempt at the trial may not meet."""

    retry_after: float = 0


class NotRun(OpenClawError):
    """The trial is skipped, for the reason given."""


class Written(str):
    """An option's value, with the place where the user wrote it."""

    origin: str
    """What to call it in an error, such as `pytest.ini:3: openclaw_trials`."""

    @classmethod
    def at(cls, text: str, origin: str) -> Self:
        written = cls(text)
        written.origin = origin
        return written


class Unproved(TrialError):
    """The trial did not get what its arm stands for, so the whole comparison is an error."""
