"""The board as text, Markdown and HTML. Each shows the same cells."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from pytest_openclaw.relay.usage import dollars
from pytest_openclaw.results.board import Board, Row
from pytest_openclaw.text import one_line, printable, shorten

if TYPE_CHECKING:
    import jinja2

HEADINGS = (
    *("rank", "contestant", "score", "pass rate", "scored/planned", "errors"),
    *("cost/trial", "total cost", "cached", "time/trial"),
)
_NAME_COLUMN = 1


def title(board: Board) -> str:
    if any(row.contestant.is_replayed for row in board.rows):
        return "replay: recorded replies, no model was tested"
    return "self-check: scripted, no model was tested" if board.is_self_check else "leaderboard"


def cells(row: Row) -> list[str]:
    def show(value: float | None, form: str) -> str:
        return "-" if value is None else form.format(value)

    who = row.contestant
    per_trial = row.cost_per_trial.cost_label if row.cost_per_trial else "-"
    if row.usage.cost_basis in ("billed", "estimated"):  # Said once, in the next cell.
        per_trial = per_trial.removesuffix(f" {row.usage.cost_basis}")
    return [
        show(row.rank, "{}"),
        one_line(who.label)
        + ("" if who.is_live else " (replayed)" if who.is_replayed else " (scripted)"),
        show(row.score, "{:.3f}"),
        _percent(row.pass_rate),
        f"{row.scored}/{row.planned}",
        str(row.errors),
        per_trial,
        row.usage.cost_label if row.usage.calls else "-",
        _percent(row.cache_hit_rate),
        show(row.seconds_per_trial, "{:.1f} s"),
    ]


def _percent(share: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return "-"
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def footnotes(board: Board) -> list[str]:
    lines = [f"{'; '.join(board.setting)}."] if board.setting else []
    if board.spent.cost_basis != "free" or board.spent_before.cost_basis != "free":
        parts = [f"Spent in this run: {board.spent.cost_label}"]
        if board.spent_on_judge.calls:
            parts.append(f"of that on the judge: {board.spent_on_judge.cost_label}")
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
            parts += [f"FinalScore {own.final_score:.2f}"] if own.final_score is not None else []
            if parts:
                yield f"{cells(row)[_NAME_COLUMN]} on {name}: {', '.join(parts)}."


def as_lines(board: Board) -> list[str]:
    table = [list(HEADINGS), *map(cells, board.rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    aligned = [
        "  ".join(
            cell.ljust(width) if index == _NAME_COLUMN else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        for line in table
    ]
    return [*aligned, "", *footnotes(board)]


def as_markdown(board: Board) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~@#]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)

    rule = [":--" if index == _NAME_COLUMN else "--:" for index in range(len(HEADINGS))]
    table = [HEADINGS, rule, *(map(escaped, cells(row)) for row in board.rows)]
    return "\n".join(
        [
            f"# OpenClaw {title(board)}\n\nRun {board.run}\n",
            *(f"| {' | '.join(line)} |" for line in table),
            "",
            *(f"- {escaped(line)}" for line in footnotes(board)),
            "",
        ]
    )


def as_html(board: Board, *, whole_page: bool) -> str:
    return render(
        "page.html" if whole_page else "board.html",
        board=board,
        title=title(board),
        headings=HEADINGS,
        rows=[cells(row) for row in board.rows],
        footnotes=footnotes(board),
        cases=sorted({case for row in board.rows for case in row.case_scores}),
    )


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> "jinja2.Environment":
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pytest_openclaw.results"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["excerpt"] = lambda text, limit=4000: printable(shorten(str(text), limit))
    return templates
