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
from pytest_openclaw.results.tiers import Tier

if TYPE_CHECKING:
    import jinja2


FINAL_SCORE = "FinalScore"
_NAME_COLUMN = 1
TERMS = {
    "rank": "The places that it could hold. 2-4 among six contestants means that one is shown "
    "to be better and two to be worse, and that it cannot be told from the other two.",
    "score": "The mean over the cases, from 0 to 1. A trial that fails can still earn a part.",
    "95% interval": "Where its score would probably lie on many more cases like these. More cases "
    "narrow it, and more trials do not.",
    FINAL_SCORE: "From 0 to 100, with its interval. It mixes the score with how often a case "
    "passes in all of three trials, and in any, so it favours a steady model.",
    "scored/planned": "Trials that passed or failed, out of all. A trial is one run of one case.",
    "errors": "Trials that a fault, such as a provider's, left without a score. They are not 0.",
    "cached": "The share of input tokens that came from the provider's cache.",
    "pass@3": "The chance that at least one of three trials of a case passes.",
    "pass^3": "The chance that all three trials of a case pass.",
    "pass@k": "The chance that at least one of k trials of a case passes.",
    "pass^k": "The chance that all k trials of a case pass.",
    "flaky cases": "Cases in which some trials passed and others failed.",
    "stopped early": "Trials that met a limit, such as of time. They are scored as they stood.",
    "cost/pass": "The cost of a trial, divided by the pass rate.",
    "listed apart": "Shown but not ranked, because it would not be a fair comparison: its set-up "
    "differs, it lacks cases, it is a second try or an arm of an A/B test, or it is no live "
    "model.",
}
"""What a reader needs to know of a heading."""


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
        "pass rate": percent(row.pass_rate),
        "scored/planned": Cell(f"{row.scored}/{row.planned}", row.scored),
        "errors": _figure(row.errors, "{}"),
        "cost/trial": _cost(row.cost_per_trial, row),
        "total cost": Cell(row.usage.cost_label, row.usage.cost) if row.usage.calls else Cell(),
        "cached": percent(row.cache_hit_rate),
        "time/trial": _figure(row.seconds_per_trial, "{:.1f} s"),
    }


def more_cells(row: BoardRow) -> dict[str, Cell]:
    """Those that the board has no room for."""
    stopped = ", ".join(f"{count} by {limit}" for limit, count in row.stopped.items())
    return {
        "cases": _figure(row.cases, "{}"),
        **{f"pass@{k}": percent(share) for k, share in row.pass_any.items() if k > 1},
        **{f"pass^{k}": percent(share) for k, share in row.pass_all.items() if k > 1},
        "cost/pass": _cost(row.cost_per_pass, row),
        "tokens/trial": _figure(row.tokens_per_trial, "{:,.0f}"),
        "median time": _figure(row.median_seconds, "{:.1f} s"),
        "95th percentile time": _figure(row.p95_seconds, "{:.1f} s"),
        "flaky cases": _figure(len(row.flaky), "{}"),
        "stopped early": Cell(stopped or "0", sum(row.stopped.values())),
    }


def tier_cells(board: Board, tier: Tier) -> list[tuple[BoardRow, dict[str, Cell]]]:
    """The rows that have a score in the tier, in the order of their ranks there."""
    pairs = [(row, own) for row, own in zip(board.rows, tier.rows, strict=True) if own]
    pairs.sort(key=lambda pair: (not pair[1].rank, pair[1].rank))
    found = [(row, cells(row.model_copy(update=dict(own)))) for row, own in pairs]
    names = ("rank", "score", "95% interval", "pass rate")
    return [(row, {name: own[name] for name in names}) for row, own in found]


def known_cost(row: BoardRow) -> float | None:
    """Of a trial. None unless all of it is known."""
    used = row.cost_per_trial
    return used.cost if used and used.cost_basis != "unknown" else None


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


def percent(share: float | None) -> Cell:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return Cell()
    return Cell(
        "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}", share
    )


def title(board: Board) -> str:
    if board.is_self_check and any(row.contestant.is_replayed for row in board.rows):
        return "replay: recorded replies, no model was tested"
    if board.is_self_check and any(row.contestant.kind == "manual" for row in board.rows):
        return "manual: answered at the seat, no model was tested"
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
            parts += [f"{metric} {value:.4f}" for metric, value in own.metrics.items()]
            if parts:
                yield f"{name_of(row)} on {name}: {', '.join(parts)}."


def _tables(board: Board) -> Iterator[tuple[list[list[str]], list[bool]]]:
    """Each with which of its columns hold words, and so are aligned to the left."""
    lines = table(board)
    yield lines, [index == _NAME_COLUMN for index in range(len(lines[0]))]
    if board.by_version:
        lines = board.by_version.as_text()
        yield lines, [True] * len(lines[0])


def as_lines(board: Board) -> list[str]:
    aligned = []
    for lines, are_words in _tables(board):
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            columns = zip(line, widths, are_words, strict=True)
            padded = (text.ljust(n) if is_left else text.rjust(n) for text, n, is_left in columns)
            aligned.append("  ".join(padded).rstrip())
        aligned.append("")
    return [*aligned, *footnotes(board)]


def as_markdown(board: Board) -> str:
    text = [f"# OpenClaw {title(board)}\n\n{markdown_text(one_line(_runs(board)))}\n"]
    for (names, *rows), are_words in _tables(board):
        rule = [":--" if is_left else "--:" for is_left in are_words]
        lines = [map(markdown_text, names), rule, *(map(markdown_text, row) for row in rows)]
        text += [*(f"| {' | '.join(line)} |" for line in lines), ""]
    return "\n".join([*text, *(f"- {markdown_text(line)}" for line in footnotes(board)), ""])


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
        "terms": TERMS,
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
    templates.filters |= {
        "two_places": two_places,
        "describe_stop": describe_stop,
        "name_of": name_of,
    }
    templates.globals |= {"cells": cells, "more_cells": more_cells, "tier_cells": tier_cells}
    templates.globals |= {"no_cell": Cell(), "id": id}
    return templates
