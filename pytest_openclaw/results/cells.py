"""A row's figures in words, the same wherever they are shown."""

from typing import NamedTuple

from pytest_openclaw.relay.usage import Usage
from pytest_openclaw.results.likeness import never_ranked
from pytest_openclaw.results.row import Row
from pytest_openclaw.text import one_line

FINAL_SCORE = "FinalScore"


class Cell(NamedTuple):
    text: str = "-"
    value: float | None = None
    """To sort by."""


def name_of(row: Row) -> str:
    who = row.contestant
    kind = " (replayed)" if who.is_replayed else "" if who.is_live else " (scripted)"
    is_unlike = row.scored and row.apart != never_ranked(who)
    return one_line(who.label) + kind + (" (apart)" if is_unlike else "")


def cells(row: Row) -> dict[str, Cell]:
    """The board's, by heading."""
    final = _figure(row.final_score, f"{{:.1f}} ({_span(row.final_interval, '{:.0f}')})")
    return {
        "rank": Cell(_span(row.rank_range, "{}"), row.rank),
        "contestant": Cell(name_of(row)),
        "score": _figure(row.score, "{:.3f}"),
        "95% interval": Cell(
            _span(row.interval, "{:.2f}"), row.interval[0] if row.interval else None
        ),
        FINAL_SCORE: final,
        "pass rate": _percent(row.pass_rate),
        "scored/planned": Cell(f"{row.scored}/{row.planned}", row.scored),
        "errors": _figure(row.errors, "{}"),
        "cost/trial": _cost(row.cost_per_trial, row),
        "total cost": Cell(row.usage.cost_label, row.usage.cost) if row.usage.calls else Cell(),
        "cached": _percent(row.cache_hit_rate),
        "time/trial": _figure(row.seconds_per_trial, "{:.1f} s"),
    }


def more_cells(row: Row) -> dict[str, Cell]:
    """Those that the board has no room for."""
    stopped = ", ".join(f"{count} by {limit}" for limit, count in row.stopped.items())
    return {
        "cases": _figure(row.cases, "{}"),
        **{f"pass@{k}": _percent(share) for k, share in row.pass_any.items() if k > 1},
        **{f"pass^{k}": _percent(share) for k, share in row.pass_all.items() if k > 1},
        "cost/pass": _cost(row.cost_per_pass, row),
        "tokens/trial": _figure(row.tokens_per_trial, "{:,.0f}"),
        "median time": _figure(row.median_seconds, "{:.1f} s"),
        "95th percentile time": _figure(row.p95_seconds, "{:.1f} s"),
        "flaky cases": _figure(len(row.flaky), "{}"),
        "stopped by a limit": Cell(stopped or "0", sum(row.stopped.values())),
    }


def two_places(score: float) -> str:
    """Only 1 is 1.00, and only 0 is 0.00."""
    return f"{min(max(score, 0.01), 0.99) if 0 < score < 1 else score:.2f}"


def _figure(value: float | None, form: str) -> Cell:
    return Cell() if value is None else Cell(form.format(value), value)


def _span(ends: tuple[float, float] | None, form: str) -> str:
    return "-".join(form.format(end) for end in dict.fromkeys(ends)) if ends else "-"


def _cost(part: Usage | None, row: Row) -> Cell:
    if not part:
        return Cell()
    basis = row.usage.cost_basis  # Said once, with the total.
    said = f" {basis}" if basis in ("billed", "estimated") else ""
    return Cell(part.cost_label.removesuffix(said), part.cost)


def _percent(share: float | None) -> Cell:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return Cell()
    return Cell(
        "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}", share
    )
