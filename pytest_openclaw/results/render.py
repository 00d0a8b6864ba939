"""The board as text, Markdown and HTML. Each shows the same cells."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from pytest_openclaw.relay.usage import dollars
from pytest_openclaw.results.board import Board
from pytest_openclaw.results.row import Row
from pytest_openclaw.text import one_line, printable, shorten

if TYPE_CHECKING:
    import jinja2

_NAME_COLUMN = 1
_FINAL_SCORE = "FinalScore"


def title(board: Board) -> str:
    if any(row.contestant.is_replayed for row in board.rows):
        return "replay: recorded replies, no model was tested"
    if board.is_self_check:
        return "self-check: scripted, no model was tested"
    return "arms" if all(row.contestant.arm for row in board.rows) else "leaderboard"


def name_of(row: Row) -> str:
    who = row.contestant
    kind = " (replayed)" if who.is_replayed else "" if who.is_live else " (scripted)"
    is_unlike = row.apart and row.scored and not (kind or who.arm)
    return one_line(who.label) + (" (apart)" if is_unlike else kind)


def cells(row: Row) -> dict[str, str]:
    """By heading."""

    def show(value: float | None, form: str) -> str:
        return "-" if value is None else form.format(value)

    def span(ends: tuple[float, float] | None, form: str) -> str:
        return "-".join(form.format(end) for end in dict.fromkeys(ends)) if ends else "-"

    per_trial = row.cost_per_trial.cost_label if row.cost_per_trial else "-"
    if row.usage.cost_basis in ("billed", "estimated"):  # Said once, in the next cell.
        per_trial = per_trial.removesuffix(f" {row.usage.cost_basis}")
    final = f"{show(row.final_score, '{:.1f}')} ({span(row.final_interval, '{:.0f}')})"
    return {
        "rank": span(row.rank_range, "{}"),
        "contestant": name_of(row),
        "score": show(row.score, "{:.3f}"),
        "95% interval": span(row.interval, "{:.2f}"),
        _FINAL_SCORE: "-" if row.final_score is None else final,
        "pass rate": _percent(row.pass_rate),
        "scored/planned": f"{row.scored}/{row.planned}",
        "errors": str(row.errors),
        "cost/trial": per_trial,
        "total cost": row.usage.cost_label if row.usage.calls else "-",
        "cached": _percent(row.cache_hit_rate),
        "time/trial": show(row.seconds_per_trial, "{:.1f} s"),
    }


def table(board: Board) -> list[list[str]]:
    """The headings, and then each row."""
    rows = [cells(row) for row in board.rows]
    has_final_score = any(row.final_score is not None for row in board.rows)
    headings = [name for row in rows[:1] for name in row if has_final_score or name != _FINAL_SCORE]
    return [headings, *([row[name] for name in headings] for row in rows)]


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
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~@#]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)

    headings, *rows = table(board)
    rule = [":--" if index == _NAME_COLUMN else "--:" for index in range(len(headings))]
    lines = [headings, rule, *(map(escaped, row) for row in rows)]
    return "\n".join(
        [
            f"# OpenClaw {title(board)}\n\n{_runs(board)}\n",
            *(f"| {' | '.join(line)} |" for line in lines),
            "",
            *(f"- {escaped(line)}" for line in footnotes(board)),
            "",
        ]
    )


def _runs(board: Board) -> str:
    if board.pooled:
        return f"{len(board.pooled)} runs, from {board.pooled[0]} to {board.pooled[-1]}"
    return f"Run {board.run}"


def as_html(board: Board, *, whole_page: bool) -> str:
    headings, *rows = table(board)
    return render(
        "page.html" if whole_page else "board.html",
        board=board,
        title=title(board),
        headings=headings,
        rows=rows,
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
