"""What makes an experiment an error, however few of its trials it touched."""

from collections import Counter
from collections.abc import Iterable, Iterator

from pytest_openclaw.experiments.pairs import Trials
from pytest_openclaw.results.expectations import departure
from pytest_openclaw.results.record import Record
from pytest_openclaw.text import counted, one_line


def faults(trials: Trials) -> list[str]:
    return [*_unproved(trials.records()), *_not_as_recorded(trials), *_never_passed(trials)]


def _never_passed(trials: Trials) -> Iterator[str]:
    """A part that does the wrong thing scores as the arm without it, so no comparison shows it."""
    comparisons = trials.experiment.comparisons
    for arm in dict.fromkeys(one.candidate for one in comparisons if one.must_pass):
        for case in trials.cases:
            if {record.outcome for record in trials.scored(arm, case)} == {"failed"}:
                yield f"{arm} passed no trial of {trials.name(case)}, which is written to test it."


def _not_as_recorded(trials: Trials) -> Iterator[str]:
    """A replay leaves nothing to chance, so one such trial is no noise to be averaged away."""
    for arm in trials.arms if trials.source == "replayed" else ():
        causes = [
            f"{trials.name(record.case.id)}: {cause}"
            for record in trials.records(arm)
            if (cause := departure(record))
        ]
        if causes:
            count = counted(len(causes), "trial")
            yield f"{count} of {arm} did not go as recorded. {one_line(causes[0], 600)}"


def _unproved(records: Iterable[Record]) -> Iterator[str]:
    causes = Counter(one_line(one.reason or "", 600) for one in records if one.is_unproved)
    for cause, count in causes.items():
        yield f"The treatment was not proved in {counted(count, 'trial')}: {cause}"
