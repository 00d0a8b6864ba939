"""Building one step on an image, once, however many processes want it."""

import io
import re
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import docker
from docker.errors import DockerException, ImageNotFound
from filelock import FileLock, Timeout
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt
from tenacity.wait import wait_exponential
from urllib3.exceptions import HTTPError

from pytest_openclaw.errors import InputError
from pytest_openclaw.images.steps import Step
from pytest_openclaw.sandbox.backend import Progress
from pytest_openclaw.sandbox.install import cache_folder
from pytest_openclaw.text import one_line
from pytest_openclaw.workspace.archive import pack
from pytest_openclaw.workspace.tree import Entry

REPOSITORY = "pytest-openclaw-cache"
TRIES = 3
FIRST_PAUSE_SECONDS = 3
_SILENT_SECONDS = 1800
_PROGRESS_SECONDS = 20
_DOCKERFILE = ".pytest-openclaw.Dockerfile"
# The builder's own remarks, which would repeat our scripts in full.
_CHATTER = re.compile(r"Step \d+/\d+ :| ---> |Removing intermediate container")


class _Failed(Exception):
    """One try, with the end of its output."""


def image_id(client: docker.DockerClient, name: str) -> str | None:
    with suppress(ImageNotFound):
        return str(client.images.get(name).id)
    return None


def cached(client: docker.DockerClient, parent: str, step: Step) -> str | None:
    return image_id(client, f"{REPOSITORY}:{step.key(parent)}")


def build(client: docker.DockerClient, parent: str, step: Step, progress: Progress) -> str:
    """The id of `parent` with the step added."""
    lock = FileLock(cache_folder() / "images" / f"{step.key(parent)}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        progress(f"waiting for another process to build an image with {step.what}")
        lock.acquire()
    try:
        return cached(client, parent, step) or _keep_trying(client, parent, step, progress)
    finally:
        lock.release()


def _keep_trying(client: docker.DockerClient, parent: str, step: Step, progress: Progress) -> str:
    def say_why(state: RetryCallState) -> None:
        assert state.outcome
        cause = str(state.outcome.exception()).splitlines()[-1]
        progress(f"building with {step.what} failed ({cause.strip()}); trying again")

    progress(f"building an image with {step.what} (once)")
    # Every failure is tried again: apt and pip word a dead mirror much like a misspelt name.
    retrying = Retrying(
        retry=retry_if_exception_type(_Failed),
        stop=stop_after_attempt(TRIES),
        wait=wait_exponential(FIRST_PAUSE_SECONDS, exp_base=3),
        before_sleep=say_why,
        reraise=True,
    )
    try:
        with _ticking(f"still building with {step.what}", progress):
            return retrying(_try, client, parent, step)
    except _Failed as failure:
        problem = f"Cannot build an image with {step.what}, in {TRIES} tries:\n{failure}"
        raise InputError(problem) from None


@contextmanager
def _ticking(message: str, progress: Progress) -> Iterator[None]:
    """npm can be silent for minutes."""
    started, done = time.monotonic(), threading.Event()

    def tick() -> None:
        while not done.wait(_PROGRESS_SECONDS):
            progress(f"{message} ({time.monotonic() - started:.0f} s)")

    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _try(client: docker.DockerClient, parent: str, step: Step) -> str:
    context = {**step.files(), _DOCKERFILE: Entry("file", step.dockerfile(parent).encode())}
    said: list[str] = []
    try:
        events = client.api.build(
            fileobj=io.BytesIO(pack(context)),
            custom_context=True,
            encoding="gzip",
            dockerfile=_DOCKERFILE,
            tag=f"{REPOSITORY}:{step.key(parent)}",
            # A layer left by a failed try may be what made it fail, such as half a package list.
            nocache=True,
            rm=True,
            forcerm=True,
            decode=True,
            timeout=_SILENT_SECONDS,
        )
        said = last_lines(events)
        if built := cached(client, parent, step):
            return built
    except (DockerException, OSError, HTTPError) as error:
        said.append(str(getattr(error, "explanation", error)))
    raise _Failed("\n".join(f"  {one_line(line)}" for line in said or ["The build said nothing."]))


def last_lines(events: Iterable[Mapping[str, Any]]) -> list[str]:
    """How a build's output ends. The engine cuts it into events anywhere, in mid-word too."""
    output, error = "", ""
    for event in events:
        if not _CHATTER.match(text := event.get("stream", "")):
            output = (output + text)[-100_000:]
        error = event.get("error", error)
    lines = list(filter(str.strip, re.sub(r"\x1b\[\d*m", "", output).splitlines()))
    if error and not (lines and "non-zero code" in error):
        lines.append(error)
    return lines[-8:]
