"""What the author should know besides the verdict, and what to improve."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean

from pytest_openclaw.experiments.pairs import Trials
from pytest_openclaw.experiments.verdict import Conclusion
from pytest_openclaw.results.expectations import expectations
from pytest_openclaw.results.experiment import Comparison
from pytest_openclaw.text import counted, one_line, quoted

Tally = dict[tuple[str, int], dict[str, list[bool]]]
"""By an assertion's text and which of that text it is, then by arm: whether each trial held it."""


def notes(trials: Trials) -> list[str]:
    return [*trials.experiment.notes, *_on_the_set_up(trials), *_on_lost_trials(trials)]


def _on_the_set_up(trials: Trials) -> Iterator[str]:
    if trials.experiment.is_smoke:
        yield "A smoke run shows that the arms run, and little about how they compare."
    if drafted := sum("model-written" in trials.manifest.cases[c].tags for c in trials.cases):
        yield f"A model wrote {drafted} of the {counted(len(trials.cases), 'eval')}."
    if trials.manifest.requires_better and not trials.experiment.comparisons:
        yield "--openclaw-require-better does nothing here, since no arms are compared."


def _on_lost_trials(trials: Trials) -> Iterator[str]:
    for arm in trials.arms:
        lost = [one for one in trials.records(arm) if not (one.grade or one.is_unproved)]
        for outcome, word in (("error", "ended in an error"), ("skipped", "skipped")):
            reasons = Counter(one.reason or "" for one in lost if one.outcome == outcome)
            for reason, _ in reasons.most_common(1):
                count = counted(reasons.total(), "trial")
                such = ", such as" if len(reasons) > 1 else ""
                yield f"{arm}: {count} {word}{such}: {one_line(reason, 200)}"


def advice(trials: Trials, conclusion: Conclusion) -> list[str]:
    """The most pressing first. Arms that were not what they stand for tell nothing."""
    if conclusion.problems:
        return []
    comparisons = trials.experiment.comparisons
    tallies = {case: _tally(trials, case) for case in trials.cases}
    return [
        *_misfires(trials, conclusion),
        *(line for one in comparisons for line in _weaker_assertions(trials, one, tallies)),
        *(_alike(trials, tallies) if comparisons else ()),
    ]


def _misfires(trials: Trials, conclusion: Conclusion) -> Iterator[str]:
    for arm in conclusion.triggers:
        for wanted, fault, cure in (
            (True, "did not load", "Add these requests' words to its description."),
            (False, "wrongly loaded", "Say in its description what it is not for."),
        ):
            if names := [
                trials.name(case)
                for case in trials.cases
                if trials.experiment.evals[case].should_trigger is wanted
                and any(one.skill_loaded is (not wanted) for one in trials.counted(arm, case))
            ]:
                yield f"{arm} {fault} the skill for {', '.join(names)}. {cure}"


def _tally(trials: Trials, case: str) -> Tally:
    tally: Tally = defaultdict(lambda: defaultdict(list))
    for arm in trials.arms:
        for record in trials.counted(arm, case):
            repeats: Counter[str] = Counter()
            for one in expectations(record):
                repeats[one.text] += 1
                tally[one.text, repeats[one.text]][arm].append(one.passed)
    return tally


def _weaker_assertions(
    trials: Trials, which: Comparison, tallies: dict[str, Tally]
) -> Iterator[str]:
    for case, tally in tallies.items():
        for (text, _), held in tally.items():
            ours, theirs = held.get(which.candidate), held.get(which.control)
            if ours and theirs and fmean(ours) < fmean(theirs):
                yield (
                    f"{trials.name(case)}: {quoted(text, 200)} held in {sum(ours)} of {len(ours)} "
                    f"trials of {which.candidate}, and {sum(theirs)} of {len(theirs)} of "
                    f"{which.control}."
                )


def _alike(trials: Trials, tallies: dict[str, Tally]) -> Iterator[str]:
    for outcome, what in (
        (False, "failed in every trial of every arm. Is it fair, and can it be checked?"),
        (True, "held in every trial of every arm, so it does not tell them apart."),
    ):
        for case, tally in tallies.items():
            for (text, _), held in tally.items():
                if len(held) > 1 and {one for own in held.values() for one in own} == {outcome}:
                    yield f"{trials.name(case)}: {quoted(text, 200)} {what}"
