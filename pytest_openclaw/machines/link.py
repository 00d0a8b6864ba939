"""Requests from a worker to the controller, over the connection that xdist already has.

Light to import: the controller opens a link to every remote worker, before anyone knows whether
the run has cases.
"""

import errno
import itertools
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

PATIENCE_SECONDS = 600


class Link:
    """The worker's end. Every failure is an OSError, as it would be with a shared disk."""

    def __init__(self, channel: Any) -> None:
        _send_whole_messages(channel)
        self._channel = channel
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._is_lost = False

    def ask(self, request: str, *arguments: Any) -> Any:
        with self._lock:
            problem, answer = self._exchange(next(self._numbers), request, arguments)
        if problem:
            raise OSError(errno.EIO, problem)
        return answer

    def close(self) -> None:
        self._is_lost = True
        with suppress(OSError):
            self._channel.close()

    def _exchange(self, number: int, request: str, arguments: Any) -> tuple[str | None, Any]:
        with suppress(OSError, EOFError, self._channel.RemoteError):
            if not self._is_lost:
                self._channel.send((number, request, arguments))
            while not self._is_lost:
                answered, problem, answer = self._channel.receive(PATIENCE_SECONDS)
                if answered == number:  # Not the late answer to a request that Ctrl-C cut short.
                    return problem, answer
        self._is_lost = True
        return "the connection to the controller is lost", None


def serve(channel: Any, answer: Callable[[str, Any], Any]) -> threading.Event:
    """Answer a worker, in the thread that receives from it. The event says that it has gone."""
    _send_whole_messages(channel)
    gone = threading.Event()

    def receive(message: Any) -> None:
        if message is None:
            gone.set()
            return
        number, request, arguments = message
        reply: tuple[int, str | None, Any]
        try:
            reply = number, None, answer(request, arguments)
        except Exception as error:  # Raised here, it would only close the channel.
            reply = number, f"the controller says: {getattr(error, 'strerror', '') or error}", None
        with suppress(OSError):
            channel.send(reply)

    channel.setcallback(receive, endmarker=None)
    return gone


def _send_whole_messages(channel: Any) -> None:
    """execnet takes no lock to write to a socket, so xdist's messages could land inside ours."""
    # Re-entrant, since a channel that is collected as garbage during a write sends a message.
    stream, lock = channel.gateway._io, threading.RLock()
    write = stream.write

    def write_alone(data: bytes) -> None:
        with lock:
            write(data)

    stream.write = write_alone
