"""A verdict in sentences, with notes and advice, for the terminal, JUnit and benchmark.md."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean

from pytest_openclaw.core.record import ArmPair, ExperimentInfo
from pytest_openclaw.core.text import counted, one_line, quoted
from pytest_openclaw.core.usage import dollars
from pytest_openclaw.extensions.experiments.verdict import (
    ArmComparison,
    ArmMeans,
    ExperimentRecords,
    ExperimentVerdict,
    Source,
    TriggerCounts,
)
from pytest_openclaw.results.significance import Difference, describe_limits
from pytest_openclaw.results.summary import expectations

_LABELS: dict[Source, str] = {
    "live": "",
    "replayed": " (replayed: no model was tested)",
    "manual": " (manual: no model was tested)",
    "scripted": " (scripted: no model was tested)",
    "no model": " (no model took part)",
}
_MANY_TRIALS = 100

Tally = dict[tuple[str, int], dict[str, list[bool]]]
"""By an assertion's text and which of that text it is, then by arm: whether each trial held it."""


def headline(experiment: ExperimentInfo, verdict: ExperimentVerdict) -> str:
    result = f": {verdict.result}" if verdict.result else ""
    return f"{experiment.skill_name}, {experiment.mode}{result}{_LABELS[verdict.source]}"


def paragraphs(experiment: ExperimentInfo, verdict: ExperimentVerdict) -> Iterator[list[str]]:
    """The first line of each stands over the others."""
    yield from ([problem] for problem in verdict.problems)
    for one in verdict.comparisons:
        yield list(_comparison(one, experiment.mode, len(verdict.comparisons)))
    for arm, counts in verdict.triggers.items():
        yield [f"Loading of the skill in {arm}: {_triggers(counts)}"]


def _comparison(one: ArmComparison, mode: str, family: int) -> Iterator[str]:
    pairs = f"{one.pairs} of {counted(one.planned_pairs, 'pair')} scored"
    yield f"{one.candidate} against {one.control}: {one.result} ({pairs})"
    yield from one.problems
    if not ((test := one.test) and one.score):
        return
    yield (
        f"Score {one.score.candidate:.2f} against {one.score.control:.2f}: "
        f"{signed(test.difference)}{_certainty(test, family)}."
    )
    if one.collapsed:
        verb = "is" if len(one.collapsed) == 1 else "are each"
        yield f"{', '.join(one.collapsed)} {verb} worse taken alone."
    if mode == "adversarial":
        yield f"Degradation, clean less perturbed: {signed(-test.difference)}."
    changes = [
        _change("tokens", one.tokens, "{:,.0f}".format),
        _change("cost", one.cost, dollars) if one.cost else "cost unknown",
        _change("time", one.seconds, "{:.1f} s".format),
    ]
    if any(changes):
        yield f"For one trial: {'; '.join(filter(None, changes))}."
    if test.could_miss:
        yield describe_limits(test, "eval")
    if test.method == "deterministic":
        yield "Nothing here is left to chance, so any eval that fell is taken as a real fall."
    elif test.more_trials and test.more_trials > _MANY_TRIALS:
        yield f"A difference this small would take over {_MANY_TRIALS} more trials to settle."
    elif test.more_trials:
        more = counted(test.more_trials, "more trial")
        yield f"About {more} of each eval would settle a difference of this size."
    elif test.verdict == "inconclusive":
        yield "No difference was seen. More trials would narrow the interval."


def _certainty(test: Difference, family: int) -> str:
    if test.interval is None or test.p_value is None:
        return ""
    low, high = map(signed, test.interval)
    p = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3g}"
    corrected = f", both corrected for {family} comparisons" if family > 1 else ""
    return f" (95% interval {low} to {high}, {p}{corrected})"


def signed(value: float) -> str:
    """Only 0 is shown as 0, since the side of it that a bound lies on is the verdict."""
    return f"{value:+.1g}" if 0 < abs(value) < 0.005 else f"{value or 0:+.2f}"


def _change(name: str, means: ArmMeans | None, show: Callable[[float], str]) -> str | None:
    if not (means and (means.candidate or means.control)):
        return None
    share = f" ({round(100 * means.candidate / means.control) - 100:+}%)" if means.control else ""
    return f"{name} {show(means.candidate)} against {show(means.control)}{share}"


def _triggers(counts: TriggerCounts) -> str:
    return (
        f"TP {counts.tp}, FP {counts.fp}, TN {counts.tn}, FN {counts.fn}; "
        f"precision {share(counts.precision)}, recall {share(counts.recall)}, "
        f"F1 {share(counts.f1)}."
    )


def share(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.2f}"


def notes(trials: ExperimentRecords) -> list[str]:
    return [*trials.experiment.notes, *_setup_notes(trials), *_lost_trial_notes(trials)]


def _setup_notes(trials: ExperimentRecords) -> Iterator[str]:
    if trials.experiment.is_smoke:
        yield "A smoke run shows that the arms run, and little about how they compare."
    if drafted := sum("model-written" in trials.manifest.cases[c].tags for c in trials.cases):
        yield f"A model wrote {drafted} of the {counted(len(trials.cases), 'eval')}."
    if trials.manifest.requires_better and not trials.experiment.comparisons:
        yield "--openclaw-require-better does nothing here, since no arms are compared."


def _lost_trial_notes(trials: ExperimentRecords) -> Iterator[str]:
    for arm in trials.arms:
        lost = [one for one in trials.records(arm) if not (one.grade or one.is_unproved)]
        for outcome, word in (("error", "ended in an error"), ("skipped", "skipped")):
            reasons = Counter(one.reason or "" for one in lost if one.outcome == outcome)
            for reason, _ in reasons.most_common(1):
                count = counted(reasons.total(), "trial")
                such = ", such as" if len(reasons) > 1 else ""
                yield f"{arm}: {count} {word}{such}: {one_line(reason, 200)}"


def advice(trials: ExperimentRecords, verdict: ExperimentVerdict) -> list[str]:
    """The most pressing first. Arms that were not what they stand for tell nothing."""
    if verdict.problems:
        return []
    comparisons = trials.experiment.comparisons
    tallies = {case: _tally(trials, case) for case in trials.cases}
    return [
        *_trigger_mistakes(trials, verdict),
        *(line for one in comparisons for line in _weaker_assertions(trials, one, tallies)),
        *(_uninformative_assertions(trials, tallies) if comparisons else ()),
    ]


def _trigger_mistakes(trials: ExperimentRecords, verdict: ExperimentVerdict) -> Iterator[str]:
    for arm in verdict.triggers:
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


def _tally(trials: ExperimentRecords, case: str) -> Tally:
    tally: Tally = defaultdict(lambda: defaultdict(list))
    for arm in trials.arms:
        for record in trials.counted(arm, case):
            repeats: Counter[str] = Counter()
            for one in expectations(record):
                repeats[one.text] += 1
                tally[one.text, repeats[one.text]][arm].append(one.passed)
    return tally


def _weaker_assertions(
    trials: ExperimentRecords, which: ArmPair, tallies: dict[str, Tally]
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


def _uninformative_assertions(
    trials: ExperimentRecords, tallies: dict[str, Tally]
) -> Iterator[str]:
    for outcome, what in (
        (False, "failed in every trial of every arm. Is it fair, and can it be checked?"),
        (True, "held in every trial of every arm, so it does not tell them apart."),
    ):
        for case, tally in tallies.items():
            for (text, _), held in tally.items():
                if len(held) > 1 and {one for own in held.values() for one in own} == {outcome}:
                    yield f"{trials.name(case)}: {quoted(text, 200)} {what}"
