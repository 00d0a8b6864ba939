"""The board as text, Markdown and HTML tables, which all show the same cells."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_openclaw.core.record import ContestantInfo
from pytest_openclaw.core.text import markdown_text, one_line, printable, shorten
from pytest_openclaw.core.trajectory import describe_stop
from pytest_openclaw.core.usage import Usage, dollars
from pytest_openclaw.results.board import Board
from pytest_openclaw.results.rows import BoardRow, never_ranked

if TYPE_CHECKING:
    import jinja2


FINAL_SCORE = "FinalScore"
_NAME_COLUMN = 1


class Cell(NamedTuple):
    """One figure of a row, in words."""

    text: str = "-"
    value: float | None = None
    """To sort by."""


def label_of(who: ContestantInfo) -> str:
    """It says so when the contestant is no live model."""
    return one_line(who.label) + ("" if who.is_live else f" ({who.kind})")


def name_of(row: BoardRow) -> str:
    is_apart = row.scored and row.apart != never_ranked(row.contestant)
    return label_of(row.contestant) + (" (apart)" if is_apart else "")


def cells(row: BoardRow) -> dict[str, Cell]:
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


def more_cells(row: BoardRow) -> dict[str, Cell]:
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
        "stopped early": Cell(stopped or "0", sum(row.stopped.values())),
    }


def two_places(score: float) -> str:
    """Only 1 is 1.00, and only 0 is 0.00."""
    return f"{min(max(score, 0.01), 0.99) if 0 < score < 1 else score:.2f}"


def _figure(value: float | None, form: str) -> Cell:
    return Cell() if value is None else Cell(form.format(value), value)


def _span(ends: tuple[float, float] | None, form: str) -> str:
    return "-".join(form.format(end) for end in dict.fromkeys(ends)) if ends else "-"


def _cost(part: Usage | None, row: BoardRow) -> Cell:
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


def title(board: Board) -> str:
    if board.is_self_check and any(row.contestant.is_replayed for row in board.rows):
        return "replay: recorded replies, no model was tested"
    if board.is_self_check:
        return "self-check: scripted, no model was tested"
    return "arms" if all(row.contestant.arm for row in board.rows) else "leaderboard"


def headings(board: Board) -> list[str]:
    has_final_score = any(row.final_score is not None for row in board.rows)
    names = [name for row in board.rows[:1] for name in cells(row)]
    return [name for name in names if has_final_score or name != FINAL_SCORE]


def table(board: Board) -> list[list[str]]:
    """The headings, and then each row."""
    names = headings(board)
    return [names, *([own[name].text for name in names] for own in map(cells, board.rows))]


def footnotes(board: Board) -> list[str]:
    lines = [f"{'; '.join(board.setting)}."] if board.setting else []
    if board.spent.cost_basis != "free" or board.spent_before.cost_basis != "free":
        runs = f"these {len(board.pooled)} runs" if board.pooled else "this run"
        parts = [f"Spent in {runs}: {board.spent.cost_label}"]
        if board.spent_on_judge.calls:
            parts.append(f"of that on the judge: {board.spent_on_judge.cost_label}")
        if board.spent_on_persona.calls:
            parts.append(f"of that on personas: {board.spent_on_persona.cost_label}")
        if board.spent_before.calls:
            parts.append(f"in the runs it continues: {board.spent_before.cost_label}")
        if board.budget is not None:
            parts.append(f"budget: {dollars(board.budget)}")
        lines.append(f"{'; '.join(parts)}.")
    return [one_line(line, 2000) for line in (*lines, *_suite_figures(board), *board.notes)]


def _suite_figures(board: Board) -> Iterator[str]:
    for row in board.rows:
        for name, own in row.suites.items():
            parts = [f"score {own.score:.4f}"] if own.score != row.score else []
            parts += [f"overall score {own.overall:.4f}"] if own.overall is not None else []
            if own.final_score is not None:
                parts.append(f"FinalScore {own.final_score:.2f}")
            if parts:
                yield f"{name_of(row)} on {name}: {', '.join(parts)}."


def as_lines(board: Board) -> list[str]:
    lines = table(board)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligned = [
        "  ".join(
            cell.ljust(width) if index == _NAME_COLUMN else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        for line in lines
    ]
    return [*aligned, "", *footnotes(board)]


def as_markdown(board: Board) -> str:
    names, *rows = table(board)
    rule = [":--" if index == _NAME_COLUMN else "--:" for index in range(len(names))]
    lines = [names, rule, *(map(markdown_text, row) for row in rows)]
    return "\n".join(
        [
            f"# OpenClaw {title(board)}\n\n{markdown_text(one_line(_runs(board)))}\n",
            *(f"| {' | '.join(line)} |" for line in lines),
            "",
            *(f"- {markdown_text(line)}" for line in footnotes(board)),
            "",
        ]
    )


def _runs(board: Board) -> str:
    if board.pooled:
        return f"{len(board.pooled)} runs, from {board.pooled[0]} to {board.pooled[-1]}"
    return f"Run {board.run}"


def board_values(board: Board) -> dict[str, Any]:
    """What the templates show of it."""
    return {
        "board": board,
        "title": title(board),
        "runs": _runs(board),
        "headings": headings(board),
        "footnotes": footnotes(board),
        "cases": sorted({case for row in board.rows for case in row.case_scores}),
        "compared": set(board.compared),
        "suspect": set(board.suspect),
    }


def as_html(board: Board) -> str:
    """For pytest-html's page."""
    return render("board.html", **board_values(board))


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> "jinja2.Environment":
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pytest_openclaw.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["excerpt"] = lambda text, limit=4000: printable(shorten(str(text), limit))
    templates.filters |= {"two_places": two_places, "describe_stop": describe_stop}
    templates.globals |= {"cells": cells, "more_cells": more_cells, "no_cell": Cell()}
    return templates
