"""What a board comes to, in a few sentences: who leads, at what cost, and how sure that is.

Who could be first is read from the ranges of ranks, so it never disagrees with the table. What more
trials would settle comes from the one comparison, so it never disagrees with `compare`.
"""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from pytest_openclaw.core.text import counted
from pytest_openclaw.core.usage import dollars
from pytest_openclaw.reporting.comparison import Comparison, Side, sides_of, verdicts
from pytest_openclaw.reporting.tables import FINAL_SCORE, known_cost, name_of, percent
from pytest_openclaw.results.board import Board, Standings
from pytest_openclaw.results.rows import BoardRow, never_ranked
from pytest_openclaw.results.significance import ALPHA, can_decide, fewest_trials

_MOST_NAMED = 5
_MOST_TRIALS = 100
"""Past this, an estimate of further trials is no advice."""


class Statement(NamedTuple):
    """One part of the answer, under a heading of a few words."""

    heading: str
    text: str


def answer(standings: Standings) -> list[Statement]:
    board = standings.board
    ranked = [row for row in board.rows if row.rank]
    if not ranked:
        found = list(_unranked(board))
    elif len(ranked) == 1:
        found = [Statement("Result", f"{_result(ranked[0])} No other contestant is ranked.")]
    else:
        found = list(_ranking(standings, ranked))
    left_out = " ".join(_left_out(board, is_any_ranked=bool(ranked)))
    return [*found, Statement("Not counted", left_out)] if left_out else found


def _unranked(board: Board) -> Iterator[Statement]:
    scored = [row for row in board.rows if row.score is not None]
    if not scored:
        why = "No trial was scored."
    elif board.is_self_check:
        kinds = sorted({row.contestant.kind for row in board.rows})
        why = f"No model was tested: every reply was {' or '.join(kinds)}."
    elif all(row.contestant.arm for row in scored):
        why = "These are the arms of an A/B test, whose verdict is printed at the end of its run."
    else:
        why = "No contestant can be ranked. The table gives the reason for each."
    yield Statement("No ranking", why)
    if 0 < len(scored) <= _MOST_NAMED:
        yield Statement("Result", " ".join(map(_result, scored)))


def _result(row: BoardRow) -> str:
    return (
        f"{name_of(row)} scores {row.score:.3f} on {counted(row.cases, 'case')}, with a pass rate "
        f"of {percent(row.pass_rate).text}."
    )


def _ranking(standings: Standings, ranked: list[BoardRow]) -> Iterator[Statement]:
    board = standings.board
    if not any(row.score for row in ranked):
        yield Statement("No leader", "Every ranked contestant scores 0.")
        return
    leaders = [row for row in ranked if row.rank == 1]
    close = [row for row in ranked if row.rank_range and row.rank_range[0] == 1 and row.rank != 1]
    behind = [row for row in ranked if row.rank != 1 and row not in close]
    yield Statement("Tied for first" if leaders[1:] else "Leader", _lead(board, leaders))
    if close:
        yield Statement("Too close to call", _too_close(close, leaders, behind))
    elif behind:
        yield Statement("Behind", _behind(behind))
    if len(contenders := [*leaders, *close]) == 1:
        return
    priced = {id(row): cost for row in contenders if (cost := known_cost(row)) is not None}
    by_cost = sorted((row for row in contenders if id(row) in priced), key=lambda r: priced[id(r)])
    leader = next((row for row in by_cost if row.rank == 1), leaders[0])
    yield Statement("Cheapest of those", " ".join(_cheapest(contenders, by_cost, leader)))
    # The runner-up decides who leads, and the cheapest whether its saving costs anything.
    runner_up = next(row for row in contenders if row is not leader)
    rivals = [
        runner_up,
        *(row for row in by_cost[:1] if row is not leader and row is not runner_up),
    ]
    sides = sides_of(standings)
    settling = _settling(
        board, sides[leader.contestant.label], [sides[r.contestant.label] for r in rivals]
    )
    yield Statement("What would settle it", " ".join(settling))


def _lead(board: Board, leaders: list[BoardRow]) -> str:
    first = leaders[0]
    figure = f"a score of {first.score:.3f}"
    if board.order == "final-score":
        figure = f"a {FINAL_SCORE} of {first.final_score:.1f}"
    if leaders[1:]:
        return f"{_names(leaders)} share the lead, each with {figure}."
    return f"{name_of(first)} leads, with {figure} on {counted(first.cases, 'case')}."


def _too_close(close: list[BoardRow], leaders: list[BoardRow], behind: list[BoardRow]) -> str:
    text = (
        f"{_names(close)} cannot be told from the leader{'s' * (len(leaders) > 1)}: on other "
        f"cases like these, {'any of them' if close[1:] else 'it'} could come first."
    )
    return f"{text} {_behind(behind)}" if behind else text


def _behind(rows: list[BoardRow]) -> str:
    verb = "are each" if rows[1:] else "is"
    return f"{_names(rows)} {verb} behind a better contestant by more than chance explains."


def _cheapest(
    contenders: list[BoardRow], by_cost: list[BoardRow], leader: BoardRow
) -> Iterator[str]:
    """`by_cost` has those whose cost is known, the cheapest first."""
    if unknown := [row for row in contenders if row not in by_cost]:
        yield f"The cost of {_names(unknown)} is not known."
    if len(by_cost) < 2:
        yield "So no saving can be given."
        return
    costs = [known_cost(row) or 0 for row in by_cost]
    alike = [row for row, cost in zip(by_cost, costs, strict=True) if cost == costs[0]]
    price = f"{dollars(costs[0])} a trial" if costs[0] else "nothing"
    if len(alike) == len(by_cost):
        yield f"{_names(alike)} {'each cost' if costs[0] else 'cost'} {price}."
    else:
        is_dearer = leader in by_cost and leader not in alike
        other = leader if is_dearer else by_cost[len(alike)]
        saved = (dearer := known_cost(other) or 0) - costs[0]
        yield (
            f"{_names(alike)} {'cost' if alike[1:] else 'costs'} the least"
            f"{' of the others' * bool(unknown)}: {price}, against {dollars(dearer)} for "
            f"{name_of(other)}. That saves {percent(saved / dearer).text}, or "
            f"{dollars(100 * saved)} in 100 trials."
        )
    if any(row.cost_per_trial and row.cost_per_trial.cost_basis == "estimated" for row in by_cost):
        yield "Some of these costs are estimated from tokens."


def _settling(board: Board, leader: Side, rivals: Sequence[Side]) -> Iterator[str]:
    ranked = sum(bool(row.rank) for row in board.rows)
    pairs = ranked * (ranked - 1) // 2
    for rival in rivals:
        yield _on_these_cases(Comparison(leader, rival))
    # The test of ranks is that of one trial on each side, with each case's mean for its score.
    cases, needed = len(board.compared), 1
    while not can_decide([(1, 1)] * needed, pairs):
        needed += 1
    if cases < needed:
        yield (
            f"No number of trials can separate ranks on {counted(cases, 'case')}: with {ranked} "
            f"contestants, that takes at least {needed} cases."
        )
    else:
        yield "To know how they rank on other cases like these, add cases."


def _on_these_cases(pair: Comparison) -> str:
    leader, rival = name_of(pair.before.row), name_of(pair.after.row)
    [found] = verdicts([pair])
    if not found:
        return f"{rival} and {leader} have no scored case in common."
    shared = f"On these very {len(pair.scores):,} cases" if len(pair.scores) > 1 else "On this case"
    shared += ", weighted alike" * _is_weighted(pair)
    gap = (
        f"{rival} is {abs(found.difference):.3f} {'ahead of' if found.difference > 0 else 'behind'}"
    )
    if found.p_value is not None and found.p_value <= ALPHA:
        return f"{shared}, {gap} {leader}, and that is not chance: it needs no more trials."
    if found.fallen:
        count = counted(len(found.fallen), "case")
        return f"{rival} is worse than {leader} on {count} taken alone, which is not chance."
    if not found.difference:
        return f"{shared}, {rival} and {leader} score the same, so there is no gap to confirm."
    trials = min(len(side) for case in pair.scores.values() for side in case)
    more = max(found.more_trials or 0, fewest_trials(len(pair.scores)) - trials)
    if more > _MOST_TRIALS:
        cure = f"It is so small that it would take over {_MOST_TRIALS} more trials of each case."
    else:
        cure = f"About {counted(more, 'more trial')} of each case would settle that."
    return f"{shared}, {gap} {leader}, which may be chance. {cure}"


def _is_weighted(pair: Comparison) -> bool:
    """Whether a suite's weights make the board's scores differ from plain means."""
    return any(
        abs(fmean(row.case_scores.values()) - (row.score or 0)) > 1e-6
        for row in (pair.before.row, pair.after.row)
        if row.suites
    )


def _left_out(board: Board, *, is_any_ranked: bool) -> Iterator[str]:
    if errors := sum(row.errors for row in board.rows):
        yield (
            f"{counted(errors, 'trial')} ended in an error, such as a provider's fault, and so "
            f"{'have' if errors > 1 else 'has'} no score."
        )
    apart = [row for row in board.rows if not row.rank] if is_any_ranked else []
    if models := [row for row in apart if not never_ranked(row.contestant)]:
        labels = _listed(list(dict.fromkeys(row.contestant.label for row in models)))
        yield f"Trials of {labels} are listed apart: shown with the reason, but not ranked."
    if others := [row for row in apart if never_ranked(row.contestant)]:
        yield f"{_names(others)} {'are' if others[1:] else 'is'} never ranked with models."


def _names(rows: Sequence[BoardRow]) -> str:
    return _listed([name_of(row) for row in rows])


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} others"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]
