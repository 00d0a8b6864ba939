"""Where each number of a report leads. Names are digests, so a link outlives a rebuild."""

from collections import defaultdict
from collections.abc import Iterator

from pytest_openclaw.results.row import Row
from pytest_openclaw.results.standings import Standings
from pytest_openclaw.results.summary import Summary
from pytest_openclaw.text import digest


def group(kind: str, name: str = "") -> str:
    """A word for some of a row's cases. After `#`, it has the row's page show only those."""
    return f"{kind}-{digest(name)[:8]}" if name else kind


def row_page(row: Row) -> str:
    return f"row-{digest(row.contestant.label, row.apart)[:12]}.html"


class Links:
    def __init__(self, standings: Standings) -> None:
        self._standings = standings
        self.by_case: dict[str, dict[str, list[Summary]]] = {}
        """By a row's page, and by the case's public name."""
        for row, trials in standings.rows():
            own = self.by_case[row_page(row)] = defaultdict(list)
            for one in sorted(trials, key=lambda one: (one.case.id, one.run, one.trial)):
                own[standings.public_name(one.case.id)].append(one)

    def trial(self, one: Summary) -> str:
        case = self._standings.public_name(one.case.id)
        return digest(one.run, case, one.contestant.label, one.trial)[:12]

    def row(self, row: Row, kind: str = "", name: str = "") -> str:
        return row_page(row) + (f"#{group(kind, name)}" if kind else "")

    def cell(self, row: Row, case: str) -> str | None:
        trials = self.by_case[row_page(row)].get(case, [])
        if len(trials) == 1:
            return f"{self.trial(trials[0])}.html"
        return self.row(row, "case", case) if trials else None

    def groups(self, row: Row, case: str) -> Iterator[str]:
        trials = self.by_case[row_page(row)][case]
        info = trials[0].case
        yield group("case", case)
        yield from (group("domain", info.domain),) if info.domain else ()
        yield from (group("tag", tag) for tag in (*info.tags, info.difficulty) if tag)
        yield from (group("run", run) for run in sorted({one.ran_in for one in trials}))
        yield from ("unscored",) if not all(one.is_scored for one in trials) else ()
        yield from ("stopped",) if any(one.stopped for one in trials) else ()
        yield from ("flaky",) if case in row.flaky else ()
