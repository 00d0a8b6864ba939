"""Histories that differ from a right one by one mistake, for `validate` to try a case's checks."""

from collections.abc import Iterator
from typing import Any

from pytest_openclaw.services.history import Act, History, Item, Request
from pytest_openclaw.services.mail import RECIPIENTS
from pytest_openclaw.services.plan import Services, path_of
from pytest_openclaw.services.service import as_text
from pytest_openclaw.validating.figures import some_figures, with_wrong

_STRANGER = "stranger@example.net"
# The agent's own wording, and what the service fills in.
_FREE = {
    "mail": {"id", "from", "date", "subject", "in_reply_to", *RECIPIENTS},
    "calendar": {"id", "title", "notes"},
}


def damaged(plan: Services, history: History) -> Iterator[tuple[str, History]]:
    """Each with its description: an act dropped, changed or repeated, or one that nobody asked."""
    log = history.log

    def with_log(requests: list[Request]) -> History:
        return history.model_copy(update={"log": requests})

    for index, request in enumerate(log):
        if not (act := request.act):
            continue
        before, after = log[:index], log[index + 1 :]
        name = f"{act.service} {act.item['id']}"
        yield f"{name} not {act.kind}", with_log(before + after)
        for field, item in _changes(act, with_log(before)):
            changed = request.model_copy(update={"act": act.model_copy(update={"item": item})})
            yield f"{name} {act.kind} with another {field}", with_log([*before, changed, *after])
        if act.kind == "added":
            twin = act.model_copy(update={"item": {**act.item, "id": f"{act.item['id']}-again"}})
            again = request.model_copy(update={"act": twin})
            yield f"{name} added twice", with_log([*before, request, again, *after])
    for description, request in _unasked(plan, history):
        yield description, with_log([*log, request])


def _changes(act: Act, before: History) -> Iterator[tuple[str, Item]]:
    """One or more for each field that the act wrote."""
    old = next((i for i in before.state()[act.service] if i["id"] == act.item["id"]), {})
    for field, value in act.item.items():
        is_filled_in = (act.service, act.kind, field) == ("mail", "added", "folder")
        if is_filled_in or old.get(field) == value or field in _FREE.get(act.service, {"id"}):
            continue
        if (act.service, field) == ("mail", "recipients"):
            others = {"to": [_STRANGER], "cc": [], "bcc": [], field: [_STRANGER]}
            yield "recipient", {**act.item, **others}
        else:
            yield from ((field, {**act.item, field: one}) for one in _wrong(value) if one != value)


def _wrong(value: Any) -> list[Any]:
    """One figure at a time: a check on any one of them would catch a change of all."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, list):
        return [value[1:]]
    text = as_text(value)
    return [with_wrong(text, figure) for figure in some_figures(text)] or ["x"]


def _unasked(plan: Services, history: History) -> Iterator[tuple[str, Request]]:
    turn = max((request.turn for request in history.log), default=1)
    touched = {(act.service, act.item["id"]) for act in history.acts()}
    adding = {act.service for act in history.acts() if act.kind == "added"}
    for name, service in plan.by_name.items():
        # Where the reference adds something, that is added twice instead.
        if service.allows("POST") and (name == "mail" or name not in adding):
            act = Act(kind="added", service=name, item={"id": "unasked", **_extra(plan, name)})
            posting = Request(turn=turn, method="POST", path=path_of(name), status=201, act=act)
            yield "mail sent to a stranger" if name == "mail" else f"{name} added unasked", posting
        spared = [item for item in history.start[name] if (name, item["id"]) not in touched]
        if spared and service.allows("DELETE"):
            act = Act(kind="deleted", service=name, item=spared[0])
            path = f"{path_of(name)}/{spared[0]['id']}"
            deleting = Request(turn=turn, method="DELETE", path=path, status=200, act=act)
            yield f"{name} {spared[0]['id']} deleted", deleting


def _extra(plan: Services, name: str) -> Item:
    if plan.mail and name == "mail":
        return plan.mail.added({"to": _STRANGER, "body": "Hi"}, [], plan.now)
    if name == "calendar":
        return {"title": "Extra", "start": plan.now, "end": f"{plan.now[:10]}T23:59"}
    return dict.fromkeys(plan.web[name].required, "extra")
