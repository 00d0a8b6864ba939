"""OpenClaw's copies of the files that were sent with a message, whose names are random."""

import re

from pytest_openclaw.core.trajectory import text_of
from pytest_openclaw.core.workspace import Tree, parents
from pytest_openclaw.network.protocols.base import ModelRequest

MAX_ATTACHMENTS = 10
PLACEHOLDERS = ("attachment", *(f"attachment{n}" for n in range(2, MAX_ATTACHMENTS + 1)))

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ANNOUNCED = re.compile(rf"\[media attached(?: \d+/\d+)?: ([^\n\]]*{_UUID}[^\s\]]*)")
_STAGED = re.compile(rf"(?:^|/)media/inbound/openclaw-staged-{_UUID}(?:/|$)")


class AttachmentPaths:
    """The paths that the model is told, for a reference to use and a recording to leave out."""

    def __init__(self, places: dict[str, str]) -> None:
        self._places = places
        self._latest: list[str] = []

    def note(self, request: ModelRequest) -> None:
        for message in request.messages:
            said = text_of(message.get("content")) if message["role"] == "user" else ""
            paths = list(dict.fromkeys(_ANNOUNCED.findall(said)))
            for part in (part for path in paths for part in path.split("/")):
                if re.search(_UUID, part) and part not in self._places.values():
                    known = sum(name.startswith("attached_") for name in self._places)
                    self._places[f"attached_{known + 1}"], self._latest = part, paths

    def fill_in(self, text: str) -> str:
        """With the files of the latest message that had any."""
        for name, path in zip(PLACEHOLDERS, self._latest, strict=False):
            # Without a channel it is such an address, which a command cannot open.
            on_disk = path.replace("media://", f"{self._places['sandbox']}/state/media/")
            text = text.replace(f"{{{{{name}}}}}", on_disk)
        return text


def without_staged(workspace: Tree, seed: Tree) -> Tree:
    """OpenClaw puts its copies in the workspace, but they are not the agent's work."""
    if not (staged := list(filter(_STAGED.search, workspace))):
        return workspace
    kept = {path: entry for path, entry in workspace.items() if not _STAGED.search(path)}
    made = {folder for path in staged for folder in parents(path)} - seed.keys()
    used = {folder for path in kept.keys() - made for folder in parents(path)}
    return {path: entry for path, entry in kept.items() if path not in made - used}
