"""What an import has to tell: all that it left out or changed."""

from collections import defaultdict
from collections.abc import Iterator

from pytest_openclaw.text import printable

SECRETS = "secrets"
CHANNELS = "channels"
JOBS = "jobs"
HISTORY = "history and state"
MODELS = "models, which --model chooses"
MACHINE = "tied to the machine or its gateway"
LIVE = "it leads to your real files or services"
NO_PART = "no part of a trial"
PLUGINS = "installed plugins and hooks"
APPROVALS = "approvals, which nobody gives in a trial; its commands run unasked"
OTHER_AGENTS = "other agents"


class Report:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self._left_out: dict[str, list[str]] = defaultdict(list)

    def leave_out(self, what: str, why: str) -> None:
        self._left_out[why].append(what)

    def lines(self) -> Iterator[str]:
        first = [why for why in (SECRETS, CHANNELS, JOBS) if why in self._left_out]
        for why in dict.fromkeys([*first, *self._left_out]):
            yield f"Left out ({why}):"
            yield from (f"  {_flat(what)}" for what in dict.fromkeys(self._left_out[why]))
        yield from (f"Note: {_flat(note)}" for note in dict.fromkeys(self.notes))


def _flat(text: str) -> str:
    return printable(text).replace("\n", "\\n")
