"""What has to be the same for two scores to be compared, and words for what is not."""

from collections.abc import Iterator
from typing import NamedTuple

from pytest_openclaw.relay.traffic import Limits
from pytest_openclaw.results.record import Record


class Place(NamedTuple):
    """The same for all of a run's cases, unless a fixture changes it."""

    edition: str | None
    version: str | None
    driver: str
    sandbox: str
    isolation: str


class Conditions(NamedTuple):
    place: Place
    limits: tuple[float, int, float]
    judge: str | None
    judging: str | None
    """The judge's settings and criteria."""
    task: str | None
    grading: str | None


def conditions_of(record: Record) -> Conditions | None:
    if not (record.grade and (where := record.environment)):
        return None
    prints = record.fingerprints
    return Conditions(
        Place(
            record.case.edition,
            where.openclaw_version,
            where.driver,
            where.sandbox,
            where.isolation,
        ),
        limits=_as_tuple(where.limits),
        judge=record.judging.model if record.judging else None,
        judging=prints.judge if prints else None,
        task=prints.task if prints else None,
        grading=prints.grading if prints else None,
    )


def _as_tuple(limits: Limits) -> tuple[float, int, float]:
    return limits.seconds, limits.calls, limits.dollars


def place_differences(own: Place, usual: Place) -> Iterator[str]:
    for name, one, other in zip(Place._fields, own, usual, strict=True):
        if one != other:
            missing = "public" if name == "edition" else "unknown"
            word = "OpenClaw" if name == "version" else name
            yield f"{word} {one or missing}, not {other or missing}"


def differences(own: Conditions, usual: Conditions, *, same_files: bool) -> Iterator[str]:
    """`same_files` when both were made from the same case files, in different variants."""
    yield from place_differences(own.place, usual.place)
    for form, one, other in zip(
        ("{:g} s", "{} calls", "${:g}"), own.limits, usual.limits, strict=True
    ):
        if one != other:
            yield f"a limit of {form.format(one)}, not {form.format(other)}"
    # A hand-written test, which has no `grading`, can fail before it comes to ask its judge.
    if own.judge != usual.judge and (own.grading or (own.judge and usual.judge)):
        yield f"judge {own.judge or 'none'}, not {usual.judge or 'none'}"
    # Another edition has other files, and another judge other grading: once said is enough.
    elif same_files or own.place.edition != usual.place.edition:
        return
    elif own.task != usual.task:
        yield "another prompt or other files"
    elif own.judging != usual.judging:
        yield "other criteria or settings of the judge"
    elif own.grading != usual.grading:
        yield "other checks, or another release of pytest-openclaw"
