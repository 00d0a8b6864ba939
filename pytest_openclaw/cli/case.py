"""`pytest-openclaw case from-session`: a real conversation becomes a regression case."""

import argparse
import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_openclaw.cases.case_file import load_case
from pytest_openclaw.cli import command_parser, user_path
from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located, shown
from pytest_openclaw.core.text import counted, one_line, printable, quoted, suggestion
from pytest_openclaw.core.workspace import write_folder
from pytest_openclaw.extensions.importing.conversations import (
    Exchange,
    StoredConversation,
    conversations_in,
)
from pytest_openclaw.extensions.importing.installation import Installation
from pytest_openclaw.extensions.importing.regression import (
    CaseWriter,
    ConversationMasker,
    RegressionCase,
    time_zone,
)
from pytest_openclaw.extensions.importing.transcripts import TranscriptSource, find_source
from pytest_openclaw.grading.checks import BUILT_IN

_FOLDER = Path("cases", "regressions")
_MOST_LISTED = 50


def main(argv: Sequence[str]) -> int:
    args = _parser().parse_args(argv)
    try:
        source = find_source(args.path)
        conversations = _conversations(source, args.session)
        listing = MessageListing(source)
        if args.list and not (args.session or args.search or args.message):
            print(*listing.of_conversations(conversations), sep="\n")
            return 0
        found = _matching(conversations, args.search, args.message)
        if args.list or (args.search and args.should is None):
            print(*listing.of_messages(found), sep="\n")
            return 0
        chosen = next((one for one in reversed(found) if one.is_from_a_person), found[-1])
        print(*listing.of_messages([chosen]), sep="\n")
        _make_case(source, chosen, listing.masker, args)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None
    return 0


def _conversations(source: TranscriptSource, session: str | None) -> list[StoredConversation]:
    if not (found := conversations_in(source)):
        raise InputError(located(source.path, None, "there is no conversation here."))
    if session and session not in (keys := [one.key for one in found]):
        hint = suggestion(session, keys) or " --list shows those that there are."
        raise InputError(f"There is no conversation {quoted(session)}.{hint}")
    return [one for one in found if not session or one.key == session]


def _matching(
    conversations: Sequence[StoredConversation], search: str | None, id: str | None
) -> list[Exchange]:
    """The oldest first."""
    found = [one for own in conversations for one in own.exchanges if id in (None, one.id)]
    if not found:
        raise InputError(f"There is no message {quoted(id or '')}. --search and --list show ids.")
    words = (search or "").casefold().split()
    for word in words:
        found = [one for one in found if word in f"{one.text}\n{one.told}".casefold()]
    if not found:
        raise InputError(f"No message, with its reply, has the words {quoted(search or '')}.")
    return sorted(found, key=lambda one: one.at)


class MessageListing:
    """Lines for the terminal, with secrets masked and nothing that it would act on."""

    def __init__(self, source: TranscriptSource) -> None:
        self.masker, self._zone = ConversationMasker(source), time_zone(source)

    def of_conversations(self, conversations: Sequence[StoredConversation]) -> Iterator[str]:
        for conversation in conversations[:_MOST_LISTED]:
            latest, size = conversation.exchanges[-1], len(conversation.exchanges)
            self.masker.learn_up_to(latest)
            yield f"{self._time(latest)}  {one_line(conversation.key)}  {counted(size, 'message')}"
            yield f"  {self._said(latest)}"
        if more := conversations[_MOST_LISTED:]:
            yield f"--search also finds the messages of {counted(len(more), 'older conversation')}."

    def of_messages(self, exchanges: Sequence[Exchange]) -> Iterator[str]:
        if more := exchanges[:-_MOST_LISTED]:
            yield f"--search also finds {counted(len(more), 'older message')}."
        for one in exchanges[-_MOST_LISTED:]:
            self.masker.learn_up_to(one)
            yield f"{one.id}  {self._time(one)}  {one_line(one.transcript.key)}"
            yield f"  {self._said(one)}"
            calls = f" ({counted(len(one.calls), 'tool call')})" if one.calls else ""
            yield f"  Agent{calls}: {self._line(one.told) or '(no reply)'}"

    def _time(self, exchange: Exchange) -> str:
        return f"{exchange.at.astimezone(self._zone):%Y-%m-%d %H:%M}"

    def _said(self, exchange: Exchange) -> str:
        who = "User" if exchange.is_from_a_person else "OpenClaw"
        who = self._line(exchange.sender.name) if exchange.sender else who
        files = f" ({counted(len(exchange.files), 'file')})" if exchange.files else ""
        return f"{who}: {self._line(exchange.words)}{files}"

    def _line(self, text: str) -> str:
        return one_line(self.masker.masked(text), 120)


def _make_case(
    source: TranscriptSource, chosen: Exchange, masker: ConversationMasker, args: argparse.Namespace
) -> None:
    if not (args.should or "").strip():
        raise InputError(
            "Say in one sentence what should have happened, as in --should 'It gives the new time.'"
            " To take another message, find its id with --search or --list, and add --message ID."
        )
    name = args.name or f"{chosen.at.astimezone(time_zone(source)):%Y-%m-%d}-{chosen.id}"
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"{quoted(name)} cannot be a folder's name. Give another with --name.")
    folder = Path.cwd() / _FOLDER / name
    _refuse_place(folder, source)
    case = CaseWriter(source, chosen, masker).case(args.should.strip(), args.history)
    _write(case, folder)

    lines = [f"Wrote {shown(folder)}, with {counted(case.earlier_messages, 'earlier message')}:"]
    lines += [f"  {one_line(name)}" for name in sorted(case.files.keys() - {".gitignore"})]
    lines += map(one_line, case.notes)
    agent = source.default_agent
    lines += [
        "It is private, and its .gitignore keeps it out of git.",
        "Not every secret can be recognised. Read the files before you run or share them.",
        f"To run it: pytest {shlex.quote(shown(folder))} --agent {agent} --model MODEL",
    ]
    print(printable("\n".join(lines)))


def _refuse_place(folder: Path, source: TranscriptSource) -> None:
    (source.installation or Installation(source.path, {}, frozenset())).check_is_outside(folder)
    if os.path.lexists(folder):
        problem = "this exists already, and nothing was written. --name chooses another."
        raise InputError(located(folder, None, problem))


def _write(case: RegressionCase, folder: Path) -> None:
    """Whole or not at all, and only for its owner to read, as OpenClaw keeps the transcript."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, _FOLDER.name, folder.name)
        write_folder(draft, case.files)
        draft.chmod(0o700)
        try:
            load_case(draft / "case.yaml", BUILT_IN)
        except InputError as error:
            problem = str(error).replace(shown(draft) + os.sep, "")
            raise InputError(f"This message cannot be made a case: {problem}") from None
        draft.rename(folder)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a whole number from 0 up")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = command_parser("case", "Make a case.")
    about = "Make a private regression case from a message of a real conversation."
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "from-session", help=about, description=about, allow_abbrev=False
    )
    add = command.add_argument
    add("path", type=user_path, help="a state folder (~/.openclaw), a transcript or an export")
    add("--should", metavar="SENTENCE", help="what should have happened: the judge's criterion")
    add("--list", action="store_true", help="list the conversations, or the messages of --session")
    add("--search", metavar="WORDS", help="list the messages with them; --should takes the latest")
    add("--session", metavar="KEY", help="look only in this conversation")
    add("--message", metavar="ID", help="the message to take (default: the latest from a person)")
    add("--history", metavar="N", type=_count, default=100, help="most earlier messages (100)")
    add("--name", help=f"the folder to make under {_FOLDER} (default: the date and the id)")
    return parser
