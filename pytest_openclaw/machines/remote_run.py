"""A run, in a worker that does not share the controller's disk."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pytest_openclaw.errors import TrialError
from pytest_openclaw.machines.link import Link
from pytest_openclaw.machines.remote_store import RemoteStore
from pytest_openclaw.relay.catalog import Listing
from pytest_openclaw.relay.endpoint import Endpoint
from pytest_openclaw.replay.recording import recording_file
from pytest_openclaw.results.record import Slot
from pytest_openclaw.run.options import Options
from pytest_openclaw.run.run import Run
from pytest_openclaw.text import digest


class RemoteRun(Run):
    def __init__(self, run_id: str, options: Options, link: Link, scratch: Path) -> None:
        moved = {"out": scratch, "record": options.run.record and scratch / "recordings"}
        options = replace(options, run=options.run.model_copy(update=moved))
        super().__init__(run_id, options, self._tell_controller, keeps_files=False)
        self.link = link
        self.store = store = RemoteStore.at(scratch, run_id, link)
        self.folder = self._own = store.own
        self.ledger = self.folder.ledger()

    def hand_over(self, slot: Slot) -> None:
        """Send the rest of a finished trial, and keep nothing of it."""
        folder = self.options.run.record
        try:
            self._own.send(slot)
            if folder and (file := recording_file(folder, slot)).exists():
                self.link.ask("recording", slot.model_dump_json(), file.read_bytes())
                file.unlink()
            self._own.forget(slot)
        except OSError as error:
            self.ledger.stop(f"Cannot hand over a trial's files: {error.strerror}.")

    def _tell_controller(self, message: str) -> None:
        with suppress(OSError):
            self.link.ask("notice", message)

    def _ask(self, endpoint: Endpoint) -> Listing:
        """Each machine checks its own key, and all go by the first answer from the catalog."""
        own = super()._ask(endpoint).model_dump_json()
        key = digest(endpoint.base_url, endpoint.model, endpoint.catalog)
        try:
            return Listing.model_validate_json(self.link.ask("listing", key, own))
        except OSError as error:
            raise TrialError(f"Cannot look {endpoint.model} up: {error.strerror}.") from None
