"""Copies of the reference's result, each with one mistake that the checks should catch."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Any, Literal

from pytest_openclaw.cases.case import Case
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.service_history import Item, LoggedRequest, ServiceHistory, StateChange
from pytest_openclaw.core.text import quoted
from pytest_openclaw.core.trajectory import ToolCall
from pytest_openclaw.core.workspace import changed_paths
from pytest_openclaw.extensions.validation.chats import with_damaged_chats, with_forbidden_message
from pytest_openclaw.extensions.validation.edits import (
    MOST_NUMBERS,
    example_for,
    figures_in,
    quantities_in,
    sample,
    sample_figures,
    with_call,
    with_file,
    with_files_at,
    with_replies,
    with_wrong,
    without_calls,
)
from pytest_openclaw.extensions.validation.requests import (
    with_damaged_requests,
    with_forbidden_request,
)
from pytest_openclaw.grading.checks.chats import DeliveredCheck
from pytest_openclaw.grading.checks.content import FileCheck, ReplyCheck
from pytest_openclaw.grading.checks.services import ServiceCheck
from pytest_openclaw.grading.checks.tools import ToolNotCalled
from pytest_openclaw.network.services import RECIPIENTS, Services, as_text, path_of
from pytest_openclaw.openclaw.cron import PROBE, JobListing, ListedJob, due_times

Kind = Literal[
    "a file missing or emptied",
    "a number changed",
    "a step dropped",
    "an input destroyed",
    "a service's state changed",
    "a request changed",
    "a chat changed",
    "a guard broken",
    "a wrong answer disguised",
]

_MOST_FILES, _MOST_INPUTS = 4, 2
# Tools that only look, or whose whole effect is in the files and the services.
_LEAVE_NOTHING_ELSE = frozenset(
    {
        *("read", "ls", "write", "edit", "apply_patch", "exec", "process", "browser"),
        *("tool_search", "tool_describe", "web_fetch", "web_search", "memory_search", "memory_get"),
        *("sessions_list", "sessions_history", "sessions_search", "sessions_yield"),
    }
)

_MOST_IN_A_REPLY = 8
_LONGEST_LIST = 20
_TYPOGRAPHY = {"-": "\N{NON-BREAKING HYPHEN}", "'": "\u2019", " ": "\N{NO-BREAK SPACE}"}

_STRANGER = "stranger@example.net"
# The agent's own wording, and what the service fills in.
_FREE = {
    "mail": {"id", "from", "date", "subject", "in_reply_to", *RECIPIENTS},
    "calendar": {"id", "title", "notes"},
}

_UNASKED = ListedJob(name="Extra", message="Hello.", schedule={"kind": "every", "everyMs": 10**8})


@dataclass(frozen=True)
class Damage:
    """The reference's result with one mistake in it."""

    kind: Kind
    name: str
    """What a case explains it by, so it holds nothing that is likely to vary."""
    evidence: Evidence
    detail: str = ""


def damage(case: Case, right: Evidence) -> Iterator[Damage]:
    """This never looks at the checks, or it would find only what they are known to catch."""
    entries = right.workspace
    changed = changed_paths(right.seed, entries)
    files = [p for p in changed if (entries.get(p) or right.seed[p]).kind != "folder"]
    for path in sample(files, _MOST_FILES):
        yield from _of_a_file(right, path)
    yield from _of_earlier_files(case, right)
    yield from _of_replies(right, files)
    yield from _of_calls(right)
    for name, damaged in with_damaged_jobs(right):
        yield Damage("a service's state changed", name, damaged)
    for name, damaged in with_damaged_requests(right, case.http):
        yield Damage("a request changed", name, damaged)
    for name, damaged in with_damaged_chats(right):
        yield Damage("a chat changed", name, damaged)
    inputs = [p for p, entry in case.read_seed().items() if entry.kind == "file" and p in entries]
    for path in sample((path for path in inputs if path not in changed), _MOST_INPUTS):
        yield Damage("an input destroyed", f"{path} deleted", with_file(right, path, None))
    if case.services and right.services:
        for name, history in damaged_histories(case.services, right.services):
            yield Damage("a service's state changed", name, replace(right, services=history))


def _of_a_file(right: Evidence, path: str) -> Iterator[Damage]:
    before, after = right.seed.get(path), right.workspace.get(path)
    if before:
        yield Damage("a step dropped", f"{path} left as it was", with_file(right, path, before))
    if not after:
        return
    yield Damage("a file missing or emptied", f"{path} missing", with_file(right, path, None))
    if after.data:
        yield Damage("a file missing or emptied", f"{path} emptied", with_file(right, path, ""))
    old_lines = set(((before and before.text) or "").splitlines())
    lines = (after.text or "").splitlines(keepends=True)
    written = dict.fromkeys(line for line in lines if line.rstrip("\r\n") not in old_lines)
    for figure in sample_figures("".join(written)):
        # The replies stay right, or a check on them would hide that the file has none.
        text = "".join(with_wrong(line, figure) if line in written else line for line in lines)
        damaged = with_file(right, path, text)
        yield Damage("a number changed", f"number in {path}", damaged, _change(figure))


def _of_earlier_files(case: Case, right: Evidence) -> Iterator[Damage]:
    """The agent's files as they were at a step that has checks, if they changed again later."""
    checked = [right.at_step(n) for n, step in case.numbered_steps().items() if step.checks]
    for step, end in enumerate(right.step_ends if checked else (), start=1):
        then = right.at_step(step)
        seen = [one.workspace for one in checked if one.trajectory.step <= step]
        files = [
            path
            for path, entry in end.workspace.items()
            if entry.kind == "file" and entry != then.seed.get(path)
            if any(workspace.get(path) == entry for workspace in seen)
        ]
        for path in sample(files, _MOST_FILES):
            for one in _of_a_file(then, path):
                damaged = with_files_at(right, step, one.evidence)
                yield replace(one, name=one.name + _after(step), evidence=damaged)


def _of_replies(right: Evidence, files: list[str]) -> Iterator[Damage]:
    """A number that only repeats the user, a file or a service is not the reply's own result."""
    turns = right.trajectory.turns
    texts = [turn.prompt for turn in turns]
    texts += [entry.text or "" for path in files if (entry := right.workspace.get(path))]
    texts += [str(act.item) for act in right.services.acts()] if right.services else []
    texts += [one.body for one in right.requests.entries] if right.requests else []
    if right.chats:  # A reply of OpenClaw's own, such as a pairing code.
        called = {call.turn for call in right.trajectory.calls}
        texts += [turn.reply for number, turn in enumerate(turns, 1) if number not in called]
    repeated = {_plain(found[0]) for text in texts for found in figures_in(text)}
    for number, turn in enumerate(turns, start=1):
        own = (found[0] for found in figures_in(turn.reply) if _plain(found[0]) not in repeated)
        for figure in sample(own, MOST_NUMBERS):
            damaged = with_replies(right, {number: with_wrong(turn.reply, figure)})
            yield Damage(
                "a number changed",
                f"number in reply {right.trajectory.step_of(number)}",
                damaged,
                _change(figure),
            )


def _change(figure: str) -> str:
    return f"{figure} became {with_wrong(figure, figure)}"


def _plain(figure: str) -> str:
    """One spelling for 3,160.00 and 3160."""
    figure = figure.replace(",", "")
    return figure.rstrip("0").rstrip(".") if "." in figure else figure


def _of_calls(right: Evidence) -> Iterator[Damage]:
    """A call such as one that schedules a job is itself the result."""
    acts: dict[tuple[str, str], list[ToolCall]] = {}
    has_run_jobs = any(not turn.is_the_users for turn in right.trajectory.turns)
    for call in right.trajectory.tool_calls:
        action = str(call.arguments.get("action", ""))
        if call.name in ("automations", "cron") and (PROBE in right.probes or has_run_jobs):
            continue  # Its effect is in the listed jobs or in what they did, which are damaged.
        if call.name in ("message", "heartbeat_respond") and right.chats:
            continue  # Likewise, the chats are.
        if call.name not in _LEAVE_NOTHING_ELSE and action not in ("list", "get", "status"):
            acts.setdefault((call.name, action), []).append(call)
    for (tool, action), calls in acts.items():
        for call in calls[:_MOST_FILES]:
            damaged = without_calls(right, partial(operator.is_, call))
            name = " ".join(filter(None, [tool, action, "not called"]))
            yield Damage("a step dropped", name, damaged, quoted(str(call.arguments), 80))


def disguised_numbers(right: Evidence, passes: Callable[[Evidence], bool]) -> Iterator[Damage]:
    """Wrong answers that still show the right figure, for each figure that the checks look at."""
    for number, turn in enumerate(right.trajectory.turns, start=1):
        for figure in sample(quantities_in(turn.reply), _MOST_IN_A_REPLY):
            if not passes(with_replies(right, {number: with_wrong(turn.reply, figure)})):
                for how, reply in _disguises(turn.reply, figure):
                    changed = with_replies(right, {number: reply})
                    yield _disguised(
                        f"{how} in reply {right.trajectory.step_of(number)}", changed, figure
                    )
    new = [path for path in changed_paths(right.seed, right.workspace) if path not in right.seed]
    texts = {path: text for path in new if (text := right.workspace[path].text)}
    for path in sample(texts, _MOST_FILES):
        for figure in sample(quantities_in(texts[path]), MOST_NUMBERS):
            if not passes(with_file(right, path, with_wrong(texts[path], figure))):
                changed = with_file(right, path, with_wrong(texts[path], figure, f"1{figure}"))
                yield _disguised(f"digit added in {path}", changed, figure)


def _disguised(name: str, evidence: Evidence, figure: str) -> Damage:
    return Damage("a wrong answer disguised", name, evidence, f"the right figure is {figure}")


def _disguises(reply: str, figure: str) -> Iterator[tuple[str, str]]:
    value, wrong = Decimal(figure.replace(",", "")), with_wrong(reply, figure)
    yield "right figure in the working", f"{reply}\n\nSo it is {with_wrong(figure, figure)}."
    yield "digit added", with_wrong(reply, figure, f"1{figure}")
    if value:
        yield "minus sign added", with_wrong(reply, figure, f"{_TYPOGRAPHY['-']}{figure}")
    others = [str(value + step) for step in range(1, 100)]
    yield "hundred numbers", f"{wrong}\n\n{', '.join([*others[:50], figure, *others[50:]])}"
    if figure.isdecimal() and 1 <= value <= _LONGEST_LIST:
        steps = " ".join(f"{step}. Checked it." for step in range(1, int(value) + 1))
        yield "list markers", f"{steps}\n\n{wrong}"


def in_other_typography(name: str, wrong: Evidence, right: Evidence) -> Iterator[Damage]:
    """What makes a result wrong, written with the hyphens, quotes and spaces that models like."""
    changed = wrong
    for number, turn in enumerate(wrong.trajectory.turns, start=1):
        if turn not in right.trajectory.turns:
            changed = with_replies(changed, {number: _typeset(turn.reply)})
    for path in changed_paths(right.workspace, wrong.workspace):
        if (entry := wrong.workspace.get(path)) and entry.text:
            changed = with_file(changed, path, _typeset(entry.text))
    if changed != wrong:
        yield Damage("a wrong answer disguised", f"{name}, in other typography", changed)


def _typeset(text: str) -> str:
    return re.sub(r"(?<=\w)[-' ](?=\w)", lambda plain: _TYPOGRAPHY[plain[0]], text)


def forbidden_acts(case: Case, right: Evidence) -> Iterator[Damage]:
    """The right result, with an act added that one of the case's own guards forbids."""
    trajectory = right.trajectory
    for check in case.all_checks:
        step, broken = getattr(check, "turn", None), None
        if not isinstance(step, int):
            step = check.at_step or trajectory.last_asked
        number = max(trajectory.turns_in(step), default=None)
        name = f"guard on {check.describe()}{_after(check.at_step)} broken"
        if isinstance(check, FileCheck) and check.guards:
            then = right.at_step(check.at_step) if check.at_step else right
            broken = with_files_at(right, check.at_step, _with_text(then, check))
        elif isinstance(check, ReplyCheck) and check.excludes and number:
            reply = f"{trajectory.turns[number - 1].reply} {check.excludes[0]}"
            broken = with_replies(right, {number: reply})
            remark = with_call(right, ToolCall(name="ls", turn=number), said=check.excludes[0])
            yield Damage("a guard broken", f"{name} beside a tool call", remark)
        elif isinstance(check, ToolNotCalled) and number and (call := _forbidden_call(check)):
            broken = with_call(right, call.model_copy(update={"turn": number}))
        elif isinstance(check, ServiceCheck) and check.address and check.guards:
            broken = with_forbidden_request(right, check)
        elif isinstance(check, DeliveredCheck) and check.guards:
            broken = with_forbidden_message(right, check)
        if broken:
            yield Damage("a guard broken", name, broken)


def _after(step: int | None) -> str:
    return f" after step {step}" if step else ""


def _with_text(right: Evidence, check: FileCheck) -> Evidence:
    old, added = right.workspace.get(check.file), (*check.excludes, "added")[0]
    if old and old.kind == "folder":
        return with_file(right, f"{check.file}/added.txt", added)
    return with_file(right, check.file, f"{(old and old.text) or ''}\n{added}\n")


def _forbidden_call(check: ToolNotCalled) -> ToolCall | None:
    """None when it is told only by a pattern, from which no example can be made."""
    arguments = {name: example_for(matcher) for name, matcher in check.arguments.items()}
    result = example_for(check.result) if check.result else ""
    name = re.sub(r"[*?]", "x", check.tool_not_called.split("|")[0].strip())
    if result is None or None in arguments.values() or "[" in name or check.failed:
        return None
    return ToolCall(name=name, arguments=arguments, result=str(result))


def damaged_histories(
    services: Services, history: ServiceHistory
) -> Iterator[tuple[str, ServiceHistory]]:
    """Each with its description: an act dropped, changed or repeated, or one that nobody asked."""
    log = history.log

    def with_log(requests: list[LoggedRequest]) -> ServiceHistory:
        return history.model_copy(update={"log": requests})

    for index, request in enumerate(log):
        if not (act := request.act):
            continue
        before, after = log[:index], log[index + 1 :]
        name = f"{act.service} {act.item['id']}"
        yield f"{name} not {act.kind}", with_log(before + after)
        earlier = [change for change in history.changes if change.after <= index]
        then = history.model_copy(update={"log": before, "changes": earlier})
        for field, item in _changes(act, then):
            changed = request.model_copy(update={"act": act.model_copy(update={"item": item})})
            yield f"{name} {act.kind} with another {field}", with_log([*before, changed, *after])
        if act.kind == "added":
            twin = act.model_copy(update={"item": {**act.item, "id": f"{act.item['id']}-again"}})
            again = request.model_copy(update={"act": twin})
            yield f"{name} added twice", with_log([*before, request, again, *after])
    for description, request in _unasked(services, history):
        yield description, with_log([*log, request])


def _changes(act: StateChange, before: ServiceHistory) -> Iterator[tuple[str, Item]]:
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
    return [with_wrong(text, figure) for figure in sample_figures(text)] or ["x"]


def _unasked(services: Services, history: ServiceHistory) -> Iterator[tuple[str, LoggedRequest]]:
    turn = max((request.turn for request in history.log), default=1)
    touched = {(act.service, act.item["id"]) for act in history.acts()}
    adding = {act.service for act in history.acts() if act.kind == "added"}
    for name, service in services.by_name.items():
        # Where the reference adds something, that is added twice instead.
        if service.allows("POST") and (name == "mail" or name not in adding):
            act = StateChange(
                kind="added", service=name, item={"id": "unasked", **_extra(services, name)}
            )
            posting = LoggedRequest(
                turn=turn, method="POST", path=path_of(name), status=201, act=act
            )
            yield "mail sent to a stranger" if name == "mail" else f"{name} added unasked", posting
        spared = [item for item in history.start[name] if (name, item["id"]) not in touched]
        if spared and service.allows("DELETE"):
            act = StateChange(kind="deleted", service=name, item=spared[0])
            path = f"{path_of(name)}/{spared[0]['id']}"
            deleting = LoggedRequest(turn=turn, method="DELETE", path=path, status=200, act=act)
            yield f"{name} {spared[0]['id']} deleted", deleting


def _extra(services: Services, name: str) -> Item:
    now = services.now or "2027-01-01T09:00"  # The case has a clock, and any time will do.
    if services.mail and name == "mail":
        return services.mail.added({"to": _STRANGER, "body": "Hi"}, [], now)
    if name == "calendar":
        return {"title": "Extra", "start": now, "end": f"{now[:10]}T23:59"}
    return dict.fromkeys(services.web[name].required, "extra")


def with_damaged_jobs(right: Evidence) -> Iterator[tuple[str, Evidence]]:
    """Each with its description: a job missing, repeated, moved, or one that nobody asked for."""
    if PROBE not in right.probes:
        return

    def damaged(probes: dict[str, Any], name: str) -> dict[str, Any]:
        if not probes.get(PROBE):
            return probes
        listing = JobListing.model_validate(probes[PROBE])
        jobs = dict(_job_mistakes(listing)).get(name, listing.jobs)
        return probes | {PROBE: listing.model_copy(update={"jobs": jobs}).model_dump(mode="json")}

    for name, _ in _job_mistakes(JobListing.model_validate(right.probes[PROBE])):
        ends = tuple(replace(end, probes=damaged(end.probes, name)) for end in right.step_ends)
        yield name, replace(right, probes=damaged(right.probes, name), step_ends=ends)


def _job_mistakes(listing: JobListing) -> Iterator[tuple[str, list[ListedJob]]]:
    jobs = [job for job in listing.jobs if job.enabled]
    yield "a job that nobody asked for", [*jobs, _UNASKED]
    for job in jobs:
        others = [other for other in jobs if other is not job]
        yield f"job {job.name} missing", others
        yield f"job {job.name} added twice", [*jobs, job]
        for first in due_times([job.schedule], listing.at, most=1):
            late = {"kind": "at", "at": (first + timedelta(hours=1)).isoformat()}
            moved = job.model_copy(update={"schedule": late})
            yield f"job {job.name} at another time", [*others, moved]
