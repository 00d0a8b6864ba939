"""Where an installation's folders are in its copy, and rewriting the paths that name them."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pytest_openclaw.extensions.importing.installation import Installation
from pytest_openclaw.extensions.importing.secrets import leaves
from pytest_openclaw.sandbox.backend import CONTAINER_ROOT, CONTAINER_WORKSPACE

WORKSPACE = "{{workspace}}"
_HOME = r"(?:~|\$HOME|\$\{HOME\})"
_IN_A_HOME = re.compile(r"(/\S+?)/\.openclaw/(?:workspace|agents)")
_START, _END = r"(?:(?<![\w/.~}-])|(?<=file://))", r"(?![\w-]|\.\w)"


class PathMap:
    """The place in a trial's workspace of each folder that is copied there."""

    def __init__(self, installation: Installation, agents: Sequence[str] = ()) -> None:
        """The first of `agents` gets the whole workspace. By default, they are all of them."""
        self._installation = installation
        self._places: dict[str, str] = {}
        """By a pattern for the folder's path."""
        self.folders: dict[str, str] = {}
        """Each agent's workspace, as a path in the trial's."""
        agents = agents or [installation.default_agent, *installation.agents]
        top, taken = installation.workspace(agents[0]).resolve(), dict[Path, str]()
        for agent in dict.fromkeys(agents):
            folder = installation.workspace(agent)
            real, free = folder.resolve(), agent
            while (top / free).exists():
                free = f"workspace-{free}"
            is_inside = real.is_relative_to(top) and not real.is_relative_to(top / ".openclaw")
            inner = "/".join(real.relative_to(top).parts) if is_inside else free
            self.folders[agent] = taken.setdefault(real, inner)
            for path in (folder, installation.named_workspace(agent)):
                self.add(path, self.folders[agent])

    @cached_property
    def _owners_folders(self) -> dict[Path, str]:
        """Also where they were, if this is a backup or a container's volume."""
        installation = self._installation
        named = map(_IN_A_HOME.match, (text for _, text in leaves(installation.config)))
        homes = [Path(found[1]) for found in named if found]
        states = [installation.state, *(home / ".openclaw" for home in homes)]
        return dict.fromkeys(states, "state") | dict.fromkeys([installation.home, *homes], "home")

    def add(self, folder: Path, place: str) -> None:
        """By its path here, from the owner's home, and on the machine that a backup was made on."""
        home, state = self._installation.home, self._installation.state
        spellings = [re.escape(str(path)) for path in (folder, folder.resolve())]
        if folder.is_relative_to(home):
            spellings.append(_HOME + (re.escape(str(folder).removeprefix(str(home))) or "(?=/)"))
        if folder.is_relative_to(state):
            inner = re.escape(str(folder).removeprefix(str(state)))
            spellings.append(rf"(?:{_HOME}|(?:/[\w.@-]+){{1,8}})/\.openclaw{inner}")
        self._places = dict.fromkeys(spellings, place) | self._places

    def in_setting(self, text: str) -> str:
        """With {{workspace}}. Paths of what is not copied stay as they are."""
        return self._replaced(text, WORKSPACE)

    def in_prompt(self, text: str) -> str:
        return self._without_home(self.in_setting(text))

    def in_file(self, text: str) -> str:
        """Nothing fills in a file, so it gets the paths of the Docker sandbox."""
        return self._without_home(self._replaced(text, CONTAINER_WORKSPACE))

    def _replaced(self, text: str, workspace: str) -> str:
        if "/" not in text:
            return text
        patterns = [(re.compile(one + _END), place) for one, place in self._places.items()]
        parts, done = [], 0
        for start in re.finditer(rf"{_START}(?=(?:{'|'.join(self._places)}){_END})", text):
            found = ((one.match(text, start.end()), place) for one, place in patterns)
            end, place = max((match.end(), place) for match, place in found if match)
            if start.end() >= done:
                parts += [text[done : start.end()], f"{workspace}/{place}".rstrip("/")]
                done = end
        return "".join([*parts, text[done:]])

    def _without_home(self, text: str) -> str:
        """So that no script finds the owner's files, even in a sandbox that is not confined."""
        for folder, name in self._owners_folders.items():
            if len(folder.parts) > 1 and str(folder) in text:
                pattern = _START + re.escape(str(folder)) + _END
                text = re.sub(pattern, f"{CONTAINER_ROOT}/{name}", text)
        return text
