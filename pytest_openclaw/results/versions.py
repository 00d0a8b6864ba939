"""The table of cases by versions, for a run on several versions of OpenClaw."""

from collections import Counter
from collections.abc import Iterable

from pydantic import BaseModel

from pytest_openclaw.core.record import Manifest, Outcome
from pytest_openclaw.core.text import one_line
from pytest_openclaw.results.summary import RecordSummary, grouped
from pytest_openclaw.sandbox.install import release_of

_OUTCOMES: tuple[Outcome, ...] = ("passed", "failed", "error", "skipped")


class VersionRow(BaseModel):
    """How one contestant's trials of one case ended on each version."""

    case: str
    contestant: str
    """Its label, without the version."""
    outcomes: dict[str, dict[Outcome, int]]
    """The number of trials with each outcome, by version."""

    def cell(self, version: str) -> str:
        counts = self.outcomes.get(version, {})
        if sum(counts.values()) == 1:
            return next(iter(counts))
        return ", ".join(f"{counts[name]} {name}" for name in _OUTCOMES if name in counts) or "-"


class VersionTable(BaseModel):
    """Cases by versions of OpenClaw."""

    versions: list[str]
    """Oldest first."""
    rows: list[VersionRow]

    def as_text(self) -> list[list[str]]:
        """The headings, and then each row."""
        return [
            ["case", "contestant", *self.versions],
            *(
                [one_line(row.case), one_line(row.contestant), *map(row.cell, self.versions)]
                for row in self.rows
            ),
        ]


def version_table(manifest: Manifest, trials: Iterable[RecordSummary]) -> VersionTable | None:
    """None unless a run was given several versions."""
    versions = {who.openclaw_version or "" for who in manifest.contestants.values()} - {""}
    if not versions:
        return None
    groups = grouped(
        (one for one in trials if one.contestant.openclaw_version),
        lambda one: (
            one.case.id,
            one.contestant.label.replace(f"@{one.contestant.openclaw_version}", ""),
        ),
    )
    rows = []
    for (case, label), own in sorted(groups.items()):
        by_version = grouped(own, lambda one: one.contestant.openclaw_version or "")
        outcomes = {v: Counter(one.outcome for one in ran) for v, ran in by_version.items()}
        rows.append(VersionRow(case=case, contestant=label, outcomes=dict(outcomes)))
    return VersionTable(versions=sorted(versions, key=lambda v: (release_of(v), v)), rows=rows)
