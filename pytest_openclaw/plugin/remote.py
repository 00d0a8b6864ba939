"""The controller's side of xdist workers that may not share its disk.

When one worker is remote, all are treated so: each asks the controller, through a link, for what
local workers share through the run's folder.
"""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from pytest_openclaw.plugin.options import given_options
from pytest_openclaw.plugin.state import LINK, REPORTER, results_folder, run_of, run_wide_options
from pytest_openclaw.run.remote import WorkerRequestHandler, serve

_SHUTDOWN_SECONDS = 30


class RemoteWorkersPlugin:
    """The controller's plugin that answers remote workers and waits for their last results."""

    def __init__(self, config: pytest.Config, specs: Sequence[Any]) -> None:
        self._config = config
        self._expected = len(specs)
        self._workers_by_host = Counter(map(_host, specs))
        self._collected: list[str] = []
        self._workers: dict[str, tuple[Any, threading.Event]] = {}
        self._handler: WorkerRequestHandler | None = None
        self._lock = threading.Lock()
        if given_options(config) and any(spec.chdir for spec in specs):
            _refuse_paths(config)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel, name = node.gateway.newchannel(), _name(node)
        self._workers[name] = node, serve(channel, partial(self._answer, name))
        out = results_folder(self._config)
        node.workerinput[LINK] = channel
        node.workerinput["openclaw_on_this_host"] = self._workers_by_host[_host(node.gateway.spec)]
        node.workerinput["openclaw_out"] = str(out).removeprefix(f"{Path.cwd()}/")
        node.workerinput["openclaw_options"] = run_wide_options(self._config)

    def _answer(self, worker: str, request: str, arguments: Any) -> Any:
        with self._lock:
            if not self._handler:
                self._handler = WorkerRequestHandler(run_of(self._config))
        return self._handler.answer(worker, request, arguments)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        """xdist hands out no test until all have collected, so nothing is spent before this."""
        self._collected.append(_name(node))
        if self._handler and len(self._collected) == self._expected:
            from pytest_openclaw.plugin import start

            start.with_remote_workers(self._config, self._handler, self._collected)

    # Before xdist cuts the connections, after which no record or charge could come back.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if not (self._handler and self._config.pluginmanager.has_plugin(REPORTER)):
            return
        ready = [self._workers[name] for name in [*self._handler.ready]]
        busy = [(node, gone) for node, gone in ready if not gone.is_set()]
        if busy and not (ledger := run_of(self._config).ledger).stop_reason:
            ledger.stop("the controller ended the run")
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
        for node, _ in busy:
            node.shutdown()
        with suppress(KeyboardInterrupt):  # A second Ctrl-C does not wait.
            for _, gone in busy:
                gone.wait(max(deadline - time.monotonic(), 0))


def _host(spec: Any) -> str:
    return str(spec.ssh or spec.via or str(spec.socket or "").rpartition(":")[0])


def _name(node: Any) -> str:
    spec = node.gateway.spec
    place = spec.ssh or spec.socket or spec.via
    return f"{node.gateway.id} ({place})" if isinstance(place, str) else str(node.gateway.id)


def _refuse_paths(config: pytest.Config) -> None:
    """Refuse a path among the arguments, on which xdist would end with an internal error."""
    if config.option.rsyncdir or config.getini("rsyncdirs"):
        return
    for arg in map(str, config.invocation_params.args):
        with suppress(OSError):
            if Path(arg.partition("::")[0]).exists():
                raise pytest.UsageError(
                    f"xdist cannot pass the path {arg} to another machine. Choose tests with "
                    f"-o testpaths={arg}, and join an option to its value with =."
                )
