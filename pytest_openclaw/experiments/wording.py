"""A conclusion in sentences, the same in the terminal, JUnit and benchmark.md."""

from collections.abc import Callable, Iterator

from pytest_openclaw.experiments.pairs import Source
from pytest_openclaw.experiments.triggers import TriggerCounts
from pytest_openclaw.experiments.verdict import Compared, Conclusion, Means
from pytest_openclaw.relay.usage import dollars
from pytest_openclaw.results.difference import Difference, describe_limits
from pytest_openclaw.results.experiment import ExperimentInfo
from pytest_openclaw.text import counted

_LABELS: dict[Source, str] = {
    "live": "",
    "replayed": " (replayed: no model was tested)",
    "scripted": " (scripted: no model was tested)",
    "no model": " (no model took part)",
}
_MANY_TRIALS = 100


def headline(experiment: ExperimentInfo, conclusion: Conclusion) -> str:
    result = f": {conclusion.result}" if conclusion.result else ""
    return f"{experiment.skill_name}, {experiment.mode}{result}{_LABELS[conclusion.source]}"


def paragraphs(experiment: ExperimentInfo, conclusion: Conclusion) -> Iterator[list[str]]:
    """The first line of each stands over the others."""
    yield from ([problem] for problem in conclusion.problems)
    for one in conclusion.comparisons:
        yield list(_comparison(one, experiment.mode, len(conclusion.comparisons)))
    for arm, counts in conclusion.triggers.items():
        yield [f"Loading of the skill in {arm}: {_triggers(counts)}"]


def _comparison(one: Compared, mode: str, family: int) -> Iterator[str]:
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


def _change(name: str, means: Means | None, show: Callable[[float], str]) -> str | None:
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
