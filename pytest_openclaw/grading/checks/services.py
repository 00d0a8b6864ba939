"""Checks on what a case's services hold, and on what the agent did to them."""

from collections.abc import Iterator
from typing import Annotated, Any, Self
from urllib.parse import unquote

from pydantic import BeforeValidator, NonNegativeInt, model_validator

from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.grade import Finding
from pytest_openclaw.core.schema import Text, problem_at
from pytest_openclaw.core.service_history import Item, ServiceHistory, show
from pytest_openclaw.core.text import one_line, suggestion
from pytest_openclaw.grading.checks.base import Check, Subject
from pytest_openclaw.grading.checks.conditions import Matcher
from pytest_openclaw.grading.checks.content import TurnChoice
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


_Field = Annotated[Matcher, BeforeValidator(_read_matcher)]
_Pattern = Annotated[dict[str, _Field], BeforeValidator(_read_pattern)]


class ServiceCheck(Check):
    """`service`: bounds on the number of matching items, changes or requests."""

    service: Text
    has: _Pattern | None = None
    added: _Pattern | None = None
    deleted: _Pattern | None = None
    touched: _Pattern | None = None
    requested: _Pattern | None = None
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
        return f"service {self.service}" + ("" if self.turn == "all" else f" in turn {self.turn}")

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
        history = subject.evidence.services
        if not history or self.service not in history.start:
            raise TrialError("the trial's evidence has nothing of that service.")
        pattern, candidates = getattr(self, self._verb), self._candidates(history)
        wanted = pattern if self.earns else {k: one.for_a_guard() for k, one in pattern.items()}
        matching = [
            item
            for item in candidates
            if self._fits(item, wanted) and not any(self._fits(item, one) for one in self.unless)
        ]
        wording = _WORDING[self._verb] + (f" with {_describe(pattern)}" if pattern else "")
        wording += "".join(f", unless {_describe(other)}" for other in self.unless)
        found = f"{len(matching)}: {_show(matching)}" if matching else "none"
        if self._least:
            near = f"none, among: {_show(candidates)}" if candidates and not matching else found
            expected = f"at least {self._least} {wording}"
            yield Finding(holds=len(matching) >= self._least, expected=expected, found=near)
        if self.max is not None:
            # Filling the log must not be a way around a guard.
            is_unseen = self._verb == "requested" and history.unlogged > 0
            yield Finding(
                holds=len(matching) <= self.max and not is_unseen,
                expected=f"{f'at most {self.max}' if self.max else 'none'} {wording}",
                found="more requests than the log holds" if is_unseen else found,
                guard=True,
            )

    def _candidates(self, history: ServiceHistory) -> list[Item]:
        turn, verb = None if self.turn == "all" else self.turn, self._verb
        if verb == "has":
            return history.state(turn)[self.service]
        if verb == "requested":
            root = f"{path_of(self.service)}/"
            return [
                {**request.model_dump(include={*_REQUEST_FIELDS}), "path": unquote(request.path)}
                for request in history.log
                if turn in (None, request.turn)
                and f"{IncomingRequest(request.method, request.path).path}/".startswith(root)
            ]
        acts = [act for act in history.acts(turn) if act.service == self.service]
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


def _show(items: list[Item]) -> str:
    """The latest, since those are the agent's."""
    shown = "; ".join(one_line(show(item), 400) for item in items[-_ITEMS_SHOWN:])
    return shown + (f"; and {more} more" if (more := len(items) - _ITEMS_SHOWN) > 0 else "")
