"""Giving each of a gateway's model requests to the message that it is for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pytest_openclaw.relay.completion import Completion
from pytest_openclaw.relay.offer import Json
from pytest_openclaw.relay.traffic import Rejected, Traffic
from pytest_openclaw.relay.trajectory import text_of


class Switchboard(Traffic):
    """Stands in the relay where a trial's one `Traffic` would, and keeps no record itself."""

    def __init__(self, new_traffic: Callable[[], Traffic]) -> None:
        self._connected: set[Traffic] = set()
        self._new_traffic = new_traffic
        self._ended: set[str] = set()

    @contextmanager
    def connect(self, traffic: Traffic) -> Iterator[None]:
        self._connected.add(traffic)
        try:
            yield
        finally:
            self._connected.remove(traffic)
            if traffic.go_between:
                self._ended.add(traffic.go_between.mark)

    async def answer(self, request: Json) -> Completion:
        system = text_of(request["messages"][0].get("content"))
        for traffic in self._connected:
            if traffic.go_between and traffic.go_between.mark in system:
                return await traffic.answer(request)
        if not self._connected or any(mark in system for mark in self._ended):
            raise Rejected("Nobody is waiting for this answer.")
        # A sub-agent's or a summary's, which does not say whose it is. Only the client pays.
        unclaimed = self._new_traffic()
        try:
            return await unclaimed.answer(request)
        finally:
            await unclaimed.close(0)
