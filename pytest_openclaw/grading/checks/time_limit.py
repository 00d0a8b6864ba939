"""A limit on library code that has none, such as a schema's patterns or a JSONPath's filters."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pytest_openclaw.errors import TrialError

MAX_SECONDS = 10


class _Expired(BaseException):
    """Not an Exception, which a library might catch."""


@contextmanager
def time_limit(what: str) -> Iterator[None]:
    """Counts processor time, so a busy machine changes nothing and SIGALRM stays others'."""
    if threading.current_thread() is not threading.main_thread():  # Only it gets signals.
        yield
        return

    def expire(*_: object) -> None:
        raise _Expired

    previous = signal.signal(signal.SIGVTALRM, expire)
    try:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, MAX_SECONDS)
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except _Expired:
        raise TrialError(f"{what} took over {MAX_SECONDS:g} s. Simplify it.") from None
    finally:
        signal.signal(signal.SIGVTALRM, previous)
