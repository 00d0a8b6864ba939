"""`OpenClawCLIManager`, for runners that start and stop their agent as they would a server."""

import os

from pytest_openclaw.client.client import OpenClawClient
from pytest_openclaw.client.faults import BadInput
from pytest_openclaw.loop import wait_for


class OpenClawCLIManager:
    def __init__(
        self,
        install_path: str | os.PathLike[str] | None = None,
        *,
        client: OpenClawClient | None = None,
    ) -> None:
        """`install_path` is the `binary_path` of a client that is made here."""
        if install_path and client:
            raise BadInput("Give install_path or client, not both: a client has its binary_path.")
        self.client = client or OpenClawClient(binary_path=install_path)
        self.install_path = self.client.binary_path
        self._is_running = False

    def start(self) -> None:
        """Return once OpenClaw takes messages, however long a first install is."""
        wait_for(self.client._own_engine().get_ready(None))
        self._is_running = True

    def stop(self) -> None:
        """End OpenClaw and its sessions. Unlike a closed client, it can be started again."""
        self._is_running = False
        wait_for(self.client._own_engine().stop(for_good=False))

    def is_running(self) -> bool:
        return self._is_running and not self.client._engine.is_closed
