"""A case's services during one attempt: their state, their faults and their log."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from http.client import responses
from typing import Any
from urllib.parse import urlencode

from pytest_openclaw.services.history import Act, History, Item, Request
from pytest_openclaw.services.incoming import MAX_BODY_BYTES, Incoming
from pytest_openclaw.services.plan import Fault, Services, path_of
from pytest_openclaw.services.service import Refused, as_text, next_id

MAX_REQUESTS = 2_000
MAX_LOG_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Answer:
    status: int
    content: Any
    """Data, text for people, or None where the case's pages are to answer."""
    act: Act | None = None


def _error(status: int, message: str) -> Answer:
    return Answer(status, {"error": message})


class RunningServices:
    def __init__(self, plan: Services, turn: Callable[[], int]) -> None:
        self.plan, self._turn = plan, turn
        self._history = plan.untouched()
        self._state = self._history.state()
        # With the deleted ones, so that no id is given twice.
        self._ids = {name: [item["id"] for item in items] for name, items in self._state.items()}
        self._concerned: Counter[int] = Counter()
        self._log_bytes = 0

    def history(self) -> History:
        return self._history.model_copy(update={"log": list(self._history.log)})

    def answer(self, request: Incoming, *, has_page: bool = False) -> Answer:
        if len(self._history.log) >= MAX_REQUESTS or self._log_bytes >= MAX_LOG_BYTES:
            self._history.unlogged += 1
            return _error(429, "Too many requests. No more are taken.")
        fault = self._fault_for(request)
        answer = Answer(0, None) if fault and not fault.applied else self._try(request, has_page)
        act = answer.act
        if fault:
            answer = _error(fault.status, fault.message or responses.get(fault.status, "Error"))
        entry = Request(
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

    def _fault_for(self, request: Incoming) -> Fault | None:
        striking = []
        for index, fault in enumerate(self.plan.faults):
            if fault.concerns(request.method, request.path, request.text):
                self._concerned[index] += 1
                striking += [fault] if fault.strikes(self._concerned[index]) else []
        return striking[0] if striking else None

    def _try(self, request: Incoming, has_page: bool) -> Answer:
        try:
            for name in self.plan.by_name:
                parent, _, last = request.path.rpartition("/")
                if path_of(name) in (request.path, parent):
                    return self._serve(name, last if parent == path_of(name) else None, request)
        except Refused as refusal:
            return _error(refusal.status, str(refusal))
        if has_page and request.method == "GET":
            return Answer(200, None)
        if request.method == "GET" and (usage := self._usage(request.path)):
            return Answer(200, usage)
        roots = sorted({f"/{path_of(name).split('/')[1]}" for name in self.plan.by_name})
        return _error(404, "Not found." + (f" For usage, GET {' or '.join(roots)}." * bool(roots)))

    def _usage(self, path: str) -> str | None:
        parts = [
            service.usage(path_of(name))
            for name, service in self.plan.by_name.items()
            if path_of(name).startswith(f"{path.rstrip('/')}/")
        ]
        common = (
            f"It is now {self.plan.now}. Send JSON. A list comes in pages of "
            f'{self.plan.page_size}: follow "next" until it is null.\n'
        )
        return "\n\n".join([*parts, common]) if parts else None

    def _serve(self, name: str, item_id: str | None, request: Incoming) -> Answer:
        service, items, method = self.plan.by_name[name], self._state[name], request.method
        fitting = ("GET", "POST") if item_id is None else ("GET", "PATCH", "DELETE")
        if not (method in fitting and service.allows(method)):
            raise Refused(f"{method} is not allowed here.\n{service.usage(path_of(name))}", 405)
        if method == "POST":
            fields = service.added(request.fields(), items, self.plan.now)
            ids = self._ids[name]
            ids.append(next_id(ids[-1] if ids else service.id_prefix, ids))
            item = {"id": ids[-1], **fields}
            return Answer(201, item, Act(kind="added", service=name, item=item))
        if item_id is None:
            return Answer(200, self._page(name, request))
        if not (found := next((item for item in items if item["id"] == item_id), None)):
            raise Refused("Nothing has that id.", 404)
        if method == "DELETE":
            return Answer(200, {"deleted": item_id}, Act(kind="deleted", service=name, item=found))
        if method == "GET":
            return Answer(200, found)
        # Sending back what was read, with one field changed, is a fair way to edit.
        changes = {k: v for k, v in request.fields().items() if k not in found or found[k] != v}
        others = [item for item in items if item is not found]
        item = service.edited(found, changes, others) if changes else found
        if len(as_text([*item, *item.values()])) > max(2 * MAX_BODY_BYTES, len(str(found))):
            raise Refused("The record would be too large.", 413)
        act = None if item == found else Act(kind="edited", service=name, item=item)
        return Answer(200, item, act)

    def _page(self, name: str, request: Incoming) -> Item:
        query, size = dict(request.query), self.plan.page_size
        page = query.pop("page", "1")
        if not (page.isdecimal() and len(page) < 9 and (number := int(page))):
            raise Refused("page should be a whole number from 1.")
        items = self.plan.by_name[name].select(self._state[name], query)
        following = f"{request.path}?{urlencode({**query, 'page': number + 1})}"
        return {
            "total": len(items),
            "next": following if number * size < len(items) else None,
            "items": items[(number - 1) * size : number * size],
        }
