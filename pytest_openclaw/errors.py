"""Everything that can go wrong and is not the agent's doing."""


class OpenClawError(Exception):
    """A problem whose message is written for the user, so no traceback goes with it."""


class InputError(OpenClawError):
    """A case, agent, option or environment that has to be mended before anything can run."""


class TrialError(OpenClawError):
    """A fault of the harness, the provider or the judge. The trial gets no score."""


class TransientError(TrialError):
    """A fault that another attempt at the trial may not meet."""

    retry_after: float = 0


class NotRun(OpenClawError):
    """The trial is skipped, for the reason given."""
