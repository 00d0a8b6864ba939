"""The board and its trials as CSV, in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping

from pytest_openclaw.results.estimators import FINAL_TRIALS
from pytest_openclaw.results.row import Row
from pytest_openclaw.results.standings import Standings
from pytest_openclaw.results.summary import Summary
from pytest_openclaw.text import one_line

_Value = str | float | None

# A spreadsheet that parts cells at semicolons begins a new one there.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_CONVERTED = re.compile(
    rf"[\d\s.,:/%$()e+-]*\d[\d\s.,:/%)e+-]*|true|false|({_MONTH})[a-z]*[ -]?\d+", re.I
)


def board_csv(standings: Standings) -> str:
    return _csv(map(_of_row, standings.board.rows))


def trials_csv(standings: Standings) -> str:
    return _csv(
        _of_trial(row, standings.public_name(trial.case.id), trial)
        for row, trials in standings.rows()
        for trial in trials
    )


def _kind(row: Row) -> str:
    who = row.contestant
    return "model" if who.is_live else "replayed" if who.is_replayed else "scripted"


def _of_row(row: Row) -> dict[str, _Value]:
    def ends(name: str, pair: tuple[float, float] | None) -> dict[str, _Value]:
        return dict(zip((f"{name}_from", f"{name}_to"), pair or (None, None), strict=True))

    return {
        "contestant": row.contestant.label,
        "model": row.contestant.model,
        "kind": _kind(row),
        "apart": row.apart,
        "rank": row.rank,
        **ends("rank", row.rank_range),
        "score": row.score,
        **ends("score", row.interval),
        "final_score": row.final_score,
        **ends("final_score", row.final_interval),
        "pass_rate": row.pass_rate,
        "pass_any_of_3": row.pass_any.get(FINAL_TRIALS),
        "pass_all_of_3": row.pass_all.get(FINAL_TRIALS),
        **row.model_dump(include={"cases", "scored", "errors", "planned"}),
        "flaky_cases": len(row.flaky),
        "stopped": sum(row.stopped.values()),
        "cost_per_trial": row.cost_per_trial.cost if row.cost_per_trial else None,
        "cost_per_pass": row.cost_per_pass.cost if row.cost_per_pass else None,
        **row.usage.model_dump(include={"cost", "cost_basis"}),
        **row.model_dump(include={"tokens_per_trial", "median_seconds", "p95_seconds"}),
    }


def _of_trial(row: Row, case: str, trial: Summary) -> dict[str, _Value]:
    return {
        "contestant": row.contestant.label,
        "kind": _kind(row),
        "apart": row.apart,
        "case": case,
        "domain": trial.case.domain,
        "run": trial.run,
        "trial": trial.trial,
        "outcome": trial.outcome,
        "score": trial.score if trial.is_scored else None,
        "stopped": trial.stopped,
        "seconds": trial.seconds,
        **trial.usage.model_dump(),
    }


def _csv(rows: Iterable[Mapping[str, _Value]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for number, row in enumerate(rows):
        if not number:
            writer.writerow(row)
        writer.writerow(as_text(v) if isinstance(v, str) else v for v in row.values())
    return f"\ufeff{text.getvalue()}"  # Excel reads UTF-8 only after this mark.


def as_text(text: str) -> str:
    """An apostrophe goes before what would be taken for a formula, a number or a date."""
    text = _FORMULA.sub(r"\1'", one_line(text, 2000))
    return f"'{text}" if _CONVERTED.fullmatch(text) else text
