"""Where things go in the report's two charts. The templates draw them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pytest_openclaw.core.text import shorten
from pytest_openclaw.reporting.tables import known_cost, name_of
from pytest_openclaw.results.rows import BoardRow, TrendPoint

WIDTH, HEIGHT = 760, 340
LEFT, RIGHT, TOP, BOTTOM = 48, 560, 14, 296
_LINE = 15
_LOG_FROM = 10
"""Costs that differ by more than this factor get a logarithmic axis."""
_MOST_TICKS = 6


@dataclass
class ChartPoint:
    """A score at its place in a chart."""

    row: BoardRow
    x: float
    y: float
    point: TrendPoint | None = None
    is_on_frontier: bool = False
    label_y: float = 0

    @property
    def label(self) -> str:
        name = name_of(self.row)
        return name if len(name) <= 28 else f"…{name[-27:]}"


@dataclass(frozen=True)
class Chart:
    """Lines of points, with the ticks of the horizontal axis."""

    lines: list[list[ChartPoint]]
    """Each is labelled at its last point."""
    ticks: list[tuple[float, str]]
    is_logarithmic: bool = False

    @property
    def height(self) -> float:
        return max([HEIGHT, *(line[-1].label_y + _LINE for line in self.lines)])

    @property
    def frontier(self) -> list[ChartPoint]:
        return sorted(
            (one for [one, *_] in self.lines if one.is_on_frontier), key=lambda one: one.x
        )


def height_of(score: float) -> float:
    return round(BOTTOM - score * (BOTTOM - TOP), 1)


def score_against_cost(rows: Sequence[BoardRow]) -> Chart | None:
    """Of the ranked rows whose cost is known."""
    priced = [
        (row, row.score, cost)
        for row in rows
        if row.rank and row.score is not None and (cost := known_cost(row)) is not None
    ]
    costs = [cost for *_, cost in priced]
    if len(costs) < 2 or not max(costs):
        return None
    is_logarithmic = min(costs) > 0 and max(costs) / min(costs) > _LOG_FROM
    place, ticks = (_logarithmic if is_logarithmic else _linear)(min(costs), max(costs))
    lines = []
    for row, score, cost in priced:
        point = ChartPoint(row, _across(place(cost)), height_of(score))
        point.is_on_frontier = not any(
            other >= score and price <= cost and (other, price) != (score, cost)
            for _, other, price in priced
        )
        lines.append([point])
    labels = [(_across(place(tick)), f"${tick:.10f}".rstrip("0").rstrip(".")) for tick in ticks]
    return Chart(_labelled(lines), labels, is_logarithmic)


def trend(rows: Sequence[BoardRow]) -> Chart | None:
    rows = [row for row in rows if row.contestant.is_live and row.trend]
    points = {point.run: point for row in rows for point in row.trend}
    if len(runs := sorted(points)) < 2 or all(len(row.trend) < 2 for row in rows):
        return None
    places = {run: _across(0.06 + 0.88 * n / (len(runs) - 1)) for n, run in enumerate(runs)}
    lines = [
        [ChartPoint(row, places[p.run], height_of(p.score), p) for p in row.trend] for row in rows
    ]
    named = runs[:: math.ceil(len(runs) / _MOST_TICKS)]
    return Chart(_labelled(lines), [(places[run], _day(points[run])) for run in named])


def _day(point: TrendPoint) -> str:
    return f"{point.started_at:%Y-%m-%d}" if point.started_at else shorten(point.run, 20)[:8]


def _across(share: float) -> float:
    return round(LEFT + share * (RIGHT - LEFT), 1)


def _linear(least: float, most: float) -> tuple[Callable[[float], float], list[float]]:
    unit = 10.0 ** math.floor(math.log10(most / 4))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times * 5 >= most)
    count = math.floor(most / step) + 1
    return lambda cost: cost / (step * count), [step * n for n in range(count + 1)]


def _logarithmic(least: float, most: float) -> tuple[Callable[[float], float], list[float]]:
    first, last = math.floor(math.log10(least)), math.ceil(math.log10(most))
    ticks = [10.0**power for power in range(first, last + 1)]
    return lambda cost: (math.log10(cost) - first) / (last - first), ticks


def _labelled(lines: list[list[ChartPoint]]) -> list[list[ChartPoint]]:
    """The names stand to the right, each as near to its point's height as the others allow."""
    points = sorted((line[-1] for line in lines), key=lambda point: point.y)
    free: float = TOP
    for index, point in enumerate(points):
        room_for_the_rest = BOTTOM - _LINE * (len(points) - index - 1)
        point.label_y = max(min(point.y, room_for_the_rest), free)
        free = point.label_y + _LINE
    return lines
