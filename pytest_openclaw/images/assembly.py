"""Getting a trial's image: a base, then OpenClaw if it has none, Dockerfiles, apt and pip."""

import re
from dataclasses import dataclass, replace

import docker
from docker.errors import DockerException

from pytest_openclaw.errors import InputError
from pytest_openclaw.images.additions import Additions
from pytest_openclaw.images.build import build, cached
from pytest_openclaw.images.contents import Contents, look_into
from pytest_openclaw.images.dockerfile import Dockerfile
from pytest_openclaw.images.steps import Step, apt_step, dockerfile_step, openclaw_step, pip_step
from pytest_openclaw.inputs.document import shown
from pytest_openclaw.sandbox.backend import Built, Progress
from pytest_openclaw.sandbox.container import official_image
from pytest_openclaw.sandbox.engine import ensure_image
from pytest_openclaw.text import one_line


@dataclass(frozen=True)
class Order:
    base: str
    is_official: bool
    """Then its tag says what is in it."""
    version: str
    insists_on_version: bool
    additions: Additions


def order_for(
    chosen: str | None, version: str, additions: Additions, *, browser: bool, insists: bool
) -> Order:
    if starter := additions.starter:
        if chosen not in (None, starter.base):
            raise InputError(
                f"{shown(starter.path)} starts from {starter.base}, but --openclaw-image is "
                f"{chosen}. Drop that option, or leave FROM out to add to its image."
            )
        chosen = starter.base
    base = chosen or official_image(version, browser=browser)
    return Order(base, not chosen, version, insists, additions)


@dataclass(frozen=True)
class Image:
    id: str
    version: str
    """Of its OpenClaw. Empty when that cannot be told."""
    unbuilt: tuple[str, ...] = ()
    """The steps that were not taken, because nothing may be built."""


class Assembly:
    def __init__(self, client: docker.DockerClient, progress: Progress, *, may_build: bool) -> None:
        self._client, self._progress, self._may_build = client, progress, may_build
        self._contents: dict[str, Contents] = {}
        self._failures: dict[str, str] = {}

    def assemble(self, order: Order) -> tuple[Image, Built | None]:
        base_id, base_digest = ensure_image(self._client, order.base, self._progress)
        try:
            image = self._on(Image(base_id, order.version), order)
        except (DockerException, OSError) as error:
            cause = one_line(str(getattr(error, "explanation", error)))
            raise InputError(f"Cannot prepare the image {order.base}: {cause}") from None
        if image.id == base_id and not image.unbuilt:
            return image, None
        # What is not built yet must not pass for an image that some stored trial ran in.
        identity = "not built" if image.unbuilt else image.id
        return image, Built(identity, base_digest, tuple(order.additions.names))

    def _on(self, image: Image, order: Order) -> Image:
        additions = order.additions
        if starter := additions.starter:
            image = self._add(image, self._step_for(starter))
        if not order.is_official:
            image = self._with_openclaw(image, order)
        if others := [file for file in additions.dockerfiles if not file.base]:
            for file in others:
                image = self._add(image, self._step_for(file))
            image = self._with_openclaw(image, order)  # They may have changed it.
        try:
            image = self._add(image, apt_step(additions.apt)) if additions.apt else image
            return self._add(image, pip_step(additions.pip)) if additions.pip else image
        except InputError as error:
            places = ", ".join(map(shown, additions.declared_in))
            raise InputError(f"{error}\nThe packages are declared in {places}.") from None

    def _step_for(self, file: Dockerfile) -> Step:
        ids = [ensure_image(self._client, name, self._progress)[0] for name in file.other_images]
        return dockerfile_step(file, ids)

    def _with_openclaw(self, image: Image, order: Order) -> Image:
        if not image.unbuilt and not self._checked(image, order).openclaw:
            image = self._add(image, openclaw_step(order.version))
        if image.unbuilt:
            return image
        found = self._checked(image, order).version
        # A dated rebuild of the official image holds the plain version.
        if order.insists_on_version and found != re.sub(r"-r\d+$", "", order.version):
            has = f"OpenClaw {one_line(found)}" if found else "an OpenClaw of unknown version"
            raise InputError(
                f"The image {order.base} has {has}, but --openclaw-version is {order.version}. "
                "Drop that option, or use an image without OpenClaw, such as node:24-bookworm, "
                "to have it installed."
            )
        return replace(image, version=found)

    def _checked(self, image: Image, order: Order) -> Contents:
        if image.id not in self._contents:
            self._contents[image.id] = look_into(self._client, image.id, order.base)
        self._contents[image.id].check(order.base)
        return self._contents[image.id]

    def _add(self, image: Image, step: Step) -> Image:
        if not image.unbuilt and (found := cached(self._client, image.id, step)):
            return replace(image, id=found)
        if not self._may_build:
            return replace(image, unbuilt=(*image.unbuilt, step.what))
        # Kept, since the images of many cases may start with this step.
        if (key := step.key(image.id)) not in self._failures:
            try:
                return replace(image, id=build(self._client, image.id, step, self._progress))
            except InputError as error:
                self._failures[key] = str(error)
        raise InputError(self._failures[key])
