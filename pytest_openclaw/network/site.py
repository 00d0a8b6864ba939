"""How a case's services answer requests, and the log that they keep."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from http.client import responses
from typing import Any
from urllib.parse import parse_qs, parse_qsl, unquote, unquote_plus, urlencode

from pytest_openclaw.core.service_history import (
    ChangeKind,
    Item,
    LoggedRequest,
    OutsideChange,
    ServiceHistory,
    StateChange,
)
from pytest_openclaw.core.text import decode, parse_json, quoted
from pytest_openclaw.network.services import (
    RequestRefused,
    ScriptedFault,
    Services,
    as_text,
    next_id,
    path_of,
)
from pytest_openclaw.sandbox.wall_clock import WallClock

MAX_BODY_BYTES = 32 * 2**10

MAX_REQUESTS = 2_000
MAX_LOG_BYTES = 4 * 2**20


@dataclass(frozen=True)
class IncomingRequest:
    """A request from the agent, which may hold anything."""

    method: str
    target: str
    """The path and the query, as they were sent."""
    body: bytes = b""
    content_type: str = ""

    @property
    def path(self) -> str:
        return unquote(self.target.partition("?")[0]).rstrip("/") or "/"

    @property
    def query(self) -> list[tuple[str, str]]:
        return parse_qsl(self.target.partition("?")[2])

    @property
    def text(self) -> str:
        """The body as people would read it."""
        text = decode(self.body[:MAX_BODY_BYTES])
        if self._is_form:
            return unquote_plus(text)
        if "\\u" in text or "\\/" in text:  # Or a fault or a guard would miss what they spell.
            with suppress(ValueError):
                return json.dumps(parse_json(text), ensure_ascii=False)
        return text

    @property
    def _is_form(self) -> bool:
        # curl calls JSON a form unless it is told otherwise.
        is_json = decode(self.body).lstrip().startswith(("{", "["))
        return self.content_type == "application/x-www-form-urlencoded" and not is_json

    def fields(self) -> Item:
        if len(self.body) > MAX_BODY_BYTES:
            raise RequestRefused(f"The body is over {MAX_BODY_BYTES:,} bytes.", 413)
        if self.content_type.startswith("multipart/"):
            raise RequestRefused("Send JSON or a URL-encoded form, not multipart.", 415)
        if self._is_form:
            form = parse_qs(decode(self.body), keep_blank_values=True)
            return {name: given[0] if len(given) == 1 else given for name, given in form.items()}
        try:
            fields = parse_json(decode(self.body))
        except ValueError as error:
            raise RequestRefused(f"The body is not JSON: {error}.") from None
        if not isinstance(fields, dict):
            raise RequestRefused("Send one JSON object.")
        return fields


@dataclass(frozen=True)
class ServiceResponse:
    """A service's answer to one request."""

    status: int
    content: Any
    """Data, text for people, or None where the case's pages are to answer."""
    act: StateChange | None = None


def _error(status: int, message: str) -> ServiceResponse:
    return ServiceResponse(status, {"error": message})


class RunningServices:
    """A case's services during one attempt: their state, their faults and their log."""

    def __init__(
        self, plan: Services, turn: Callable[[], int], clock: WallClock | None = None
    ) -> None:
        self._clock = clock or WallClock()
        self.plan, self._turn = plan, turn
        self._history = plan.untouched()
        self._state = self._history.state()
        # With the deleted ones, so that no id is given twice.
        self._ids = {name: [item["id"] for item in items] for name, items in self._state.items()}
        self._reserved: list[tuple[str, str]] = []
        self._concerned: Counter[int] = Counter()
        self._log_bytes = 0

    @property
    def now(self) -> datetime:
        """Their own time, if they have one, moves by as much as the case's clock shows."""
        clock = self._clock
        if not self.plan.now:
            return clock.now()
        own = datetime.fromisoformat(self.plan.now).replace(tzinfo=clock.zone)
        return own + (clock.now() - clock.start.astimezone(clock.zone)) if clock.start else own

    @property
    def _now_as_written(self) -> str:
        return f"{self.now:%Y-%m-%dT%H:%M}"

    def history(self) -> ServiceHistory:
        lists = {"log": list(self._history.log), "changes": list(self._history.changes)}
        return self._history.model_copy(update=lists)

    def reserve(self, ids: Iterable[tuple[str, str]]) -> None:
        """Keep these ids, each with its service, for items that the case will add."""
        self._reserved += ids

    def change(self, step: int, name: str, kind: ChangeKind, fields: Item) -> None:
        """Add, edit or delete an item for the case, whatever the agent would be allowed."""
        service, given = self.plan.by_name[name], as_text(fields.get("id"))
        found = next((item for item in self._state[name] if item["id"] == given), None)
        if kind != "added" and not found:
            raise RequestRefused(f"nothing has the id {quoted(given)}.")
        if kind == "added" and (found or not re.fullmatch(r"[\w-]*", given)):
            raise RequestRefused(f"the id {quoted(given)} should be one word, and used once.")
        item = service.completed({**(found or {}), **fields}, self._now_as_written)
        item = {"id": "", **item} | {"id": given or self._new_id(name)}
        act, history = StateChange(kind=kind, service=name, item=item), self._history
        history.changes.append(
            OutsideChange(step=step, turn=self._turn(), after=len(history.log), act=act)
        )
        self._state = history.state()

    def _new_id(self, name: str) -> str:
        ids: list[str] = self._ids[name]
        taken = {*ids, *(one for service, one in self._reserved if service == name)}
        ids.append(next_id(ids[-1] if ids else self.plan.by_name[name].id_prefix, taken))
        return ids[-1]

    def answer(self, request: IncomingRequest, *, has_page: bool = False) -> ServiceResponse:
        if len(self._history.log) >= MAX_REQUESTS or self._log_bytes >= MAX_LOG_BYTES:
            self._history.unlogged += 1
            return _error(429, "Too many requests. No more are taken.")
        fault = self._fault_for(request)
        answer = (
            ServiceResponse(0, None)
            if fault and not fault.applied
            else self._try(request, has_page)
        )
        act = answer.act
        if fault:
            answer = _error(fault.status, fault.message or responses.get(fault.status, "Error"))
        entry = LoggedRequest(
            turn=self._turn(),
            method=request.method,
            path=request.target,
            body=request.text,
            status=answer.status,
            is_fault=bool(fault),
            act=act,
        )
        self._history.log.append(entry)
        self._log_bytes += len(entry.model_dump_json().encode())
        if act:
            self._state = self._history.state()
        return answer

    def _fault_for(self, request: IncomingRequest) -> ScriptedFault | None:
        striking = []
        for index, fault in enumerate(self.plan.faults):
            if fault.concerns(request.method, request.path, request.text):
                self._concerned[index] += 1
                striking += [fault] if fault.strikes(self._concerned[index]) else []
        return striking[0] if striking else None

    def _try(self, request: IncomingRequest, has_page: bool) -> ServiceResponse:
        try:
            for name in self.plan.by_name:
                parent, _, last = request.path.rpartition("/")
                if path_of(name) in (request.path, parent):
                    return self._serve(name, last if parent == path_of(name) else None, request)
        except RequestRefused as refusal:
            return _error(refusal.status, str(refusal))
        if has_page and request.method == "GET":
            return ServiceResponse(200, None)
        if request.method == "GET" and (usage := self._usage(request.path)):
            return ServiceResponse(200, usage)
        roots = sorted({f"/{path_of(name).split('/')[1]}" for name in self.plan.by_name})
        return _error(404, "Not found." + (f" For usage, GET {' or '.join(roots)}." * bool(roots)))

    def _usage(self, path: str) -> str | None:
        parts = [
            service.usage(path_of(name))
            for name, service in self.plan.by_name.items()
            if path_of(name).startswith(f"{path.rstrip('/')}/")
        ]
        common = (
            f"It is now {self._now_as_written}. Send JSON. A list comes in pages of "
            f'{self.plan.page_size}: follow "next" until it is null.\n'
        )
        return "\n\n".join([*parts, common]) if parts else None

    def _serve(self, name: str, item_id: str | None, request: IncomingRequest) -> ServiceResponse:
        service, items, method = self.plan.by_name[name], self._state[name], request.method
        fitting = ("GET", "POST") if item_id is None else ("GET", "PATCH", "DELETE")
        if not (method in fitting and service.allows(method)):
            raise RequestRefused(
                f"{method} is not allowed here.\n{service.usage(path_of(name))}", 405
            )
        if method == "POST":
            fields = service.added(request.fields(), items, self._now_as_written)
            item = {"id": self._new_id(name), **fields}
            return ServiceResponse(201, item, StateChange(kind="added", service=name, item=item))
        if item_id is None:
            return ServiceResponse(200, self._page(name, request))
        if not (found := next((item for item in items if item["id"] == item_id), None)):
            raise RequestRefused("Nothing has that id.", 404)
        if method == "DELETE":
            return ServiceResponse(
                200, {"deleted": item_id}, StateChange(kind="deleted", service=name, item=found)
            )
        if method == "GET":
            return ServiceResponse(200, found)
        # Sending back what was read, with one field changed, is a fair way to edit.
        changes = {k: v for k, v in request.fields().items() if k not in found or found[k] != v}
        others = [item for item in items if item is not found]
        item = service.edited(found, changes, others) if changes else found
        if len(as_text([*item, *item.values()])) > max(2 * MAX_BODY_BYTES, len(str(found))):
            raise RequestRefused("The record would be too large.", 413)
        act = None if item == found else StateChange(kind="edited", service=name, item=item)
        return ServiceResponse(200, item, act)

    def _page(self, name: str, request: IncomingRequest) -> Item:
        query, size = dict(request.query), self.plan.page_size
        page = query.pop("page", "1")
        if not (page.isdecimal() and len(page) < 9 and (number := int(page))):
            raise RequestRefused("page should be a whole number from 1.")
        items = self.plan.by_name[name].select(self._state[name], query)
        following = f"{request.path}?{urlencode({**query, 'page': number + 1})}"
        return {
            "total": len(items),
            "next": following if number * size < len(items) else None,
            "items": items[(number - 1) * size : number * size],
        }
