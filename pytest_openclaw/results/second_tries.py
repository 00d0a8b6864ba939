"""Reruns of only what had failed, as with --lf. Pooled, they would be a kind of best-of."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pytest_openclaw.results.summary import Summary

SECOND_TRY = "a second try of only cases that had failed"


def second_tries(trials: Iterable[Summary]) -> Iterator[Summary]:
    """Among one contestant's trials. One that fills a gap, as after an error, is a first try."""
    runs = defaultdict(list)
    for one in trials:
        runs[one.ran_in].append(one)
    last: dict[tuple[str, int], Summary] = {}
    for _, own in sorted(runs.items()):
        scored = {(one.case.id, one.trial): one for one in own if one.is_scored}
        again = scored.keys() & last.keys()
        failed = {case for (case, _), one in last.items() if one.outcome == "failed"}
        sources = {last[slot].ran_in for slot in again}
        passed = {s for s, one in last.items() if one.outcome == "passed" and one.ran_in in sources}
        spares_a_pass = passed - {(one.case.id, one.trial) for one in own}
        if spares_a_pass and {case for case, _ in again} <= failed:
            yield from map(scored.pop, again)
        last |= scored
