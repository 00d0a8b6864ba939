"""Whether one contestant or run did better than another, on the cases scored for both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from pytest_openclaw.core.editions import describe_edition
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.text import counted, first_few, one_line, suggestion
from pytest_openclaw.reporting.tables import name_of, percent, two_places
from pytest_openclaw.results.board import Standings
from pytest_openclaw.results.reruns import SECOND_TRY
from pytest_openclaw.results.rows import BoardRow, CaseScores, cost_per_trial
from pytest_openclaw.results.setups import SetupChanges, changes
from pytest_openclaw.results.significance import (
    Difference,
    Scores,
    can_decide,
    decide,
    describe_limits,
    fewest_trials,
    trials_disagree,
)
from pytest_openclaw.results.summary import Trials

_MOST_MOVED = 20


@dataclass(frozen=True)
class Side:
    """One side of a comparison: a row of a board, with its scored trials by case."""

    row: BoardRow
    cases: dict[str, Trials]
    left_out: int
    """Its scored trials that are listed apart from these."""
    names: dict[str, str]
    """Each case's public name. A private test's is a number, and another in another run."""
    others: tuple["Side", ...] = ()
    """The same contestant in other set-ups."""

    @property
    def kind(self) -> str:
        return self.row.contestant.kind


def sides_of(standings: Standings) -> dict[str, Side]:
    """By label: the row that the board ranks, or else the first."""
    given = {label for run in standings.pool.runs for label in run.manifest.contestants}
    rows = []
    for row, trials in standings.rows():
        cases = CaseScores(one for one in trials if one.is_scored).cases
        label = row.contestant.label
        every = sum(r.scored for r in standings.board.rows if r.contestant.label == label)
        names = {case: standings.public_name(case) for case in cases}
        rows.append(Side(row, cases, every - row.scored, names))

    def is_another_set_up(other: Side, side: Side) -> bool:
        # Pooling numbers the label of a contestant whose settings differ between runs.
        own, label = other.row.contestant.label, side.row.contestant.label
        is_same = own == label or (own not in given and own.rpartition(" (")[0] == label)
        is_fair = other.kind == side.kind and other.row.apart != SECOND_TRY
        return other is not side and is_same and is_fair

    found: dict[str, Side] = {}
    for side in rows:
        if (label := side.row.contestant.label) not in found:
            others = tuple(other for other in rows if is_another_set_up(other, side))
            found[label] = replace(side, others=others)
    return found


def side_named(label: str, sides: dict[str, Side], where: str) -> Side:
    if label not in sides:
        hint = suggestion(label, sides) or f" It has: {first_few(list(sides))}."
        raise InputError(f"{where} has no contestant {label!r}.{hint}")
    return sides[label]


def match(before: dict[str, Side], after: dict[str, Side]) -> list["Comparison"]:
    """Pair the sides that have the same label. If each has only one, pair those."""
    if len(before) == len(after) == 1:
        return [_best_pair(*before.values(), *after.values())]
    return [_best_pair(before[label], side) for label, side in after.items() if label in before]


def _best_pair(before: Side, after: Side) -> "Comparison":
    """Of the set-ups that share most of their cases, the first on the board.

    Two contestants are taken in the set-ups that are most alike. One contestant's are not, since
    the change between them is what is being tested.
    """
    every = [(old, new) for new in (after, *after.others) for old in (before, *before.others)]
    pairs = [Comparison(old, new) for old, new in every if not _other_editions(old, new)]
    if not pairs:
        raise InputError(_other_editions(before, after))
    most = max(len(pair.scores) for pair in pairs)
    pairs = [pair for pair in pairs if 2 * len(pair.scores) > most] or pairs
    if before.row.contestant.label == after.row.contestant.label:
        return pairs[0]
    return min(pairs, key=lambda pair: len(pair.changes.found))


def _other_editions(before: Side, after: Side) -> str:
    old, new = ({own[0].case.edition for own in s.cases.values()} for s in (before, after))
    if not (old and new and old != new):
        return ""
    return (
        f"{describe_edition(old.pop()).capitalize()} cannot be compared with "
        f"{describe_edition(new.pop())}: their cases differ."
    )


class Comparison:
    """Two sides on the cases that both scored, and the words for how they differ."""

    def __init__(self, before: Side, after: Side) -> None:
        self.before, self.after = before, after
        self.scores = {
            case: Scores(*([one.score for one in side.cases[case]] for side in (after, before)))
            for case in after.cases
            if case in before.cases
        }

    @cached_property
    def changes(self) -> SetupChanges:
        return changes(self.before.cases, self.after.cases)

    def _name(self, case: str) -> str:
        names = (side.names.get(case, case) for side in (self.after, self.before))
        return one_line(next((name for name in names if name != case), case))

    @property
    def has_noise(self) -> bool:
        """Whether a model had a say in the scores, or one side's trials of a case disagree."""
        sides = self.before, self.after
        trials = (one for side in sides for case in self.scores for one in side.cases[case])
        has_model = any(side.kind != "scripted" for side in sides) or any(t.judge for t in trials)
        return has_model or trials_disagree(list(self.scores.values()))

    def can_decide(self, comparisons: int, *, one_sided: bool) -> bool:
        sizes = [(len(new), len(old)) for new, old in self.scores.values()]
        return not self.has_noise or can_decide(sizes, comparisons, one_sided=one_sided)

    def lines(
        self, found: Difference | None, comparisons: int, *, one_sided: bool = False
    ) -> Iterator[str]:
        names = f"{name_of(self.after.row)} against {name_of(self.before.row)}"
        if not found:
            yield f"{names}: inconclusive, as no case has a score on both sides."
        else:
            is_open = one_sided and found.verdict != "worse"
            verdict = "not shown to be worse" if is_open else found.verdict
            cases = counted(len(self.scores), "case")
            yield f"{names}: {verdict}, on these {cases}{self._confounding()}."
            yield from (f"  {line}" for line in self._figures(found, comparisons, one_sided))
            spending = () if one_sided else self._spending()  # A gate asks only about the score.
            yield from (f"  {line}" for line in (*spending, *self._moved(), *self.changes.lines()))
        yield from (f"  {line}" for line in self._other_cases())

    def _figures(self, found: Difference, comparisons: int, one_sided: bool) -> Iterator[str]:
        after, before = (fmean(fmean(s[side]) for s in self.scores.values()) for side in (0, 1))
        change = f"Score {before:.3f} to {after:.3f}: {found.difference:+.3f}"
        if found.p_value is None:
            yield f"{change}. No model had a say, so any case that fell is a real fall."
            return
        if found.interval:
            change += f" ({found.interval[0]:+.2f} to {found.interval[1]:+.2f})"
        yield f"{change}, {'one-sided ' if one_sided else ''}p = {found.p_value:.2g}."
        if fallen := [self._name(list(self.scores)[at]) for at in found.fallen]:
            yield f"Worse taken alone: {first_few(fallen)}."
        if found.verdict != "inconclusive":
            return
        if not self.can_decide(comparisons, one_sided=one_sided):
            least = fewest_trials(len(self.scores), comparisons, one_sided=one_sided)
            yield f"So few trials can show nothing: it takes {least} of each case on each side."
            return
        yield describe_limits(found, "case")
        if found.more_trials:
            yield f"About {counted(found.more_trials, 'more trial')} of each case would settle it."

    def _spending(self) -> Iterator[str]:
        """As on the board, but over the cases that are compared."""
        shared = [
            CaseScores(one for case in self.scores for one in side.cases[case])
            for side in (self.before, self.after)
        ]
        costs = [cost_per_trial(side) for side in shared]
        is_known = all(one.cost_basis != "unknown" for one in costs)
        change = _change(*(one.cost or 0 for one in costs)) if is_known else ""
        yield f"Cost per trial {' to '.join(one.cost_label for one in costs)}{change}."
        before, after = (side.mean_of_trials(lambda one: one.seconds) for side in shared)
        yield f"Time per trial {before:.1f} s to {after:.1f} s{_change(before, after)}."

    def _moved(self) -> Iterator[str]:
        means = {case: (fmean(old), fmean(new)) for case, (new, old) in self.scores.items()}
        moved = [case for case, (old, new) in means.items() if abs(new - old) > 1e-7]
        moved.sort(key=lambda case: -abs(means[case][1] - means[case][0]))
        yield f"{counted(len(moved), 'case')} moved{':' if moved else '.'}"
        for case in sorted(moved[:_MOST_MOVED], key=lambda case: means[case][1] - means[case][0]):
            old, new = means[case]
            yield f"  {new - old:+.2f}  {self._name(case)} ({two_places(old)} to {two_places(new)})"
        if len(moved) > _MOST_MOVED:
            yield f"  and {len(moved) - _MOST_MOVED} more, by less"

    def _confounding(self) -> str:
        """The headline of two models says so when the difference may not be theirs."""
        if self.before.row.contestant.model == self.after.row.contestant.model:
            return ""
        own = ("model ", "canonical model ")
        is_only_the_model = all(words.startswith(own) for words in self.changes.found)
        return "" if is_only_the_model else ", but more than the model differs"

    def _other_cases(self) -> Iterator[str]:
        changed = [c for c in self.scores if _is_edited(self.before.cases[c], self.after.cases[c])]
        lone = self.before.cases.keys() ^ self.after.cases.keys()
        for what, cases in (
            ("Compared, though the task has changed", changed),
            ("Left out, with a score on one side only", lone),
        ):
            if cases:
                yield f"{what}: {first_few(sorted(map(self._name, cases)))}."
        for side in (side for side in (self.before, self.after) if side.left_out):
            trials = counted(side.left_out, "trial")
            yield f"Left out, as they are not pooled with these: {trials} of {name_of(side.row)}."


def verdicts(pairs: Sequence[Comparison], *, one_sided: bool = False) -> list[Difference | None]:
    """Corrected for their number. None where there is nothing to compare."""
    given = [(list(pair.scores.values()), pair.has_noise) for pair in pairs if pair.scores]
    found = iter(decide(given, one_sided=one_sided))
    return [next(found) if pair.scores else None for pair in pairs]


def _change(before: float, after: float) -> str:
    if not before or before == after:
        return ""
    if after >= 2 * before:
        return f": {after / before:,.1f} times as much"
    return f": {percent(abs(after / before - 1)).text} {'more' if after > before else 'less'}"


def _is_edited(before: Trials, after: Trials) -> bool:
    """Trials of one number are compared, since a case's variant goes by that."""
    old, new = ({t.trial: t.identity.task for t in side} for side in (before, after))
    return any(old[n] != new[n] and None not in (old[n], new[n]) for n in old.keys() & new.keys())
