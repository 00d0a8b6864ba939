"""Where each number of a report leads, and what the list of trials is filtered by."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from pytest_openclaw.core.text import digest, slug
from pytest_openclaw.reporting.causes import CAUSE_KINDS, CauseKind
from pytest_openclaw.reporting.tables import name_of
from pytest_openclaw.results.board import Standings
from pytest_openclaw.results.rows import BoardRow, never_ranked
from pytest_openclaw.results.summary import RecordSummary
from pytest_openclaw.results.tiers import tier_of

TRIALS_PAGE = "trials.html"
FILTERS = ("outcome", "contestant", "domain", "cause", "tag", "tier", "case", "run", "only")
_OUTCOMES = ("failed", "passed", "error", "skipped")
_ONLY = {"flaky": "flaky cases", "stopped": "stopped early"}
_MOST_PEERS = 40


class Peer(NamedTuple):
    """A trial that another can be put beside, with the name of the row that it counts in."""

    name: str
    trial: RecordSummary


class Links:
    """The addresses of a report's pages. Names are digests, so a link outlives a rebuild."""

    def __init__(self, standings: Standings) -> None:
        self._standings = standings
        self._keys: dict[int, str] = {}
        self._cases: dict[int, dict[str, list[RecordSummary]]] = {}
        """Both are by the `id()` of a row."""
        self._pages: dict[int, str] = {}
        """By the `id()` of a trial."""
        self._peers: dict[str, list[Peer]] = {}
        for row, trials in standings.rows():
            is_apart = row.apart != never_ranked(row.contestant)
            self._keys[id(row)] = (
                slug(row.contestant.label) + f"-{digest(row.apart)[:6]}" * is_apart
            )
            own = self._cases[id(row)] = defaultdict(list)
            for one in sorted(trials, key=lambda one: (one.case.id, one.run, one.trial)):
                own[standings.public_name(one.case.id)].append(one)

    def by_case(self, row: BoardRow) -> dict[str, list[RecordSummary]]:
        """By the case's public name."""
        return self._cases[id(row)]

    def trial(self, one: RecordSummary) -> str:
        if id(one) not in self._pages:
            case = self._standings.public_name(one.case.id)
            self._pages[id(one)] = digest(one.run, case, one.contestant.label, one.trial)[:12]
        return self._pages[id(one)]

    def row(self, row: BoardRow) -> str:
        return f"row-{digest(row.contestant.label, row.apart)[:12]}.html"

    def trials(self, row: BoardRow | None = None, **filters: str) -> str:
        """The list of trials, narrowed to the row's and by the names given."""
        own = {"contestant": self._keys[id(row)]} if row else {}
        query = urlencode(own | {name: slug(value) for name, value in filters.items()})
        return f"{TRIALS_PAGE}?{query}".rstrip("?")

    def cell(self, row: BoardRow, case: str) -> str | None:
        trials = self.by_case(row).get(case, [])
        if len(trials) == 1:
            return f"{self.trial(trials[0])}.html"
        return self.trials(row, case=case) if trials else None

    def peers(self, trial: RecordSummary, case: str) -> list[Peer]:
        """Other trials of the case."""
        if case not in self._peers:
            self._peers[case] = self._latest(case)
        return [peer for peer in self._peers[case] if peer.trial is not trial]

    def _latest(self, case: str) -> list[Peer]:
        """In the board's order. Each row's latest are the last to be left out."""
        found = []
        for place, row in enumerate(self._standings.board.rows):
            own, name = self.by_case(row).get(case, []), name_of(row)
            latest = sorted(own, key=lambda one: (one.ran_in, -one.trial), reverse=True)
            found += [(age, place, Peer(name, one)) for age, one in enumerate(latest)]
        kept = sorted(found, key=lambda one: one[:2])[:_MOST_PEERS]
        return [peer for *_, peer in sorted(kept, key=lambda one: (one[1], one[0]))]

    def filters_of(
        self, row: BoardRow, case: str, trial: RecordSummary, cause: CauseKind | None
    ) -> Iterator[tuple[str, str, str]]:
        """Each filter that shows the trial: its name, its value in an address, and in words."""
        info = trial.case
        yield "contestant", self._keys[id(row)], name_of(row)
        yield from [("cause", cause.key, cause.name)] if cause else ()
        named = [
            *[("outcome", trial.outcome), ("domain", info.domain), ("case", case)],
            *[("run", trial.ran_in), *(("tag", tag) for tag in (*info.tags, info.difficulty))],
            ("tier", tier_of(info)),
        ]
        yield from ((name, slug(text), text) for name, text in named if text)
        for key, fits in (
            ("flaky", case in row.flaky),
            ("stopped", trial.is_scored and trial.stopped),
        ):
            yield from [("only", key, _ONLY[key])] if fits else ()


def in_order(name: str, choices: dict[str, str]) -> dict[str, str]:
    """A filter's values as they are offered. The outcomes are always all there."""
    if name == "outcome":
        return {outcome: outcome for outcome in _OUTCOMES}
    if name == "cause":
        return {kind.key: kind.name for kind in CAUSE_KINDS if kind.key in choices}
    return (
        choices if name == "contestant" else dict(sorted(choices.items(), key=lambda one: one[1]))
    )
