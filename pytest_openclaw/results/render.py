"""The board as text, Markdown and HTML. Each shows the same cells."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from pytest_openclaw.relay.usage import dollars
from pytest_openclaw.results.board import Board
from pytest_openclaw.results.cells import FINAL_SCORE, Cell, cells, more_cells, name_of, two_places
from pytest_openclaw.text import markdown_text, one_line, printable, shorten

if TYPE_CHECKING:
    import jinja2

_NAME_COLUMN = 1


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
        loader=jinja2.PackageLoader("pytest_openclaw.results"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["excerpt"] = lambda text, limit=4000: printable(shorten(str(text), limit))
    templates.filters["two_places"] = two_places
    templates.globals |= {"cells": cells, "more_cells": more_cells, "no_cell": Cell()}
    return templates
