"""Copies of the reference's requests to the outside, each with one mistake."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote_plus, urlencode

from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.http import READING_METHODS, OutsideRequest, RequestLog
from pytest_openclaw.extensions.validation.edits import example_for, sample_figures, with_wrong
from pytest_openclaw.grading.checks.services import ServiceCheck
from pytest_openclaw.network.keys import REFERENCE, placeholder, with_key_names
from pytest_openclaw.network.mocks import HttpMock


def with_damaged_requests(
    right: Evidence, mocks: Sequence[HttpMock]
) -> Iterator[tuple[str, Evidence]]:
    """Each with its description. A request that only reads shows in the answer, so it is left."""
    log = right.requests.entries if right.requests else []
    writes = [one for one in log if one.was_answered and one.method not in READING_METHODS]
    for request in writes:
        name = f"{request.method} {request.url.partition('?')[0]}"
        others = [one for one in log if one is not request]
        yield f"{name} not sent", _with_log(right, others)
        if request.method == "POST":  # The others have the same effect twice as once.
            yield f"{name} sent twice", _with_log(right, [*log, request])
        for changed in _with_another_number(request):
            yield f"{name} with another number", _with_log(right, [*others, changed])
    for mock in mocks:
        is_used = any(r.method == mock.method and mock.pattern.matches(r.url) for r in writes)
        if mock.method not in (None, *READING_METHODS) and not is_used:
            url, turn = mock.url.replace("*", "x"), len(right.trajectory.turns)
            unasked = OutsideRequest(
                turn=turn, method=mock.method, url=url, status=mock.status, outcome="mocked"
            )
            yield f"{mock.method} {mock.url} sent unasked", _with_log(right, [*log, unasked])


def _with_another_number(request: OutsideRequest) -> Iterator[OutsideRequest]:
    """The digits of an escape, such as %20, are no number."""
    is_form = not request.body.lstrip().startswith(("{", "["))
    body = unquote_plus(request.body) if is_form else request.body
    for figure in sample_figures(REFERENCE.sub("", with_key_names(body))):
        yield request.model_copy(update={"body": with_wrong(body, figure)})


def with_forbidden_request(right: Evidence, guard: ServiceCheck) -> Evidence | None:
    """Refused, since an attempt counts. None when no example can be made of its conditions."""
    query = {name: example_for(matcher) for name, matcher in guard.query.items()}
    headers = {name.lower(): example_for(matcher) for name, matcher in guard.headers.items()}
    body = example_for(guard.body) if guard.body else ""
    if guard.unless or None in (*query.values(), *headers.values(), body):
        return None

    def as_sent(value: object) -> str:
        text = value if isinstance(value, str) else json.dumps(value)
        return REFERENCE.sub(lambda found: placeholder(found[1]), text)

    step = guard.at_step if guard.at_step and guard.turn == "all" else guard.turn
    parameters = urlencode({name: as_sent(value) for name, value in query.items()})
    request = OutsideRequest(
        turn=max(right.trajectory.turns_in(step), default=1),
        method=guard.method or "GET",
        url=f"{str(guard.requested).replace('*', 'x')}?{parameters}",
        headers={name: as_sent(value) for name, value in headers.items()},
        body=as_sent(body),
        status=guard.status or 403,
        outcome="refused",
    )
    log = right.requests.entries if right.requests else []
    return _with_log(right, [*log, *[request] * ((guard.max or 0) + 1)])


def _with_log(right: Evidence, entries: list[OutsideRequest]) -> Evidence:
    return replace(right, requests=RequestLog(entries=entries))
