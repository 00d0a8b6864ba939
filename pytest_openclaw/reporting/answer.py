"""What a board comes to, in a few sentences: who leads, at what cost, and how sure that is.

Who could be first is read from the ranges of ranks, so it never disagrees with the table. What more
trials would settle comes from the one comparison, so it never disagrees with `compare`.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from statistics import fmean
from typing import NamedTuple

from pytest_openclaw.core.text import counted, one_line
from pytest_openclaw.core.usage import dollars
from pytest_openclaw.reporting.comparison import Comparison, sides_of, verdicts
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
    if board.order == "final-score" and not any(row.final_score for row in ranked):
        yield Statement("No leader", f"Every ranked contestant has a {FINAL_SCORE} of 0.")
        return
    leaders = [row for row in ranked if row.rank == 1]
    close = [row for row in ranked if row.rank_range and row.rank_range[0] == 1 and row.rank != 1]
    behind = [row for row in ranked if row.rank != 1 and row not in close]
    yield Statement("Tied for first" if leaders[1:] else "Leader", _lead(board, leaders))
    if close:
        whom = "the leaders" if leaders[1:] else "the leader"
        untold, cases = f"{_names(close)} cannot be told from {whom}", len(board.compared)
        if cases < _fewest_cases(len(ranked)):
            why = f"no gap, however wide, separates ranks on {counted(cases, 'case')}"
            yield Statement("Too few cases", f"{untold}: {why}.")
        else:
            why = f"{'any of them' if close[1:] else 'it'} could come first"
            yield Statement("Too close to call", f"{untold}: {why} on other cases like these.")
    if len(contenders := [*leaders, *close]) > 1:
        yield from _choice(standings, contenders)
    if behind:
        each = "each is" if behind[1:] else "it is"
        text = (
            f"{_names(behind)} cannot be first: {each} shown to be worse than another contestant."
        )
        yield Statement("Behind", text)


def _choice(standings: Standings, contenders: list[BoardRow]) -> Iterator[Statement]:
    """Between those that could be first, in the order of their ranks."""
    priced = (row for row in contenders if known_cost(row) is not None)
    by_cost = sorted(priced, key=lambda row: known_cost(row) or 0)
    leader = next((row for row in by_cost if row.rank == 1), contenders[0])
    yield Statement("Cheapest of those", " ".join(_cheapest(contenders, by_cost, leader)))
    # The runner-up decides who leads, and the cheapest whether its saving costs anything.
    runner_up = next(row for row in contenders if row is not leader)
    rivals = [runner_up, *(row for row in by_cost[:1] if row not in (leader, runner_up))]
    sides = sides_of(standings)
    pairs = [Comparison(*(sides[one.contestant.label] for one in (leader, row))) for row in rivals]
    ranked = sum(bool(row.rank) for row in standings.board.rows)
    lines = [_on_these_cases(pair, ranked) for pair in pairs]
    lines.append(_on_other_cases(len(standings.board.compared), ranked))
    yield Statement("What would settle it", "\n".join(lines))


def _lead(board: Board, leaders: list[BoardRow]) -> str:
    first = leaders[0]
    figure = f"a score of {first.score:.3f}"
    if board.order == "final-score":
        figure = f"a {FINAL_SCORE} of {first.final_score:.1f}"
    if leaders[1:]:
        return f"{_names(leaders)} share the lead, each with {figure}."
    return f"{name_of(first)} leads, with {figure} on {counted(first.cases, 'case')}."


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
        # With few cases, even one that failed them all is among those that could be first.
        for row in alike[:_MOST_NAMED]:
            if (row.score or 0) < (leader.score or 0) and row.rank != 1:
                yield f"{name_of(row)} scores {row.score:.3f}, and the leader {leader.score:.3f}."
    if any(row.cost_per_trial and row.cost_per_trial.cost_basis == "estimated" for row in by_cost):
        yield "Some of these costs are estimated from tokens."


def _on_these_cases(pair: Comparison, ranked: int) -> str:
    leader, rival = name_of(pair.before.row), name_of(pair.after.row)
    [found] = verdicts([pair])
    if not found:
        return f"{rival} and {leader} have no scored case in common."
    cases = len(pair.scores)
    start = f"On these very {cases:,} cases" if cases > 1 else "On this one case"
    start += ", weighted alike" * _is_weighted(pair)
    size = max(abs(found.difference), 0.001)
    gap = f"{size:.{2 if size >= 0.01 else 3}f} {'above' if found.difference > 0 else 'below'}"
    gap = f"{start}, {rival} scores {gap} {leader}"
    if found.p_value is not None and found.p_value <= ALPHA:
        if found.p_value * (ranked - 1) > ALPHA:  # Any of the others might have been the leader.
            return (
                f"{gap}. If only those two had run, that would be more than chance, but among "
                f"{ranked} contestants it may not be. More trials of the two would settle it."
            )
        return f"{gap}. That is more than chance explains, so it needs no more trials."
    if found.fallen:
        some = counted(len(found.fallen), "case")
        alone = f"In {some} taken alone, {rival} is shown to be worse than {leader}."
        return f"{gap}, which may be chance. {alone}" if found.difference else alone
    if not found.difference:
        return f"{start}, {rival} and {leader} score the same, so there is no gap to confirm."
    trials = min(len(side) for case in pair.scores.values() for side in case)
    more = max(found.more_trials or 0, fewest_trials(cases) - trials)
    if more > _MOST_TRIALS:
        return f"{gap}, which would take over {_MOST_TRIALS} more trials of each case to confirm."
    trials_more = counted(more, "more trial")
    return f"{gap}, which may be chance. About {trials_more} of each case would settle that."


def _fewest_cases(ranked: int) -> int:
    """Ranks are tested as if each side had one trial of a case, with the mean for its score."""
    pairs = math.comb(ranked, 2)
    return next(size for size in count(1) if can_decide([(1, 1)] * size, pairs))


def _on_other_cases(cases: int, ranked: int) -> str:
    if cases >= (needed := _fewest_cases(ranked)):
        return "To learn which is better on other cases like these, add cases."
    return (
        f"More trials would not settle the ranks, but more cases would: with {ranked} contestants "
        f"it takes at least {needed} cases to separate any two."
    )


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
    if missing := sum(row.planned - row.scored - row.errors for row in board.rows):
        verb = "were" if missing > 1 else "was"
        yield f"{counted(missing, 'planned trial')} {verb} skipped or never finished."
    apart = [row for row in board.rows if not row.rank] if is_any_ranked else []
    models = [row for row in apart if not never_ranked(row.contestant)]
    if trials := sum(row.scored for row in models):
        labels = _listed([*dict.fromkeys(one_line(r.contestant.label) for r in models if r.scored)])
        verb = "are" if trials > 1 else "is"
        yield f"{counted(trials, 'trial')} of {labels} {verb} listed apart, and so not ranked."
    with_scores = {row.contestant.label for row in board.rows if row.scored}
    if idle := [row for row in models if row.contestant.label not in with_scores]:
        yield f"No trial of {_names(idle)} was scored."
    if others := [row for row in apart if never_ranked(row.contestant)]:
        yield f"{_names(others)} {'are' if others[1:] else 'is'} never ranked with models."


def _names(rows: Sequence[BoardRow]) -> str:
    return _listed([name_of(row) for row in rows])


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} others"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]
