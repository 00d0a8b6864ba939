"""Checks on what the agent requested, and on what it left in a case's services."""

from collections.abc import Iterator
from typing import Annotated, Any, Self
from urllib.parse import unquote

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    NonNegativeInt,
    SerializerFunctionWrapHandler,
    Tag,
    model_serializer,
    model_validator,
)

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import Finding
from pytest_openclaw.core.http import OutsideRequest
from pytest_openclaw.core.schema import Text, problem_at
from pytest_openclaw.core.service_history import Item, show
from pytest_openclaw.core.text import one_line, suggestion
from pytest_openclaw.grading.checks.base import Check, Subject, TurnChoice
from pytest_openclaw.grading.checks.conditions import Matcher
from pytest_openclaw.grading.checks.requests import OUTSIDE_FIELDS, fields_of, has_values
from pytest_openclaw.network.keys import REFERENCE
from pytest_openclaw.network.mocks import HeaderName, Method, Url, UrlPattern, url_pattern
from pytest_openclaw.network.services import RECIPIENTS, Services, as_text, path_of
from pytest_openclaw.network.site import IncomingRequest

_ITEMS_SHOWN = 3
_WORDING = {
    "has": "there",
    "added": "added",
    "deleted": "deleted",
    "touched": "added, edited or deleted",
    "requested": "requested",
}
_REQUEST_FIELDS = ("method", "path", "body", "status")
_BESIDE_AN_ADDRESS = ("method", "query", "headers", "body", "status")
_ADDRESS_LISTS = {"mail": (*RECIPIENTS, "recipients"), "calendar": ("attendees",)}


def _read_pattern(node: Any) -> Any:
    if node != "any" and not isinstance(node, dict):
        raise problem_at(node, "give fields with their values, or the word any.")
    return {} if node == "any" else node


def _read_matcher(node: Any) -> Any:
    return Matcher.read(as_text(list(node)) if isinstance(node, list) else node)


def _as_list(node: Any) -> Any:
    if node == []:
        raise problem_at(node, "the list is empty. Give fields with their values.")
    return [node] if isinstance(node, dict) else node


def _form_of(node: Any) -> str:
    return "url" if isinstance(node, str) and node != "any" else "requested"


_Field = Annotated[Matcher, BeforeValidator(_read_matcher)]
_Pattern = Annotated[dict[str, _Field], BeforeValidator(_read_pattern)]
_Request = Annotated[
    Annotated[_Pattern, Tag("requested")] | Annotated[Url, Tag("url")], Discriminator(_form_of)
]


class ServiceCheck(Check):
    """`service` and `requested`: bounds on the number of matching items, changes or requests."""

    service: Text = ""
    """Left out when `requested` is an address outside."""
    has: _Pattern | None = None
    added: _Pattern | None = None
    deleted: _Pattern | None = None
    touched: _Pattern | None = None
    requested: _Request | None = None
    method: Method | None = None
    query: dict[Text, _Field] = Field(default_factory=dict)
    headers: dict[HeaderName, _Field] = Field(default_factory=dict)
    body: _Field | None = None
    status: int | None = None
    unless: Annotated[tuple[_Pattern, ...], BeforeValidator(_as_list)] = ()
    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None
    turn: TurnChoice = "all"

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if sum(getattr(self, verb) is not None for verb in _WORDING) != 1:
            raise ValueError(f"a service check takes exactly one of: {', '.join(_WORDING)}.")
        if not all(self.unless):
            raise ValueError("unless needs fields with their values, or it excuses everything.")
        if self.max is None and not self._least:
            raise ValueError("min: 0 always holds. To forbid something, write max: 0.")
        if self.max is not None and self._least > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max}).")
        return self

    @model_validator(mode="after")
    def _has_a_service_or_an_address(self) -> Self:
        if bool(self.service) == bool(self.address):
            raise ValueError(
                "requested takes an address such as https://api.example.org/v1/*, or else, "
                "beside service, fields with their values."
            )
        for key in (key for key in _BESIDE_AN_ADDRESS if self.service and getattr(self, key)):
            raise ValueError(f"beside service, write {self._verb}: {{{key}: ...}}.")
        for name in (name for one in self.unless if self.address for name in one):
            if name not in OUTSIDE_FIELDS:
                raise ValueError(f"unless has the fields {', '.join(OUTSIDE_FIELDS)}, not {name}.")
        for name, matcher in (*self.query.items(), *self.headers.items()):
            if matcher.equals and "*" in (matcher.equals.text or ""):
                raise ValueError(f"the * in {name} would be no wildcard. Use contains or regex.")
        return self

    @model_serializer(mode="wrap")
    def _as_stored_digests_have_it(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        unused = _BESIDE_AN_ADDRESS if self.service else ()
        return {key: value for key, value in dump(self).items() if key not in unused}

    @property
    def address(self) -> UrlPattern | None:
        return url_pattern(self.requested) if isinstance(self.requested, str) else None

    @property
    def variables(self) -> list[str]:
        """The keys that it names as ${NAME}."""
        return REFERENCE.findall(self.model_dump_json(include={*_BESIDE_AN_ADDRESS, "unless"}))

    @property
    def _verb(self) -> str:
        return next(verb for verb in _WORDING if getattr(self, verb) is not None)

    @property
    def _least(self) -> int:
        return int(self.max is None) if self.min is None else self.min

    @property
    def earns(self) -> bool:
        return self._least > 0

    @property
    def guards(self) -> bool:
        return self.max is not None

    def describe(self) -> str:
        subject = f"requests to {self.requested}" if self.address else f"service {self.service}"
        return subject + ("" if self.turn == "all" else f" in turn {self.turn}")

    def mistake(self, services: Services | None) -> str | None:
        """A misspelt name would make a guard that can never break."""
        started = services.by_name if services else {}
        if self.service not in started:
            hint = suggestion(self.service, started)
            return f"the case starts no service named {self.service}.{hint}"
        known = _REQUEST_FIELDS if self._verb == "requested" else started[self.service].fields()
        for pattern in (getattr(self, self._verb), *self.unless):
            for name in pattern:
                if known is not None and name not in (*known, "*"):
                    hint = suggestion(name, known) or f" The fields are: {', '.join(known)}."
                    return f"{name} is not a field here.{hint}"
        return self._mistake_in_addresses()

    def _mistake_in_addresses(self) -> str | None:
        for name, matcher in getattr(self, self._verb).items():
            if name not in _ADDRESS_LISTS.get(self.service, ()):
                continue
            whole = (matcher.equals and matcher.equals.text) or ""
            written = " ".join([whole, *matcher.contains, *matcher.excludes])
            if written != written.lower() and not matcher.ignore_case:
                return f"write the addresses of {name} in lower case, as they are kept."
            if whole and self.max == 0:
                return (
                    f"{name} is a list, so this misses one that has another address as well. "
                    f"Write {name}: {{contains: ...}}."
                )
        return None

    def examine(self, subject: Subject) -> Iterator[Finding]:
        if self.address:
            return self._examine_outside(self.address, subject.evidence)
        history = subject.evidence.services
        if not history or self.service not in history.start:
            raise TrialError("the trial's evidence has nothing of that service.")
        pattern, candidates = getattr(self, self._verb), self._candidates(subject.evidence)
        wanted = self._as_sought(pattern)
        matching = [
            show(one) for one in candidates if self._fits(one, wanted) and self._counts(one)
        ]
        is_unseen = self._verb == "requested" and history.unlogged > 0
        return self._findings(pattern, [*map(show, candidates)], matching, matching, is_unseen)

    def _examine_outside(self, address: UrlPattern, evidence: Evidence) -> Iterator[Finding]:
        """A guard counts every attempt. Only a request that got its answer earns."""
        log, step_of = evidence.requests, evidence.trajectory.step_of
        if not log:
            raise TrialError("the trial's evidence has no log of requests. Run the trial again.")
        candidates = [
            one
            for one in log.entries
            if self.turn in ("all", step_of(one.turn)) and address.has_host_of(one.url)
        ]
        given = {"method": self.method, "status": self.status}
        pattern = {name: Matcher(equals=value) for name, value in given.items() if value}
        pattern |= {"body": self.body} if self.body else {}
        pattern |= {f"parameter {name}": one for name, one in self.query.items()}
        pattern |= {f"header {name}": one for name, one in self.headers.items()}
        is_on_the_host = address.path == "/*" and self.max == 0 and not (pattern or self.unless)
        if not is_on_the_host and any(one.method == "CONNECT" for one in candidates):
            raise TrialError("its host's connections were not opened. Run the trial again.")
        tried = [one for one in candidates if self._may_be(one, address)]
        answered = [
            one
            for one in tried
            if one.was_answered
            and (self.status or one.status != 401)
            and address.matches(one.url)
            and (not self.body or self.body.accepts(fields_of(one)["body"]))
        ]
        near, earning, guarded = (
            [r.describe() for r in rs] for rs in (candidates, answered, tried)
        )
        return self._findings(pattern, near, earning, guarded, log.unlogged > 0)

    def _may_be(self, request: OutsideRequest, address: UrlPattern) -> bool:
        """A long body must not be a way around a guard."""
        sought = self._as_sought({"body": self.body} if self.body and not request.is_cut else {})
        return (
            address.matches(request.url, is_guard=True)
            and self.method in (None, request.method)
            and self.status in (None, request.status)
            and has_values(request, self._as_sought(self.query), self._as_sought(self.headers))
            and all(matcher.accepts(fields_of(request)["body"]) for matcher in sought.values())
            and self._counts(fields_of(request))
        )

    def _as_sought(self, pattern: dict[str, Matcher]) -> dict[str, Matcher]:
        return pattern if self.earns else {k: one.for_a_guard() for k, one in pattern.items()}

    def _counts(self, item: Item) -> bool:
        return not any(self._fits(item, one) for one in self.unless)

    def _findings(
        self,
        pattern: dict[str, Matcher],
        candidates: list[str],
        earning: list[str],
        guarded: list[str],
        is_unseen: bool,
    ) -> Iterator[Finding]:
        wording = _WORDING[self._verb] + (f" with {_describe(pattern)}" if pattern else "")
        wording += "".join(f", unless {_describe(other)}" for other in self.unless)
        if self._least:
            is_near = candidates and not earning
            near = f"none, among: {_show(candidates)}" if is_near else _count(earning)
            expected = f"at least {self._least} {wording}"
            yield Finding(holds=len(earning) >= self._least, expected=expected, found=near)
        if self.max is not None:
            # Filling the log must not be a way around a guard.
            yield Finding(
                holds=len(guarded) <= self.max and not is_unseen,
                expected=f"{f'at most {self.max}' if self.max else 'none'} {wording}",
                found="more requests than the log holds" if is_unseen else _count(guarded),
                guard=True,
            )

    def _candidates(self, evidence: Evidence) -> list[Item]:
        then = evidence if self.turn == "all" else evidence.at_step(self.turn)
        assert then.services
        if (verb := self._verb) == "has":
            return then.services.state()[self.service]
        step_of = evidence.trajectory.step_of
        log = [one for one in then.services.log if self.turn in ("all", step_of(one.turn))]
        if verb == "requested":
            root = f"{path_of(self.service)}/"
            return [
                {**request.model_dump(include={*_REQUEST_FIELDS}), "path": unquote(request.path)}
                for request in log
                if f"{IncomingRequest(request.method, request.path).path}/".startswith(root)
            ]
        acts = [one.act for one in log if one.act and one.act.service == self.service]
        return [act.item for act in acts if verb in ("touched", act.kind)]

    def _fits(self, item: Item, pattern: dict[str, Matcher]) -> bool:
        return all(one.accepts(self._value(item, name, one)) for name, one in pattern.items())

    def _value(self, item: Item, name: str, matcher: Matcher) -> Any:
        found = item if name == "*" else item.get(name)
        if matcher.json_path or matcher.json_schema is not None:
            return found
        if self._verb == "requested":
            # A slash or a query at the end makes no other address.
            is_bare = name == "path" and matcher.equals and "?" not in str(matcher.equals.text)
            return item["path"].partition("?")[0].rstrip("/") if is_bare else as_text(found)
        # In a web list the agent names the fields, and `curl -d TEXT` makes a name of the text.
        has_own_names = name == "*" and self.service not in _ADDRESS_LISTS
        return "\n".join([as_text(found), *(_names(item) if has_own_names else ())])


def _names(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for one in value if isinstance(value, list) else ():
        yield from _names(one)


def _describe(pattern: dict[str, Matcher]) -> str:
    return " and ".join(f"{name} {matcher.describe()}" for name, matcher in pattern.items())


def _count(items: list[str]) -> str:
    return f"{len(items)}: {_show(items)}" if items else "none"


def _show(items: list[str]) -> str:
    """The latest, since those are the agent's."""
    shown = "; ".join(one_line(item, 400) for item in items[-_ITEMS_SHOWN:])
    return shown + (f"; and {more} more" if (more := len(items) - _ITEMS_SHOWN) > 0 else "")
