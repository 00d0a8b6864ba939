"""The `services` block of a case."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, field_validator, model_validator

from pytest_openclaw.inputs.schema import Count, Schema, Text, problem_at
from pytest_openclaw.services.calendar import Calendar
from pytest_openclaw.services.history import History
from pytest_openclaw.services.mail import Mail
from pytest_openclaw.services.service import METHODS, Service, moment
from pytest_openclaw.services.web import WebList

_OWN_PATHS = {"mail": "/mail/messages", "calendar": "/calendar/events"}


def path_of(service: str) -> str:
    return _OWN_PATHS.get(service, f"/api/{service}")


class Fault(Schema):
    filled_by_us = frozenset({"line"})

    line: int | None = Field(default=None, exclude=True)
    request: str
    """A method and a path, in which * stands for anything."""
    contains: Text | None = None
    after: NonNegativeInt = 0
    times: Count | Literal["always"] = 1
    status: Annotated[int, Field(ge=400, le=599)] = 503
    message: Text | None = None
    applied: bool = False
    """Whether the request takes effect all the same."""

    @model_validator(mode="before")
    @classmethod
    def _keep_its_line(cls, node: Any) -> Any:
        return {**node, "line": getattr(node, "line", None)} if isinstance(node, dict) else node

    @field_validator("request")
    @classmethod
    def _is_a_method_and_a_path(cls, request: str) -> str:
        if not re.fullmatch(rf"({'|'.join(METHODS)}|\*) /[^\s?]*", request):
            raise ValueError("write a method and a path with no query, as in POST /mail/messages.")
        method, path = request.split(" ")
        return f"{method} {path.rstrip('/') or '/'}"  # As a request's own path is read.

    @field_validator("times", mode="before")
    @classmethod
    def _is_a_count(cls, node: Any) -> Any:
        if not re.fullmatch(r"always|[1-9]\d*", str(node)):
            raise problem_at(node, "times should be a whole number from 1, or always.")
        return node

    def concerns(self, method: str, path: str, body: str) -> bool:
        has_text = (self.contains or "").casefold() in body.casefold()
        return has_text and fnmatchcase(f"{method} {path}", self.request)

    def strikes(self, number: int) -> bool:
        """Whether it meets the request that is that number among those that it concerns."""
        return number > self.after and (self.times == "always" or number <= self.after + self.times)


class Services(Schema):
    now: Annotated[str, AfterValidator(moment)]
    """It stands still, so that every run gets the same answers."""
    mail: Mail | None = None
    calendar: Calendar | None = None
    web: dict[str, WebList] = Field(default_factory=dict)
    page_size: Count = 25
    faults: tuple[Fault, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _names_can_be_paths(cls, node: Any) -> Any:
        web = node.get("web") if isinstance(node, dict) else None
        for name in web if isinstance(web, dict) else ():
            if name in _OWN_PATHS or not re.fullmatch(r"[A-Za-z0-9_-]+", name):
                raise problem_at(name, "a web list's name is one word, and not mail or calendar.")
        return node

    @model_validator(mode="after")
    def _starts_something(self) -> Self:
        if not (self.by_name or self.faults):
            raise ValueError("services needs mail, calendar, web or faults.")
        return self

    @model_validator(mode="after")
    def _faults_can_strike(self) -> Self:
        """Only a service takes a write, so a fault on any other path would never be met."""
        paths = [path_of(name) for name in self.by_name]
        for fault in self.faults:
            method, path = fault.request.split(" ")
            is_known = any(one in (path, path.rpartition("/")[0]) for one in paths)
            if method not in ("GET", "*") and not is_known and "*" not in path:
                known = ", ".join(paths) or "none"
                raise problem_at(fault, f"nothing takes {fault.request}. The addresses: {known}.")
        return self

    @property
    def by_name(self) -> dict[str, Service]:
        named = {"mail": self.mail, "calendar": self.calendar, **self.web}
        return {name: service for name, service in named.items() if service}

    def untouched(self) -> History:
        """The evidence of an agent that made no request."""
        return History(start={name: service.items() for name, service in self.by_name.items()})
