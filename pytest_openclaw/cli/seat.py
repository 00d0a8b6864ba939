"""`pytest-openclaw seat`: answer in the model's place, for a run of `--model manual`."""

import argparse
import json
import math
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, Literal

from pytest_openclaw.cli import command_parser
from pytest_openclaw.cli.seat_view import RequestView, ShownSoFar
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.seat import (
    DEFAULT_NAME,
    POLL_SECONDS,
    Seat,
    SeatAnswer,
    SeatCall,
    SeatRequest,
    SeatTrial,
    checked_name,
    read_json,
    write_json,
)
from pytest_openclaw.core.text import counted, parse_json, printable

SeatStatus = Literal["request", "waiting", "over"]
SolverLimit = Literal["trial", "conversation"]
_EXIT_CODES: dict[SeatStatus, int] = {"request": 0, "over": 3, "waiting": 5}

_JSON_FORM = '{"reply": "text", "calls": [{"name": "tool", "arguments": {}}]}'
_DESCRIPTION = f"""\
Answer in the model's place, for a run of `pytest --model manual`. At a terminal it asks for each
answer. Otherwise each invocation gives one answer, waits for the next request and prints what is
new in it. Without an answer it prints the request that is waiting.

  pytest-openclaw seat
  pytest-openclaw seat --call exec '{{"command": "ls"}}' --call read '{{"path": "a.txt"}}'
  pytest-openclaw seat --reply 'Done.'
  echo '{_JSON_FORM}' | pytest-openclaw seat --stdin

Exit codes: 0 a request waits, 3 it is over, 4 the answer was refused, 5 no request yet."""
_AT_A_TERMINAL = """\
Type a reply, or /TOOL {"argument": "value"} for a call. An empty line sends what you have typed,
and a line with only a dot stands for an empty line of a reply. /all shows the whole request.
Ctrl-C leaves the seat, and the trial waits."""


@dataclass
class SolverState:
    """What is kept of a solver between invocations."""

    trial: str | None = None
    """The folder name of the one that they hold."""
    trials_ended: int = 0
    has_handed_over: bool = False
    request: int | None = None
    """The number of the one that was shown last, which an answer is for."""
    unread: list[str] = field(default_factory=list)
    """Its pages that are still to be shown."""
    shown: ShownSoFar = field(default_factory=ShownSoFar)


class Solver:
    """Someone at a seat. They keep a trial until it ends, or their one conversation does."""

    def __init__(self, seat: Seat, name: str, limit: SolverLimit | None) -> None:
        self._seat, self._name, self._limit = seat, name, limit
        stored = read_json(seat.solver_file(name)) or {"shown": {}}
        self.state = SolverState(**stored | {"shown": ShownSoFar(**stored["shown"])})
        self.news: list[str] = []
        """What has happened besides a request, for the solver to be told."""

    @property
    def trial(self) -> SeatTrial | None:
        return self._seat.trial(self.state.trial) if self.state.trial else None

    @property
    def request(self) -> SeatRequest | None:
        """The one that was shown last, if it still waits."""
        trial, number = self.trial, self.state.request
        is_waiting = trial and number and number in trial.waiting() and trial.is_running
        return read_json(trial.request_file(number)) if trial and number and is_waiting else None

    def save(self) -> None:
        write_json(self._seat.solver_file(self._name), asdict(self.state))

    def answer(self, answer: SeatAnswer) -> None:
        state, trial, request = self.state, self.trial, self.request
        if not (trial and state.request):
            raise InputError("No request has been shown to answer. Run this without an answer.")
        if request:
            if state.unread:
                pages = counted(len(state.unread), "more page")
                raise InputError(f"The request has {pages}. Read on with --more.")
            _check_tools(answer, request)
            state.shown.add(request, answer)
            with suppress(FileNotFoundError):  # The trial has ended just now.
                write_json(trial.answer_file(state.request), answer)
        else:
            self.news.append(f"Request {state.request} was withdrawn. Your answer was not used.")
        state.request, state.unread = None, []
        self.save()

    def wait(self, seconds: float) -> SeatRequest | SeatStatus:
        """For the next request. A run that has yet to start is waited for too."""
        deadline, state = time.monotonic() + seconds, self.state
        saw_run = bool(state.trial or state.trials_ended)
        while True:
            self._leave_an_ended_trial()
            if state.has_handed_over or (self._limit and state.trials_ended):
                had = f"You have had your one {self._limit or 'conversation'}."
                self.news.append(f"{had} There is nothing more to answer.")
                return "over"
            if request := self._next_request():
                if self._limit != "conversation" or not state.shown.is_another(request):
                    return request
                self._hand_over()
                continue
            has_run, is_late = self._seat.has_run, time.monotonic() >= deadline
            if not (has_run or state.trial) and (saw_run or is_late):
                absent = f"No run is using the seat {self._seat.name}."
                self.news.append("The run is over." if saw_run else absent)
                state.trials_ended = 0
                return "over"
            if is_late:
                self.news.append("No request yet. Run this again without an answer to wait on.")
                return "waiting"
            saw_run |= has_run
            time.sleep(POLL_SECONDS)

    def _leave_an_ended_trial(self) -> None:
        state = self.state
        if (trial := self.trial) and not trial.is_running:
            self.news.append(f"Trial {trial.id} has ended.")
            state.trial, state.request, state.unread = None, None, []
            state.shown = ShownSoFar()
            state.trials_ended += 1

    def _hand_over(self) -> None:
        assert self.trial
        self.trial.release()
        self.news.append(f"Trial {self.trial.id} goes on in another conversation.")
        self.state.trial, self.state.request, self.state.has_handed_over = None, None, True

    def _next_request(self) -> SeatRequest | None:
        for free in () if self.trial else self._seat.trials():
            if free.waiting() and free.take(self._name):
                self.state.trial = free.folder.name
                verb = "begins" if free.waiting()[:1] == [1] else "is yours from here on"
                self.news.append(f"Trial {free.id} {verb}. It shares nothing with any other.")
                break
        if not (self.trial and (waiting := self.trial.waiting())):
            return None
        self.state.request = waiting[0]
        return self.request

    def text_of(self, request: SeatRequest, *, whole: bool) -> str:
        assert self.trial
        return RequestView(self.trial.id, request, self.state.shown, whole=whole).text()

    def tell_news(self) -> None:
        while self.news:
            print(f"=== {self.news.pop(0)}", flush=True)


def _check_tools(answer: SeatAnswer, request: SeatRequest) -> None:
    offered = [tool["name"] for tool in request["tools"]]
    for call in answer["calls"]:
        if call["name"] not in offered:
            tools = f"Its tools are {', '.join(offered)}." if offered else "It takes only a reply."
            raise InputError(f"This request offers no tool {call['name']!r}. {tools}")


def _parsed(text: str, what: str) -> Any:
    try:
        return parse_json(text.removeprefix("\ufeff"))
    except ValueError as error:
        raise InputError(f"{what} is not JSON: {error}.") from None


def _checked(given: Any) -> SeatAnswer:
    if not isinstance(given, dict) or given.keys() - {"reply", "calls"}:
        raise InputError(f"An answer has a reply, calls or both: {_JSON_FORM}.")
    reply, calls = given.get("reply") or "", given.get("calls") or []
    if not (isinstance(reply, str) and isinstance(calls, list)):
        raise InputError(f"The reply should be text, and the calls a list: {_JSON_FORM}.")
    if not (reply.strip() or calls):
        raise InputError("The answer is empty.")
    for call in calls:
        if not isinstance(call, dict) or call.keys() != {"name", "arguments"}:
            raise InputError(f"A call has a name and arguments: {_JSON_FORM}.")
        if not isinstance(call["arguments"], dict):
            raise InputError(f"The arguments of {call['name']} should be a JSON object.")
    return SeatAnswer(reply=reply.strip(), calls=calls)


def _call(name: str, arguments: str) -> SeatCall:
    return SeatCall(name=name, arguments=_parsed(arguments, f"What was given to {name}"))


def _given_answer(args: argparse.Namespace) -> SeatAnswer | None:
    has_parts = bool(args.reply or args.call)
    if len(args.reply) > 1 or has_parts + args.stdin + args.more > 1:
        raise InputError("Give one of --stdin, --more, and --reply or --call. --reply comes once.")
    if args.stdin:
        return _checked(_parsed(sys.stdin.buffer.read().decode(errors="replace"), "The answer"))
    if not has_parts:
        return None
    return _checked({"reply": "".join(args.reply), "calls": [_call(*one) for one in args.call]})


def _pages(text: str, size: int) -> list[str]:
    """Cut at the end of a line, where a page has one."""
    pages = []
    while size and len(text) > size:
        end = text.rfind("\n", size // 2, size) + 1 or size
        pages.append(text[:end].removesuffix("\n"))
        text = text[end:]
    return [*pages, text]


def _show_page(solver: Solver) -> None:
    unread = solver.state.unread
    print(unread.pop(0))
    if unread:
        print(f"=== This request has {counted(len(unread), 'more page')}. Read on with --more.")
    else:
        print("=== Answer with --reply TEXT, --call TOOL JSON or --stdin.")


def _one_move(solver: Solver, args: argparse.Namespace) -> SeatStatus:
    try:
        if answer := _given_answer(args):
            solver.answer(answer)
    except InputError as error:
        raise InputError(f"{error} Nothing was sent.") from None
    if args.more and solver.state.unread and solver.request:
        _show_page(solver)
        return "request"
    found = solver.wait(args.wait)
    status, request = (found, None) if isinstance(found, str) else ("request", found)
    solver.state.unread = []
    if args.json:
        state = {"status": status, "news": solver.news, "trial": solver.trial and solver.trial.id}
        print(json.dumps({**state, **request} if request else state))
    else:
        solver.tell_news()
        if request:
            solver.state.unread = _pages(solver.text_of(request, whole=args.all), args.page_size)
            _show_page(solver)
    return found if isinstance(found, str) else "request"


def _typed_answer(solver: Solver, request: SeatRequest) -> SeatAnswer:
    reply: list[str] = []
    calls: list[SeatCall] = []
    offered = {f"/{tool['name']}" for tool in request["tools"]}
    while (line := input("... " if reply or calls else "> ")) or not (reply or calls):
        word, _, rest = line.partition(" ")
        if line == "/all":
            print(solver.text_of(request, whole=True))
        elif word in offered or (word.startswith("/") and rest.startswith("{")):
            calls.append(_call(word[1:], rest or "{}"))
        elif line:
            reply.append("" if line == "." else line)
    return _checked({"reply": "\n".join(reply), "calls": calls})


def _converse(solver: Solver, *, whole: bool) -> None:
    import readline  # noqa: F401 - It gives `input` editing, and lines of any length.

    print(_AT_A_TERMINAL, "Waiting for a request.", sep="\n", flush=True)
    solver.state.unread = []
    while not isinstance(request := solver.wait(math.inf), str):
        solver.tell_news()
        print(solver.text_of(request, whole=whole))
        while solver.state.request:
            try:
                solver.answer(_typed_answer(solver, request))
            except InputError as error:
                print(printable(f"{error} Nothing was sent, so type your answer again."))
    solver.tell_news()


def _list_trials(seat: Seat) -> None:
    if not (trials := seat.trials()):
        print("No trial has begun." if seat.has_run else f"No run is using the seat {seat.name}.")
    for trial in trials:
        waiting = counted(len(trial.waiting()), "request")
        print(f"Trial {trial.id}: {waiting} waiting, taken by {trial.solver or 'nobody'}.")


def _name(text: str) -> str:
    try:
        return checked_name(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _parser() -> argparse.ArgumentParser:
    parser = command_parser("seat", _DESCRIPTION)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("seat", nargs="?", type=_name, default=DEFAULT_NAME, help="as the run's --openclaw-seat")
    add("--as", dest="solver", type=_name, default=DEFAULT_NAME, metavar="NAME", help="who you are")
    limit = partial(parser.add_mutually_exclusive_group().add_argument, action="store_const")
    limit("--one-trial", dest="limit", const="trial", help="take no trial after your first")
    limit(
        "--one-conversation",
        dest="limit",
        const="conversation",
        help="leave the trial to another solver when it goes on in another conversation",
    )
    add("--reply", action="append", default=[], metavar="TEXT", help="answer with this text")
    add(
        "--call",
        action="append",
        default=[],
        nargs=2,
        metavar=("TOOL", "JSON"),
        help="answer with a call of a tool; repeat it for several",
    )
    add("--stdin", action="store_true", help="read the answer as JSON from standard input")
    add("--more", action="store_true", help="print the next page of a long request")
    add("--all", action="store_true", help="print the whole request, not only what is new")
    add("--json", action="store_true", help="print the whole request as JSON, for a program")
    add("--wait", type=float, default=100, metavar="SECONDS", help="for a request (default 100)")
    add("--page-size", type=int, default=24_000, metavar="N", help="characters (24000; 0 for all)")
    add("--list", action="store_true", help="list the seat's trials, and who has each")
    return parser


def main(argv: Sequence[str]) -> int:
    args = _parser().parse_args(argv)
    if not (args.wait >= 0 and args.page_size >= 0):
        raise InputError("--wait and --page-size cannot be below 0.")
    seat = Seat(args.seat)
    if args.list:
        _list_trials(seat)
        return 0
    solver = Solver(seat, args.solver, args.limit)
    is_one_move = args.reply or args.call or args.stdin or args.more or args.json
    try:
        if is_one_move or not (sys.stdin.isatty() and sys.stdout.isatty()):
            return _EXIT_CODES[_one_move(solver, args)]
        with suppress(EOFError, KeyboardInterrupt):
            _converse(solver, whole=args.all)
        return 0
    finally:
        solver.save()
